package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/policies"
)

// entry is one item of a list format such as SARIF.
type entry struct {
	checks.Finding
	check string
	// isPlaceholder is true if the entry represents a refusal that has no blocking finding, so that the list is not empty.
	isPlaceholder bool
}

// listEntries returns the findings and placeholders of v, blocking ones first.
func listEntries(v gate.Verdict) []entry {
	var entries []entry
	addPlaceholder := func(check string, status checks.Status, summary string) {
		entries = append(entries, entry{check: check, isPlaceholder: true, Finding: checks.Finding{ID: string(status), Rule: string(status),
			Severity: policies.High, Message: cmp.Or(summary, string(status)), Blocking: true}})
	}
	for _, r := range v.Checks {
		if !r.Status.OK() && !slices.ContainsFunc(r.Findings, func(f checks.Finding) bool { return f.Blocking }) {
			addPlaceholder(r.Name, r.Status, r.Summary)
		}
		for _, f := range r.Findings {
			f.Rule = cmp.Or(f.Rule, r.Name)
			f.Message = cmp.Or(f.Message, f.Rule)
			entries = append(entries, entry{Finding: f, check: r.Name})
		}
	}
	if len(v.Checks) == 0 && !v.Passed() {
		addPlaceholder("sentinel", v.Outcome, v.Summary)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return computeSortKey(a.Finding) - computeSortKey(b.Finding) })
	return entries
}

func (e entry) fingerprint() string { return e.check + "-" + e.ID }

// selectLevel returns errorLevel if e is blocking, warningLevel if its severity is at least medium, and otherwise noteLevel.
func (e entry) selectLevel(errorLevel, warningLevel, noteLevel string) string {
	switch {
	case e.Blocking:
		return errorLevel
	case e.Severity.IsAtLeast(policies.Medium):
		return warningLevel
	}
	return noteLevel
}

// formatMessage returns the message, prefixed with the location if the finding is in an earlier commit.
func (e entry) formatMessage() string {
	if e.Commit != "" {
		return formatLocation(e.Finding) + ": " + e.Message
	}
	return e.Message
}

func (e entry) formatDetails() string {
	return strings.Join(slices.DeleteFunc([]string{e.formatMessage(), e.Source, e.Detail}, func(s string) bool { return s == "" }), "\n")
}

// resolveLocation returns the path and line of e, with defaults for the formats that require a location.
func (e entry) resolveLocation() (path string, line int) {
	return cmp.Or(e.Path, policies.File), max(e.Line, 1)
}
