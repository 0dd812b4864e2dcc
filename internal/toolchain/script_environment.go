package toolchain

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain/python"
)

// prepareEnvironment returns the script's variables for a run in snap, and attaches its build directories until release is called.
func (s Script) prepareEnvironment(snap *snapshot.Snapshot) (variables []string, release func(), err error) {
	workTrees := snap.ListWorkTrees()
	workTree := ""
	if len(workTrees) > 0 {
		workTree = workTrees[0]
	}
	virtualEnv := findVirtualEnv(workTree, s.command.Dir)
	if name, err := filepath.Rel(workTree, string(virtualEnv)); err == nil && filepath.IsLocal(name) && snap.IsCommitted(filepath.ToSlash(name)) {
		virtualEnv = "" // Otherwise a change could supply the tools that check it.
	}
	overlay, variables, err := python.Prepare(python.Options{
		VirtualEnv: virtualEnv, WorkTrees: workTrees, SnapshotDir: snap.Dir, TempDir: snap.TempDir(), CacheDir: snap.GetCacheDirectory(),
	})
	if err != nil {
		return nil, nil, problem.Blockedf("cannot prepare the Python environment: %w", err)
	}
	variables = append(variables,
		"NO_COLOR=1",
		"PATH="+strings.Join(s.buildSearchPath(snap.Dir, workTree, overlay), string(filepath.ListSeparator)),
		// Otherwise `pnpm run` reinstalls a node_modules that was copied from another path.
		"pnpm_config_verify_deps_before_run=false")

	var cacheNames []string
	for _, name := range s.CacheDirectories {
		cacheNames = append(cacheNames, path.Join(s.command.Dir, name))
	}
	targetDir := filepath.Join(snap.GetCacheDirectory(), "cargo")
	cargoRoot := findCargoRoot(snap, s.command.Dir)
	if cargoRoot != "" {
		targetDir = snap.Path(path.Join(cargoRoot, "target"))
		cacheNames = append(cacheNames, path.Join(cargoRoot, "target"))
	}
	if cargoRoot != "" || os.Getenv("CARGO_TARGET_DIR") != "" {
		// Cargo compares mtimes, so with the working tree's target directory it could reuse a build of other code.
		variables = append(variables, "CARGO_TARGET_DIR="+targetDir, "CARGO_BUILD_BUILD_DIR="+targetDir)
	}
	cleanups := []func(){s.linkVirtualEnv(snap, workTree, virtualEnv, overlay)}
	for _, name := range cacheNames {
		cleanups = append(cleanups, snap.AttachCache(name))
	}
	release = func() {
		for _, cleanup := range slices.Backward(cleanups) {
			cleanup()
		}
	}
	return append(variables, s.Environment...), release, nil
}

// findCargoRoot returns the outermost directory at or above dir that has a Cargo.toml in snap, or "".
func findCargoRoot(snap *snapshot.Snapshot, dir string) string {
	for _, ancestor := range slices.Backward(ListAncestors(dir)) {
		if _, err := os.Stat(snap.Path(path.Join(ancestor, "Cargo.toml"))); err == nil {
			return ancestor
		}
	}
	return ""
}

// linkVirtualEnv makes overlay available at the relative path of virtualEnv, if the script uses a path such as .venv/bin/pytest.
func (s Script) linkVirtualEnv(snap *snapshot.Snapshot, workTree string, virtualEnv, overlay python.VirtualEnv) (unlink func()) {
	name, err := filepath.Rel(workTree, string(virtualEnv))
	isReferenced := err == nil && filepath.IsLocal(name) && strings.Contains(s.Line, filepath.Base(name)+"/bin/")
	if !isReferenced || virtualEnv == "" || os.Symlink(string(overlay), snap.Path(name)) != nil {
		return func() {}
	}
	return func() { _ = os.Remove(snap.Path(name)) } // The next checkout removes it otherwise.
}

// findVirtualEnv returns the Python environment for a command in dir, a directory of workTree.
func findVirtualEnv(workTree, dir string) python.VirtualEnv {
	return python.FindVirtualEnv(listAbsoluteAncestors(workTree, dir))
}

func listAbsoluteAncestors(root, dir string) []string {
	if root == "" {
		return nil
	}
	ancestors := ListAncestors(dir)
	for i, ancestor := range ancestors {
		ancestors[i] = filepath.Join(root, ancestor)
	}
	return ancestors
}

// FindProjectProgram returns the path of the program name for a command in dir, a directory of workTree, or "".
func FindProjectProgram(workTree, dir, name string) string {
	var script Script
	script.command.Dir = dir
	script.Words = []string{name}
	return FindInDirectories(script.ListSearchPath(workTree), name)
}

// ListSearchPath returns the script's PATH for a run in workTree.
func (s Script) ListSearchPath(workTree string) []string {
	return s.buildSearchPath(workTree, workTree, findVirtualEnv(workTree, s.command.Dir))
}

// buildSearchPath returns the script's PATH for the checkout at root: each node_modules/.bin above its directory, virtualEnv,
// the Node version that workTree pins, the inherited PATH, then the directory of each program that only FindProgram locates.
func (s Script) buildSearchPath(root, workTree string, virtualEnv python.VirtualEnv) []string {
	var dirs []string
	for _, dir := range listAbsoluteAncestors(root, s.command.Dir) {
		dirs = append(dirs, filepath.Join(dir, "node_modules", ".bin"))
	}
	if virtualEnv != "" {
		dirs = append(dirs, virtualEnv.GetProgramDirectory())
	}
	if nodeDir := findPinnedNode(listAbsoluteAncestors(workTree, s.command.Dir)); nodeDir != "" {
		dirs = append(dirs, nodeDir)
	}
	dirs = append(dirs, filepath.SplitList(os.Getenv("PATH"))...)
	// The programs in node_modules/.bin start node without naming it in the script.
	for _, word := range append(slices.Clip(s.Words), "node") {
		if !isProgramName(word) || FindInDirectories(dirs, word) != "" {
			continue
		}
		if program := FindProgram(word); program != "" {
			dirs = append(dirs, filepath.Dir(program))
		}
	}
	return dirs
}

// fingerprintPythonPackages returns cache key parts that change when a package is installed in virtualEnv.
func fingerprintPythonPackages(virtualEnv python.VirtualEnv) []string {
	if virtualEnv == "" {
		return nil
	}
	var parts []string
	for _, directory := range python.ListPackageDirectories(string(virtualEnv)) {
		parts = append(parts, cache.FingerprintFile(directory))
	}
	return parts
}
