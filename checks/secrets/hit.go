package secrets

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
)

// The inline markers of the other scanners, which need neither a rule id nor a reason.
const gitleaksAllow, betterleaksAllow = "gitleaks:allow", "betterleaks:allow"

// secretHit is a secret and its location in a change. It contains the unredacted value, so it must not leave
// the package.
type secretHit struct {
	textOrigin
	rule           string
	line           int    // 0 for a match of a path rule
	lineCount      int    // the number of lines in the match
	rawValue       string // the secret as it appears in the text, before decoding
	source         string // the redacted source line
	confidence     confidence
	suppressionIDs []string // the ids by which a directive or a fingerprint can name the rule
	isUnscanned    bool     // the hit only names a file that exceeds maxBinaryFileBytes
	inlineSuppression
}

// isWarning reports whether the hit is listed without blocking.
func (h secretHit) isWarning() bool {
	isProduction := h.path != "" && !checks.IsTestPath(h.path) && !checks.IsDocumentationPath(h.path)
	return h.isUnscanned || h.confidence == possibleSecret && !isProduction
}

// inlineSuppression is the allow directive for the rule of a hit. The zero value means no directive.
type inlineSuppression struct {
	directive     allow.Directive
	hasDirective  bool
	directiveLine string // the source line that contains the directive
}

func (s inlineSuppression) isAllowed() bool { return s.directive.Reason != "" }

// scanText returns the secrets in text, whose first line has the number firstLine.
func (s *textScanner) scanText(text string, firstLine int, origin textOrigin) (hits []secretHit) {
	matches := s.findMatches(text, origin)
	if len(matches) == 0 {
		return nil
	}
	mask := newSecretMask(text, matches)
	findSuppression := newSuppressionFinder(text)
	for _, match := range deduplicateMatches(matches) {
		suppression := findSuppression(match)
		suppression.directive.Reason = strings.Clone(mask.valueReplacer.Replace(suppression.directive.Reason))
		hits = append(hits, secretHit{
			textOrigin:        origin,
			rule:              match.rule,
			line:              firstLine + match.line,
			lineCount:         match.countLines(text),
			rawValue:          strings.Clone(match.secret.substring(text)),
			source:            redactKeyLikeRuns(strings.TrimSpace(mask.redactSpan(findDisplaySpan(text, match)))),
			confidence:        match.confidence,
			suppressionIDs:    match.suppressionIDs,
			inlineSuppression: suppression,
		})
	}
	return hits
}

// findDisplaySpan returns the line on which the secret of match starts, with at most maxPrefixBytes before the
// secret.
func findDisplaySpan(text string, match secretMatch) span {
	const maxPrefixBytes = 120
	line := extendToLines(text, span{match.secret.start, match.secret.start})
	line.start = max(line.start, match.secret.start-maxPrefixBytes)
	for line.start < match.secret.start && !utf8.RuneStart(text[line.start]) {
		line.start++
	}
	return line
}

// newSuppressionFinder returns a memoized function that finds the allow directive on the lines of a match in
// text.
func newSuppressionFinder(text string) func(secretMatch) inlineSuppression {
	if !containsAny(text, gitleaksAllow, betterleaksAllow, allow.Marker) {
		return func(secretMatch) inlineSuppression { return inlineSuppression{} }
	}
	type cacheKey struct {
		firstLine, lastLine int
		rule                string
	}
	lines := slices.Collect(strings.Lines(text))
	suppressions := map[cacheKey]inlineSuppression{}
	return func(match secretMatch) inlineSuppression {
		key := cacheKey{match.line, match.line + match.countLines(text) - 1, match.rule}
		suppression, isCached := suppressions[key]
		if !isCached {
			suppression = parseSuppression(lines[key.firstLine:key.lastLine+1], match.suppressionIDs)
			suppressions[key] = suppression
		}
		return suppression
	}
}

func parseSuppression(lines []string, ruleIDs []string) (suppression inlineSuppression) {
	for _, line := range lines {
		if directive, hasDirective := allow.Find(line, append(slices.Clip(ruleIDs), checkName)...); hasDirective && !suppression.isAllowed() {
			suppression = inlineSuppression{directive: directive, hasDirective: true, directiveLine: line}
		}
		for _, marker := range []string{gitleaksAllow, betterleaksAllow} {
			if !suppression.isAllowed() && strings.Contains(line, marker) {
				directive := allow.Directive{Rule: ruleIDs[0], Reason: marker}
				suppression = inlineSuppression{directive: directive, hasDirective: true, directiveLine: line}
			}
		}
	}
	suppression.directiveLine = strings.Clone(strings.TrimSpace(suppression.directiveLine))
	return suppression
}

// countLines returns the number of lines of text that the match spans.
func (m secretMatch) countLines(text string) int {
	return 1 + strings.Count(strings.TrimRight(m.fullMatch.substring(text), "\n"), "\n")
}
