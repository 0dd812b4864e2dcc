package node

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// scriptExtensions are the extensions of the files that can import each other.
var scriptExtensions = []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro"}

var (
	compileImportPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(
			`^(?:export\s+(?:type\s+)?(?:\*[\w\s]*?|\{[^{}]*\})\s*from|from|import\s*\(?|require(?:\.resolve)?\s*\()\s*["']([^"'\n]+)["']`)
	})
	compileExportClausePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^export\s*(?:(?:type|default)?\s*\{([^{}]*)\}|(?:default|=)\s*([\w$]+)[ \t]*(?:[;\r\n]|$))`)
	})
	compileImportClausePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^import\b([\w$\s,*]*?(?:\{[^{}]*\})?)\s*from\s*["']([^"'\n]+)["']`)
	})
)

func hasScriptExtension(name string) bool { return slices.Contains(scriptExtensions, path.Ext(name)) }

func isScript(file git.Entry) bool {
	return file.Mode.IsRegular() && hasScriptExtension(file.Path) && !checks.IsVendored(file.Path)
}

type importStatement struct {
	specifier string
	// isReexport is set when the importing file also exports what it imports.
	isReexport bool
}

// matchAtKeyword applies the anchored pattern at each occurrence of keyword in source, which is much faster than a search.
func matchAtKeyword(source, keyword string, pattern *regexp.Regexp) [][]string {
	var matches [][]string
	offset := 0
	for prefix := range strings.SplitSeq(source, keyword) {
		if match := pattern.FindStringSubmatch(source[offset+len(prefix):]); match != nil {
			matches = append(matches, match)
		}
		offset += len(prefix) + len(keyword)
	}
	return matches
}

// parseImports returns the imports of source. An "export from" is returned twice, with and without isReexport.
func parseImports(source string) []importStatement {
	var statements []importStatement
	for _, keyword := range []string{"export", "from", "import", "require"} {
		for _, match := range matchAtKeyword(source, keyword, compileImportPattern()) {
			statements = append(statements, importStatement{specifier: match[1], isReexport: keyword == "export"})
		}
	}
	return statements
}

// parseIndirectReexports returns the imports of source that bind a name which a separate statement exports.
func parseIndirectReexports(source string) []importStatement {
	isExported := map[string]bool{}
	for _, match := range matchAtKeyword(source, "export", compileExportClausePattern()) {
		for _, name := range listClauseNames(match[1] + match[2]) {
			isExported[name] = true
		}
	}
	if len(isExported) == 0 {
		return nil
	}
	var statements []importStatement
	for _, match := range matchAtKeyword(source, "import", compileImportClausePattern()) {
		if slices.ContainsFunc(listClauseNames(match[1]), func(name string) bool { return isExported[name] }) {
			statements = append(statements, importStatement{specifier: match[2], isReexport: true})
		}
	}
	return statements
}

// listClauseNames returns the identifiers of an import or export clause.
func listClauseNames(clause string) []string {
	words := strings.FieldsFunc(clause, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("{},*", c) })
	return slices.DeleteFunc(words, func(word string) bool { return word == "type" || word == "as" || word == "default" })
}

// extractPackageName returns specifier without its subpath.
func extractPackageName(specifier string) string {
	parts := strings.Split(specifier, "/")
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// listResolutionCandidates returns the files that an import of the path name can resolve to, in order.
func listResolutionCandidates(name string) []string {
	candidates := []string{name}
	for _, extension := range append(slices.Clone(scriptExtensions), ".json") {
		candidates = append(candidates, trimScriptExtension(name)+extension, name+"/index"+extension)
	}
	return candidates
}

// trimScriptExtension removes an extension such as .js or .d.ts from name.
func trimScriptExtension(name string) string {
	if hasScriptExtension(name) {
		return strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), ".d")
	}
	return name
}

// relativeKeyPrefix starts the index key of a relative import. The key of any other import is its specifier.
const relativeKeyPrefix = "/"

// listKeys returns the index keys for the statement in the file importer. An alias such as @/lib/x matches every path that ends in lib/x.
func (s importStatement) listKeys(importer string) []string {
	if strings.HasPrefix(s.specifier, ".") {
		return []string{relativeKeyPrefix + trimScriptExtension(path.Join(path.Dir(importer), s.specifier))}
	}
	keys := []string{extractPackageName(s.specifier), trimScriptExtension(s.specifier)}
	if prefix, subpath, ok := strings.Cut(s.specifier, "/"); ok && strings.ContainsAny(prefix, "@~#$") {
		keys = append(keys, trimScriptExtension(subpath))
	}
	return keys
}

// listKeysForFile returns the index keys of the imports that can resolve to file, which belongs to the package packageName.
func listKeysForFile(file, packageName string, aliases []pathAlias) []string {
	modulePath := trimScriptExtension(file)
	keys := []string{packageName}
	for _, name := range []string{modulePath, strings.TrimSuffix(modulePath, "/index")} {
		keys = append(keys, relativeKeyPrefix+name)
		for suffix, hasMore := name, true; hasMore; _, suffix, hasMore = strings.Cut(suffix, "/") {
			keys = append(keys, suffix)
			for _, alias := range aliases {
				if specifier, ok := alias.findSpecifier(suffix); ok {
					keys = append(keys, specifier)
				}
			}
		}
	}
	if modulePath == "index" {
		keys = append(keys, relativeKeyPrefix+".")
	}
	return keys
}

// readPackageName returns the name in the manifest nearest to file, or "".
func (l *Linter) readPackageName(file string) string {
	packageDir := l.findNearestDirectory(l.env.Head.Files, path.Dir(file), manifestName)
	var manifest struct{ Name string }
	_ = json.Unmarshal([]byte(l.readText(l.env.Head.Files, path.Join(packageDir, manifestName))), &manifest) // Name then stays empty
	return manifest.Name
}
