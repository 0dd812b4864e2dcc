package suite

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// listPythonArtifacts returns the ignored modules that an editable install has built
// in the packages of the working tree, such as _version.py or a compiled extension.
func (r *Runner) listPythonArtifacts(ctx context.Context) ([]string, error) {
	hasFile := func(directory, name string) bool {
		_, err := os.Stat(filepath.Join(r.input.Repo.WorkTree, directory, name))
		return err == nil
	}
	if !hasFile(r.suite.Dir, "pyproject.toml") && !hasFile(r.suite.Dir, "setup.py") {
		return nil, nil
	}
	ignored, err := r.input.Repo.ListIgnoredFiles(ctx, true, r.suite.Dir)
	if err != nil {
		return nil, err
	}
	var artifacts []string
	for _, name := range ignored {
		isBuilt := text.IsOneOf(path.Ext(name), ".so .pyd") || text.IsOneOf(path.Base(name), "_version.py version.py __version__.py")
		if isBuilt && hasFile(path.Dir(name), "__init__.py") {
			artifacts = append(artifacts, name)
		}
	}
	return artifacts, nil
}

// copyPythonArtifacts copies the files of listPythonArtifacts into the packages of tree, which snap contains.
func (r *Runner) copyPythonArtifacts(ctx context.Context, snap *snapshot.Snapshot, tree git.ID) error {
	artifacts, err := r.listPythonArtifacts(ctx)
	if err != nil {
		return err
	}
	for _, name := range artifacts {
		packageDir, err := r.input.Repo.Files(tree).FindEntry(path.Dir(name))
		if err != nil {
			return err
		}
		if packageDir.Mode != git.ModeDir {
			continue
		}
		if err := snap.CopyFromWorkTree(name); err != nil {
			return err
		}
	}
	return nil
}
