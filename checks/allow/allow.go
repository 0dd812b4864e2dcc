// Package allow parses the inline directive "sentinel:allow RULE reason", which suppresses one rule on its
// line.
package allow

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/policies"
)

// Marker is the prefix of every directive.
const Marker = "sentinel:allow"

// RuleID is the rule id of the finding that reports a directive.
const RuleID = "allow"

// Directive is one inline allow. It has no effect if Reason is empty.
type Directive struct{ Rule, Reason string }

// Parse returns the directives in line, including those without a reason.
func Parse(line string) []Directive {
	var directives []Directive
	_, rest, hasMarker := strings.Cut(line, Marker)
	for hasMarker {
		var segment string
		segment, rest, hasMarker = strings.Cut(rest, Marker)
		if directive, ok := parseDirective(segment); ok {
			directives = append(directives, directive)
		}
	}
	return directives
}

func parseDirective(text string) (Directive, bool) {
	// A comment terminator ends the directive.
	for _, terminator := range []string{"*/", "-->", "*)", "#}", "-}", "%>", "?>", "#>", "]]", `"""`, "'''"} {
		text, _, _ = strings.Cut(text, terminator)
	}
	trimmed := strings.TrimLeftFunc(text, unicode.IsSpace)
	if trimmed == text {
		return Directive{}, false
	}
	reason := strings.TrimLeftFunc(trimmed, func(r rune) bool { return isAlphanumeric(r) || strings.ContainsRune("-_./", r) })
	rule := strings.TrimRight(strings.TrimSuffix(trimmed, reason), "-./")
	if !strings.ContainsFunc(reason, isAlphanumeric) {
		reason = ""
	}
	reason = strings.TrimLeftFunc(reason, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(":,-–—", r) })
	return Directive{Rule: rule, Reason: strings.TrimSpace(reason)}, rule != ""
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Find returns the directive in line for any of ruleIDs, preferring one with a reason.
func Find(line string, ruleIDs ...string) (directive Directive, ok bool) {
	for _, candidate := range Parse(line) {
		for _, ruleID := range ruleIDs {
			if candidate.Rule == ruleID && directive.Reason == "" {
				directive = candidate
				ok = true
			}
		}
	}
	return directive, ok
}

// MissingReasonMessage is appended to a finding's message if the directive on its line has no reason.
const MissingReasonMessage = "the " + Marker + " on this line gives no reason, so it has no effect"

// NewFinding returns the informational finding that replaces the one that directive suppresses.
func NewFinding(path string, line int, source string, directive Directive) checks.Finding {
	return checks.Finding{
		Rule: RuleID, Severity: policies.Info, Path: path, Line: line, Source: source,
		Message: fmt.Sprintf("%s is allowed here: %s", directive.Rule, directive.Reason),
	}
}
