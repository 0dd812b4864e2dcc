package secrets

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
)

// ruleset is a lazily compiled catalog. It is safe for concurrent use.
type ruleset struct {
	catalog         ruleCatalog
	rules           []func() *compiledRule // parallel to catalog.entries
	pathRuleIndexes []int                  // indexes of the path-only rules
	keywords        *keywordIndex
	allowlists      func() []*allowlist
}

// compiledRule compiles each of its parts on first use. The stages run in order of increasing cost: program
// finds the candidate spans, pattern extracts the matches, and allowlists reject some of them.
type compiledRule struct {
	ruleSpec
	pathPattern func() *regexp.Regexp // returns nil if the rule applies to every path
	program     func() *regexpProgram
	pattern     func() *regexp.Regexp
	// trimmedPattern replaces pattern for a candidate of at least longCandidateBytes, on which pattern is slow.
	trimmedPattern func() *regexp.Regexp
	allowlists     func() []*allowlist
}

func newRuleset(catalog ruleCatalog) *ruleset {
	rules := &ruleset{
		catalog:    catalog,
		rules:      make([]func() *compiledRule, len(catalog.entries)),
		keywords:   newKeywordIndex(catalog.entries),
		allowlists: sync.OnceValue(func() []*allowlist { return compileAllowlists(catalog.allowlists) }),
	}
	for i := range catalog.entries {
		entry := &catalog.entries[i]
		rules.rules[i] = sync.OnceValue(func() *compiledRule { return newRule(*entry) })
		if entry.isPathOnly {
			rules.pathRuleIndexes = append(rules.pathRuleIndexes, i)
		}
	}
	return rules
}

func newRule(entry catalogEntry) *compiledRule {
	spec := entry.spec()
	return &compiledRule{
		ruleSpec:       spec,
		pathPattern:    sync.OnceValue(func() *regexp.Regexp { return compilePattern(spec.Path) }),
		program:        sync.OnceValue(func() *regexpProgram { return newProgram(trimNamePrefix(spec.Regex), entry.keywords) }),
		pattern:        sync.OnceValue(func() *regexp.Regexp { return compilePattern(spec.Regex) }),
		trimmedPattern: sync.OnceValue(func() *regexp.Regexp { return compilePattern(trimNamePrefix(spec.Regex)) }),
		allowlists:     sync.OnceValue(func() []*allowlist { return compileAllowlists(spec.Allowlists) }),
	}
}

// coversPath reports whether the rule applies to the file at path.
func (r *compiledRule) coversPath(path string) bool {
	return (r.coversFile == nil || r.coversFile(path)) && (r.Path == "" || r.pathPattern().MatchString(path))
}

// isHeuristic reports whether the rule infers a secret from its context, as opposed to its format. Such a rule
// matches the checksums and identifiers in third-party files.
func (r *compiledRule) isHeuristic() bool {
	return r.isContextual || isGenericRule(r.ID) && r.ID != urlRuleID || strings.HasPrefix(r.ID, "curl-auth")
}

// isThirdPartyFile reports whether a tool or another project wrote the file at path.
func isThirdPartyFile(path string) bool {
	return checks.IsVendored(path) || containsAny(path, "/lib/python", ".dist-info/") ||
		hasAnySuffix(path, ".svg", ".lockfile", "go.mod", "shrinkwrap.json", "gradlew", "mvnw", "verification-metadata.xml", "leaks.toml")
}

// allowsPath reports whether a global allowlist excludes the file at path.
func (set *ruleset) allowsPath(path string) bool {
	return slices.ContainsFunc(set.allowlists(), func(list *allowlist) bool { return list.allowsPath(path) })
}

// isAllowlisted reports whether an allowlist of rule, or a global one, excludes subject.
func (set *ruleset) isAllowlisted(rule *compiledRule, subject filterSubject) bool {
	allowsSubject := func(list *allowlist) bool { return list.allowsMatch(subject) }
	return slices.ContainsFunc(rule.allowlists(), allowsSubject) || slices.ContainsFunc(set.allowlists(), allowsSubject)
}

// extractMatches returns the matches of pattern, an expression of the rule, in the substring of text at window.
// The value is the rule's secret group, or else the first non-empty group, or else the full match.
func (r *compiledRule) extractMatches(pattern *regexp.Regexp, text string, window span) (matches []secretMatch) {
	for _, offsets := range pattern.FindAllStringSubmatchIndex(window.substring(text), -1) {
		getGroup := func(i int) span { return span{window.start + offsets[2*i], window.start + offsets[2*i+1]} }
		fullMatch := getGroup(0)
		fullMatch.start = fullMatch.end - len(strings.TrimLeft(fullMatch.substring(text), "\n"))
		fullMatch.end = fullMatch.start + len(strings.TrimRight(fullMatch.substring(text), "\n"))
		secret := fullMatch
		for i := 1; i < len(offsets)/2; i++ {
			if i == r.SecretGroup || r.SecretGroup == 0 && getGroup(i).size() > 0 {
				secret = getGroup(i)
				break
			}
		}
		if secret.size() == 0 {
			continue
		}
		grade := certainSecret
		if r.isDefault {
			grade = selectGrader(r.ruleSpec)(secret.substring(text))
		}
		if grade != notSecret {
			matches = append(matches, newMatch(text, fullMatch, secret, grade))
		}
	}
	return matches
}

// trimNamePrefix removes the subexpression with which many rules match the start of a variable name. It is
// optional and lazy, so it affects neither whether pattern matches nor its capture groups, but it dominates
// the matching time.
func trimNamePrefix(pattern string) string {
	const namePrefix = `[\w.-]{0,50}?`
	trimmed := pattern
	for _, flags := range []string{"", "(?i)", "(?i:"} {
		if rest, ok := strings.CutPrefix(trimmed, flags+namePrefix); ok {
			trimmed = flags + rest
		}
	}
	if trimmed == pattern {
		return pattern
	}
	if parsed, err := syntax.Parse(trimmed, syntax.Perl); err != nil || parsed.MaxCap() == 0 {
		return pattern // without a capture group, the full match is the secret
	}
	return trimmed
}

// compilePattern compiles pattern, and panics if it is invalid. It returns nil if pattern is empty.
func compilePattern(pattern string) *regexp.Regexp {
	if pattern == "" {
		return nil
	}
	return regexp.MustCompile(pattern)
}
