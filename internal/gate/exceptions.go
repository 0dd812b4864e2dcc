package gate

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// secretsCheckName is the check whose finding ids are computed after redaction.
const secretsCheckName = "secrets"

// applyExceptions returns results with the approvers' waivers and accepted gaps applied.
// A waiver changes only findings, and a gap only a check that did not complete.
func applyExceptions(results []checks.Result, exceptions []review.Entry) []checks.Result {
	results = slices.Clone(results)
	for i := range results {
		result := &results[i]
		for _, exception := range exceptions {
			if exception.Kind == review.Waiver {
				applyWaiver(result, exception)
			}
		}
		for _, exception := range exceptions {
			if exception.Kind == review.Gap && slices.Contains(exception.Subjects, result.Name) {
				applyGap(result, exception)
			}
		}
	}
	return results
}

func applyWaiver(result *checks.Result, waiver review.Entry) {
	for i, finding := range result.Findings {
		// These ids do not distinguish the finding from a later one, so the content must be unchanged.
		needsSameContent := finding.Failure || result.Name == secretsCheckName
		if !finding.Blocking || !slices.Contains(waiver.Subjects, finding.ID) || (needsSameContent && !waiver.IsFresh()) {
			continue
		}
		finding.Blocking = false
		finding.Message = fmt.Sprintf("%s (waived by %s: %s)", finding.Message, waiver.AuthorName(), waiver.Text)
		result.Findings = slices.Clone(result.Findings)
		result.Findings[i] = finding
		result.UpdateStatus()
		if result.Status.OK() {
			result.Next = ""
		}
	}
}

func applyGap(result *checks.Result, gap review.Entry) {
	if result.Status != checks.Blocked && result.Status != checks.Inconclusive {
		return
	}
	result.Summary = fmt.Sprintf("%s, which %s has accepted: %s", result.Status, gap.AuthorName(), result.Summary)
	result.Status = checks.Skipped
	result.Next = ""
}
