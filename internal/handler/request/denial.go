package request

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// denialReasons are the parts of the sentence that denies a request.
type denialReasons struct {
	counts  []string // such as "3 lint errors"; they follow "you have"
	clauses []string // such as "coverage dropped by 2.5%"
}

// formatDenial states in one sentence why the request with verdict was refused.
func formatDenial(verdict gate.Verdict) string {
	var reasons denialReasons
	for _, result := range verdict.Checks {
		reasons.addResult(result)
	}
	if len(reasons.counts) > 0 {
		reasons.counts[0] = "you have " + reasons.counts[0]
	}
	parts := slices.Concat(reasons.counts, reasons.clauses)
	sentence := parts[len(parts)-1]
	if len(parts) > 1 {
		sentence = strings.Join(parts[:len(parts)-1], ", ") + " and " + sentence
	}
	return "Review Request Denied. " + strings.ToUpper(sentence[:1]) + sentence[1:] + ". Fix these first."
}

func (r *denialReasons) addResult(result checks.Result) {
	nounByCheck := map[string]string{
		"lint": "lint error", "patterns": "forbidden pattern", "secrets": "secret", gate.ReviewResultName: "open review finding",
	}
	blocking := slices.DeleteFunc(slices.Clone(result.Findings), func(finding checks.Finding) bool { return !finding.Blocking })
	switch {
	case result.Status.OK():
	case result.Status != checks.Failed:
		r.clauses = append(r.clauses, fmt.Sprintf("%s is %s", result.Name, result.Status))
	case result.Name == gate.ReviewResultName && slices.Contains([]gate.Reason{gate.MissingMarker, gate.StaleMarker}, gate.Reason(blocking[0].Rule)):
		r.counts = append(r.counts, "no fresh review marker")
	case result.Name == "coverage":
		r.addCoverage(result.Coverage, blocking)
	default:
		r.counts = append(r.counts, text.FormatCount(len(blocking), cmp.Or(nounByCheck[result.Name], result.Name+" finding")))
	}
}

// addCoverage adds the blocking findings of the coverage check. coverage may be nil.
func (r *denialReasons) addCoverage(coverage *checks.Coverage, blocking []checks.Finding) {
	failureCount := 0
	for _, finding := range blocking {
		switch {
		case finding.Rule == "coverage-drop" && coverage != nil && coverage.Before != nil:
			r.clauses = append(r.clauses, fmt.Sprintf("coverage dropped by %.1f%%", *coverage.Before-coverage.After))
		case strings.HasPrefix(finding.Rule, "coverage-") && coverage != nil && coverage.Changed != nil:
			r.clauses = append(r.clauses, fmt.Sprintf("tests cover only %.1f%% of the changed statements", *coverage.Changed))
		default:
			failureCount++
		}
	}
	if failureCount > 0 {
		r.counts = append(r.counts, text.FormatCount(failureCount, "failing test"))
	}
}
