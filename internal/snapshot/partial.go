package snapshot

import (
	"context"
	"errors"
	"os"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// CheckoutPartial makes Dir contain only entries, unfiltered, with the files of snapshot.include and the node_modules
// beside each package.json in entries. Unlike Checkout, its cost does not depend on the size of the tree.
func (s *Snapshot) CheckoutPartial(ctx context.Context, entries []git.Entry) error {
	if err := s.reset(); err != nil {
		return err
	}
	// The empty .git stops tools from searching the parent directories for configuration.
	if err := errors.Join(removeAll(s.Dir), os.MkdirAll(s.Path(".git"), 0o700), os.MkdirAll(s.TempDir(), 0o700)); err != nil {
		return err
	}
	var special specialFiles
	for _, entry := range entries {
		if err := errors.Join(context.Cause(ctx), s.writeEntry(entry)); err != nil {
			return err
		}
		if isNodeManifest(entry.Path) {
			special.nodeManifests = append(special.nodeManifests, entry.Path)
		}
		if entry.Mode == git.ModeSymlink {
			special.symlinks = append(special.symlinks, entry.Path)
		}
	}
	return s.addIgnoredFiles(ctx, special)
}

// WriteEntry writes the file or link entry until the next Checkout. It skips a submodule.
func (s *Snapshot) WriteEntry(entry git.Entry) error {
	if err := s.writeEntry(entry); err != nil {
		return err
	}
	if entry.Mode == git.ModeSymlink {
		return s.redirectTrackedLink(s.ctx, entry.Path)
	}
	return nil
}

func (s *Snapshot) writeEntry(entry git.Entry) error {
	if entry.Mode == git.ModeSubmodule {
		return nil
	}
	blob, err := s.repo.Read(string(entry.ID))
	if err != nil {
		return err
	}
	if err := s.WriteFile(entry.Path, blob.Data); err != nil {
		return err
	}
	file := s.Path(entry.Path)
	switch entry.Mode {
	case git.ModeExecutable:
		return os.Chmod(file, 0o700)
	case git.ModeSymlink:
		return errors.Join(os.Remove(file), os.Symlink(string(blob.Data), file))
	default:
		return nil
	}
}
