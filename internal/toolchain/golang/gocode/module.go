package gocode

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// Module is a directory with a go.mod.
type Module struct {
	Dir string
	// Path is the module path. It is empty if go.mod is invalid, which the tools report.
	Path string
	// WorkFile is the path of the go.work that uses the module, or "".
	WorkFile string
	// DependencyHash is a hash of the module's dependencies, excluding the packages of the tree.
	DependencyHash string

	// externalDirectories are the directories of local modules that are not in the tree, such as ../sibling.
	externalDirectories []string
	// localModules is sorted by descending path length.
	localModules   []localModule
	ignorePatterns []string
	// Import resolution depends on the main module, so it is memoized here. A package outside the tree maps to nil.
	packagesByImportPath map[string]*Package
	directImports        map[*Package][]*Package
}

// localModule is a module that a build reads from a directory instead of the module cache.
type localModule struct{ path, dir string }

// FindModule returns the module that contains dir, or nil.
func (t *Tree) FindModule(dir string) *Module {
	module, ok := t.modules[dir]
	switch {
	case ok:
	case t.isFile(path.Join(dir, "go.mod")):
		module = t.readModule(dir)
	case dir != path.Dir(dir):
		module = t.FindModule(path.Dir(dir))
	}
	t.modules[dir] = module
	return module
}

// parseGoMod parses the go.mod in dir. It returns an empty file if that is missing or invalid.
func (t *Tree) parseGoMod(dir string) *modfile.File {
	if name := path.Join(dir, "go.mod"); t.isFile(name) {
		data := t.readFile(t.findEntry(name))
		// Parse rejects a directive that is newer than the library. ParseLax accepts it, but drops replace directives.
		for _, parseFile := range []func(string, []byte, modfile.VersionFixer) (*modfile.File, error){modfile.Parse, modfile.ParseLax} {
			if file, err := parseFile(name, data, nil); err == nil && file.Module != nil {
				return file
			}
		}
	}
	return &modfile.File{Module: &modfile.Module{}}
}

func (t *Tree) readModule(dir string) *Module {
	file := t.parseGoMod(dir)
	module := &Module{
		Dir: dir, Path: file.Module.Mod.Path,
		packagesByImportPath: map[string]*Package{}, directImports: map[*Package][]*Package{},
	}
	for _, directive := range file.Ignore {
		module.ignorePatterns = append(module.ignorePatterns, directive.Path)
	}
	module.addLocalModule(dir, file)
	manifestDirectories := []string{dir}
	if workPath, workFile := t.findWorkFile(dir); workFile != nil {
		module.WorkFile = workPath
		manifestDirectories = append(manifestDirectories, path.Dir(workPath))
		module.addReplacements(path.Dir(workPath), workFile.Replace)
		for _, directive := range workFile.Use {
			memberDirectory := resolvePath(path.Dir(workPath), directive.Path)
			module.addLocalModule(memberDirectory, t.parseGoMod(memberDirectory))
		}
	}
	var hashInput strings.Builder
	for _, local := range module.localModules {
		switch commit := t.findSubmoduleCommit(local.dir); {
		case commit != "":
			hashInput.WriteString(string(commit))
		case t.findEntry(local.dir).ID != "":
			manifestDirectories = append(manifestDirectories, local.dir)
		case !slices.Contains(module.externalDirectories, local.dir):
			module.externalDirectories = append(module.externalDirectories, local.dir)
		}
	}
	for _, directory := range manifestDirectories {
		for _, name := range []string{"go.mod", "go.sum", "go.work", "go.work.sum", "vendor"} {
			fmt.Fprintln(&hashInput, directory, t.findEntry(path.Join(directory, name)).ID)
		}
	}
	module.DependencyHash = hashStrings(hashInput.String(), snapshot.FingerprintPaths(t.repo, module.externalDirectories...))
	slices.SortStableFunc(module.localModules, func(a, b localModule) int { return len(b.path) - len(a.path) })
	return module
}

// findWorkFile returns the path and the content of the nearest go.work, if it uses the module in moduleDirectory.
func (t *Tree) findWorkFile(moduleDirectory string) (string, *modfile.WorkFile) {
	for _, dir := range toolchain.ListAncestors(moduleDirectory) {
		name := path.Join(dir, "go.work")
		if !t.isFile(name) {
			continue
		}
		workFile, err := modfile.ParseWork(name, t.readFile(t.findEntry(name)), nil)
		if err != nil {
			return name, &modfile.WorkFile{} // The tools report the syntax error.
		}
		if slices.ContainsFunc(workFile.Use, func(use *modfile.Use) bool { return resolvePath(dir, use.Path) == moduleDirectory }) {
			return name, workFile
		}
		break
	}
	return "", nil
}

func (m *Module) addLocalModule(dir string, file *modfile.File) {
	m.localModules = append(m.localModules, localModule{file.Module.Mod.Path, dir})
	m.addReplacements(dir, file.Replace)
}

// addReplacements adds the replacements whose target is a directory, which is relative to dir.
func (m *Module) addReplacements(dir string, replacements []*modfile.Replace) {
	for _, replacement := range replacements {
		if replacement.New.Version == "" {
			m.localModules = append(m.localModules, localModule{replacement.Old.Path, resolvePath(dir, replacement.New.Path)})
		}
	}
}

func resolvePath(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return path.Join(dir, filepath.ToSlash(name))
}

// findSubmoduleCommit returns the commit of the submodule that is or contains the path name, or "".
func (t *Tree) findSubmoduleCommit(name string) git.ID {
	for ; name != path.Dir(name); name = path.Dir(name) {
		if entry := t.findEntry(name); entry.Mode == git.ModeSubmodule {
			return entry.ID
		}
	}
	return ""
}

// FormatPattern converts name, a path from the repository root, to a package pattern relative to m.Dir.
func (m *Module) FormatPattern(name string) string {
	if name == m.Dir {
		return "."
	}
	return "./" + strings.TrimPrefix(name, m.Dir+"/")
}

// ignoresDirectory reports whether an ignore directive excludes dir from `./...`.
func (m *Module) ignoresDirectory(dir string) bool {
	relativePath := m.FormatPattern(dir) + "/"
	return slices.ContainsFunc(m.ignorePatterns, func(pattern string) bool {
		if strings.HasPrefix(pattern, "./") {
			return strings.HasPrefix(relativePath, "./"+path.Clean(pattern)+"/")
		}
		return strings.Contains(relativePath, "/"+path.Clean(pattern)+"/")
	})
}

// listImportDirectories returns the directories that may provide importPath, longest module path first.
func (m *Module) listImportDirectories(importPath string) []string {
	var dirs []string
	for _, local := range m.localModules {
		if local.path != "" && isWithin(importPath, local.path) {
			dirs = append(dirs, path.Join(local.dir, importPath[len(local.path):]))
		}
	}
	return dirs
}
