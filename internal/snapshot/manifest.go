package snapshot

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// manifest is the stat data of a checkout after the last restore. It is stored as a git index and a
// metadata file, which contains the tree's id, a checksum of that id and the index, and dirHashes.
type manifest struct {
	repo      *git.Repo
	stateDir  string
	tree      git.ID
	files     []git.IndexEntry // sorted by path
	dirHashes []uint64         // sorted
	checksum  uint64           // zero if the manifest was missing or corrupt
}

func (m *manifest) indexPath() string    { return filepath.Join(m.stateDir, "index") }
func (m *manifest) metadataPath() string { return filepath.Join(m.stateDir, "metadata") }

// loadManifest reads the manifest in stateDir. If it is missing or corrupt, the result is empty.
func loadManifest(repo *git.Repo, stateDir string) *manifest {
	const checksumBytes = 8
	m := &manifest{repo: repo, stateDir: stateDir, tree: repo.EmptyTree()}
	metadata, err := os.ReadFile(m.metadataPath())
	if err != nil || len(metadata) < len(m.tree)+checksumBytes {
		return m
	}
	index, err := os.Open(m.indexPath())
	if err != nil {
		return m
	}
	defer func() { _ = index.Close() }()
	info, err := index.Stat()
	if err != nil {
		return m
	}
	tree, hashes := metadata[:len(m.tree)], metadata[len(m.tree):]
	var indexData strings.Builder
	indexData.Grow(int(info.Size()))
	checksum := xxhash.New()
	_, _ = checksum.Write(tree)
	if _, err := io.Copy(io.MultiWriter(&indexData, checksum), index); err != nil || checksum.Sum64() != binary.BigEndian.Uint64(hashes) {
		return m
	}
	files, err := repo.ParseIndex(indexData.String())
	if err != nil {
		return m
	}
	m.tree = git.ID(tree)
	m.files = files
	m.checksum = checksum.Sum64()
	m.dirHashes = decodeHashes(hashes[checksumBytes:])
	return m
}

// decodeHashes reads big-endian 64-bit values from data, and ignores an incomplete last one.
func decodeHashes(data []byte) []uint64 {
	hashes := make([]uint64, len(data)/8)
	_, _ = binary.Decode(data, binary.BigEndian, hashes) // data is long enough
	return hashes
}

// invalidate deletes the metadata file, so that an interrupted restore leaves no manifest of replaced files.
func (m *manifest) invalidate() error {
	if err := os.Remove(m.metadataPath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.MkdirAll(m.stateDir, 0o700)
}

// saveIndex overwrites the index file in place, which is much faster than creating a new one.
func (m *manifest) saveIndex() error {
	index, err := os.OpenFile(m.indexPath(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	checksum := xxhash.New()
	_, _ = checksum.WriteString(string(m.tree))
	writeErr := m.repo.WriteIndex(io.MultiWriter(index, checksum), m.files)
	size, seekErr := index.Seek(0, io.SeekCurrent)
	m.checksum = checksum.Sum64()
	return errors.Join(writeErr, seekErr, index.Truncate(size), index.Close())
}

func (m *manifest) saveMetadata() error {
	metadata, err := binary.Append([]byte(m.tree), binary.BigEndian, append([]uint64{m.checksum}, m.dirHashes...))
	if err != nil {
		return err
	}
	return os.WriteFile(m.metadataPath(), metadata, 0o600)
}

// searchFiles returns the index of name in the sorted files, or its insertion index, and whether it is present.
func searchFiles(files []git.IndexEntry, name string) (int, bool) {
	return slices.BinarySearchFunc(files, name, func(entry git.IndexEntry, name string) int { return strings.Compare(entry.Path, name) })
}

// selectFilesBelow returns the subslice of files below dir, which ends in a slash or is "" for the root.
func selectFilesBelow(files []git.IndexEntry, dir string) []git.IndexEntry {
	if dir == "" {
		return files
	}
	start, _ := searchFiles(files, dir)
	end, _ := searchFiles(files, dir[:len(dir)-1]+"0") // "0" follows "/" in ASCII
	return files[start:end]
}

// switchTree makes the manifest list the files of tree, without stat data for those that must be
// written. It returns the directories that differ, in the form that selectFilesBelow takes.
func (m *manifest) switchTree(tree git.ID) (map[string]bool, error) {
	updates, err := m.repo.ListTreeUpdates(m.tree, tree)
	if err != nil {
		return nil, err
	}
	changedDirs := map[string]bool{}
	var addedFiles []git.IndexEntry
	var removedIndexes []int
	for _, update := range updates {
		for i := range len(update.Path) {
			if i == 0 || update.Path[i-1] == '/' {
				changedDirs[update.Path[:i]] = true
			}
		}
		if dir, name := path.Split(update.Path); name == git.AttributesFile {
			affectedFiles := selectFilesBelow(m.files, dir)
			for i := range affectedFiles {
				affectedFiles[i].SetStat(git.FileStat{})
			}
		}
		i, present := searchFiles(m.files, update.Path)
		switch {
		case present && update.ID == "":
			removedIndexes = append(removedIndexes, i)
		case present:
			m.files[i] = git.NewIndexEntry(update)
		case update.ID != "":
			addedFiles = append(addedFiles, git.NewIndexEntry(update))
		}
	}
	for _, i := range removedIndexes {
		m.files[i] = git.IndexEntry{}
	}
	m.files = slices.DeleteFunc(m.files, func(entry git.IndexEntry) bool { return entry.Path == "" })
	m.files = mergeSortedFiles(m.files, addedFiles)
	m.tree = tree
	return changedDirs, nil
}

// mergeSortedFiles inserts addedFiles into files, in place if it has the capacity. Both are sorted by path.
func mergeSortedFiles(files, addedFiles []git.IndexEntry) []git.IndexEntry {
	end := len(files)
	files = append(files, addedFiles...)
	for offset, entry := range slices.Backward(addedFiles) {
		index, _ := searchFiles(files[:end], entry.Path)
		copy(files[index+offset+1:], files[index:end])
		files[index+offset] = entry
		end = index
	}
	return files
}
