package git

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// MaxConfigBytes is the size limit of Files.Read, which is for rule files and
// manifests. Other content is read through diffs or Repo.Read.
const MaxConfigBytes = 8 << 20

// Files is a read-only view of a tree, optionally with staged changes applied.
type Files struct {
	repo    *Repo
	tree    ID
	overlay map[string]Entry // by path; an entry without an ID is a deletion
}

// Files returns the view of tree.
func (r *Repo) Files(tree ID) Files { return Files{repo: r, tree: tree} }

// WithDiff returns the view with diff applied. Directory entries in it still have the ids of the original tree.
func (f Files) WithDiff(diff []FileDiff) Files {
	f.overlay = make(map[string]Entry, len(diff))
	for _, file := range diff {
		if file.Status == Renamed {
			f.overlay[file.OldPath] = Entry{}
		}
	}
	for _, file := range diff {
		f.overlay[file.Path] = Entry{Path: file.Path, Mode: file.Mode, ID: file.ID}
	}
	return f
}

// FindEntry returns the entry at name, a slash-separated path. Its ID is empty if there is none.
func (f Files) FindEntry(name string) (Entry, error) {
	name = path.Clean(name)
	if entry, ok := f.overlay[name]; ok {
		return entry, nil
	}
	entry := Entry{Mode: ModeDir, ID: f.tree}
	for component := range strings.SplitSeq(name, "/") {
		if component == "." {
			continue
		}
		if entry.Mode != ModeDir {
			return Entry{}, nil
		}
		children, err := f.repo.ReadTree(entry.ID)
		if err != nil {
			return Entry{}, err
		}
		i := slices.IndexFunc(children, func(child Entry) bool { return child.Path == component })
		if i < 0 {
			return Entry{}, nil
		}
		entry = children[i]
	}
	entry.Path = name
	return entry, nil
}

// Read returns the content of the file name, following links within the tree.
// The error is fs.ErrNotExist if there is no such file.
func (f Files) Read(name string) ([]byte, error) {
	const maxLinks = 8
	currentPath := name
	for range maxLinks {
		entry, err := f.FindEntry(currentPath)
		if err != nil {
			return nil, err
		}
		if entry.ID == "" || (!entry.Mode.IsRegular() && entry.Mode != ModeSymlink) {
			if currentPath == name {
				return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
			}
			break
		}
		object, err := f.repo.ReadAtMost(string(entry.ID), MaxConfigBytes)
		if errors.Is(err, ErrTooLarge) {
			return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxConfigBytes>>20)
		}
		if err != nil {
			return nil, err
		}
		if entry.Mode != ModeSymlink {
			return object.Data, nil
		}
		currentPath = path.Join(path.Dir(currentPath), string(object.Data))
	}
	return nil, fmt.Errorf("%s is a link that leads to no file in the repository", name)
}

// ListRecursive returns all entries except directories at or below dir, sorted by path.
func (f Files) ListRecursive(dir string) ([]Entry, error) {
	dir = path.Clean(dir)
	root, err := f.repo.Files(f.tree).FindEntry(dir)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for queue := []Entry{root}; len(queue) > 0 && root.ID != ""; queue = queue[1:] {
		entry := queue[0]
		if entry.Mode != ModeDir {
			if _, changed := f.overlay[entry.Path]; !changed {
				entries = append(entries, entry)
			}
			continue
		}
		children, err := f.repo.ReadTree(entry.ID)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			child.Path = path.Join(entry.Path, child.Path)
			queue = append(queue, child)
		}
	}
	for name, entry := range f.overlay {
		if entry.ID != "" && (dir == "." || name == dir || strings.HasPrefix(name, dir+"/")) {
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, compareEntryPaths)
	return entries, nil
}

// ListDirectory returns the direct children of dir except directories, in unspecified order.
func (f Files) ListDirectory(dir string) ([]Entry, error) {
	dir = path.Clean(dir)
	root, err := f.repo.Files(f.tree).FindEntry(dir)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	if root.Mode == ModeDir {
		children, err := f.repo.ReadTree(root.ID)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			child.Path = path.Join(dir, child.Path)
			if _, changed := f.overlay[child.Path]; !changed && child.Mode != ModeDir {
				entries = append(entries, child)
			}
		}
	}
	for name, entry := range f.overlay {
		if entry.ID != "" && path.Dir(name) == dir {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
