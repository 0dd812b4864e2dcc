package workingtree

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

const packageManagers = "npm npx pnpm yarn bun"

// listImplicitScripts returns the files that program executes, or takes commands from, without an argument that names them.
func listImplicitScripts(program string) []string {
	switch {
	case text.IsOneOf(program, packageManagers):
		return strings.Fields(".npmrc .yarnrc .yarnrc.yml .yarn .pnpmfile.cjs .pnpmfile.mjs bunfig.toml binding.gyp node_modules")
	case program == "make":
		return strings.Fields("GNUmakefile makefile Makefile")
	case program == "just":
		return strings.Fields("justfile Justfile .justfile")
	case program == "task":
		return strings.Fields("Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml")
	}
	return nil
}

// requireLandedScripts returns an error if the shell command line, started in dir, would run a script that differs from the target's.
func (e *executor) requireLandedScripts(line, dir string) error {
	return e.inspectCommandLine(line, path.Clean(dir), map[string]bool{})
}

// inspectCommandLine implements requireLandedScripts. isVisited has the package.json scripts that were already inspected.
func (e *executor) inspectCommandLine(line, dir string, isVisited map[string]bool) error {
	scriptPaths, err := listScriptPaths(line, dir)
	if err != nil {
		return err
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()`'\"", r) })
	dirs := toolchain.ListAncestors(dir)
	for i, word := range words {
		if i > 0 && text.IsOneOf(words[i-1], "cd -C --prefix --cwd --dir") && filepath.IsLocal(path.Join(dir, word)) {
			dirs = append(dirs, path.Join(dir, word))
		}
	}
	for _, program := range words {
		for _, programDir := range dirs {
			for _, name := range listImplicitScripts(program) {
				scriptPaths = append(scriptPaths, path.Join(programDir, name))
			}
			if !text.IsOneOf(program, packageManagers) {
				continue
			}
			if err := e.inspectPackageScripts(programDir, words, isVisited); err != nil {
				return err
			}
		}
	}
	for _, name := range scriptPaths {
		isLanded, err := e.isLanded(name)
		if err != nil {
			return err
		}
		if !isLanded {
			return e.newUnlandedError(name)
		}
	}
	return nil
}

// listScriptPaths returns the files that line executes. A file in a subdirectory is represented by that
// directory, since a script often loads its siblings.
func listScriptPaths(line, dir string) ([]string, error) {
	var names []string
	_, err := shell.RelocateScripts(line, shell.Relocation{ConfigDir: path.Dir(policies.File), Filter: func(script shell.ScriptPath) bool {
		name := path.Join(dir, script.Path)
		if path.Dir(script.Path) != "." {
			name = path.Dir(name)
		}
		names = append(names, name)
		return false
	}})
	if err != nil {
		return nil, err
	}
	return names, nil
}

// inspectPackageScripts requires that the scripts of the package.json in dir equal the target's,
// and inspects those that are in words or that an installation runs.
func (e *executor) inspectPackageScripts(dir string, words []string, isVisited map[string]bool) error {
	index, err := e.readIndex()
	if err != nil {
		return err
	}
	manifestPath := path.Join(dir, "package.json")
	scripts := readPackageScripts(index, manifestPath)
	if len(scripts) > 0 && !maps.Equal(scripts, readPackageScripts(e.rules.Files, manifestPath)) {
		return e.newUnlandedError("the scripts section of " + manifestPath)
	}
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		baseName := strings.TrimPrefix(strings.TrimPrefix(name, "pre"), "post")
		isRun := text.IsOneOf(name, "prepare prepublish") || baseName == "install" || slices.Contains(words, name) || slices.Contains(words, baseName)
		if key := manifestPath + " " + name; isRun && !isVisited[key] {
			isVisited[key] = true
			if err := e.inspectCommandLine(scripts[name], dir, isVisited); err != nil {
				return err
			}
		}
	}
	return nil
}

func readPackageScripts(files git.Files, manifestPath string) map[string]string {
	content, _ := files.Read(manifestPath)  // a missing manifest has no scripts
	var manifest map[string]json.RawMessage // a struct would match the key case-insensitively, unlike npm
	var scripts map[string]string
	_ = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &manifest) // package managers reject an invalid manifest
	_ = json.Unmarshal(manifest["scripts"], &scripts)
	return scripts
}

// isLanded reports whether the tracked files at or below name are the target's. An untracked file is the user's own.
func (e *executor) isLanded(name string) (bool, error) {
	index, err := e.readIndex()
	if err != nil {
		return false, err
	}
	entries, err := index.ListRecursive(name)
	if err != nil {
		return false, err
	}
	landedEntries, err := e.rules.Files.ListRecursive(name)
	if err != nil {
		return false, err
	}
	landedIDs := map[string]git.ID{}
	for _, entry := range landedEntries {
		landedIDs[entry.Path] = entry.ID
	}
	return !slices.ContainsFunc(entries, func(entry git.Entry) bool { return landedIDs[entry.Path] != entry.ID }), nil
}

func (e *executor) newUnlandedError(name string) error {
	return fmt.Errorf("not run, because %s differs from %s", name, e.rules.SourceBranch)
}
