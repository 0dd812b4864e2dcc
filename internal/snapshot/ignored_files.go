package snapshot

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// addIgnoredFiles copies in what tools need and git does not store.
func (s *Snapshot) addIgnoredFiles(ctx context.Context, special specialFiles) error {
	if s.options.TrackedOnly {
		return nil
	}
	for _, manifestPath := range special.nodeManifests {
		if err := s.copyNodeModules(ctx, manifestPath); err != nil {
			return err
		}
	}
	for _, name := range special.symlinks {
		if err := s.redirectTrackedLink(ctx, name); err != nil {
			return err
		}
	}
	return s.copyIncludedFiles(ctx)
}

// listIncludedFiles returns the ignored files that match policy's snapshot.include. policy may be nil.
func listIncludedFiles(ctx context.Context, repo *git.Repo, policy *policies.Policy) ([]string, error) {
	if policy == nil || len(policy.Snapshot.Include) == 0 {
		return nil, nil
	}
	ignored, err := repo.ListIgnoredFiles(ctx, false)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ignored, func(name string) bool { return !policy.Snapshot.Include.MatchPath(name) }), nil
}

// copyIncludedFiles copies the files of snapshot.include that Dir lacks. A link to a file is copied as a file.
func (s *Snapshot) copyIncludedFiles(ctx context.Context) error {
	names, err := listIncludedFiles(ctx, s.repo, s.options.Policy)
	if err != nil || len(names) == 0 {
		return err
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, name := range names {
		if exists(s.Path(name)) {
			continue
		}
		if err := root.MkdirAll(path.Dir(name), 0o700); err != nil { // fails if a link leads out of Dir
			return err
		}
		if _, err := copyRegularFile(filepath.Join(s.repo.WorkTree, name), s.Path(name)); err != nil {
			return err
		}
	}
	return nil
}
