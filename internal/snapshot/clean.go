package snapshot

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// coarsestTimeResolution is the largest timestamp granularity of any supported file system.
const coarsestTimeResolution = 2 * time.Second

// cleaner removes the files of a checkout that are not in its tree. `git clean` is not
// sufficient: it skips a nested .git that a test created, and fails on a read-only directory.
type cleaner struct {
	root           string
	changedDirs    map[string]bool // directories that differ from the previous tree
	previousHashes []uint64        // sorted stat hashes of the directories that were clean after the previous run
	hashes         []uint64
}

// cleanDir cleans dir, which is "" or ends in a slash, and its subdirectories. files are the
// tree's files below dir. A directory is listed only if its stat data or its tree has changed.
func (c *cleaner) cleanDir(parent directory, dir string, files []git.IndexEntry) error {
	path := filepath.Join(c.root, dir)
	stat := parent.stat(filepath.Base(path))
	hash := hashStats(dir, stat)
	if _, unchanged := slices.BinarySearch(c.previousHashes, hash); !unchanged || c.changedDirs[dir] {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() {
			return nil //nolint:nilerr // git creates the directory when it writes the files
		}
		isDirByName := map[string]bool{}
		for child, childFiles := range groupByChild(dir, files) {
			isDirByName[child] = childFiles[0].IsSubmodule() || len(childFiles[0].Path) > len(dir)+len(child)
		}
		if err := pruneDir(path, isDirByName); err != nil {
			return err
		}
	}
	if time.Since(time.Unix(0, stat.ModTime)) > coarsestTimeResolution { // otherwise a further change could leave the mtime equal
		c.hashes = append(c.hashes, hash)
	}
	var current *directory
	for child, childFiles := range groupByChild(dir, files) {
		childEnd := len(dir) + len(child)
		if len(childFiles[0].Path) == childEnd {
			continue
		}
		if current == nil {
			current = new(openDirectory(path))
			defer current.close()
		}
		if err := c.cleanDir(*current, childFiles[0].Path[:childEnd+1], childFiles); err != nil {
			return err
		}
	}
	return nil
}

// groupByChild yields the name of each direct child of dir, with the files at or below it.
func groupByChild(dir string, files []git.IndexEntry) iter.Seq2[string, []git.IndexEntry] {
	return func(yield func(string, []git.IndexEntry) bool) {
		for remaining := files; len(remaining) > 0; {
			name, _, isDir := strings.Cut(remaining[0].Path[len(dir):], "/")
			childFiles := remaining[:1]
			if isDir {
				childFiles = selectFilesBelow(remaining, remaining[0].Path[:len(dir)+len(name)+1])
			}
			if !yield(name, childFiles) {
				return
			}
			remaining = remaining[len(childFiles):]
		}
	}
}

// hashStats hashes name and stats. A directory's hash changes when an entry is added to it or removed.
func hashStats(name string, stats ...git.FileStat) uint64 {
	var buffer [256]byte
	data := append(buffer[:0], name...)
	for _, stat := range stats {
		for _, field := range [...]int64{stat.ChangeTime, stat.ModTime, int64(stat.Inode), int64(stat.Mode), int64(stat.Size)} {
			data = binary.AppendVarint(data, field)
		}
	}
	return xxhash.Sum64(data)
}

// pruneDir removes each child of dir that is not in isDirByName, or whose type differs from its value there.
func pruneDir(dir string, isDirByName map[string]bool) error {
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o700 != 0o700 {
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, child := range children {
		if isDir, expected := isDirByName[child.Name()]; expected && isDir == child.IsDir() {
			continue
		}
		if err := removeAll(filepath.Join(dir, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

// cleanParentDirs removes every sibling of Dir and of its parent directories in the slot, outermost first.
func (s *Snapshot) cleanParentDirs() error {
	var dirs []string
	for dir := s.Dir; filepath.Dir(dir) != s.slot.dir; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	for _, dir := range slices.Backward(dirs) {
		if err := pruneDir(filepath.Dir(dir), map[string]bool{filepath.Base(dir): true}); err != nil {
			return err
		}
	}
	return nil
}

// removeAll is os.RemoveAll that also removes read-only directories. It follows no link.
func removeAll(name string) error {
	if os.RemoveAll(name) == nil {
		return nil
	}
	_ = filepath.WalkDir(name, func(dir string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(dir, 0o700) // if this fails, the second removal reports the error
		}
		return nil
	})
	return os.RemoveAll(name)
}
