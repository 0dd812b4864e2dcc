package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// WriteTree writes the view as a tree and returns its id. Unlike `git write-tree`, it does not visit unchanged directories.
func (f Files) WriteTree(ctx context.Context) (ID, error) {
	if len(f.overlay) == 0 {
		return f.tree, nil
	}
	var tree ID
	stdin, requests := io.Pipe()
	spec := commandSpec{args: []string{"mktree", "-z", "--missing", "--batch"}, stdin: stdin}
	err := f.repo.streamCommand(ctx, spec, func(responses *bufio.Reader) error {
		defer func() { _ = requests.Close() }()
		writer := treeWriter{files: f, requests: requests, responses: responses}
		var err error
		tree, err = writer.writeDirectory(f.tree, "", slices.Sorted(maps.Keys(f.overlay)))
		return err
	})
	if err != nil {
		return "", err
	}
	if tree == "" {
		return f.repo.EmptyTree(), nil
	}
	return tree, nil
}

// treeWriter writes the changed directories of files through a running `git mktree --batch`.
type treeWriter struct {
	files     Files
	requests  io.Writer
	responses *bufio.Reader
}

// writeDirectory writes the directory at prefix, which is oldTree with the sorted changedPaths
// applied. It returns the empty ID if the directory has become empty.
func (w treeWriter) writeDirectory(oldTree ID, prefix string, changedPaths []string) (ID, error) {
	// The maps are separate because one name can change from a directory to a file, or the reverse.
	dirs := map[string]Entry{}
	leaves := map[string]Entry{}
	if oldTree != "" {
		children, err := w.files.repo.ReadTree(oldTree)
		if err != nil {
			return "", err
		}
		for _, child := range children {
			if child.Mode == ModeDir {
				dirs[child.Path] = child
			} else {
				leaves[child.Path] = child
			}
		}
	}
	for len(changedPaths) > 0 {
		name, _, isDir := strings.Cut(changedPaths[0][len(prefix):], "/")
		if !isDir {
			leaves[name] = w.files.overlay[changedPaths[0]]
			changedPaths = changedPaths[1:]
			continue
		}
		childPrefix := prefix + name + "/"
		pathCount := 0
		for pathCount < len(changedPaths) && strings.HasPrefix(changedPaths[pathCount], childPrefix) {
			pathCount++
		}
		id, err := w.writeDirectory(dirs[name].ID, childPrefix, changedPaths[:pathCount])
		if err != nil {
			return "", err
		}
		dirs[name] = Entry{Mode: ModeDir, ID: id}
		changedPaths = changedPaths[pathCount:]
	}
	return w.writeEntries(dirs, leaves)
}

// writeEntries writes one tree object with the entries of groups that have an ID. It returns the empty ID if there are none.
func (w treeWriter) writeEntries(groups ...map[string]Entry) (ID, error) {
	var listing []byte
	for _, entries := range groups {
		for name, entry := range entries {
			if entry.ID != "" {
				mode := entry.Mode.normalize()
				listing = fmt.Appendf(listing, "%s %s %s\t%s\x00", mode, mode.objectType(), entry.ID, name)
			}
		}
	}
	if listing == nil {
		return "", nil
	}
	go w.requests.Write(append(listing, 0)) //nolint:errcheck // if git has exited, the read below fails
	line, err := w.responses.ReadString('\n')
	if err != nil {
		return "", io.ErrUnexpectedEOF
	}
	return ID(strings.TrimSpace(line)), nil
}
