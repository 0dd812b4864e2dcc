package node

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

const ignoreFileName = ".eslintignore"

var (
	flatConfigNames = []string{
		"eslint.config.js", "eslint.config.mjs", "eslint.config.cjs", "eslint.config.ts", "eslint.config.mts", "eslint.config.cts",
	}
	legacyConfigNames = []string{".eslintrc.js", ".eslintrc.cjs", ".eslintrc.yaml", ".eslintrc.yml", ".eslintrc.json", ".eslintrc"}
	configNames       = slices.Concat(flatConfigNames, legacyConfigNames, []string{ignoreFileName})

	compileExtendsPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\bextends["']?\s*:\s*(\[[^\]]*\]|(?:-\s.*\s*)+|\S+)`)
	})
	compileIgnoreFilePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["'][./]*\.\w+ignore["']`) })
)

// listLanguagePlugins returns parts of the names of the plugins through which eslint reads non-script files with extension.
func listLanguagePlugins(extension string) []string {
	switch extension {
	case ".json", ".jsonc":
		return []string{"@eslint/json", "plugin-json"}
	case ".md":
		return []string{"@eslint/markdown", "plugin-markdown"}
	case ".css":
		return []string{"@eslint/css"}
	case ".html":
		return []string{"html-eslint", "plugin-html", "angular-eslint"}
	case ".yml", ".yaml":
		return []string{"plugin-yml"}
	}
	return nil
}

// eslintConfig is eslint's configuration for one directory. Config.Dir is eslint's working directory.
type eslintConfig struct {
	toolchain.Config
	isFlat bool
	// entries are the configuration files and the repository files that they load, by path.
	entries map[string]git.Entry
	// manifestKeys holds the eslint keys of each package.json at or above the directory, by path.
	manifestKeys map[string]manifestKeys
	// readsUnknownFiles is set when the configuration may read repository files that are not in entries.
	readsUnknownFiles bool
	// sourceText is the concatenated content of entries.
	sourceText string
	// needsFullSnapshot memoises Linter.needsFullSnapshot.
	needsFullSnapshot *bool
}

type manifestKeys struct {
	Config json.RawMessage `json:"eslintConfig"`
	Ignore json.RawMessage `json:"eslintIgnore"`
}

func isConfigFile(name string) bool { return slices.Contains(configNames, path.Base(name)) }

// mentionsAny reports whether the configuration's text contains one of words.
func (c *eslintConfig) mentionsAny(words ...string) bool {
	return c != nil && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(c.sourceText, word) })
}

// mayUseTypes reports whether the configuration's text refers to type information.
func (c *eslintConfig) mayUseTypes() bool {
	return c.mentionsAny("project", "TypeChecked", "type-check")
}

// mayCover reports whether c may have rules for the file name. eslint applies its own patterns afterwards.
func (c *eslintConfig) mayCover(name string) bool {
	return c != nil && (hasScriptExtension(name) || (c.isFlat && c.mentionsAny(listLanguagePlugins(path.Ext(name))...)))
}

// configResolver resolves and memoises the configurations of one tree.
type configResolver struct {
	*treeReader
	source      git.Files
	byDirectory map[string]*eslintConfig
	byRootFiles map[string]*eslintConfig
}

func newConfigResolver(reader *treeReader, source git.Files) *configResolver {
	return &configResolver{treeReader: reader, source: source, byDirectory: map[string]*eslintConfig{}, byRootFiles: map[string]*eslintConfig{}}
}

// resolveConfig returns the configuration for the files in dir, or nil.
func (r *configResolver) resolveConfig(dir string) *eslintConfig {
	config, ok := r.byDirectory[dir]
	if !ok {
		config = r.loadConfig(r.locateRootFiles(dir))
		r.byDirectory[dir] = config
	}
	return config
}

// rootFiles are the files from which eslint starts to load a configuration.
type rootFiles struct {
	workingDir         string // empty if there is no configuration
	isFlat             bool
	configs, manifests []string
}

// locateRootFiles finds the nearest flat configuration at or above start, or else every eslintrc and package.json up to the root.
func (r *configResolver) locateRootFiles(start string) rootFiles {
	var roots rootFiles
	// isPackagePending is set between an eslintrc and the package that contains it, where eslint runs.
	isPackagePending, isWorkingDirFinal := false, false
	for _, dir := range toolchain.ListAncestors(start) {
		if flatConfigs := r.listPresentFiles(dir, flatConfigNames...); len(flatConfigs) > 0 && !isWorkingDirFinal {
			return rootFiles{workingDir: dir, isFlat: true, configs: flatConfigs}
		}
		legacyConfigs := r.listPresentFiles(dir, legacyConfigNames...)
		manifests := r.listPresentFiles(dir, manifestName)
		isPackage := len(manifests) > 0
		hasConfig := len(legacyConfigs) > 0 || (isPackage && r.readManifestKeys(manifests[0]).Config != nil)
		roots.configs = slices.Concat(roots.configs, legacyConfigs, r.listPresentFiles(dir, ignoreFileName))
		roots.manifests = append(roots.manifests, manifests...)
		if !isWorkingDirFinal && (hasConfig || (isPackagePending && isPackage)) {
			roots.workingDir = dir
			isWorkingDirFinal = hasConfig && isPackage
			isPackagePending = !isPackage
		}
	}
	return roots
}

func (r *configResolver) listPresentFiles(dir string, baseNames ...string) []string {
	var present []string
	for _, baseName := range baseNames {
		if name := path.Join(dir, baseName); r.hasFile(r.source, name) {
			present = append(present, name)
		}
	}
	return present
}

func (r *configResolver) readManifestKeys(name string) manifestKeys {
	var keys manifestKeys
	if content := r.readText(r.source, name); strings.Contains(content, `"eslint`) || strings.Contains(content, `\u`) {
		_ = json.Unmarshal([]byte(content), &keys) // eslint reports an invalid manifest
	}
	return keys
}

// loadConfig reads roots and the files that they load. Directories with the same roots share one result.
func (r *configResolver) loadConfig(roots rootFiles) *eslintConfig {
	if roots.workingDir == "" {
		return nil
	}
	id := fmt.Sprint(roots)
	if config := r.byRootFiles[id]; config != nil {
		return config
	}
	config := &eslintConfig{isFlat: roots.isFlat, entries: map[string]git.Entry{}, manifestKeys: map[string]manifestKeys{}}
	for _, name := range roots.configs {
		r.addFile(config, name)
	}
	for _, name := range roots.manifests {
		if keys := r.readManifestKeys(name); keys.Config != nil || keys.Ignore != nil {
			config.manifestKeys[name] = keys
			r.addDependencies(config, name, string(keys.Config))
		}
	}
	config.Config = toolchain.Config{
		Dir: roots.workingDir, Globs: configNames, Files: slices.Collect(maps.Values(config.entries)),
		Hash: fmt.Sprintf("%s %v %s %t", roots.workingDir, config.entries, config.manifestKeys, config.readsUnknownFiles),
	}
	r.byRootFiles[id] = config
	return config
}

// addFile adds the file name to config, with the repository files that it loads.
func (r *configResolver) addFile(config *eslintConfig, name string) {
	if _, isAdded := config.entries[name]; isAdded || !r.hasFile(r.source, name) {
		return
	}
	if baseName := path.Base(name); baseName == manifestName || strings.HasPrefix(baseName, "tsconfig") {
		config.readsUnknownFiles = true // these files describe the code, so they come from the linted revision
		return
	}
	entry := r.lookupEntry(r.source, name)
	config.entries[name] = entry
	if entry.Mode == git.ModeSymlink {
		link, err := r.repo.Read(string(entry.ID))
		r.recordError(err)
		r.addFile(config, path.Join(path.Dir(name), string(link.Data)))
		return
	}
	content := r.readText(r.source, name)
	config.sourceText += content
	r.addDependencies(config, name, content)
}

// addDependencies adds to config the imports, extended configurations and ignore files that content, the text of importer, names.
func (r *configResolver) addDependencies(config *eslintConfig, importer, content string) {
	var specifiers []string
	for _, statement := range parseImports(content) {
		specifiers = append(specifiers, statement.specifier)
	}
	isSeparator := func(c rune) bool { return strings.ContainsRune("[]{},'\" \t\r\n", c) }
	for _, match := range compileExtendsPattern().FindAllStringSubmatch(content, -1) {
		for _, name := range strings.FieldsFunc(match[1], isSeparator) {
			scope, rest, _ := strings.Cut(name, "/")
			specifiers = append(specifiers, name, "eslint-config-"+name, strings.TrimSuffix(scope+"/eslint-config-"+rest, "-"))
		}
	}
	for _, quoted := range compileIgnoreFilePattern().FindAllString(content, -1) {
		r.addFile(config, path.Join(path.Dir(importer), strings.Trim(quoted, `"'`)))
	}
	for _, specifier := range specifiers {
		switch {
		case strings.HasPrefix(specifier, "."):
			candidates := listResolutionCandidates(path.Join(path.Dir(importer), specifier))
			if index := slices.IndexFunc(candidates, func(name string) bool { return r.hasFile(r.source, name) }); index >= 0 {
				r.addFile(config, candidates[index])
			}
		case canReadFiles(extractPackageName(specifier)):
			config.readsUnknownFiles = true
		default:
			r.addWorkspacePackage(config, importer, specifier)
		}
	}
}

// canReadFiles reports whether the package name gives a configuration access to the file system.
func canReadFiles(name string) bool {
	name = strings.TrimPrefix(name, "node:")
	return name == "fs" || name == "child_process" || (strings.Contains(name, "glob") && name != "globals")
}

// addWorkspacePackage adds the package that specifier names, if it is a shared configuration in the repository.
func (r *configResolver) addWorkspacePackage(config *eslintConfig, importer, specifier string) {
	for _, dir := range toolchain.ListAncestors(path.Dir(importer)) {
		packageDir := snapshot.ResolveWorkspaceLink(r.repo, path.Join(dir, "node_modules", extractPackageName(specifier)))
		if packageDir == "" {
			continue
		}
		if packageDir == "." || (!strings.Contains(specifier, "lint") && !strings.Contains(specifier, "config")) {
			config.readsUnknownFiles = true
			return
		}
		entries, err := r.source.ListRecursive(packageDir)
		r.recordError(err)
		for _, entry := range entries {
			if entry.Path == path.Join(packageDir, manifestName) {
				config.entries[entry.Path] = entry // its exports map specifiers to files
			} else if hasScriptExtension(entry.Path) || (path.Ext(entry.Path) == ".json" && !strings.Contains(entry.Path, "tsconfig")) {
				r.addFile(config, entry.Path)
			}
		}
		return
	}
}
