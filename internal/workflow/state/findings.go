package state

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/review"
)

// The rules of the findings that report a failed execution, as opposed to a defect at a location.
const (
	RuleFailed  = "failed"
	RuleCommand = "command"
	RuleCI      = "ci"
)

// Waiver is an approver's signed waiver of one finding.
type Waiver struct {
	FindingID string
	Reply     string // the approver's name and reason
	// SameContent is set if the waiver was signed for the current content of the change.
	SameContent bool
}

// FilterBlocking returns the blocking findings in a new slice.
func FilterBlocking(findings []review.Thread) []review.Thread {
	return slices.DeleteFunc(slices.Clone(findings), func(finding review.Thread) bool { return !finding.Blocking })
}

// HasBlocking reports whether any of the findings is blocking.
func HasBlocking(findings []review.Thread) bool {
	return slices.ContainsFunc(findings, func(finding review.Thread) bool { return finding.Blocking })
}

// HasFinding reports whether findings contains one with the given id.
func HasFinding(findings []review.Thread, id string) bool {
	return slices.ContainsFunc(findings, func(finding review.Thread) bool { return finding.ID == id })
}

// MarkWaived marks the findings that waivers cover, in place. Failed executions with different causes can have the same
// finding id, so a waiver covers one only for the content that it was signed for.
func MarkWaived(findings []review.Thread, waivers []Waiver) {
	for i := range findings {
		finding := &findings[i]
		isExecutionFailure := finding.Rule == RuleFailed || finding.Rule == RuleCommand || finding.Rule == RuleCI
		for _, waiver := range waivers {
			if waiver.FindingID == finding.ID && (waiver.SameContent || !isExecutionFailure) {
				finding.Status = review.ThreadWaived
				finding.Blocking = false
				finding.Reply = waiver.Reply
			}
		}
	}
}
