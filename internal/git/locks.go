package git

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// staleLockAge is much longer than git holds a ref's lock.
const staleLockAge = 10 * time.Second

// runLockingCommand runs spec, a short command that locks one of the user's files. It runs in its
// own process group, so that it finishes and unlocks the file even if this process's group is killed.
func (r *Repo) runLockingCommand(ctx context.Context, gitRunner runner, spec commandSpec) error {
	if spec.stdin != nil { // a pipe's content would be truncated if this process were killed
		dir, err := r.CreateTempDir()
		if err != nil {
			return err
		}
		inputFile, err := os.Create(filepath.Join(dir, "input"))
		if err != nil {
			return err
		}
		defer func() { _ = inputFile.Close() }()
		if _, err := io.Copy(inputFile, spec.stdin); err != nil {
			return err
		}
		if _, err := inputFile.Seek(0, io.SeekStart); err != nil {
			return err
		}
		spec.stdin = inputFile
	}
	cmd, stderr, err := gitRunner.buildCommand(ctx, spec)
	if err != nil {
		return err
	}
	proc.SetProcessGroup(cmd)
	return convertExecError(ctx, spec, stderr, cmd.Run())
}

// RemoveStaleLock removes the lock file of ref, one of Sentinel's refs, if it is older than staleLockAge.
// It reports whether the lock was recent or has been removed, in which case an update is worth retrying.
func (r *Repo) RemoveStaleLock(ref string) (shouldRetry bool) {
	lockFile := filepath.Join(r.CommonDir, filepath.FromSlash(ref)+".lock")
	info, err := os.Stat(lockFile)
	if err != nil {
		return false
	}
	return time.Since(info.ModTime()).Abs() < staleLockAge || os.Remove(lockFile) == nil
}
