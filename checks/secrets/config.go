package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp/syntax"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/mitchellh/mapstructure"
	"github.com/pelletier/go-toml/v2"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const (
	configFile            = ".gitleaks.toml"
	betterleaksConfigFile = ".betterleaks.toml"
	// maxExtendDepth is the maximum length of an extend.path chain, as in gitleaks.
	maxExtendDepth = 2
)

// configSource is the path and decoded content of a config or ignore file.
type configSource struct{ name, text string }

func readConfigSource(files git.Files, name string) (configSource, error) {
	data, err := files.Read(name)
	if err != nil {
		return configSource{name: name}, err
	}
	content, err := text.Decode(data)
	if err != nil {
		return configSource{}, err
	}
	return configSource{name: name, text: content}, nil
}

// configLoader reads a repository's config files.
type configLoader struct {
	files          git.Files
	loadedFiles    []configSource
	defaults       ruleCatalog             // the catalog that extend.useDefault selects
	sourceByRuleID map[string]configSource // the outermost file that defines each rule
}

// loadCatalog returns the catalog that files configures, and the config files that it read. If both exist,
// betterleaksConfigFile extends configFile in place of the default rules.
func loadCatalog(files git.Files) (ruleCatalog, []configSource, error) {
	loader := configLoader{files: files, sourceByRuleID: map[string]configSource{}}
	catalog := defaultCatalog()
	for _, name := range []string{configFile, betterleaksConfigFile} {
		file, err := readConfigSource(files, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return ruleCatalog{}, nil, err
		}
		loader.defaults = catalog
		catalog, err = loader.loadConfig(file, 0)
		if err != nil {
			return ruleCatalog{}, nil, err
		}
	}
	for _, entry := range catalog.entries {
		source, isRepositoryRule := loader.sourceByRuleID[entry.id]
		if !isRepositoryRule {
			continue
		}
		if err := source.validateMerged(entry.spec(), catalog); err != nil {
			return ruleCatalog{}, nil, err
		}
	}
	return catalog, loader.loadedFiles, nil
}

// loadConfig loads file, which a chain of depth other files extends.
func (l *configLoader) loadConfig(file configSource, depth int) (ruleCatalog, error) {
	l.loadedFiles = append(l.loadedFiles, file)
	document, err := file.parseDocument()
	if err != nil {
		return ruleCatalog{}, err
	}
	var globalAllowlists, targetedAllowlists []allowlistSpec
	for _, allowlist := range mergeAllowlists(document.Allowlist, document.Allowlists) {
		if len(allowlist.TargetRules) > 0 {
			targetedAllowlists = append(targetedAllowlists, allowlist)
		} else {
			globalAllowlists = append(globalAllowlists, allowlist)
		}
	}
	catalog := ruleCatalog{allowlists: appendFilters(globalAllowlists, document.Prefilter, document.Filter)}
	for _, spec := range document.Rules {
		catalog.entries = slices.DeleteFunc(catalog.entries, func(entry catalogEntry) bool { return entry.id == spec.ID })
		catalog.entries = append(catalog.entries, newCatalogEntry(spec))
		l.sourceByRuleID[spec.ID] = cmp.Or(l.sourceByRuleID[spec.ID], file)
	}
	catalog, err = l.applyExtendTable(catalog, file, document, depth)
	if err != nil {
		return ruleCatalog{}, err
	}
	for _, allowlist := range targetedAllowlists {
		for _, id := range allowlist.TargetRules {
			if !catalog.addAllowlists(id, allowlist) {
				return ruleCatalog{}, file.newErrorAtValue(id, "targetRules names %q, which is not a rule id", id)
			}
		}
	}
	return catalog, nil
}

// applyExtendTable merges into catalog the base config that the [extend] table of document selects.
func (l *configLoader) applyExtendTable(catalog ruleCatalog, file configSource, document configDocument, depth int) (ruleCatalog, error) {
	switch extend := document.Extend; {
	case extend.Path != "" && extend.UseDefault:
		return catalog, file.newErrorAtValue("useDefault", "[extend] takes path or useDefault, not both")
	case extend.Path != "" && depth >= maxExtendDepth:
		return catalog, file.newErrorAtValue(extend.Path, "a chain of extended configs may be %d long at most", maxExtendDepth)
	case extend.Path != "":
		baseFile, err := readConfigSource(l.files, path.Clean(strings.ReplaceAll(extend.Path, `\`, "/")))
		if errors.Is(err, fs.ErrNotExist) {
			return catalog, file.newErrorAtValue(extend.Path, "extend.path %q is not a committed file of this repository", extend.Path)
		}
		if err != nil {
			return catalog, err
		}
		base, err := l.loadConfig(baseFile, depth+1)
		if err != nil {
			return ruleCatalog{}, err
		}
		return catalog.mergeBase(base, extend.DisabledRules), nil
	case extend.UseDefault, depth == 0 && len(document.Rules) == 0: // a config without rules would match nothing
		return catalog.mergeBase(l.defaults, extend.DisabledRules), nil
	}
	return catalog, nil
}

// validateMerged validates the constraints that apply after spec has been merged with its base rule.
func (f configSource) validateMerged(spec ruleSpec, catalog ruleCatalog) error {
	if spec.Regex == "" && spec.Path == "" && spec.find == nil {
		return f.newErrorAtValue(spec.ID, "rule %q has neither regex nor path, and extends no rule of that id", spec.ID)
	}
	if spec.SecretGroup > 0 && spec.Regex != "" {
		if parsed, err := syntax.Parse(spec.Regex, syntax.Perl); err == nil && spec.SecretGroup > parsed.MaxCap() {
			groups := text.FormatCount(parsed.MaxCap(), "group")
			return f.newErrorAtValue(spec.ID, "rule %q has secretGroup %d, but its regex has %s", spec.ID, spec.SecretGroup, groups)
		}
	}
	for _, required := range spec.Required {
		if catalog.indexOf(required.ID) < 0 {
			return f.newErrorAtValue(required.ID, "rule %q requires %q, which is not a rule id", spec.ID, required.ID)
		}
	}
	return nil
}

// parseDocument decodes and validates the file. Like gitleaks, it accepts "3.5" for 3.5 and a scalar for a
// list.
func (f configSource) parseDocument() (document configDocument, err error) {
	if err := text.CheckNesting(f.text); err != nil {
		return document, problem.Usagef("%s:1: %w", f.name, err)
	}
	if err := decodeTOML(f.text, &document); err != nil {
		var untyped map[string]any
		document = configDocument{}
		if toml.Unmarshal([]byte(f.text), &untyped) != nil || mapstructure.WeakDecode(untyped, &document) != nil {
			return document, f.wrapDecodeError(err)
		}
	}
	allowlists := appendFilters(mergeAllowlists(document.Allowlist, document.Allowlists), document.Prefilter, document.Filter)
	for _, spec := range document.Rules {
		if strings.TrimSpace(spec.ID) == "" {
			return document, f.newErrorAtValue(spec.Regex+spec.Path, "a rule has no id")
		}
		if err := f.validatePatterns(spec.Regex, spec.Path); err != nil {
			return document, err
		}
		allowlists = append(allowlists, spec.normalize().Allowlists...)
	}
	for _, allowlist := range allowlists {
		if err := f.validateAllowlist(allowlist); err != nil {
			return document, err
		}
	}
	return document, nil
}

func (f configSource) validateAllowlist(allowlist allowlistSpec) error {
	if allowlist.expression != "" {
		if _, err := compileFilter(allowlist.expression); err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n") // the other lines quote the filter, which may contain a secret
			return f.newErrorAtValue(allowlist.expression, "invalid filter: %s", cause)
		}
		return nil
	}
	switch {
	case !allowlist.requiresAllConditions() && !slices.Contains([]string{"", "OR", "||"}, strings.ToUpper(allowlist.Condition)):
		return f.newErrorAtValue(allowlist.Condition, "condition is %q; it must be AND or OR", allowlist.Condition)
	case !slices.Contains([]string{"", "secret", "match", "line"}, allowlist.RegexTarget):
		return f.newErrorAtValue(allowlist.RegexTarget, "regexTarget is %q; it must be secret, match or line", allowlist.RegexTarget)
	case len(allowlist.Commits)+len(allowlist.Paths)+len(allowlist.Regexes)+len(allowlist.StopWords) == 0:
		return f.newErrorAtValue("allowlist", "an allowlist needs commits, paths, regexes or stopwords")
	}
	if err := f.validatePatterns(slices.Concat(allowlist.Paths, allowlist.Regexes)...); err != nil {
		return err
	}
	return f.validatePatterns(joinPatterns(allowlist.Paths), joinPatterns(allowlist.Regexes))
}

// validatePatterns returns an error for the first invalid pattern. The error omits the pattern, because an
// allowlist pattern may contain a secret.
func (f configSource) validatePatterns(patterns ...string) error {
	for _, pattern := range patterns {
		_, err := syntax.Parse(pattern, syntax.Perl)
		if syntaxErr, ok := errors.AsType[*syntax.Error](err); ok {
			return f.newErrorAtValue(pattern, "invalid regular expression: %s", syntaxErr.Code)
		}
	}
	return nil
}

// decodeTOML decodes content into document. The TOML library panics on a subtable of an empty array, such as
// [[rules.allowlists]] before [[rules]]; the panic is returned as an error.
func decodeTOML(content string, document *configDocument) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("this table comes before the entry that it belongs to, such as [[rules]]")
		}
	}()
	return toml.Unmarshal([]byte(content), document)
}

// wrapDecodeError adds the file name and line number to a TOML syntax or type error.
func (f configSource) wrapDecodeError(err error) error {
	cause := strings.TrimPrefix(err.Error(), "toml: ")
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := decodeErr.Position()
		return f.newErrorAtLine(line, cause)
	}
	// The parser reports no position for a duplicate key, so search for the shortest prefix of lines that produces
	// the same error.
	lines := strings.SplitAfter(f.text, "\n")
	return f.newErrorAtLine(1+sort.Search(len(lines), func(i int) bool {
		prefixErr := decodeTOML(strings.Join(lines[:i+1], ""), new(configDocument))
		return prefixErr != nil && prefixErr.Error() == err.Error()
	}), cause)
}

// newErrorAtValue returns an error at the first line that contains value, preferring an occurrence as a quoted
// string.
func (f configSource) newErrorAtValue(value, format string, args ...any) error {
	offset := -1
	for _, literal := range []string{"'" + value + "'", strconv.Quote(value), value} {
		if offset < 0 {
			offset = strings.Index(f.text, literal)
		}
	}
	return f.newErrorAtLine(1+strings.Count(f.text[:max(offset, 0)], "\n"), fmt.Sprintf(format, args...))
}

func (f configSource) newErrorAtLine(line int, cause string) error {
	return problem.Usagef("%s:%d: %s", f.name, line, cause).WithNextStep("fix " + text.QuoteShellWord(f.name) + " and commit it")
}
