package node

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// aliasFilesKey is the index key of the files that define aliases.
const aliasFilesKey = "\x00"

var compileStringPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"`) })

// pathAlias is an entry of paths in a tsconfig.json, or of imports in a package.json. Each field can contain one "*".
// The base directory may be inherited, so target matches every path with that suffix.
type pathAlias struct{ specifier, target string }

func mayDefineAliases(file string) bool {
	baseName := path.Base(file)
	isCompilerJSON := path.Ext(baseName) == ".json" && (strings.HasPrefix(baseName, "tsconfig") || strings.HasPrefix(baseName, "jsconfig"))
	return (baseName == manifestName || isCompilerJSON) && !checks.IsVendored(file)
}

// listJSONStrings returns every string in value at any depth, including object keys.
func listJSONStrings(value json.RawMessage) []string {
	literals := compileStringPattern().FindAllString(string(value), -1)
	for i, literal := range literals {
		literals[i] = strings.Trim(literal, `"`)
	}
	return literals
}

// parseAliases returns the aliases in a tsconfig.json or package.json. An invalid file has none; the tools report it.
func parseAliases(data []byte) []pathAlias {
	content, _ := text.Decode(data)
	if !strings.Contains(content, `"paths"`) && !strings.Contains(content, `"imports"`) {
		return nil
	}
	var settings struct {
		Imports         map[string]json.RawMessage
		CompilerOptions struct{ Paths map[string]json.RawMessage }
	}
	standardized, _ := hujson.Standardize([]byte(content + "\n"))
	_ = json.Unmarshal(standardized, &settings)
	var aliases []pathAlias
	for _, entries := range []map[string]json.RawMessage{settings.Imports, settings.CompilerOptions.Paths} {
		for specifier, targets := range entries {
			for _, target := range listJSONStrings(targets) {
				aliases = append(aliases, pathAlias{trimScriptExtension(specifier), trimScriptExtension(path.Join("/", target)[1:])})
			}
		}
	}
	return aliases
}

// findSpecifier returns the specifier that the alias maps to modulePath, which has no extension.
func (a pathAlias) findSpecifier(modulePath string) (string, bool) {
	prefix, suffix, hasWildcard := strings.Cut(a.target, "*")
	wildcard, hasPrefix := strings.CutPrefix(modulePath, prefix)
	wildcard, hasSuffix := strings.CutSuffix(wildcard, suffix)
	if !hasPrefix || !hasSuffix || (!hasWildcard && wildcard != "") {
		return "", false
	}
	return strings.Replace(a.specifier, "*", wildcard, 1), true
}

// listAliases returns the distinct aliases of the head.
func (l *Linter) listAliases() []pathAlias {
	aliases := map[pathAlias]bool{}
	for file := range l.index.lookupImporters(aliasFilesKey) {
		for _, alias := range parseAliases([]byte(l.readText(l.env.Head.Files, file))) {
			aliases[alias] = true
		}
	}
	return slices.Collect(maps.Keys(aliases))
}
