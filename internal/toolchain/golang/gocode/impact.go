package gocode

import (
	"go/token"
	"maps"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// ListAffectedPackages returns the packages of t for which a compiler or a linter may report something that it does not report in base.
//
// An importer depends on a package's declarations, and on the facts that analyzers derive from function bodies, such
// as "never returns". A fact belongs to one function and affects only code that refers to it. So if only functions
// changed, a package is affected only if it refers to one of them, or to a function that transitively does.
func (t *Tree) ListAffectedPackages(base *Tree) []*Package {
	var affected []*Package
	analysis := impactAnalysis{base: base, changes: map[*Package]*apiChange{}}
	for _, pkg := range t.ListPackages() {
		if analysis.isAffected(pkg) {
			affected = append(affected, pkg)
		}
	}
	return affected
}

// impactAnalysis memoizes the apiChange of each head package relative to base.
type impactAnalysis struct {
	base    *Tree
	changes map[*Package]*apiChange
}

// apiChange describes how a package, including its imports, has changed for its importers.
type apiChange struct {
	// affectsAll is true if the change can affect an importer that refers to none of changedNames.
	affectsAll   bool
	changedNames map[string]bool
}

func (a impactAnalysis) isAffected(pkg *Package) bool {
	basePackage := a.base.FindPackage(pkg.Dir)
	if basePackage == nil || basePackage.Module.DependencyHash != pkg.Module.DependencyHash ||
		basePackage.code.hash != pkg.code.hash || basePackage.tests.hash != pkg.tests.hash {
		return true
	}
	if basePackage.BuildHash() == pkg.BuildHash() {
		return false
	}
	change := a.mergeImportChanges(pkg, slices.Concat(pkg.code.Imports, pkg.tests.Imports))
	return change.affectsAll || change.isReferencedIn(pkg.tree, slices.Concat(pkg.code.files, pkg.tests.files))
}

// mergeImportChanges returns the union of the changes of importPaths. Names propagate
// transitively, because code can call a method without importing its package.
func (a impactAnalysis) mergeImportChanges(pkg *Package, importPaths []string) *apiChange {
	change := &apiChange{changedNames: map[string]bool{}}
	basePackage := a.base.FindPackage(pkg.Dir)
	for _, importPath := range importPaths {
		if imported := pkg.resolveImport(importPath); imported != nil {
			importChange := a.computeChange(imported)
			change.affectsAll = change.affectsAll || importChange.affectsAll
			maps.Copy(change.changedNames, importChange.changedNames)
		} else if basePackage != nil && basePackage.resolveImport(importPath) != nil {
			change.affectsAll = true // The imported package was deleted.
		}
	}
	return change
}

func (a impactAnalysis) computeChange(pkg *Package) *apiChange {
	if change, ok := a.changes[pkg]; ok {
		return change
	}
	a.changes[pkg] = &apiChange{affectsAll: true} // The result for an import cycle.
	change := a.mergeImportChanges(pkg, pkg.code.Imports)
	if basePackage := a.base.FindPackage(pkg.Dir); basePackage == nil {
		change.affectsAll = true
	} else if basePackage.code.hash != pkg.code.hash {
		change.comparePackages(basePackage, pkg)
	}
	if !change.affectsAll {
		change.addReferrers(pkg.tree, pkg.code.files)
	}
	maps.DeleteFunc(change.changedNames, func(name string, _ bool) bool { return !token.IsExported(name) })
	a.changes[pkg] = change
	return change
}

// comparePackages records the functions that differ between base and head, and sets affectsAll for any other difference.
func (c *apiChange) comparePackages(base, head *Package) {
	type filePair struct{ base, head git.Entry }
	pairs := map[string]filePair{}
	for _, file := range base.code.files {
		pairs[file.Path] = filePair{base: file}
	}
	for _, file := range head.code.files {
		pairs[file.Path] = filePair{base: pairs[file.Path].base, head: file}
	}
	c.affectsAll = c.affectsAll || base.code.indirectInputHash != head.code.indirectInputHash
	for _, pair := range pairs {
		if pair.base == pair.head && pair.base.Mode.IsRegular() {
			continue
		}
		before, after := base.tree.parseOutline(pair.base), head.tree.parseOutline(pair.head)
		isOpaque := before.isOpaque || after.isOpaque || (!isGoFile(pair.base) && !isGoFile(pair.head))
		changesHeader := pair.base.ID != "" && pair.head.ID != "" && before.header != after.header
		// If one import replaces another, an unchanged qualifier may denote a different package.
		replacesImport := !isSubset(before.imports, after.imports) && !isSubset(after.imports, before.imports)
		if isOpaque || changesHeader || replacesImport || before.declarations != after.declarations {
			c.affectsAll = true
			return
		}
		for _, functions := range []map[string]string{before.functionText, after.functionText} {
			for name := range functions {
				if before.functionText[name] != after.functionText[name] {
					c.addName(name)
				}
			}
		}
	}
}

func isSubset(subset, superset []string) bool {
	return !slices.ContainsFunc(subset, func(element string) bool { return !slices.Contains(superset, element) })
}

// addName adds name to changedNames, and reports whether it was added. Code cannot refer to "_" or "init".
func (c *apiChange) addName(name string) bool {
	if name == "_" || name == "init" || c.changedNames[name] {
		return false
	}
	c.changedNames[name] = true
	return true
}

// addReferrers adds the declarations in files that transitively refer to one of changedNames.
func (c *apiChange) addReferrers(tree *Tree, files []git.Entry) {
	if !c.isReferencedIn(tree, files) {
		return
	}
	referrers := map[string][]string{}
	for _, file := range files {
		outline := tree.parseOutline(file)
		c.affectsAll = c.affectsAll || outline.isOpaque
		for identifier, names := range outline.referrers {
			referrers[identifier] = append(referrers[identifier], names...)
		}
	}
	for queue := slices.Collect(maps.Keys(c.changedNames)); len(queue) > 0; queue = queue[1:] {
		for _, name := range referrers[queue[0]] {
			if c.addName(name) {
				queue = append(queue, name)
			}
		}
	}
}

// isReferencedIn reports whether one of changedNames is an identifier in one of files.
func (c *apiChange) isReferencedIn(tree *Tree, files []git.Entry) bool {
	for _, file := range files {
		if len(c.changedNames) == 0 || !isGoFile(file) {
			continue
		}
		for kind, literal := range scanTokens(tree.readFile(file), 0) {
			if kind == token.IDENT && c.changedNames[literal] {
				return true
			}
		}
	}
	return false
}
