package gocode

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// Package is a directory of Go files in a module.
type Package struct {
	Dir    string
	Module *Module

	tree        *Tree
	code, tests fileSet
	buildHash   string // Set by BuildHash.
}

// fileSet is either the non-test source files of a package or its test files.
type fileSet struct {
	sourceFacts
	files []git.Entry
	// indirectInputHash covers embedded files, imported submodules and possible cgo inputs.
	indirectInputHash string
	// hash covers files and indirectInputHash.
	hash string
}

// hasNativeCode reports whether s uses cgo or assembly, which can include a file from any directory.
func (s *fileSet) hasNativeCode() bool {
	return slices.Contains(s.Imports, "C") || slices.ContainsFunc(s.files, func(file git.Entry) bool { return !isGoFile(file) })
}

func compareDirectories(a, b *Package) int { return strings.Compare(a.Dir, b.Dir) }

func hashStrings(parts ...string) string {
	hasher := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hasher, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hasher.Sum(nil)[:20])
}

// hashEntries hashes the paths, modes and contents of entries, and the targets of symbolic links.
func (t *Tree) hashEntries(entries []git.Entry) string {
	parts := make([]string, 0, len(entries))
	for _, entry := range entries {
		parts = append(parts, entry.Path+string(entry.Mode)+string(entry.ID))
		if entry.Mode == git.ModeSymlink {
			if link, err := t.repo.Read(string(entry.ID)); err == nil {
				parts = append(parts, string(t.findEntry(path.Join(path.Dir(entry.Path), string(link.Data))).ID))
			}
		}
	}
	return hashStrings(parts...)
}

// FindPackage returns the package in dir, or nil.
func (t *Tree) FindPackage(dir string) *Package {
	pkg, ok := t.packages[dir]
	if !ok {
		pkg = t.readPackage(dir)
		t.packages[dir] = pkg
	}
	return pkg
}

func (t *Tree) readPackage(dir string) *Package {
	pkg := &Package{Dir: dir, tree: t}
	for _, entry := range t.listEntries(dir) {
		switch {
		case entry.Mode == git.ModeDir || entry.Mode == git.ModeSubmodule || !IsSource(entry.Path):
		case strings.HasSuffix(entry.Path, "_test.go"):
			pkg.tests.files = append(pkg.tests.files, entry)
		default:
			pkg.code.files = append(pkg.code.files, entry)
		}
	}
	if !pkg.HasTests() && !slices.ContainsFunc(pkg.code.files, isGoFile) {
		return nil
	}
	pkg.Module = t.FindModule(dir)
	if pkg.Module == nil {
		return nil
	}
	pkg.analyzeFileSet(&pkg.code)
	pkg.analyzeFileSet(&pkg.tests)
	return pkg
}

// analyzeFileSet computes the facts and the hashes of set from set.files.
func (p *Package) analyzeFileSet(set *fileSet) {
	if len(set.files) == 0 {
		return
	}
	tree := p.tree
	filesHash := tree.hashEntries(set.files)
	set.sourceFacts = tree.loadFacts(set.files, filesHash)
	hashes := []string{tree.hashEntries(tree.listEmbeddedEntries(p.Dir, set.EmbedPatterns))}
	for _, importPath := range set.Imports {
		for _, dir := range p.Module.listImportDirectories(importPath) {
			if commit := tree.findSubmoduleCommit(dir); commit != "" {
				hashes = append(hashes, string(commit))
			}
		}
	}
	if set.hasNativeCode() {
		hashes = append(hashes, tree.loadIndex(tree.findEntry(".")).IncludeHash)
	}
	set.indirectInputHash = hashStrings(hashes...)
	set.hash = hashStrings(filesHash, set.indirectInputHash)
}

// ImportPath returns the package's import path.
func (p *Package) ImportPath() string { return path.Join(p.Module.Path, p.Module.FormatPattern(p.Dir)) }

// IsHandwrittenFile reports whether baseName is a non-test source file of the package without a "Code generated"
// header. It is false for a name that only a //line directive introduces, such as that of a grammar.
func (p *Package) IsHandwrittenFile(baseName string) bool {
	isNamedFile := func(file git.Entry) bool { return isGoFile(file) && path.Base(file.Path) == baseName }
	return slices.ContainsFunc(p.code.files, isNamedFile) && !slices.Contains(p.code.GeneratedFiles, baseName)
}

// HasTests reports whether the package has a test file.
func (p *Package) HasTests() bool { return len(p.tests.files) > 0 }

// IsListed reports whether `./...` matches the package.
func (p *Package) IsListed() bool { return p.tree.FindListedPackage(p.Dir) != nil }

// ListSourceFiles returns the paths of the package's source files, including its tests.
func (p *Package) ListSourceFiles() []string {
	paths := make([]string, 0, len(p.code.files)+len(p.tests.files))
	for _, file := range slices.Concat(p.code.files, p.tests.files) {
		paths = append(paths, file.Path)
	}
	return paths
}

// IsEditedBy reports whether diff changes a source file in p.Dir.
func (p *Package) IsEditedBy(diff []git.FileDiff) bool {
	return slices.ContainsFunc(diff, func(file git.FileDiff) bool { return path.Dir(file.Path) == p.Dir && IsSource(file.Path) })
}

// FindTestFunction returns the position of the test function name, or p.Dir and 0 if there is none.
func (p *Package) FindTestFunction(name string) (filePath string, line int) {
	for _, file := range p.tests.files {
		if prefix, _, ok := strings.Cut(string(p.tree.readFile(file)), "\nfunc "+name+"("); ok {
			return file.Path, strings.Count(prefix, "\n") + 2
		}
	}
	return p.Dir, 0
}

// resolveImport returns the package of the tree that importPath denotes in a build of p, or nil.
func (p *Package) resolveImport(importPath string) *Package {
	imported, ok := p.Module.packagesByImportPath[importPath]
	if ok {
		return imported
	}
	for _, dir := range p.Module.listImportDirectories(importPath) {
		imported = p.tree.FindPackage(dir)
		if imported != nil {
			break
		}
	}
	p.Module.packagesByImportPath[importPath] = imported
	return imported
}

func (p *Package) resolveImports(importPaths []string) []*Package {
	var packages []*Package
	for _, importPath := range importPaths {
		if imported := p.resolveImport(importPath); imported != nil {
			packages = append(packages, imported)
		}
	}
	return packages
}

// ListDependencies returns the other packages of the tree that p and its tests import, transitively.
func (p *Package) ListDependencies() []*Package {
	isVisited := map[*Package]bool{p: true}
	dependencies := []*Package{}
	addDependencies := func(packages []*Package) {
		for _, imported := range packages {
			if !isVisited[imported] {
				isVisited[imported] = true
				dependencies = append(dependencies, imported)
			}
		}
	}
	addDependencies(p.resolveImports(slices.Concat(p.code.Imports, p.tests.Imports)))
	for i := 0; i < len(dependencies); i++ {
		directImports, ok := p.Module.directImports[dependencies[i]]
		if !ok {
			directImports = p.resolveImports(dependencies[i].code.Imports)
			p.Module.directImports[dependencies[i]] = directImports
		}
		addDependencies(directImports)
	}
	return dependencies
}

// BuildHash returns a hash of all build inputs of the package and its tests.
func (p *Package) BuildHash() string {
	if p.buildHash != "" {
		return p.buildHash
	}
	var codeHashes strings.Builder
	for _, linked := range append(p.ListDependencies(), p) {
		codeHashes.WriteString(linked.code.hash)
	}
	p.buildHash = hashStrings(p.Dir, p.Module.DependencyHash, p.tests.hash, codeHashes.String())
	return p.buildHash
}

// ListEmbeddedPaths returns the files and directories that the loaded packages of t embed. isComplete is false
// if a build has other inputs beside its source and module files: C includes, a link's target or an external directory.
func (t *Tree) ListEmbeddedPaths() (paths []string, isComplete bool) {
	isSymlink := func(file git.Entry) bool { return file.Mode == git.ModeSymlink }
	for _, pkg := range t.packages {
		if pkg == nil {
			continue
		}
		hasSymlink := slices.ContainsFunc(pkg.code.files, isSymlink) || slices.ContainsFunc(pkg.tests.files, isSymlink)
		if hasSymlink || pkg.code.hasNativeCode() || len(pkg.Module.externalDirectories) > 0 {
			return nil, false
		}
		for _, entry := range t.listEmbeddedEntries(pkg.Dir, slices.Concat(pkg.code.EmbedPatterns, pkg.tests.EmbedPatterns)) {
			paths = append(paths, entry.Path)
		}
	}
	return paths, t.err == nil
}

// GroupByModule groups packages by module, and preserves their order.
func GroupByModule(packages []*Package) [][]*Package {
	var groups [][]*Package
	groupIndexes := map[*Module]int{}
	for _, pkg := range packages {
		index, ok := groupIndexes[pkg.Module]
		if !ok {
			index = len(groups)
			groupIndexes[pkg.Module] = index
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], pkg)
	}
	return groups
}
