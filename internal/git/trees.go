package git

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Mode is the mode of a tree entry, in octal as git writes it.
type Mode string

// The modes of tree entries.
const (
	ModeFile       Mode = "100644"
	ModeExecutable Mode = "100755"
	ModeSymlink    Mode = "120000"
	ModeSubmodule  Mode = "160000"
	ModeDir        Mode = "40000"
)

func parseMode(octal string) Mode { return Mode(strings.TrimLeft(octal, "0")) }

// IsRegular reports whether m is the mode of a regular file, executable or not.
func (m Mode) IsRegular() bool { return strings.HasPrefix(string(m), "100") }

// normalize maps m to one of the constants, as git does. Old trees contain other modes, such as 100664.
func (m Mode) normalize() Mode {
	switch {
	case m == ModeDir, m == ModeSymlink:
		return m
	case !m.IsRegular():
		return ModeSubmodule
	case strings.IndexAny(string(m[3:]), "1357") == 0:
		return ModeExecutable
	}
	return ModeFile
}

func (m Mode) objectType() string {
	switch m {
	case ModeDir:
		return "tree"
	case ModeSubmodule:
		return "commit"
	}
	return "blob"
}

// Entry is a file, link, directory or submodule in a tree.
type Entry struct {
	Path string
	Mode Mode
	ID   ID
}

// isLeaf reports whether e exists and is not a directory.
func (e Entry) isLeaf() bool { return e.ID != "" && e.Mode != ModeDir }

func compareEntryPaths(a, b Entry) int { return strings.Compare(a.Path, b.Path) }

// ClearTreeCache empties the cache of ReadTree, to bound the memory of a caller that traverses a long history.
func (r *Repo) ClearTreeCache() { r.treeEntries.Clear() }

// ReadTree returns the direct children of the tree id. The result is cached, and the caller must not modify it.
func (r *Repo) ReadTree(id ID) ([]Entry, error) {
	if cached, ok := r.treeEntries.Load(id); ok {
		return cached.([]Entry), nil
	}
	object, err := r.Read(string(id) + "^{tree}")
	if err != nil {
		return nil, err
	}
	idBytes := len(object.ID) / 2
	var entries []Entry
	for data := object.Data; len(data) > 0; {
		header, remaining, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(header), " ")
		if !ok || len(remaining) < idBytes {
			return nil, fmt.Errorf("tree %s is corrupt", id)
		}
		entries = append(entries, Entry{Path: name, Mode: parseMode(mode), ID: ID(hex.EncodeToString(remaining[:idBytes]))})
		data = remaining[idBytes:]
	}
	r.treeEntries.Store(id, entries)
	return entries, nil
}

// PreloadTrees fills the cache of ReadTree with every directory of tree, using one process.
func (r *Repo) PreloadTrees(ctx context.Context, tree ID) error {
	idByDir := map[string]ID{".": tree}
	childrenByDir := map[string][]Entry{}
	spec := commandSpec{args: []string{"ls-tree", "-r", "-t", "-z", "--full-tree", string(tree)}}
	err := r.streamCommand(ctx, spec, func(output *bufio.Reader) error {
		for {
			line, err := output.ReadString(0)
			if errors.Is(err, io.EOF) && line == "" {
				return nil
			}
			header, name, _ := strings.Cut(strings.TrimSuffix(line, "\x00"), "\t")
			fields := strings.Fields(header)
			if err != nil || len(fields) != 3 {
				return fmt.Errorf("listing tree %s: %w", tree, io.ErrUnexpectedEOF)
			}
			entry := Entry{Path: path.Base(name), Mode: parseMode(fields[0]), ID: ID(fields[2])}
			parent := path.Dir(name)
			childrenByDir[parent] = append(childrenByDir[parent], entry)
			if entry.Mode == ModeDir {
				idByDir[name] = entry.ID
			}
		}
	})
	if err != nil {
		return err
	}
	for dir, id := range idByDir {
		r.treeEntries.LoadOrStore(id, childrenByDir[dir])
	}
	return nil
}

// ListTreeUpdates returns the file updates that turn the tree from into the tree to, sorted by
// path. An entry without an ID is a removal. It reads only the directories that differ.
func (r *Repo) ListTreeUpdates(from, to ID) ([]Entry, error) {
	updates, err := r.appendTreeUpdates(nil, "", Entry{Mode: ModeDir, ID: from}, Entry{Mode: ModeDir, ID: to})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(updates, compareEntryPaths)
	return updates, nil
}

// appendTreeUpdates appends the updates at and below entryPath, whose old entry is from and whose new entry is to.
func (r *Repo) appendTreeUpdates(updates []Entry, entryPath string, from, to Entry) ([]Entry, error) {
	switch {
	case from == to:
		return updates, nil
	case to.isLeaf():
		updates = append(updates, Entry{Path: entryPath, Mode: to.Mode, ID: to.ID})
	case from.isLeaf():
		updates = append(updates, Entry{Path: entryPath})
	}
	if from.Mode != ModeDir && to.Mode != ModeDir {
		return updates, nil
	}
	pairsByName, err := r.pairChildren(entryPath, from, to)
	if err != nil {
		return nil, err
	}
	for name, pair := range pairsByName {
		if pair[0] == pair[1] {
			continue
		}
		updates, err = r.appendTreeUpdates(updates, path.Join(entryPath, name), pair[0], pair[1])
		if err != nil {
			return nil, err
		}
	}
	return updates, nil
}

// pairChildren maps each child name of from and to, the entries at dirPath, to its old and
// new entry. It rejects duplicate names and names that are unsafe to check out.
func (r *Repo) pairChildren(dirPath string, from, to Entry) (map[string][2]Entry, error) {
	pairsByName := map[string][2]Entry{}
	for side, dir := range []Entry{from, to} {
		if dir.Mode != ModeDir {
			continue
		}
		children, err := r.ReadTree(dir.ID)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			pair := pairsByName[child.Path]
			if pair[side].ID != "" || !isSafeEntryName(child.Path) {
				return nil, fmt.Errorf("invalid path %q", strings.TrimPrefix(dirPath+"/"+child.Path, "/"))
			}
			pair[side] = child
			pairsByName[child.Path] = pair
		}
	}
	return pairsByName, nil
}

func isSafeEntryName(name string) bool {
	return filepath.IsLocal(name) && name == filepath.Base(name) && name != "." && !strings.EqualFold(name, ".git")
}
