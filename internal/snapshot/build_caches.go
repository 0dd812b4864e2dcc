package snapshot

import (
	"os"
	"path/filepath"
)

// GetCacheDirectory returns a directory outside Dir that persists between checkouts, and that no other snapshot uses. It may not exist yet.
func (s *Snapshot) GetCacheDirectory() string { return filepath.Join(s.slot.dir, "caches") }

// AttachCache restores the build directory name, a path in the tree, as the previous call of detach left it.
// Call detach after the tool has exited. If Dir already has that path, neither function does anything.
// A failed rename is ignored, because it only costs a rebuild.
func (s *Snapshot) AttachCache(name string) (detach func()) {
	attachedPath := s.Path(name)
	if exists(attachedPath) {
		return func() {}
	}
	storedPath := filepath.Join(s.GetCacheDirectory(), hashName(name))
	if exists(storedPath) {
		_ = s.renameInSlot(storedPath, attachedPath)
	}
	return func() {
		if info, err := os.Lstat(attachedPath); err == nil && info.IsDir() {
			_ = s.renameInSlot(attachedPath, storedPath)
		}
	}
}

// ListWorkTrees returns the user's working tree, followed by the clone's main working tree if that is another. It is empty for a bare repository.
func (s *Snapshot) ListWorkTrees() []string {
	if s.repo.WorkTree == "" {
		return nil
	}
	mainWorkTree := filepath.Dir(s.repo.CommonDir)
	if filepath.Base(s.repo.CommonDir) != ".git" || mainWorkTree == s.repo.WorkTree {
		return []string{s.repo.WorkTree}
	}
	return []string{s.repo.WorkTree, mainWorkTree}
}

// IsCommitted reports whether the HEAD of the user's working tree has the path name.
func (s *Snapshot) IsCommitted(name string) bool {
	id, _ := s.repo.Lookup("HEAD:" + name) // Without a readable HEAD, nothing is committed.
	return id != ""
}
