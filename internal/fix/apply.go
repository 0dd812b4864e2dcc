package fix

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

var errConflict = errors.New("your edits conflict with the fix")

func resolveWorkingPath(repo *git.Repo, name string) string {
	return filepath.Join(repo.WorkTree, filepath.FromSlash(name))
}

// applyFixes merges r.Files, which are edits to tree, into the working tree and, with updatesIndex, into the index.
// Each step replaces a whole file, so after a kill every file is either unchanged or fixed.
func (r *Report) applyFixes(ctx context.Context, repo *git.Repo, tree git.ID, updatesIndex bool) error {
	if len(r.Files) == 0 {
		return nil
	}
	writer := workingTreeWriter{repo: repo, backupDir: filepath.Join(repo.GitDir, "sentinel", "before-fix")}
	if err := errors.Join(os.RemoveAll(writer.backupDir), os.MkdirAll(writer.backupDir, 0o700)); err != nil {
		return err
	}
	for i := range r.Files {
		file := &r.Files[i]
		if err := writer.mergeFix(ctx, file); err != nil {
			file.SkipReason = err.Error()
			continue
		}
		file.IsWritten = true
		r.BackupDir = writer.backupDir
	}
	if !updatesIndex {
		return nil
	}
	return r.stageFixes(ctx, repo, tree)
}

// stageFixes updates the index entries of r.Files that still equal those of tree.
func (r *Report) stageFixes(ctx context.Context, repo *git.Repo, tree git.ID) error {
	entries := make([]git.Entry, len(r.Files))
	for i, file := range r.Files {
		entry, err := repo.Files(tree).FindEntry(file.Path)
		if err != nil {
			return err
		}
		entry.ID, err = repo.StoreFile(ctx, file.Path, file.after)
		if err != nil {
			return err
		}
		entries[i] = entry
	}
	concurrentChanges, err := repo.DiffIndex(ctx, tree)
	if err != nil {
		return err
	}
	isRestaged := map[string]bool{}
	for _, file := range concurrentChanges {
		isRestaged[file.Path], isRestaged[file.OldPath] = true, true
	}
	var updates []git.Entry
	for _, entry := range entries {
		if !isRestaged[entry.Path] {
			updates = append(updates, entry)
		}
	}
	if err := repo.StageEntries(ctx, updates); err != nil {
		return err
	}
	for i, file := range r.Files {
		r.Files[i].IsStaged = !isRestaged[file.Path]
		if isRestaged[file.Path] {
			r.Files[i].SkipReason = "it was staged again while the tools ran"
		}
	}
	return nil
}

// workingTreeWriter replaces working files, and stores their previous content in backupDir.
type workingTreeWriter struct {
	repo      *git.Repo
	backupDir string
}

// mergeFix merges the fix of file into the working copy, which can have edits that the tools did not read.
func (w workingTreeWriter) mergeFix(ctx context.Context, file *File) error {
	path := resolveWorkingPath(w.repo, file.Path)
	// A failure to resolve either path fails the comparison below.
	resolvedRoot, _ := filepath.EvalSymlinks(w.repo.WorkTree)
	resolvedPath, _ := filepath.EvalSymlinks(path)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || !strings.EqualFold(resolvedPath, filepath.Join(resolvedRoot, file.Path)) {
		return errors.New("it was deleted, or is now a symbolic link")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	current, before, after := string(data), file.before, file.after
	// With core.autocrlf, the working copy has CRLF and the snapshot has LF.
	if !strings.Contains(before, "\r") && strings.Count(current, "\r\n")*2 > strings.Count(current, "\n") {
		before, after = convertToCRLF(before), convertToCRLF(after)
	}
	if current != before {
		merged, isClean, err := w.repo.MergeText(ctx, before, current, after)
		if err != nil {
			return err
		}
		if !isClean {
			return errConflict
		}
		after = merged
	}
	return w.replaceFile(file.Path, current, after, info.Mode().Perm())
}

func convertToCRLF(content string) string {
	return strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\n", "\r\n")
}

// replaceFile atomically writes content to name, unless the file no longer equals expected. The backup
// is a hard link to the original, so it also receives later writes from a program that has the file open.
func (w workingTreeWriter) replaceFile(name, expected, content string, mode os.FileMode) error {
	path := resolveWorkingPath(w.repo, name)
	backupPath := filepath.Join(w.backupDir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(backupPath), 0o700); err != nil {
		return err
	}
	tempDir := w.backupDir // a kill then leaves no temporary file in the working tree
	if os.Link(path, backupPath) != nil {
		tempDir = filepath.Dir(path) // the git directory may be on another file system
		if err := cache.WriteFile(backupPath, []byte(expected)); err != nil {
			return err
		}
	}
	tempFile, err := os.CreateTemp(tempDir, ".sentinel-fix-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(tempFile.Name()) }()
	_, err = tempFile.WriteString(content)
	if err := errors.Join(err, tempFile.Chmod(mode), tempFile.Sync(), tempFile.Close()); err != nil {
		return err
	}
	if current, err := os.ReadFile(path); err != nil || string(current) != expected {
		return errConflict
	}
	return os.Rename(tempFile.Name(), path)
}
