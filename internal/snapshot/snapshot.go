// Package snapshot provides private checkouts of a tree, in which tools run. A snapshot has a stable
// path in the cache directory, which keeps the tools' caches valid, and is updated incrementally.
// It uses neither the user's index nor their hooks, and has no link to their files.
package snapshot

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/policies"
)

// Options selects and configures a snapshot.
type Options struct {
	// Purpose names the caller, such as "lint". Each purpose has its own directory, so
	// that checks can run concurrently on different trees.
	Purpose string
	// Policy supplies snapshot.include and snapshot.pass_env. With nil, both are empty.
	Policy *policies.Policy
	// TrackedOnly omits node_modules and the files of snapshot.include.
	TrackedOnly bool
	// SkipNodeModules omits node_modules, for a tool that never reads it.
	SkipNodeModules bool
	// Progress, if set, is called when Open has to wait for a lock.
	Progress func(message string)
}

// Snapshot is a locked checkout directory. Except for Run, its methods are not safe for concurrent use.
type Snapshot struct {
	// Dir is the absolute root of the checkout. No component of it is a link.
	Dir string

	ctx         context.Context // of Open; it cancels a copy in a method without a context
	repo        *git.Repo
	options     Options
	slot        *slot
	credentials proc.CredentialFilter
	goModules   goModules

	submodules        []git.Entry
	missingSubmodules []string // paths of those whose commit the clone lacks
	attachedCopies    []string // absolute destinations
}

// Open locks a snapshot of repo. The caller must close it.
func Open(ctx context.Context, repo *git.Repo, options Options) (*Snapshot, error) {
	slot, err := acquireSlot(ctx, repo.CommonDir, options)
	if err != nil {
		return nil, err
	}
	return &Snapshot{
		// The three parent directories allow copies at paths such as ../../lib.
		Dir:         filepath.Join(slot.dir, "w", "w", "w", getProjectName(repo)),
		ctx:         ctx,
		repo:        repo,
		options:     options,
		slot:        slot,
		credentials: NewCredentialFilter(options.Policy),
		goModules:   goModules{attempted: map[string]bool{}},
	}, nil
}

// getProjectName returns the directory name of repo's main working tree, which some builds depend on.
func getProjectName(repo *git.Repo) string {
	name := filepath.Base(repo.CommonDir)
	if strings.HasPrefix(name, ".") {
		name = filepath.Base(filepath.Dir(repo.CommonDir))
	}
	return name
}

// Close releases the lock. The files remain for the next run.
func (s *Snapshot) Close() { s.slot.release() }

// Checkout makes Dir contain exactly tree, its submodules, the files of snapshot.include and a copy
// of each node_modules. It undoes any modification by a tool or an interrupted run.
func (s *Snapshot) Checkout(ctx context.Context, tree git.ID) error {
	err := s.update(ctx, tree)
	if err == nil || ctx.Err() != nil {
		return err
	}
	// A second attempt in an empty directory recovers from corrupt state.
	err = s.Discard()
	if err == nil {
		err = s.update(ctx, tree)
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	failure := problem.Blockedf("cannot check the files out in %s: %w", s.Dir, err)
	if strings.Contains(err.Error(), "lfs") {
		return failure.WithNextStep("git lfs fetch")
	}
	return failure
}

// specialFiles lists the checked-out paths that need work after the checkout.
type specialFiles struct {
	nodeManifests []string
	symlinks      []string
}

func (s *Snapshot) update(ctx context.Context, tree git.ID) error {
	if err := errors.Join(s.reset(), removeAll(s.TempDir()), os.MkdirAll(s.TempDir(), 0o700)); err != nil {
		return err
	}
	var special specialFiles
	if err := s.checkoutRepo(ctx, s.repo, tree, ".", &special); err != nil {
		return err
	}
	return s.addIgnoredFiles(ctx, special)
}

// reset detaches the private copies and removes everything outside Dir that the previous checkout added.
func (s *Snapshot) reset() error {
	s.missingSubmodules = nil
	s.goModules.manifests = nil
	if err := s.detachCopies(s.slot.dir); err != nil {
		return err
	}
	return errors.Join(removeAll(filepath.Join(s.slot.dir, externalDir)), s.cleanParentDirs())
}

// checkoutRepo checks out tree of repo, the main repository or a submodule, at the path prefix in Dir.
func (s *Snapshot) checkoutRepo(ctx context.Context, repo *git.Repo, tree git.ID, prefix string, special *specialFiles) error {
	dir := s.Path(prefix)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	files, err := restoreTree(ctx, repo, tree, dir, s.getStateDir(prefix))
	if err != nil {
		return err
	}
	var submodules []git.Entry
	for _, file := range files {
		switch {
		case file.IsSubmodule():
			submodules = append(submodules, prefixEntry(prefix, file))
		case isGoManifest(file.Path):
			s.goModules.manifests = append(s.goModules.manifests, prefixEntry(prefix, file))
		case isNodeManifest(file.Path):
			special.nodeManifests = append(special.nodeManifests, path.Join(prefix, file.Path))
		}
		if file.IsSymlink() {
			special.symlinks = append(special.symlinks, path.Join(prefix, file.Path))
		}
	}
	if prefix == "." {
		s.submodules = submodules
	}
	for _, submodule := range submodules {
		if err := s.checkoutSubmodule(ctx, submodule, special); err != nil {
			return err
		}
	}
	return nil
}

func prefixEntry(prefix string, file git.IndexEntry) git.Entry {
	entry := file.Entry()
	entry.Path = path.Join(prefix, entry.Path)
	return entry
}

// checkoutSubmodule checks out the commit that entry names from the user's clone of the
// submodule. If that commit is missing, the directory stays empty, as after a plain clone.
func (s *Snapshot) checkoutSubmodule(ctx context.Context, entry git.Entry, special *specialFiles) error {
	markerFiles := []string{
		filepath.Join(s.repo.WorkTree, entry.Path, ".git"),
		filepath.Join(s.repo.CommonDir, "modules", entry.Path, "HEAD"),
	}
	for _, markerFile := range markerFiles {
		if !filepath.IsAbs(markerFile) || !exists(markerFile) {
			continue
		}
		submodule, err := git.OpenIsolated(ctx, filepath.Dir(markerFile))
		if err != nil {
			continue
		}
		defer submodule.Close()
		if tree, err := submodule.Lookup(string(entry.ID) + "^{tree}"); err == nil && tree != "" {
			return s.checkoutRepo(ctx, submodule, tree, entry.Path, special)
		}
	}
	s.missingSubmodules = append(s.missingSubmodules, entry.Path)
	return errors.Join(pruneDir(s.Path(entry.Path), nil), os.MkdirAll(s.Path(entry.Path), 0o700))
}

// getStateDir returns the directory of the manifest of the repository that is checked out at prefix.
func (s *Snapshot) getStateDir(prefix string) string {
	return filepath.Join(s.slot.dir, "git", hashName(prefix))
}

// WriteTree writes the current content of Dir, except ignored files, as a tree. The snapshot must contain tracked files only.
func (s *Snapshot) WriteTree(ctx context.Context) (git.ID, error) {
	return s.repo.WriteCheckoutTree(ctx, s.Dir, s.getStateDir("."), s.submodules)
}

// Discard deletes all files, so that an orphaned tool process cannot write into the next checkout.
func (s *Snapshot) Discard() error { return removeAll(s.slot.dir) }

// Path returns the absolute path of name, a slash-separated path in the tree.
func (s *Snapshot) Path(name string) string { return filepath.Join(s.Dir, filepath.FromSlash(name)) }

// Rel is the inverse of Path. It returns file unchanged if it is outside Dir.
func (s *Snapshot) Rel(file string) string {
	if relativePath, ok := relativeTo(s.Dir, file); ok {
		return filepath.ToSlash(relativePath)
	}
	return file
}

// RelativizePaths rewrites the absolute paths in a tool's output as paths relative to Dir.
func (s *Snapshot) RelativizePaths(output string) string {
	return strings.NewReplacer(s.Dir+string(filepath.Separator), "", s.Dir, ".").Replace(output)
}

// TempDir returns a directory for a tool's reports. Checkout empties it.
func (s *Snapshot) TempDir() string { return filepath.Join(s.slot.dir, "tmp") }

// WriteFile creates or replaces the file name until the next Checkout. It follows no link out of Dir.
func (s *Snapshot) WriteFile(name string, data []byte) error {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := errors.Join(root.MkdirAll(path.Dir(name), 0o700), root.RemoveAll(name)); err != nil {
		return err
	}
	return root.WriteFile(name, data, 0o600)
}
