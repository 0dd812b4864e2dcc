package gocode

import (
	"path"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// subtreeIndex summarizes a directory and the subdirectories that `./...` matches.
type subtreeIndex struct {
	HasGoFile, HasModule bool
	// IncludeHash covers the files that a C or assembly source can include or link: all but Go code and Markdown.
	// It is empty if there are none, so that adding a Go package does not change it.
	IncludeHash string

	// uncachedEntryCount is the number of tree entries that rebuilding the index would read.
	uncachedEntryCount int
}

// minCachedEntryCount is the uncachedEntryCount from which an index is stored in the cache. It keeps the number of
// cache entries small, and bounds what is read outside the directories that a change modifies.
const minCachedEntryCount = 500

// loadIndex returns the index of dir from memory or from the cache, or builds it.
func (t *Tree) loadIndex(dir git.Entry) subtreeIndex {
	index, ok := t.subtreeIndexes[dir]
	if ok {
		return index
	}
	key := cache.NewKey("go subtree index", dir.Path, string(dir.ID))
	index, ok = cache.Get[subtreeIndex](t.store, key)
	if !ok {
		index = t.buildIndex(dir)
		if t.err != nil {
			return index
		}
		if index.uncachedEntryCount >= minCachedEntryCount {
			index.uncachedEntryCount = 0
			cache.Put(t.store, key, index)
		}
	}
	t.subtreeIndexes[dir] = index
	return index
}

func (t *Tree) buildIndex(dir git.Entry) subtreeIndex {
	children, err := t.repo.ReadTree(dir.ID)
	t.recordError(err)
	index := subtreeIndex{uncachedEntryCount: len(children)}
	var includeParts []string
	for _, child := range children {
		baseName := child.Path
		child.Path = path.Join(dir.Path, baseName)
		switch {
		case child.Mode == git.ModeDir && !isExcludedDirectory(baseName):
			childIndex := t.loadIndex(child)
			index.HasGoFile = index.HasGoFile || childIndex.HasGoFile
			index.HasModule = index.HasModule || childIndex.HasModule
			index.uncachedEntryCount += childIndex.uncachedEntryCount
			if childIndex.IncludeHash != "" {
				includeParts = append(includeParts, childIndex.IncludeHash)
			}
		case child.Mode != git.ModeDir && isGoFile(child):
			index.HasGoFile = true
		case IsModuleFile(baseName):
			index.HasModule = index.HasModule || baseName == "go.mod"
		case path.Ext(baseName) != ".md":
			includeParts = append(includeParts, child.Path, string(child.ID))
		}
	}
	if len(includeParts) > 0 {
		index.IncludeHash = hashStrings(includeParts...)
	}
	return index
}
