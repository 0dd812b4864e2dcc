// Package gocode reads the Go modules and packages of a tree directly from git objects, so that a check
// can compute the affected packages and their cache keys before it starts a tool. It ignores build
// constraints: a package depends on every import of any of its files.
package gocode

import (
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// Tree is the Go code of one git tree, loaded lazily. It is not safe for concurrent use.
type Tree struct {
	ID git.ID

	*sharedState
	entriesByDirectory map[string][]git.Entry
	modules            map[string]*Module
	packages           map[string]*Package
	listedPackages     []*Package // Nil until All is called.
	err                error
}

// sharedState holds the content-addressed caches of the trees that derive from one call of Read.
type sharedState struct {
	repo           *git.Repo
	store          *cache.Store
	entriesByTree  map[git.Entry][]git.Entry
	factsByHash    map[string]sourceFacts
	subtreeIndexes map[git.Entry]subtreeIndex
}

// ReadTree returns the Go code of the tree id.
func ReadTree(repo *git.Repo, store *cache.Store, id git.ID) *Tree {
	return newTree(id, &sharedState{
		repo: repo, store: store,
		entriesByTree: map[git.Entry][]git.Entry{}, factsByHash: map[string]sourceFacts{}, subtreeIndexes: map[git.Entry]subtreeIndex{},
	})
}

// ReadRelatedTree returns the Go code of the tree id. The result shares caches with t, so both must be used by one goroutine.
func (t *Tree) ReadRelatedTree(id git.ID) *Tree { return newTree(id, t.sharedState) }

func newTree(id git.ID, state *sharedState) *Tree {
	return &Tree{
		ID: id, sharedState: state,
		entriesByDirectory: map[string][]git.Entry{}, modules: map[string]*Module{},
		packages: map[string]*Package{},
	}
}

// Err returns the first error in reading the repository. After an error the results of
// the other methods are incomplete, so a caller must check Err before it uses them.
func (t *Tree) Err() error { return t.err }

func (t *Tree) recordError(err error) {
	if t.err == nil {
		t.err = err
	}
}

// listEntries returns the entries of dir, sorted, with paths from the repository root.
func (t *Tree) listEntries(dir string) []git.Entry {
	entries, ok := t.entriesByDirectory[dir]
	if ok {
		return entries
	}
	dirEntry := t.findEntry(dir)
	entries, ok = t.entriesByTree[dirEntry]
	if !ok && dirEntry.Mode == git.ModeDir {
		children, err := t.repo.ReadTree(dirEntry.ID)
		if err != nil {
			t.recordError(err)
			return nil
		}
		entries = slices.Clone(children)
		for i := range entries {
			entries[i].Path = path.Join(dir, entries[i].Path)
		}
		slices.SortFunc(entries, func(a, b git.Entry) int { return strings.Compare(a.Path, b.Path) })
		t.entriesByTree[dirEntry] = entries
	}
	t.entriesByDirectory[dir] = entries
	return entries
}

// findEntry returns the entry at the path name, or the zero Entry if there is none.
func (t *Tree) findEntry(name string) git.Entry {
	if name == "." {
		return git.Entry{Path: name, Mode: git.ModeDir, ID: t.ID}
	}
	if path.IsAbs(name) {
		return git.Entry{}
	}
	siblings := t.listEntries(path.Dir(name))
	comparePath := func(entry git.Entry, name string) int { return strings.Compare(entry.Path, name) }
	if index, ok := slices.BinarySearchFunc(siblings, name, comparePath); ok {
		return siblings[index]
	}
	return git.Entry{}
}

func (t *Tree) isFile(name string) bool {
	entry := t.findEntry(name)
	return entry.ID != "" && entry.Mode != git.ModeDir
}

// readFile returns the content of file. A dangling symbolic link reads as empty, and the tools report it.
func (t *Tree) readFile(file git.Entry) []byte {
	if !file.Mode.IsRegular() {
		data, _ := t.repo.Files(t.ID).Read(file.Path)
		return data
	}
	object, err := t.repo.Read(string(file.ID))
	t.recordError(err)
	return object.Data
}

// ListPackages returns the packages that `./...` matches in each module, sorted by directory.
func (t *Tree) ListPackages() []*Package {
	if t.listedPackages == nil {
		t.listedPackages = t.collectPackages([]*Package{}, ".")
		slices.SortFunc(t.listedPackages, compareDirectories)
	}
	return slices.Clone(t.listedPackages)
}

// collectPackages appends the packages in and below dir to packages.
func (t *Tree) collectPackages(packages []*Package, dir string) []*Package {
	if index := t.loadIndex(t.findEntry(dir)); !index.HasGoFile || (!index.HasModule && t.FindModule(dir) == nil) {
		return packages
	}
	if pkg := t.FindListedPackage(dir); pkg != nil {
		packages = append(packages, pkg)
	}
	for _, entry := range t.listEntries(dir) {
		if entry.Mode == git.ModeDir && !isExcludedDirectory(path.Base(entry.Path)) {
			packages = t.collectPackages(packages, entry.Path)
		}
	}
	return packages
}

// FindListedPackage returns the package in dir if `./...` matches it, or nil.
func (t *Tree) FindListedPackage(dir string) *Package {
	if isInExcludedDirectory(dir) {
		return nil
	}
	if pkg := t.FindPackage(dir); pkg != nil && !pkg.Module.ignoresDirectory(dir) {
		return pkg
	}
	return nil
}

// isInExcludedDirectory reports whether isExcludedDirectory matches an element of dir.
func isInExcludedDirectory(dir string) bool {
	return dir != "." && slices.ContainsFunc(strings.Split(dir, "/"), isExcludedDirectory)
}

// isExcludedDirectory reports whether a directory with baseName is excluded from `./...` or contains third-party code.
func isExcludedDirectory(baseName string) bool {
	return baseName == "testdata" || baseName == "vendor" || baseName == "node_modules" || isIgnoredByGo(baseName)
}

// isIgnoredByGo reports whether the go command ignores a file or directory with baseName.
func isIgnoredByGo(baseName string) bool {
	return strings.HasPrefix(baseName, ".") || strings.HasPrefix(baseName, "_")
}

// isWithin reports whether the path name equals dir or is below it.
func isWithin(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

func isGoFile(file git.Entry) bool { return path.Ext(file.Path) == ".go" }

// IsSource reports whether the go command compiles or links the file name.
func IsSource(name string) bool {
	switch path.Ext(name) {
	case ".go", ".s", ".S", ".sx", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx",
		".m", ".f", ".F", ".f90", ".for", ".swig", ".swigcxx", ".syso":
		return !isIgnoredByGo(path.Base(name))
	}
	return false
}

// IsModuleFile reports whether the file name determines the dependencies of a build.
func IsModuleFile(name string) bool {
	return slices.Contains([]string{"go.mod", "go.sum", "go.work", "go.work.sum"}, path.Base(name)) ||
		strings.HasSuffix("/"+name, "/vendor/modules.txt")
}
