package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// restoreTree makes dir a repository that contains exactly tree, and returns its files. It
// writes only the files whose stat data differs from that in the manifest in stateDir.
func restoreTree(ctx context.Context, repo *git.Repo, tree git.ID, dir, stateDir string) ([]git.IndexEntry, error) {
	m := loadManifest(repo, stateDir)
	treeChanged := m.tree != tree || m.checksum == 0
	changedDirs, err := m.switchTree(tree)
	if err != nil {
		return nil, err
	}
	parent := openDirectory(filepath.Dir(dir))
	defer parent.close()
	c := cleaner{root: dir, changedDirs: changedDirs, previousHashes: m.dirHashes}
	if err := c.cleanDir(parent, "", m.files); err != nil {
		return nil, err
	}
	m.dirHashes = slices.Sorted(slices.Values(c.hashes))
	var initialization errgroup.Group
	initialization.Go(func() error { return repo.InitCheckoutRepo(tree, dir) })
	err = m.restoreFiles(ctx, dir, treeChanged)
	if err := errors.Join(err, initialization.Wait()); err != nil {
		return nil, err
	}
	if err := errors.Join(m.saveMetadata(), git.LinkIndex(m.indexPath(), filepath.Join(dir, ".git", "index"))); err != nil {
		return nil, err
	}
	return m.files, nil
}

// restoreFiles writes the stale files in dir. It saves the index if there were any, or if treeChanged is set.
func (m *manifest) restoreFiles(ctx context.Context, dir string, treeChanged bool) error {
	staleFiles := m.listStaleFiles(dir)
	if err := m.invalidate(); err != nil {
		return err
	}
	if len(staleFiles) > 0 {
		if err := m.writeFiles(ctx, dir, staleFiles); err != nil {
			return err
		}
	}
	if treeChanged || len(staleFiles) > 0 {
		return m.saveIndex()
	}
	return nil
}

// listStaleFiles returns the files whose stat data in dir differs from the manifest's, and clears that data.
func (m *manifest) listStaleFiles(dir string) []git.IndexEntry {
	_ = forEachFile(dir, m.files, func(parent directory, name string, file *git.IndexEntry) error {
		if expected := file.Stat(); expected != (git.FileStat{}) && parent.stat(name) != expected {
			file.SetStat(git.FileStat{})
		}
		return nil
	})
	var staleFiles []git.IndexEntry
	for _, file := range m.files {
		if !file.IsSubmodule() && file.Stat() == (git.FileStat{}) {
			staleFiles = append(staleFiles, file)
		}
	}
	return staleFiles
}

// writeFiles checks files out in dir and records their stat data.
func (m *manifest) writeFiles(ctx context.Context, dir string, files []git.IndexEntry) error {
	if err := m.repo.Checkout(ctx, files, dir, m.stateDir); err != nil {
		return err
	}
	return forEachFile(dir, files, func(parent directory, name string, file *git.IndexEntry) error {
		// Timestamps have limited resolution. With the mtime set back, even an immediate write changes it.
		if err := parent.setModTime(name, parent.stat(name).ModTime-int64(time.Microsecond)); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
		i, _ := searchFiles(m.files, file.Path)
		m.files[i].SetStat(parent.stat(name))
		return nil
	})
}

// fileVisitor receives a file with its open parent directory and its base name.
type fileVisitor func(parent directory, name string, file *git.IndexEntry) error

// forEachFile calls visit concurrently for files, whose paths are relative to root.
func forEachFile(root string, files []git.IndexEntry, visit fileVisitor) error {
	const batchSize = 512
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for batch := range slices.Chunk(files, batchSize) {
		group.Go(func() error { return visitBatch(root, batch, visit) })
	}
	return group.Wait()
}

// visitBatch opens each directory once for a run of consecutive files in batch, which is not empty.
func visitBatch(root string, batch []git.IndexEntry, visit fileVisitor) error {
	openDir, _ := path.Split(batch[0].Path)
	parent := openDirectory(filepath.Join(root, openDir))
	defer func() { parent.close() }()
	for i := range batch {
		dir, name := path.Split(batch[i].Path)
		if dir != openDir {
			parent.close()
			parent = openDirectory(filepath.Join(root, dir))
			openDir = dir
		}
		if err := visit(parent, name, &batch[i]); err != nil {
			return err
		}
	}
	return nil
}
