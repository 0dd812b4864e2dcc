package node

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// importIndex maps import keys to the scripts of a tree that use them. The cache holds one index
// for each clone, and only the files that differ from its tree are parsed again.
type importIndex struct {
	tree  git.ID
	files []string
	// edges is sorted. An edge is the 32-bit hash of a key, a 31-bit index into files, and a bit for a re-export.
	// A hash collision only causes an extra file to be linted.
	edges []uint64
}

const (
	// storeThreshold is the number of changed files above which parsing them on each run costs more than storing the index.
	storeThreshold = 50
	// maxIncrementalFiles is the most files that loadImportIndex parses with incrementalOnly.
	maxIncrementalFiles = 1000
)

func hashKey(key string) uint64 { return uint64(crc32.ChecksumIEEE([]byte(key))) << 32 }

func extractFileIndex(edge uint64) uint32 { return uint32(edge) >> 1 }

// lookupImporters yields each file that imports key, and whether it re-exports it.
func (x *importIndex) lookupImporters(key string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		hash := hashKey(key)
		start, _ := slices.BinarySearch(x.edges, hash)
		for _, edge := range x.edges[start:] {
			if edge>>32 != hash>>32 || !yield(x.files[extractFileIndex(edge)], edge&1 == 1) {
				return
			}
		}
	}
}

// loadImportIndex returns the index of tree. With incrementalOnly, it returns nil unless a cached index needs only a small update.
func loadImportIndex(ctx context.Context, repo *git.Repo, store *cache.Store, tree git.ID, incrementalOnly bool) (*importIndex, error) {
	key := cache.NewKey("eslint imports", repo.CommonDir)
	index := decodeImportIndex(store.GetBytes(key))
	isCached := index.tree != ""
	var changedFiles []git.Entry
	var err error
	if isCached {
		changedFiles, err = listChangedIndexedFiles(ctx, repo, index.tree, tree)
		isCached = err == nil // git may have pruned the cached tree
	}
	if incrementalOnly && (!isCached || len(changedFiles) > maxIncrementalFiles) {
		return nil, nil
	}
	if !isCached {
		index = &importIndex{}
		changedFiles, err = listChangedIndexedFiles(ctx, repo, repo.EmptyTree(), tree)
		if err != nil {
			return nil, err
		}
	}
	index.tree = tree
	index.removeFiles(changedFiles)
	if err := index.addFiles(ctx, repo, changedFiles); err != nil {
		return nil, err
	}
	if !isCached || len(changedFiles) > storeThreshold {
		store.PutBytes(key, index.encode())
	}
	return index, nil
}

// encode returns the NUL-terminated tree id and file names, another NUL, and the little-endian edges.
func (x *importIndex) encode() []byte {
	data := []byte(strings.Join(append([]string{string(x.tree)}, x.files...), "\x00") + "\x00\x00")
	for _, edge := range x.edges {
		data = binary.LittleEndian.AppendUint64(data, edge)
	}
	return data
}

func decodeImportIndex(data []byte) *importIndex {
	header, edges, _ := bytes.Cut(data, []byte{0, 0})
	names := strings.Split(string(header), "\x00")
	index := &importIndex{tree: git.ID(names[0]), files: names[1:], edges: make([]uint64, 0, len(edges)/8)}
	for edge := range slices.Chunk(edges, 8) {
		index.edges = append(index.edges, binary.LittleEndian.Uint64(edge))
	}
	return index
}

// removeFiles deletes files and their edges, and renumbers the remaining files.
func (x *importIndex) removeFiles(files []git.Entry) {
	isRemoved := map[string]bool{}
	for _, file := range files {
		isRemoved[file.Path] = true
	}
	const removed = math.MaxUint64
	shifts := make([]uint64, len(x.files)) // the amount to subtract from each file's edges
	removedCount := uint64(0)
	for i, file := range x.files {
		shifts[i] = removedCount << 1
		if isRemoved[file] {
			shifts[i] = removed
			removedCount++
		}
	}
	x.edges = slices.DeleteFunc(x.edges, func(edge uint64) bool { return shifts[extractFileIndex(edge)] == removed })
	for i, edge := range x.edges {
		x.edges[i] -= shifts[extractFileIndex(edge)]
	}
	x.files = slices.DeleteFunc(x.files, func(file string) bool { return isRemoved[file] })
}

// addFiles parses those of files that have an ID, and adds their edges.
func (x *importIndex) addFiles(ctx context.Context, repo *git.Repo, files []git.Entry) error {
	fileIndex := len(x.files)
	var blobs []git.ID
	for _, file := range files {
		if file.ID != "" {
			x.files = append(x.files, file.Path)
			blobs = append(blobs, file.ID)
		}
	}
	err := repo.StreamBlobs(ctx, blobs, math.MaxInt32, func(content []byte) {
		x.addEdges(fileIndex, content)
		fileIndex++
	})
	slices.Sort(x.edges)
	x.edges = slices.Compact(x.edges)
	return err
}

func (x *importIndex) addEdges(fileIndex int, content []byte) {
	file, fileBits := x.files[fileIndex], uint64(fileIndex)<<1
	if mayDefineAliases(file) {
		if len(parseAliases(content)) > 0 {
			x.edges = append(x.edges, hashKey(aliasFilesKey)|fileBits)
		}
		return
	}
	source := string(content)
	for _, statement := range append(parseImports(source), parseIndirectReexports(source)...) {
		for _, key := range statement.listKeys(file) {
			edge := hashKey(key) | fileBits
			if statement.isReexport {
				edge |= 1
			}
			x.edges = append(x.edges, edge)
		}
	}
}

// listChangedIndexedFiles returns the scripts and alias files that differ between two trees. A file that only oldTree has gets no ID.
func listChangedIndexedFiles(ctx context.Context, repo *git.Repo, oldTree, newTree git.ID) ([]git.Entry, error) {
	diff, err := repo.ListChangedEntries(ctx, oldTree, newTree)
	if err != nil {
		return nil, err
	}
	isIndexed := func(file git.Entry) bool {
		return isScript(file) || (file.Mode.IsRegular() && mayDefineAliases(file.Path))
	}
	var changedFiles []git.Entry
	for _, file := range diff {
		if entry := (git.Entry{Path: file.Path, Mode: file.Mode, ID: file.ID}); isIndexed(entry) {
			changedFiles = append(changedFiles, entry)
		} else if isIndexed(git.Entry{Path: file.OldPath, Mode: file.OldMode}) {
			changedFiles = append(changedFiles, git.Entry{Path: file.OldPath})
		}
	}
	return changedFiles, nil
}
