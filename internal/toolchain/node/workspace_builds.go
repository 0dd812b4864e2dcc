package node

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// workspaceBuilds is the ignored build output, such as dist, through which workspace packages are imported.
// A rule that resolves imports needs it in the snapshot.
type workspaceBuilds struct {
	paths []string
	hash  string
}

// findBuilds returns the builds that file can import, directly or transitively.
func (l *Linter) findBuilds(ctx context.Context, file string) workspaceBuilds {
	queue := slices.Clone(l.listWorkspacePackages(path.Dir(file)))
	key := strings.Join(queue, "\x00")
	if builds, ok := l.builds[key]; ok {
		return builds
	}
	var builds workspaceBuilds
	isVisited := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if packageDir := queue[0]; !isVisited[packageDir] {
			isVisited[packageDir] = true
			queue = append(queue, l.listWorkspacePackages(packageDir)...)
			builds.paths = append(builds.paths, l.listUntrackedEntryPoints(packageDir)...)
		}
	}
	if len(builds.paths) > 0 {
		ignored, err := l.repo.ListIgnoredFiles(ctx, true, builds.paths...)
		l.recordError(err)
		builds.paths = slices.DeleteFunc(builds.paths, func(name string) bool {
			return !slices.Contains(ignored, name) && !slices.Contains(ignored, name+"/")
		})
		builds.hash = snapshot.FingerprintPaths(l.repo, builds.paths...)
	}
	l.builds[key] = builds
	return builds
}

// listWorkspacePackages returns the directories of the repository's own packages that Node can resolve from dir.
func (l *Linter) listWorkspacePackages(dir string) []string {
	packageDirs, ok := l.workspaceDirs[dir]
	if ok {
		return packageDirs
	}
	if dir != "." {
		packageDirs = slices.Clone(l.listWorkspacePackages(path.Dir(dir)))
	}
	for queue := []string{path.Join(dir, "node_modules")}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(filepath.Join(l.repo.WorkTree, queue[0])) // most directories have no node_modules
		for _, entry := range entries {
			name := path.Join(queue[0], entry.Name())
			if entry.IsDir() && entry.Name()[0] == '@' {
				queue = append(queue, name)
			} else if entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 { // a Windows junction has ModeIrregular
				if packageDir := snapshot.ResolveWorkspaceLink(l.repo, name); packageDir != "" {
					packageDirs = append(packageDirs, packageDir)
				}
			}
		}
	}
	l.workspaceDirs[dir] = packageDirs
	return packageDirs
}

// listUntrackedEntryPoints returns, for each entry point of the package in packageDir, the topmost
// part of its path that the working tree has and the head does not.
func (l *Linter) listUntrackedEntryPoints(packageDir string) []string {
	head := l.env.Head.Files
	var manifest struct{ Main, Module, Types, Typings, Exports json.RawMessage }
	_ = json.Unmarshal([]byte(l.readText(head, path.Join(packageDir, manifestName))), &manifest) // Node reports an invalid manifest
	entryPoints := listJSONStrings(slices.Concat(manifest.Main, manifest.Module, manifest.Types, manifest.Typings, manifest.Exports))
	untracked := map[string]bool{}
	for _, entryPoint := range append(entryPoints, manifestName) {
		name := path.Join(packageDir, entryPoint)
		if !filepath.IsLocal(name) {
			continue
		}
		for path.Dir(name) != "." && l.lookupEntry(head, path.Dir(name)).ID == "" {
			name = path.Dir(name)
		}
		if _, err := os.Stat(filepath.Join(l.repo.WorkTree, name)); err == nil && name != "." && l.lookupEntry(head, name).ID == "" {
			untracked[name] = true
		}
	}
	return slices.Sorted(maps.Keys(untracked))
}

// NewBuildFinder returns a function that returns the builds that the project in dir can import, and a hash of their content.
func NewBuildFinder(env toolchain.LintEnvironment) func(ctx context.Context, dir string) ([]string, string, error) {
	l := newLinter(env)
	return func(ctx context.Context, dir string) ([]string, string, error) {
		builds := l.findBuilds(ctx, path.Join(dir, manifestName))
		if l.err != nil {
			return nil, "", l.err
		}
		return builds.paths, builds.hash, nil
	}
}

// listChangedBuilds returns the builds that file can import and whose package the change edits.
func (l *Linter) listChangedBuilds(ctx context.Context, file string) []string {
	diff, err := l.env.Diff()
	l.recordError(err)
	return slices.DeleteFunc(slices.Clone(l.findBuilds(ctx, file).paths), func(build string) bool {
		prefix := l.findNearestDirectory(l.env.Head.Files, path.Dir(build), manifestName) + "/"
		isEdited := slices.ContainsFunc(diff, func(changed git.FileDiff) bool { return strings.HasPrefix(changed.Path, prefix) })
		return !isEdited || strings.HasPrefix(file, prefix)
	})
}
