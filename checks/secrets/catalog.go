package secrets

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// configDocument is the schema of a gitleaks or betterleaks config file. It has no field for the expressions that
// validate a secret over the network.
type configDocument struct {
	Extend            extendSpec
	Rules             []ruleSpec
	Allowlist         *allowlistSpec // the deprecated singular key
	Allowlists        []allowlistSpec
	Prefilter, Filter string
}

// extendSpec is the [extend] table.
type extendSpec struct {
	Path          string
	UseDefault    bool
	DisabledRules []string
}

// ruleSpec is an uncompiled [[rules]] table, or a default rule.
type ruleSpec struct {
	ID, Path, Regex string
	SecretGroup     int
	Entropy         float64
	Keywords        []string
	Allowlist       *allowlistSpec
	Allowlists      []allowlistSpec
	Required        []requiredSpec
	SkipReport      bool
	// The betterleaks forms of SecretGroup, Allowlists and Required. normalize converts them.
	ValueGroup int
	Filter     string
	Components []componentSpec

	isDefault bool // the expression is that of a default rule, whose values selectGrader grades
	// isContextual is set if the rule matches a provider's name that is followed by a random value.
	isContextual bool
	// isAbsentFromGitleaks is set if gitleaks reports the rule's secrets, if at all, as genericKeyRuleID.
	isAbsentFromGitleaks bool
	formerIDs            []string                        // the ids of the rules that this one replaces
	find                 func(finderInput) []secretMatch // used if Regex is empty
	grade                func(value string) confidence
	coversFile           func(path string) bool
}

// normalize returns the rule with its deprecated and betterleaks keys converted.
func (s ruleSpec) normalize() ruleSpec {
	s.Allowlists = appendFilters(mergeAllowlists(s.Allowlist, s.Allowlists), s.Filter)
	s.SecretGroup = cmp.Or(s.SecretGroup, s.ValueGroup)
	for _, component := range s.Components {
		if !component.Optional {
			s.Required = append(slices.Clip(s.Required), component.toRequired())
		}
	}
	s.Allowlist = nil
	s.Filter = ""
	s.Components = nil
	return s
}

// listSuppressionIDs returns the rule ids by which a directive or a fingerprint can name the rule.
func (s ruleSpec) listSuppressionIDs() []string {
	ids := append([]string{s.ID}, s.formerIDs...)
	if s.isAbsentFromGitleaks {
		ids = append(ids, genericKeyRuleID)
	}
	return ids
}

// requiredSpec identifies another rule that must match within the given distance.
type requiredSpec struct {
	ID                         string
	WithinLines, WithinColumns *int
}

// componentSpec is the betterleaks form of requiredSpec.
type componentSpec struct {
	ID       string
	Within   string // such as "5L" or "-2L,+7L"
	Optional bool
}

// toRequired applies the largest line distance of Within in both directions, and ignores column distances.
func (c componentSpec) toRequired() requiredSpec {
	required := requiredSpec{ID: c.ID}
	for distance := range strings.SplitSeq(strings.ToUpper(c.Within), ",") {
		digits, isLineDistance := strings.CutSuffix(strings.Trim(distance, " +-"), "L")
		lineCount, err := strconv.Atoi(digits)
		if isLineDistance && err == nil && (required.WithinLines == nil || lineCount > *required.WithinLines) {
			required.WithinLines = &lineCount
		}
	}
	return required
}

// allowlistSpec is an uncompiled allowlist table.
type allowlistSpec struct {
	Condition, RegexTarget                          string
	Commits, Paths, Regexes, StopWords, TargetRules []string
	expression                                      string // a betterleaks filter; if it is set, no other field is
}

// appendFilters returns lists plus an allowlist for each non-empty expression.
func appendFilters(lists []allowlistSpec, expressions ...string) []allowlistSpec {
	for _, expression := range expressions {
		if strings.TrimSpace(expression) != "" {
			lists = append(slices.Clip(lists), allowlistSpec{expression: expression})
		}
	}
	return lists
}

func (a allowlistSpec) requiresAllConditions() bool {
	return strings.EqualFold(a.Condition, "and") || a.Condition == "&&"
}

func mergeAllowlists(legacy *allowlistSpec, lists []allowlistSpec) []allowlistSpec {
	if legacy != nil {
		return append(slices.Clip(lists), *legacy)
	}
	return lists
}

// catalogEntry holds the fields of a rule that the keyword index needs. spec returns all fields.
type catalogEntry struct {
	id         string
	keywords   []string // in lower case
	isPathOnly bool     // the rule matches file paths, and no content
	skipReport bool
	spec       func() ruleSpec
}

func newCatalogEntry(spec ruleSpec) catalogEntry {
	spec = spec.normalize()
	entry := newDefaultEntry(&spec)
	entry.spec = func() ruleSpec { return spec }
	entry.keywords = nil
	for _, keyword := range spec.Keywords {
		entry.keywords = append(entry.keywords, strings.ToLower(keyword))
	}
	return entry
}

// newDefaultEntry returns the entry for spec without copying it. The keywords of spec must be lower case.
func newDefaultEntry(spec *ruleSpec) catalogEntry {
	return catalogEntry{
		id: spec.ID, keywords: spec.Keywords, isPathOnly: spec.Regex == "" && spec.find == nil, skipReport: spec.SkipReport,
		spec: func() ruleSpec {
			normalized := spec.normalize()
			normalized.isDefault = true
			return normalized
		},
	}
}

// hasID reports whether id names the rule or one that it replaces.
func (e catalogEntry) hasID(id string) bool {
	return e.id == id || slices.Contains(e.spec().formerIDs, id)
}

// ruleCatalog holds the rules and global allowlists of a config, including those of the configs that it
// extends.
type ruleCatalog struct {
	entries        []catalogEntry
	allowlists     []allowlistSpec
	extendsDefault bool
}

func (c ruleCatalog) indexOf(id string) int {
	return slices.IndexFunc(c.entries, func(entry catalogEntry) bool { return entry.id == id })
}

// addAllowlists adds lists to the rules that id names, and reports whether there is one. It modifies c.entries.
func (c ruleCatalog) addAllowlists(id string, lists ...allowlistSpec) (hasRule bool) {
	for i, entry := range c.entries {
		if entry.hasID(id) {
			spec := entry.spec()
			spec.Allowlists = slices.Concat(spec.Allowlists, lists)
			c.entries[i] = newCatalogEntry(spec)
			hasRule = true
		}
	}
	return hasRule
}

// defaultCatalog returns the rules of betterleaks and the built-in ones. Both are static data, so nothing is parsed
// until a keyword of a rule occurs.
var defaultCatalog = sync.OnceValue(func() ruleCatalog {
	builtinRules := listBuiltinRules()
	catalog := ruleCatalog{entries: make([]catalogEntry, 0, len(betterleaksRules)+len(builtinRules)), extendsDefault: true}
	for _, specs := range [][]ruleSpec{betterleaksRules, builtinRules} {
		for i := range specs {
			catalog.entries = append(catalog.entries, newDefaultEntry(&specs[i]))
		}
	}
	return catalog
})

// mergeBase returns c plus the rules of base, except disabledIDs. For a rule in both, the fields set in c
// override those in base.
func (c ruleCatalog) mergeBase(base ruleCatalog, disabledIDs []string) ruleCatalog {
	merged := ruleCatalog{
		entries:        slices.Clone(c.entries),
		allowlists:     slices.Concat(c.allowlists, base.allowlists),
		extendsDefault: c.extendsDefault || base.extendsDefault,
	}
	for _, inherited := range base.entries {
		switch i := c.indexOf(inherited.id); {
		case slices.ContainsFunc(disabledIDs, inherited.hasID):
		case i < 0:
			merged.entries = append(merged.entries, c.inheritAllowlists(inherited))
		default:
			merged.entries[i] = newCatalogEntry(overrideRule(c.inheritAllowlists(inherited).spec(), c.entries[i].spec()))
		}
	}
	// A rule that only amended a renamed rule has passed its allowlists on.
	merged.entries = slices.DeleteFunc(merged.entries, func(entry catalogEntry) bool {
		return entry.isPathOnly && base.indexOf(entry.id) < 0 &&
			slices.ContainsFunc(base.entries, func(inherited catalogEntry) bool { return inherited.hasID(entry.id) })
	})
	return merged
}

// inheritAllowlists returns entry plus the allowlists that c has under the former ids of entry.
func (c ruleCatalog) inheritAllowlists(entry catalogEntry) catalogEntry {
	spec := entry.spec()
	for _, id := range spec.formerIDs {
		if i := c.indexOf(id); i >= 0 {
			spec.Allowlists = slices.Concat(spec.Allowlists, c.entries[i].spec().Allowlists)
			entry = newCatalogEntry(spec)
		}
	}
	return entry
}

// overrideRule returns spec with the fields that are set in override.
func overrideRule(spec, override ruleSpec) ruleSpec {
	if override.Regex != "" {
		if spec.isDefault && spec.SkipReport { // the config defines a rule that is no longer a default
			return override
		}
		spec.Regex = override.Regex
		spec.isDefault = false
		spec.isContextual = false
	}
	spec.Path = cmp.Or(override.Path, spec.Path)
	spec.Entropy = cmp.Or(override.Entropy, spec.Entropy)
	spec.SecretGroup = cmp.Or(override.SecretGroup, spec.SecretGroup)
	spec.Keywords = slices.Concat(spec.Keywords, override.Keywords)
	spec.Allowlists = slices.Concat(spec.Allowlists, override.Allowlists)
	return spec
}

// addNewRules returns c plus the rules of head whose ids c does not have. The global
// allowlists of head apply to those rules only, so that head cannot loosen c.
func (c ruleCatalog) addNewRules(head ruleCatalog) ruleCatalog {
	merged := ruleCatalog{entries: slices.Clone(c.entries), allowlists: c.allowlists, extendsDefault: c.extendsDefault}
	for _, headEntry := range head.entries {
		if c.indexOf(headEntry.id) < 0 {
			spec := headEntry.spec()
			spec.Allowlists = slices.Concat(spec.Allowlists, head.allowlists)
			merged.entries = append(merged.entries, newCatalogEntry(spec))
		}
	}
	return merged
}
