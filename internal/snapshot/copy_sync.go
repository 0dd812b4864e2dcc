package snapshot

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// synchronizer makes one destination an exact copy of a source file or directory.
//
// It records a hash of each entry's path and of its stat data in both locations. An entry whose hash
// is in previousHashes is skipped; a write on either side changes the hash, since it changes the ctime.
type synchronizer struct {
	ctx            context.Context
	previousHashes []uint64 // sorted
	// excludedDirs are absolute source paths that are not copied.
	excludedDirs []string
	// rewriteLink returns the target for the copy of the link at relativePath. It is called concurrently.
	rewriteLink func(relativePath, target string) string

	workers     errgroup.Group
	mutex       sync.Mutex
	hashes      []uint64
	copiedBytes int64
}

// directoryPair is a source directory and its copy, both open.
type directoryPair struct {
	sourcePath, destinationPath string
	source, destination         directory
	relativePath                string // from the root of the copy
	hashes                      []uint64
	modified                    bool // an entry of destination was added, replaced or removed
}

func openDirectoryPair(sourcePath, destinationPath, relativePath string) *directoryPair {
	return &directoryPair{
		sourcePath: sourcePath, destinationPath: destinationPath, relativePath: relativePath,
		source: openDirectory(sourcePath), destination: openDirectory(destinationPath),
	}
}

func (p *directoryPair) close() {
	p.source.close()
	p.destination.close()
}

// syncRoot copies source, which must not be a link, to destination. It reads and updates the hashes in hashFile.
func (s *synchronizer) syncRoot(source, destination, hashFile string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if existing, err := os.Lstat(destination); err == nil && (!existing.IsDir() || !info.IsDir()) {
		if err := removeAll(destination); err != nil {
			return err
		}
	}
	if !info.IsDir() {
		_, err := copyRegularFile(source, destination)
		return err
	}
	if err := os.MkdirAll(destination, 0o700); err != nil {
		return err
	}
	data, _ := os.ReadFile(hashFile) // without hashes, every entry is copied again
	s.previousHashes = decodeHashes(data)
	s.workers.SetLimit(runtime.GOMAXPROCS(0))
	s.workers.Go(func() error { return s.syncDirectory(source, destination, "") })
	if err := s.workers.Wait(); err != nil {
		return err
	}
	slices.Sort(s.hashes)
	if slices.Equal(s.hashes, s.previousHashes) {
		return nil
	}
	data, err = binary.Append(nil, binary.BigEndian, s.hashes)
	if err != nil {
		return err
	}
	return os.WriteFile(hashFile, data, 0o600)
}

// syncDirectory synchronises destination, which is a directory, and everything below it.
func (s *synchronizer) syncDirectory(source, destination, relativePath string) error {
	if err := context.Cause(s.ctx); err != nil {
		return err
	}
	subdirectories, err := s.syncEntries(source, destination, relativePath)
	if err != nil {
		return err
	}
	for _, name := range subdirectories {
		syncChild := func() error {
			return s.syncDirectory(filepath.Join(source, name), filepath.Join(destination, name), relativePath+name+"/")
		}
		if s.workers.TryGo(syncChild) {
			continue
		}
		if err := syncChild(); err != nil {
			return err
		}
	}
	return nil
}

// syncEntries synchronises the direct children of destination, and returns the names of those that are directories.
func (s *synchronizer) syncEntries(source, destination, relativePath string) ([]string, error) {
	pair := openDirectoryPair(source, destination, relativePath)
	defer func() { pair.close() }()
	sourceStat := pair.source.stat(".")
	entries, err := s.listSource(source)
	if err != nil {
		return nil, err
	}
	if !s.isUnchanged(hashStats(relativePath, sourceStat, pair.destination.stat("."))) {
		if err := syncListing(destination, entries); err != nil {
			return nil, err
		}
		pair.close() // syncListing may have restored the permission to open destination
		pair = openDirectoryPair(source, destination, relativePath)
		pair.modified = true
	}
	var subdirectories []string
	for _, entry := range entries {
		if entry.IsDir() {
			subdirectories = append(subdirectories, entry.Name())
		} else if err := s.syncFile(pair, entry); err != nil {
			return nil, err
		}
	}
	if pair.modified {
		if err := os.Chtimes(destination, time.Time{}, getBackdatedTime(sourceStat)); err != nil {
			return nil, err
		}
	}
	pair.recordHash(sourceStat, hashStats(relativePath, sourceStat, pair.destination.stat(".")))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.hashes = append(s.hashes, pair.hashes...)
	return subdirectories, nil
}

// listSource returns the files, links and directories to copy from dir. An unreadable dir has none.
func (s *synchronizer) listSource(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !isInaccessible(err) {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool {
		if entry.Name() == ".git" { // as a file, it would point git at the user's repository
			return true
		}
		if entry.IsDir() {
			return slices.Contains(s.excludedDirs, filepath.Join(dir, entry.Name()))
		}
		return !entry.Type().IsRegular() && !isLink(entry.Type())
	}), nil
}

// syncListing removes the children of destination that entries lacks, and creates the missing directories.
func syncListing(destination string, entries []fs.DirEntry) error {
	isDirByName := make(map[string]bool, len(entries))
	for _, entry := range entries {
		isDirByName[entry.Name()] = entry.IsDir()
	}
	if err := pruneDir(destination, isDirByName); err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		if err := os.Mkdir(filepath.Join(destination, entry.Name()), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// syncFile synchronises one regular file or link of pair.
func (s *synchronizer) syncFile(pair *directoryPair, entry fs.DirEntry) error {
	name := entry.Name()
	sourceStat := pair.source.stat(name)
	key := pair.relativePath + name
	linkTarget := ""
	if isLink(entry.Type()) {
		target, err := os.Readlink(filepath.Join(pair.sourcePath, name))
		if err != nil {
			return nil //nolint:nilerr // it was removed after the listing, or is a reparse point of another type
		}
		linkTarget = s.rewriteLink(key, target)
		key += "\x00" + linkTarget
	}
	hash := hashStats(key, sourceStat, pair.destination.stat(name))
	if s.isUnchanged(hash) {
		pair.hashes = append(pair.hashes, hash)
		return nil
	}
	pair.modified = true
	if err := s.replaceFile(filepath.Join(pair.sourcePath, name), filepath.Join(pair.destinationPath, name), linkTarget); err != nil {
		return err
	}
	pair.recordHash(sourceStat, hashStats(key, sourceStat, pair.destination.stat(name)))
	return nil
}

// replaceFile replaces destination with a link to linkTarget or, if that is empty, with a copy of source.
func (s *synchronizer) replaceFile(source, destination, linkTarget string) error {
	// A tool may have made destination a hard link or a symbolic link, so it is never opened for writing.
	if err := os.Remove(destination); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if linkTarget != "" {
		return os.Symlink(linkTarget, destination)
	}
	size, err := copyRegularFile(source, destination)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.copiedBytes += max(size, blockBytes)
	return nil
}

func (s *synchronizer) isUnchanged(hash uint64) bool {
	_, ok := slices.BinarySearch(s.previousHashes, hash)
	return ok
}

// recordHash stores hash unless the source is so recent that another write could leave sourceStat unchanged.
func (p *directoryPair) recordHash(sourceStat git.FileStat, hash uint64) {
	timestamp := sourceStat.ChangeTime
	if timestamp == 0 { // Windows reports no ctime
		timestamp = sourceStat.ModTime
	}
	resolution := 20 * time.Millisecond
	if timestamp%int64(10*time.Millisecond) == 0 {
		resolution = coarsestTimeResolution
	}
	if time.Since(time.Unix(0, timestamp)).Abs() > resolution {
		p.hashes = append(p.hashes, hash)
	}
}

// getBackdatedTime returns an mtime for the copy of a directory that any later change to the copy will differ from.
func getBackdatedTime(source git.FileStat) time.Time {
	return time.Unix(0, source.ModTime).Add(-coarsestTimeResolution)
}

// isLink is also true for a Windows junction, which Go reports as irregular.
func isLink(mode fs.FileMode) bool { return mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

func isInaccessible(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}
