package node

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

var (
	compileAugmentationPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(declare\s+(global|module)|as namespace)\b`)
	})
	compileModulePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(import|export)\b`) })
)

// listChangedBaseFiles returns the base's version of each changed file that the base has.
func (l *Linter) listChangedBaseFiles() []git.Entry {
	diff, err := l.env.Diff()
	l.recordError(err)
	var files []git.Entry
	for _, file := range diff {
		if file.Status != git.Added {
			files = append(files, git.Entry{Path: file.OldPath, Mode: file.OldMode, ID: file.OldID})
		}
	}
	return files
}

func (l *Linter) listChangedBaseScripts() []git.Entry {
	return slices.DeleteFunc(l.listChangedBaseFiles(), func(file git.Entry) bool { return !isScript(file) })
}

// listDependents returns the files whose findings the change can alter without editing them. changedUnits are the edited ones.
func (l *Linter) listDependents(ctx context.Context, selection toolchain.Selection, changedUnits []toolchain.Unit) ([]git.Entry, error) {
	importers, err := l.listAffectedImporters(ctx, selection, changedUnits)
	if err != nil {
		return nil, err
	}
	packageDirs := l.listPackagesWithChangedGlobals(selection.Files, importers)
	// An enforcing run, such as ci, does not predict where an inferred type or another package's global has an effect.
	affectsTypes := func(file git.Entry) bool { return hasScriptExtension(file.Path) || mayDefineAliases(file.Path) }
	if l.env.Cache.IsInMemory() && slices.ContainsFunc(selection.Files, affectsTypes) {
		packageDirs = []string{"."}
	}
	packageScripts, err := l.listTypeAwareScripts(ctx, selection, packageDirs)
	if err != nil {
		return nil, err
	}
	return append(importers, packageScripts...), nil
}

// listAffectedImporters returns the importers of the changed scripts, or none if every rule reads only its own file.
func (l *Linter) listAffectedImporters(ctx context.Context, selection toolchain.Selection, changedUnits []toolchain.Unit) ([]git.Entry, error) {
	changedScripts := l.listChangedBaseScripts()
	if len(changedScripts) == 0 {
		return nil, nil
	}
	revision := selection.Revision
	if len(changedUnits) == 0 { // the reports for the deleted files show which kind of rules apply
		revision, changedUnits = toolchain.NewRevision(l.repo, l.env.Base), l.selectUnits(changedScripts)
	}
	reports, err := selection.Lint(ctx, revision, changedUnits)
	if err != nil {
		return nil, err
	}
	readsOtherFiles := slices.ContainsFunc(reports, func(report toolchain.LintReport) bool { return report.ReadsOtherFiles })
	if !readsOtherFiles && !slices.ContainsFunc(changedScripts, l.mayHaveTypedImporters) {
		return nil, nil
	}
	if err := l.loadIndex(ctx); err != nil {
		return nil, err
	}
	isUnaffected := func(file git.Entry) bool { return !readsOtherFiles && !l.resolveFileConfig(file.Path).mayUseTypes() }
	return slices.DeleteFunc(l.listImporters(changedScripts), isUnaffected), nil
}

// mayHaveTypedImporters reports whether another configuration can apply type-aware rules to the importers of file.
// In a pnpm workspace, eslint may be installed only in the importers' packages.
func (l *Linter) mayHaveTypedImporters(file git.Entry) bool {
	if config := l.resolveFileConfig(file.Path); config != nil && config.Dir == "." && !config.mayUseTypes() {
		return false
	}
	dir := path.Dir(file.Path)
	return l.locatePackage(dir) != "" || l.findNearestDirectory(l.env.Head.Files, dir, "pnpm-workspace.yaml") != ""
}

// loadIndex sets l.index. At the commit stage it leaves l.index nil, unless the cached index is nearly current.
func (l *Linter) loadIndex(ctx context.Context) error {
	if l.index != nil {
		return nil
	}
	tree, err := l.env.Head.ResolveTree()
	if err != nil {
		return err
	}
	l.index, err = loadImportIndex(ctx, l.repo, l.env.Cache, tree, l.env.Stage != policies.Push)
	return err
}

// predictImporters returns the importers that a push of this change will probably lint. A commit takes only a few.
func (l *Linter) predictImporters(ctx context.Context) []toolchain.Unit {
	const maxImportersAtCommit = 8
	changedScripts := l.listChangedBaseScripts()
	if len(changedScripts) == 0 {
		return nil
	}
	if err := l.loadIndex(ctx); err != nil || l.index == nil { // listAffectedImporters reports the error if it needs the index
		return nil
	}
	importers := l.listImporters(changedScripts)
	if l.env.Stage != policies.Push && len(importers) > maxImportersAtCommit {
		return nil
	}
	return l.selectUnits(importers)
}

// isCompilerConfig reports whether name is a tsconfig or jsconfig file.
func isCompilerConfig(name string) bool {
	return mayDefineAliases(name) && path.Base(name) != manifestName
}

func isTypeScript(name string) bool {
	return slices.Contains([]string{".ts", ".tsx", ".mts", ".cts"}, path.Ext(name))
}

// affectsGlobalTypes reports whether the file name of files can change the types in files that do not import it.
func (l *Linter) affectsGlobalTypes(files git.Files, name string) bool {
	if !toolchain.IsFirstParty(name) {
		return false
	}
	if !isTypeScript(name) {
		return isCompilerConfig(name)
	}
	source := l.readText(files, name)
	hasAugmentation := func(keyword string) bool { return matchAtKeyword(source, keyword, compileAugmentationPattern()) != nil }
	return source != "" && (!compileModulePattern().MatchString(source) || hasAugmentation("declare") || hasAugmentation("as namespace"))
}

// listPackagesWithChangedGlobals returns the package directories in which a changed file or one of importers affects global types.
func (l *Linter) listPackagesWithChangedGlobals(headFiles, importers []git.Entry) []string {
	var packageDirs []string
	addPackages := func(tree git.Files, files []git.Entry) {
		for _, file := range files {
			if l.affectsGlobalTypes(tree, file.Path) {
				packageDirs = append(packageDirs, cmp.Or(l.findNearestDirectory(l.env.Head.Files, path.Dir(file.Path), manifestName), "."))
			}
		}
	}
	addPackages(l.env.Head.Files, slices.Concat(headFiles, importers))
	addPackages(l.repo.Files(l.env.Base), l.listChangedBaseFiles())
	slices.Sort(packageDirs)
	return slices.Compact(packageDirs)
}

// listTypeAwareScripts returns the scripts below packageDirs whose rules read types or other files.
func (l *Linter) listTypeAwareScripts(ctx context.Context, selection toolchain.Selection, packageDirs []string) ([]git.Entry, error) {
	var affected []git.Entry
	usesTypes := map[*eslintConfig]bool{}
	for _, packageDir := range packageDirs {
		entries, err := selection.Revision.ListRecursive(packageDir)
		if err != nil {
			return nil, err
		}
		scripts := slices.DeleteFunc(entries, func(file git.Entry) bool { return !isScript(file) || !l.isLintable(file.Path) })
		for _, script := range scripts {
			config := l.resolveFileConfig(script.Path)
			if _, isKnown := usesTypes[config]; isKnown {
				continue
			}
			if config.mayUseTypes() {
				usesTypes[config] = true
				continue
			}
			if !isTypeScript(script.Path) || strings.Contains(script.Path, ".config.") {
				continue
			}
			// A configuration can import its rules from a package, so one file is linted to find their kind.
			reports, err := selection.Lint(ctx, selection.Revision, l.selectUnits([]git.Entry{script}))
			if err != nil {
				return nil, err
			}
			usesTypes[config] = len(reports) > 0 && (reports[0].IsIgnored || reports[0].ReadsOtherFiles)
		}
		isUntyped := func(file git.Entry) bool { return !usesTypes[l.resolveFileConfig(file.Path)] }
		affected = append(affected, slices.DeleteFunc(scripts, isUntyped)...)
	}
	return affected, nil
}

// listImporters returns the files of the head that import one of changedFiles, directly or through re-exports, sorted by path.
func (l *Linter) listImporters(changedFiles []git.Entry) []git.Entry {
	var queue []string
	for _, file := range changedFiles {
		queue = append(queue, file.Path)
	}
	aliases := l.listAliases()
	var importers []git.Entry
	isListed, isVisitedKey := map[string]bool{}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, key := range listKeysForFile(queue[0], l.readPackageName(queue[0]), aliases) {
			if isVisitedKey[key] {
				continue
			}
			isVisitedKey[key] = true
			for importer, isReexport := range l.index.lookupImporters(key) {
				if !isListed[importer] {
					isListed[importer] = true
					importers = append(importers, l.lookupEntry(l.env.Head.Files, importer))
				}
				if isReexport {
					queue = append(queue, importer)
				}
			}
		}
	}
	slices.SortFunc(importers, func(a, b git.Entry) int { return strings.Compare(a.Path, b.Path) })
	return importers
}
