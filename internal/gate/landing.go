package gate

import (
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Admission is the decision, from the records alone, on commits that a protected branch is to gain.
type Admission struct {
	Status   review.Status
	Review   checks.Result
	Approval checks.Result
	// rangeWaivers are the waivers of each change in a push of several.
	rangeWaivers []review.Entry
	// rangeRecords are the records of each change in a push of several.
	rangeRecords []review.Entry
}

// EvaluateAdmission returns the admission of the commit range in.Subject.
func EvaluateAdmission(in Input) Admission {
	return Admission{Status: in.Status, Review: EvaluateReview(in, true), Approval: EvaluateApproval(in)}
}

// Passed reports whether the commits may land.
func (a Admission) Passed() bool { return a.Review.Status.OK() && a.Approval.Status.OK() }

// CombineAdmissions returns the admission of a push to target that consists of several
// changes, each of which has passed in ranges. entire is the admission of the push as one change.
func CombineAdmissions(target string, entire Admission, ranges []Admission) Admission {
	combined := ranges[len(ranges)-1]
	combined.Status.Exceptions = entire.Status.Exceptions
	combined.Review.Summary = text.FormatCount(len(ranges), "change") + ", each reviewed"
	combined.Approval.Summary = ""
	if combined.Approval.Status == checks.Skipped {
		combined.Approval.Summary = target + " lists no approver"
	}
	for _, admission := range ranges {
		combined.rangeRecords = append(combined.rangeRecords, admission.Status.Active...)
		for _, exception := range admission.Status.Exceptions {
			if exception.Kind == review.Waiver { // a gap is accepted only for the content of its own change
				combined.rangeWaivers = append(combined.rangeWaivers, exception)
			}
		}
	}
	return combined
}

// RefuseMergedPull returns the admission of reviewed changes that the merge commit of a pull has joined into one.
func RefuseMergedPull(target string, entire Admission) Admission {
	message := "Each change here is reviewed, but a pull's merge has joined them into one. Put them on top of " + target + " instead."
	entire.Review = newFailedResult(ReviewResultName, MergedPull, message, "")
	entire.Approval = newSkippedResult(ApprovalResultName, "not evaluated yet")
	return entire
}

// EvaluateLanding returns the verdict on an update of a protected branch. admission replaces in.Status.
func EvaluateLanding(in Input, admission Admission) Verdict {
	in.Status = admission.Status
	verdict := newVerdict(in)
	verdict.Records = slices.Concat(verdict.Records, admission.rangeRecords)
	verdict.Checks = applyExceptions(in.Results, in.Status.Exceptions)
	for i, result := range verdict.Checks {
		// A later change of the push can be the cause of a failure that was waived for an earlier one.
		if !slices.ContainsFunc(result.Findings, func(f checks.Finding) bool { return f.Failure }) {
			verdict.Checks[i] = applyExceptions(verdict.Checks[i:i+1], admission.rangeWaivers)[0]
		}
	}
	if in.Requirement != RequireChecks {
		verdict.Checks = append(verdict.Checks, admission.Review, admission.Approval)
	}
	return Finalize(verdict)
}

// ExplainUnapproved returns why commits that have landed do not count as approved, or "" if they do.
func ExplainUnapproved(effective *rules.Rules, admission Admission) string {
	status := admission.Status
	switch {
	case admission.Passed() && len(status.Approvals) > 0:
		return ""
	case len(status.LateApprovals) > 0:
		return "approved only after it had landed, by " + review.JoinAuthorNames(status.LateApprovals)
	case len(status.Approvals) > 0:
		if findings := slices.Concat(admission.Review.Findings, admission.Approval.Findings); len(findings) > 0 {
			return findings[0].Message
		}
	case status.IsRecovered():
		return "it was landed by the recovery from a lost key"
	case !effective.RequiresApproval:
		return "no approver was listed yet"
	}
	return "no approval covers it"
}
