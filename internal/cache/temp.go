package cache

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// tempGracePeriod protects a directory from removal between its creation and its locking.
const tempGracePeriod = time.Minute

// TempDir is a private temporary directory. If its process is killed, a later process removes it.
type TempDir struct {
	Dir  string
	lock *flock.Flock
}

// NewTempDir creates and locks a temporary directory below base.
func NewTempDir(base string) (*TempDir, error) {
	// A per-user parent avoids listing all of base. Its name is predictable, so its owner is verified.
	userDir := filepath.Join(base, fmt.Sprintf("sentinel-tmp-%d", os.Getuid()))
	if os.MkdirAll(userDir, 0o700) == nil && proc.IsPrivateDir(userDir) {
		base = userDir
		removeAbandonedDirs(userDir)
	}
	dir, err := os.MkdirTemp(base, "") // no prefix, since the length of a socket path is limited
	if err != nil {
		return nil, err
	}
	t := newTempHandle(dir)
	_, _ = t.lock.TryLock() // if locking is unsupported, removeAbandonedDirs cannot lock it either
	return t, nil
}

func newTempHandle(dir string) *TempDir {
	return &TempDir{Dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
}

// Remove deletes the directory and its content.
func (t *TempDir) Remove() {
	_ = t.lock.Unlock()
	_ = os.RemoveAll(t.Dir)
}

func removeAbandonedDirs(parent string) {
	entries, _ := os.ReadDir(parent) // on error, the partial listing is used
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > tempGracePeriod {
			t := newTempHandle(filepath.Join(parent, entry.Name()))
			if locked, _ := t.lock.TryLock(); locked {
				t.Remove()
			}
		}
	}
}
