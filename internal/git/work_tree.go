package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// newWorkTreeRunner returns a runner whose working directory is the root of the working tree.
func (r *Repo) newWorkTreeRunner() runner {
	return runner{dir: r.WorkTree, env: append(slices.Clip(r.env), "GIT_DIR="+r.GitDir, "GIT_WORK_TREE="+r.WorkTree)}
}

// ListIgnoredFiles lists the ignored files of the working tree, limited to paths if any are given. With
// collapseDirs, an entirely ignored directory is listed, with a trailing slash, instead of its files.
func (r *Repo) ListIgnoredFiles(ctx context.Context, collapseDirs bool, paths ...string) ([]string, error) {
	if r.WorkTree == "" {
		return nil, nil
	}
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard"}
	if collapseDirs {
		args = append(args, "--directory", "--no-empty-directory")
	}
	return r.runForList(ctx, commandSpec{args: slices.Concat(args, []string{"--"}, paths)})
}

// ListTrackedFiles lists the files of the index, except submodules. A file with a conflict is listed once for each stage.
func (r *Repo) ListTrackedFiles(ctx context.Context) ([]string, error) {
	entries, err := r.newWorkTreeRunner().runForList(ctx, commandSpec{args: []string{"ls-files", "-z", "--stage"}})
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if header, name, ok := strings.Cut(entry, "\t"); ok && !strings.HasPrefix(header, string(ModeSubmodule)) {
			files = append(files, name)
		}
	}
	return files, nil
}

// ListUntrackedFiles lists the files of the working tree that are neither in the index nor ignored.
func (r *Repo) ListUntrackedFiles(ctx context.Context) ([]string, error) {
	if r.WorkTree == "" {
		return nil, nil
	}
	return r.newWorkTreeRunner().runForList(ctx, commandSpec{args: []string{"ls-files", "-z", "--others", "--exclude-standard"}})
}

// WriteWorkingTree writes the tree that staging every edit and new file would produce, without
// modifying the index. It omits new files larger than MaxConfigBytes.
func (r *Repo) WriteWorkingTree(ctx context.Context) (ID, error) {
	indexCopy, err := r.copyIndex()
	if err != nil {
		return "", err
	}
	workTree := r.newWorkTreeRunner()
	newSpec := func(args ...string) commandSpec {
		return commandSpec{
			config: []string{"core.splitIndex=false", "core.fsmonitor=false", "core.safecrlf=false", "core.hooksPath=" + os.DevNull},
			args:   args,
			env:    []string{"GIT_INDEX_FILE=" + indexCopy},
		}
	}
	if _, err := workTree.runCommand(ctx, newSpec("add", "--update")); err != nil {
		return "", err
	}
	untracked, err := workTree.runForList(ctx, newSpec("ls-files", "-z", "--others", "--exclude-standard"))
	if err != nil {
		return "", err
	}
	untracked = slices.DeleteFunc(untracked, func(name string) bool {
		info, err := os.Lstat(filepath.Join(r.WorkTree, name))
		return err != nil || info.IsDir() || info.Size() > MaxConfigBytes
	})
	updateIndex := newSpec("update-index", "--add", "--remove", "-z", "--stdin")
	updateIndex.stdin = strings.NewReader(strings.Join(untracked, "\x00"))
	if _, err := workTree.runCommand(ctx, updateIndex); err != nil {
		return "", err
	}
	return workTree.runForID(ctx, newSpec("write-tree"))
}

// copyIndex returns the path of a temporary copy of the index. The file does not exist if the index does not.
func (r *Repo) copyIndex() (string, error) {
	dir, err := r.CreateTempDir()
	if err != nil {
		return "", err
	}
	indexCopy := filepath.Join(dir, "index")
	if err := copyIndexFile(filepath.Join(r.GitDir, "index"), indexCopy); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return indexCopy, nil
}

// HasUnmergedFiles reports whether the index has an unresolved conflict.
func (r *Repo) HasUnmergedFiles(ctx context.Context) (bool, error) {
	output, err := r.newWorkTreeRunner().runGit(ctx, "ls-files", "--unmerged")
	if err != nil {
		return false, err
	}
	return output != "", nil
}

// StoreFile writes content, as checked out at the path name, as a blob. It applies the clean filters for that path.
func (r *Repo) StoreFile(ctx context.Context, name, content string) (ID, error) {
	return r.newWorkTreeRunner().runForID(ctx, commandSpec{
		config: []string{"core.safecrlf=false", "core.autocrlf=false"},
		args:   []string{"hash-object", "-w", "--stdin", "--path=" + name},
		stdin:  strings.NewReader(content),
	})
}

// StageEntries sets entries in the index atomically.
func (r *Repo) StageEntries(ctx context.Context, entries []Entry) error {
	r.awaitStagedDiff = nil // it describes the index before this update
	spec := commandSpec{args: []string{"update-index", "-z", "--index-info"}, stdin: strings.NewReader(formatIndexInfo(entries))}
	return r.runLockingCommand(ctx, r.newWorkTreeRunner(), spec)
}

// formatIndexInfo returns the input of `git update-index -z --index-info` for entries.
func formatIndexInfo(entries []Entry) string {
	var input strings.Builder
	for _, entry := range entries {
		fmt.Fprintf(&input, "%s %s\t%s\x00", entry.Mode, entry.ID, entry.Path)
	}
	return input.String()
}
