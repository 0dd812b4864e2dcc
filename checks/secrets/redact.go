package secrets

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const redactedPlaceholder = "[REDACTED]"

// NewRedactor returns a function that replaces each secret in a text with [REDACTED], using the default rules and
// the repository's rules. It ignores allow directives, and loads the rules on its first call.
func NewRedactor(change *checks.Change) func(string) string {
	findSecrets := newSecretFinder(change)
	return func(text string) string {
		matches := findSecrets(text)
		if len(matches) == 0 {
			return text
		}
		return newSecretMask(text, matches).redactSpan(span{0, len(text)})
	}
}

// RedactLines redacts lines, the consecutive lines of one text, in place. A multi-line secret is replaced line
// by line, so line numbers are preserved.
func RedactLines(change *checks.Change, lines []string) {
	text := strings.Join(lines, "\n")
	matches := newSecretFinder(change)(text)
	if len(matches) == 0 {
		return
	}
	mask := newSecretMask(text, matches)
	offset := 0
	for i, line := range lines {
		lines[i] = mask.redactSpan(span{offset, offset + len(line)})
		offset += len(line) + 1
	}
}

func newSecretFinder(change *checks.Change) func(string) []secretMatch {
	scanners := sync.OnceValue(func() []*textScanner {
		loaded := []*textScanner{newTextScanner(defaultRedactionRules())}
		if change == nil || change.Repo == nil {
			return loaded
		}
		// A config error is ignored here because the check reports it.
		if targetCatalog, files, err := loadCatalog(change.Rules); err == nil && len(files) > 0 {
			loaded = append(loaded, newTextScanner(newRuleset(removeRuleConditions(targetCatalog))))
		}
		if headCatalog, files, err := loadHeadCatalog(change); err == nil && len(files) > 0 {
			loaded = append(loaded, newTextScanner(newRuleset(removeRuleConditions(headCatalog))))
		}
		return loaded
	})
	var mutex sync.Mutex
	return func(text string) (matches []secretMatch) {
		mutex.Lock()
		defer mutex.Unlock()
		for _, scanner := range scanners() {
			matches = append(matches, scanner.findMatches(text, textOrigin{})...)
		}
		return matches
	}
}

var defaultRedactionRules = sync.OnceValue(func() *ruleset { return newRuleset(removeRuleConditions(defaultCatalog())) })

// removeRuleConditions removes the path and required-rule conditions, so that the rules apply to a single line
// without a file path.
func removeRuleConditions(catalog ruleCatalog) ruleCatalog {
	catalog.entries = slices.Clone(catalog.entries)
	for i, entry := range catalog.entries {
		catalog.entries[i].spec = func() ruleSpec {
			spec := entry.spec()
			spec.Path = ""
			spec.Required = nil
			return spec
		}
	}
	return catalog
}

var keyLikePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w+/-]{32,}`) })

// redactKeyLikeRuns redacts each run of 32 or more token characters that contains a digit. A rule often
// matches only one part of a credential, such as the last of a list of tokens.
func redactKeyLikeRuns(line string) string {
	const maxLineBytes = 1000 // above the line length limit of every report
	return keyLikePattern().ReplaceAllStringFunc(text.Truncate(line, maxLineBytes), func(run string) string {
		if strings.ContainsAny(run, "0123456789") {
			return redactedPlaceholder
		}
		return run
	})
}

// secretMask redacts the secrets that were matched in text.
type secretMask struct {
	text  string
	spans []span // sorted and disjoint
	// valueReplacer redacts other occurrences of a secret's value, which lack the context that its rule requires.
	valueReplacer *strings.Replacer
}

func newSecretMask(text string, matches []secretMatch) secretMask {
	mask := secretMask{text: text}
	matches = slices.Clone(matches)
	slices.SortFunc(matches, func(a, b secretMatch) int { return cmp.Compare(a.secret.start, b.secret.start) })
	for _, match := range matches {
		if last := len(mask.spans) - 1; last >= 0 && match.secret.start <= mask.spans[last].end {
			mask.spans[last].end = max(mask.spans[last].end, match.secret.end)
		} else {
			mask.spans = append(mask.spans, match.secret)
		}
	}
	slices.SortFunc(matches, func(a, b secretMatch) int { return cmp.Compare(len(b.value), len(a.value)) })
	var replacements []string
	for _, match := range matches {
		replacements = append(replacements, match.value, redactedPlaceholder)
	}
	mask.valueReplacer = strings.NewReplacer(replacements...)
	return mask
}

// redactSpan returns the substring at part, with its secrets replaced by redactedPlaceholder.
func (m secretMask) redactSpan(part span) string {
	var builder strings.Builder
	offset := part.start
	firstIndex := sort.Search(len(m.spans), func(i int) bool { return m.spans[i].end > part.start })
	for _, secret := range m.spans[firstIndex:] {
		if secret.start >= part.end {
			break
		}
		builder.WriteString(m.valueReplacer.Replace(m.text[offset:max(offset, secret.start)]))
		builder.WriteString(redactedPlaceholder)
		offset = min(secret.end, part.end)
	}
	builder.WriteString(m.valueReplacer.Replace(m.text[offset:part.end]))
	return builder.String()
}
