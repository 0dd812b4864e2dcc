package golang

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
)

// LinterName is the name of golangci-lint's definition.
const LinterName = "golangci-lint"

// Linter is the toolchain.Linter for golangci-lint. A unit is a package, and its ID is the package's directory.
type Linter struct {
	env   toolchain.LintEnvironment
	trees map[*toolchain.Revision]*gocode.Tree
	// standardProgram, workspace and toolHash are set by locateTools.
	standardProgram string
	workspace       *gocode.Workspace
	toolHash        string
	// customBuilds memoises findCustomBuild, by module directory.
	customBuilds map[string]customBuild
	// emptyCacheDir replaces golangci-lint's cache when no earlier result may be reused.
	emptyCacheDir string
}

// NewLinter returns the Linter for golangci-lint.
func NewLinter(env toolchain.LintEnvironment) toolchain.Linter {
	return &Linter{env: env, trees: map[*toolchain.Revision]*gocode.Tree{}, customBuilds: map[string]customBuild{}}
}

// IsAffectedBy implements toolchain.Linter.
func (l *Linter) IsAffectedBy(file git.FileDiff) bool {
	isGoInput := func(name string) bool { return path.Ext(name) == ".go" || gocode.IsModuleFile(name) }
	return file.Mode == git.ModeSubmodule || isGoInput(file.Path) || isGoInput(file.OldPath)
}

// FormatUnits implements toolchain.Linter.
func (l *Linter) FormatUnits(units []toolchain.Unit) string {
	return text.FormatCount(len(units), "package")
}

func (l *Linter) loadTree(revision *toolchain.Revision) (*gocode.Tree, error) {
	if tree, ok := l.trees[revision]; ok {
		return tree, nil
	}
	id, err := revision.ResolveTree()
	if err != nil {
		return nil, err
	}
	l.trees[revision] = gocode.ReadTree(l.env.Repo, l.env.Cache, id)
	return l.trees[revision], nil
}

// ListUnits implements toolchain.Linter.
func (l *Linter) ListUnits(_ context.Context, selection toolchain.Selection) ([]toolchain.Unit, error) {
	tree, err := l.loadTree(selection.Revision)
	if err != nil {
		return nil, err
	}
	var packages []*gocode.Package
	switch selection.Mode {
	case toolchain.SelectAll:
		packages = tree.ListPackages()
	case toolchain.SelectDependents:
		base := tree.ReadRelatedTree(l.env.Base)
		packages = tree.ListAffectedPackages(base)
		if err := base.Err(); err != nil {
			return nil, err
		}
	case toolchain.SelectFiles:
		packages = listContainingPackages(tree, selection.Files)
	}
	if err := tree.Err(); err != nil {
		return nil, err
	}
	exclude := l.env.Policy.Lint.Exclude
	filesByDir := map[string][]string{}
	for _, file := range selection.Files {
		if file.ID != "" && file.Mode.IsRegular() && path.Ext(file.Path) == ".go" && !exclude.MatchPath(file.Path) {
			filesByDir[path.Dir(file.Path)] = append(filesByDir[path.Dir(file.Path)], file.Path)
		}
	}
	var units []toolchain.Unit
	for _, pkg := range packages {
		if !exclude.MatchPath(pkg.Dir) {
			units = append(units, toolchain.Unit{ID: pkg.Dir, Files: filesByDir[pkg.Dir]})
		}
	}
	return units, nil
}

// listContainingPackages returns the packages of tree that contain one of files. For a go.mod it
// includes one package of that module, because golangci-lint checks go.mod with any of them.
func listContainingPackages(tree *gocode.Tree, files []git.Entry) []*gocode.Package {
	var packages []*gocode.Package
	var moduleDirs []string
	isListed := map[*gocode.Package]bool{}
	for _, file := range files {
		if path.Base(file.Path) == "go.mod" {
			moduleDirs = append(moduleDirs, path.Dir(file.Path))
		}
		if !gocode.IsSource(file.Path) {
			continue
		}
		if pkg := tree.FindListedPackage(path.Dir(file.Path)); pkg != nil && !isListed[pkg] {
			isListed[pkg] = true
			packages = append(packages, pkg)
		}
	}
	for _, dir := range moduleDirs {
		isInModule := func(pkg *gocode.Package) bool { return pkg.Module.Dir == dir }
		if slices.ContainsFunc(packages, isInModule) {
			continue
		}
		allPackages := tree.ListPackages()
		if index := slices.IndexFunc(allPackages, isInModule); index >= 0 {
			packages = append(packages, allPackages[index])
		}
	}
	return packages
}

func (l *Linter) locateTools(ctx context.Context) error {
	if l.workspace != nil {
		return nil
	}
	program, err := FindGolangciLint()
	if err != nil {
		return err
	}
	workspace, err := gocode.NewWorkspace(ctx, l.env.Repo, snapshot.Options{Policy: l.env.Policy})
	if err != nil {
		return err
	}
	l.standardProgram, l.workspace = program, workspace
	l.toolHash = workspace.EnvironmentHash + cache.FingerprintFile(program)
	return nil
}

// HashInputs implements toolchain.Linter.
func (l *Linter) HashInputs(ctx context.Context, revision *toolchain.Revision, unit toolchain.Unit) ([]string, error) {
	if err := l.locateTools(ctx); err != nil {
		return nil, err
	}
	tree, err := l.loadTree(revision)
	if err != nil {
		return nil, err
	}
	pkg := tree.FindPackage(unit.ID)
	custom, err := l.findCustomBuild(pkg.Module.Dir)
	if err != nil {
		return nil, err
	}
	unitExemptions, err := l.findExemptions(revision, unit)
	if err != nil {
		return nil, err
	}
	hash := l.hashPackage(pkg, custom, unitExemptions)
	if err := tree.Err(); err != nil {
		return nil, err
	}
	return []string{hash}, nil
}

func (l *Linter) hashPackage(pkg *gocode.Package, custom customBuild, unitExemptions exemptions) string {
	return fmt.Sprint(l.toolHash, cache.FingerprintFile(custom.program), pkg.BuildHash(), unitExemptions)
}

// findCustomBuild returns the head's custom build for the module in dir. Like a pinned version, it can change with the code.
func (l *Linter) findCustomBuild(dir string) (customBuild, error) {
	if custom, ok := l.customBuilds[dir]; ok {
		return custom, nil
	}
	custom, err := findCustomBuild(l.env.Repo, l.env.Head.Files, dir)
	if err != nil {
		return customBuild{}, err
	}
	l.customBuilds[dir] = custom
	return custom, nil
}

// lintBatch is a set of packages of one module, checked out and ready for golangci-lint.
type lintBatch struct {
	packages   []*gocode.Package
	units      map[string]toolchain.Unit // by package directory
	exemptions map[string]exemptions     // by package directory
	configFlag string
	custom     customBuild
	// program is the golangci-lint to run, and variables are additions to its environment.
	program   string
	variables []string
}

// forEachBatch checks out each batch of request.Units in turn, and calls visit with it.
func (l *Linter) forEachBatch(ctx context.Context, request toolchain.LintRequest, visit func(lintBatch) error) error {
	if err := l.locateTools(ctx); err != nil {
		return err
	}
	tree, err := l.loadTree(request.Revision)
	if err != nil {
		return err
	}
	units := map[string]toolchain.Unit{}
	exemptionsByDir := map[string]exemptions{}
	var packages []*gocode.Package
	for _, unit := range request.Units {
		units[unit.ID] = unit
		exemptionsByDir[unit.ID], err = l.findExemptions(request.Revision, unit)
		if err != nil {
			return err
		}
		packages = append(packages, tree.FindPackage(unit.ID))
	}
	for _, modulePackages := range gocode.GroupByModule(packages) {
		module := modulePackages[0].Module
		checkout := toolchain.Checkout{
			SnapshotName:    "lint",
			SkipNodeModules: true,
			Revision:        request.Revision,
			Units:           []toolchain.Unit{{ID: module.Dir}},
		}
		l.workspace.Snapshot, err = request.Checkout(ctx, checkout)
		if err != nil {
			return err
		}
		if err := l.workspace.LinkExternalDirectories(module); err != nil {
			return err
		}
		configFlag, err := l.prepareConfig(ctx, module.Dir)
		if err != nil {
			return err
		}
		custom, err := l.findCustomBuild(module.Dir)
		if err != nil {
			return err
		}
		batch := lintBatch{
			units: units, exemptions: exemptionsByDir, configFlag: configFlag, custom: custom, program: cmp.Or(custom.program, l.standardProgram),
		}
		for chunk := range slices.Chunk(modulePackages, gocode.MaxBatchSize) {
			batch.packages = chunk
			if err := visit(batch); err != nil {
				return err
			}
		}
	}
	return tree.Err()
}
