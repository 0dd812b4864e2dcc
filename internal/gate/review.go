package gate

import (
	"cmp"
	"fmt"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// EvaluateReview returns whether the change has the review that a push or, if isLanding is set, a landing requires.
func EvaluateReview(in Input, isLanding bool) checks.Result {
	status := in.Status
	isRequired := in.Rules.RequiresMarker(isLanding) || len(status.StaleApprovals) > 0
	if in.HasTwoBases && (isRequired || isLanding) {
		return newFailedResult(ReviewResultName, TwoMergeBases, DescribeTwoBases(in.Subject), "")
	}
	result := evaluateMarker(status, isRequired)
	for _, thread := range status.Threads {
		if thread.Status != review.ThreadOpen {
			continue
		}
		result.Findings = append(result.Findings, checks.Finding{
			ID:       thread.ID,
			Rule:     cmp.Or(thread.Rule, "comment"),
			Severity: thread.Severity,
			Path:     thread.Path,
			Line:     thread.Line,
			Message:  fmt.Sprintf("%s (%s, thread %s)", thread.Message, thread.Author, thread.ID),
			Blocking: thread.Blocking,
		})
	}
	result.UpdateStatus()
	if isReviewBlockedByForge(in, result, isLanding) {
		return newForgeErrorResult(ReviewResultName, status.ForgeError)
	}
	return result
}

// DescribeTwoBases explains why a change with several merge bases cannot be reviewed.
func DescribeTwoBases(subject review.Subject) string {
	return fmt.Sprintf("%s has two merge bases with %s, so a diff could hide changes: merge or rebase on the target",
		cmp.Or(subject.Branch(), subject.Head.Commit.Short()), subject.Target)
}

// evaluateMarker returns the review result without the threads.
func evaluateMarker(status review.Status, isRequired bool) checks.Result {
	passed := newPassedResult(ReviewResultName)
	switch {
	case len(status.StaleApprovals) > 0:
		approval := status.StaleApprovals[len(status.StaleApprovals)-1]
		detail := fmt.Sprintf("%s approved %s, and %s.\n"+
			"A new approval lifts this. So does a new marker with request-review, which withdraws the old approval.",
			approval.AuthorName(), approval.Head.Commit.Short(), approval.StaleReason)
		return newFailedResult(ReviewResultName, ChangedAfterApproval, ChangedAfterApprovalMessage, detail)
	case len(status.Approvals) > 0:
		passed.Summary = "approved by " + review.JoinAuthorNames(status.Approvals)
		return passed
	case status.Marker != nil:
		passed.Summary = "reviewed by " + review.DescribeReviewer(*status.Marker)
		return passed
	case status.IsGapAccepted(ReviewResultName) && status.Rejection == nil:
		return newSkippedResult(ReviewResultName, "an approver has accepted that the reviewer gave no verdict")
	case !isRequired:
		return newSkippedResult(ReviewResultName, "the policy asks for none here")
	}
	return refuseUnreviewed(status)
}

func refuseUnreviewed(status review.Status) checks.Result {
	reason := MissingMarker
	message := "This change has no review marker. Have it reviewed, then record who did."
	detail := ""
	switch {
	case status.Usage.ExhaustionReason() != "":
		reason = NeedsHuman
		message = "A person must step in: " + status.Usage.ExhaustionReason() + "."
	case status.Rejection != nil:
		reason = ChangesRequested
		message = status.Rejection.Reviewer + " has asked for changes."
		detail = status.Rejection.Text
	case status.StaleMarker != nil:
		marker := status.StaleMarker
		reason = StaleMarker
		message = fmt.Sprintf("The review marker is stale: %s reviewed %s, and %s.", marker.Reviewer, marker.Head.Commit.Short(), marker.StaleReason)
	case status.Consumed:
		message = "This change has no review marker: it has landed once, which consumed its review."
	}
	return newFailedResult(ReviewResultName, reason, message, detail)
}

// isReviewBlockedByForge reports whether result depends on a forge query that failed.
// Without a token, or to a remote that is not on a forge, a marker still suffices for a push.
func isReviewBlockedByForge(in Input, result checks.Result, isLanding bool) bool {
	status := in.Status
	switch {
	case status.ForgeError == nil || !in.Rules.Policy.Approval.Forge || len(status.BlockingThreads()) > 0:
		return false
	case isLanding:
		return !result.Status.OK() // otherwise the approval result reports the error
	}
	return !status.IsForgeUnconfigured
}
