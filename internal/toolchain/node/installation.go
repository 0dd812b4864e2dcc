package node

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// ListInstallations returns the directory of each eslint package that the configurations of tree use.
// The error names every configured directory that has none.
func ListInstallations(ctx context.Context, repo *git.Repo, tree git.ID, policy *policies.Policy) ([]string, error) {
	revision := toolchain.NewRevision(repo, tree)
	input := &checks.Input{Change: &checks.Change{Repo: repo}, Policy: policy}
	l := newLinter(toolchain.LintEnvironment{Input: input, Head: revision, ConfigSource: revision.Files})
	if err := repo.PreloadTrees(ctx, tree); err != nil {
		return nil, err
	}
	files, err := revision.ListRecursive(".")
	if err != nil {
		return nil, err
	}
	var eslintDirs []string
	var failures []error
	isVisited := map[string]bool{}
	for _, file := range files {
		// A hypothetical script beside each possible configuration represents the files that it covers.
		script := path.Join(path.Dir(file.Path), "index.js")
		if (!isConfigFile(file.Path) && path.Base(file.Path) != manifestName) || !l.isLintable(script) {
			continue
		}
		dir := l.resolveFileConfig(script).Dir
		if isVisited[dir] {
			continue
		}
		isVisited[dir] = true
		eslintDir, err := l.findInstallation(dir)
		if err != nil {
			failures = append(failures, err)
		} else if !slices.Contains(eslintDirs, eslintDir) {
			eslintDirs = append(eslintDirs, eslintDir)
		}
	}
	if len(failures) > 0 {
		return nil, problem.Blockedf("%w", errors.Join(failures...)).WithNextStep(problem.Classify(failures[0]).Next)
	}
	if l.err != nil || len(eslintDirs) == 0 {
		return nil, l.err
	}
	if _, err := findNode(); err != nil {
		return nil, err
	}
	return eslintDirs, nil
}

// locatePackage returns the absolute directory of the eslint package that Node would load in dir, or "".
func (l *Linter) locatePackage(dir string) string {
	for _, ancestor := range toolchain.ListAncestors(dir) {
		eslintDir := filepath.Join(l.repo.WorkTree, ancestor, "node_modules", "eslint")
		if _, err := os.Stat(filepath.Join(eslintDir, manifestName)); err == nil && l.repo.WorkTree != "" {
			return eslintDir
		}
	}
	return ""
}

// findInstallation is locatePackage, with an error that names the remedy if there is no package.
func (l *Linter) findInstallation(dir string) (string, error) {
	if eslintDir := l.locatePackage(dir); eslintDir != "" {
		return eslintDir, nil
	}
	if _, err := os.Stat(filepath.Join(l.repo.WorkTree, ".pnp.cjs")); err == nil {
		return "", l.newRunError(dir, problem.Blockedf("eslint could not run: Yarn's Plug'n'Play leaves no node_modules. "+
			"Set nodeLinker: node-modules in .yarnrc.yml, or list the files under lint.exclude in %s", policies.File))
	}
	failure := problem.Blockedf("eslint could not run: %s configures it, but no node_modules has it", describeDirectory(dir))
	return "", l.newRunError(dir, failure.WithNextStep(l.buildInstallCommand(dir)))
}

func findNode() (string, error) {
	if program := toolchain.FindProgram("node"); program != "" {
		return program, nil
	}
	return "", problem.Blockedf("eslint needs node, which is not on PATH").WithNextStep("install Node.js, then try again")
}

func describeDirectory(dir string) string {
	if dir == "." {
		return "the repository"
	}
	return dir
}

// isDeclaredDependency reports whether a manifest of the head at or above dir depends on eslint, or on a package that installs it.
func (l *Linter) isDeclaredDependency(dir string) bool {
	return slices.ContainsFunc(toolchain.ListAncestors(dir), func(ancestor string) bool {
		manifest := l.readText(l.env.Head.Files, path.Join(ancestor, manifestName))
		isInManifest := func(name string) bool { return strings.Contains(manifest, name) }
		return slices.ContainsFunc([]string{`"eslint"`, `"eslint-`, `/eslint-`, `"react-scripts"`}, isInManifest)
	})
}

// buildInstallCommand returns the shell command that installs eslint for dir.
func (l *Linter) buildInstallCommand(dir string) string {
	manager, installDir := l.detectPackageManager(dir)
	command := manager + " install"
	if !l.isDeclaredDependency(dir) {
		command = manager + " add -D eslint"
	}
	if installDir != "" && installDir != "." {
		return "cd " + text.QuoteShellWord(installDir) + " && " + command
	}
	return command
}

// detectPackageManager returns the manager and the directory of the lock file nearest to dir, or else npm and the nearest package.
func (l *Linter) detectPackageManager(dir string) (manager, installDir string) {
	lockFiles := []struct{ name, manager string }{
		{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"package-lock.json", "npm"},
	}
	for _, ancestor := range toolchain.ListAncestors(dir) {
		for _, lockFile := range lockFiles {
			if l.hasFile(l.env.Head.Files, path.Join(ancestor, lockFile.name)) {
				return lockFile.manager, ancestor
			}
		}
	}
	return "npm", l.findNearestDirectory(l.env.Head.Files, dir, manifestName)
}
