// Package gate decides whether a change may proceed. Every function here is pure: the
// handlers collect the input, and act on the verdict.
package gate

import (
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// Requirement is what a change must have.
type Requirement int

// The values of Requirement.
const (
	// RequireChecks is for `sentinel check`: the checks only.
	RequireChecks Requirement = iota
	// RequireForRequest adds a marker. Stale approvals are ignored, since the request withdraws them.
	RequireForRequest
	// RequireForPush adds a review to the checks. An exempt branch needs only the scans.
	RequireForPush
	// RequireForLanding adds a review and the approvals to the checks.
	RequireForLanding
	// RequireRecords is RequireForLanding without the checks.
	RequireRecords
)

// IsLanding reports whether the requirement includes the approvals.
func (r Requirement) IsLanding() bool { return r == RequireForLanding || r == RequireRecords }

// Input is everything that a verdict on a change depends on.
type Input struct {
	Rules       *rules.Rules
	Subject     review.Subject
	Requirement Requirement
	// Results are those of the checks that SelectScope chose.
	Results []checks.Result
	Status  review.Status

	// EmptyReason is set if the target already contains the change, and says so.
	EmptyReason string
	HasTwoBases bool
	// AgentEvidence says why the change counts as a coding agent's. It is empty if it does not.
	AgentEvidence string
	// UnsignedHistory says which commits of a landing no approval covers. It is empty if there are none.
	UnsignedHistory string
}

// Evaluate returns the verdict on a branch.
func Evaluate(in Input) Verdict {
	verdict := newVerdict(in)
	requirement := in.Requirement
	if in.EmptyReason != "" || isExemptPush(in.Rules, in.Subject.Branch(), requirement) {
		requirement = RequireChecks
	}
	if requirement == RequireForRequest {
		in.Status.StaleApprovals = nil
	}
	verdict.Checks = applyExceptions(in.Results, in.Status.Exceptions)
	if requirement != RequireChecks {
		verdict.Checks = append(verdict.Checks, EvaluateReview(in, requirement.IsLanding()))
	}
	if requirement.IsLanding() {
		verdict.Checks = append(verdict.Checks, EvaluateApproval(in))
	}
	return Finalize(verdict)
}

// EvaluateStatus returns the verdict that `sentinel status` shows. in.Results are from the last failed run of the checks, if any.
func EvaluateStatus(in Input) Verdict {
	verdict := newVerdict(in)
	isOpen := in.EmptyReason == "" && in.Status.State != review.StateMerged
	if isOpen {
		lastRun := Verdict{Checks: applyExceptions(in.Results, in.Status.Exceptions)}
		verdict.Checks = append(lastRun.FailedChecks(), EvaluateReview(in, false))
		if in.Rules.HasApprovers() {
			verdict.Checks = append(verdict.Checks, EvaluateApproval(in))
		}
	}
	verdict = Finalize(verdict)
	if in.Status.Handover != nil {
		verdict.State = in.Status.State
	}
	return verdict
}

func newVerdict(in Input) Verdict {
	return Verdict{
		State:   in.Status.State,
		Summary: in.EmptyReason,
		Branch:  in.Subject.Branch(),
		Target:  in.Subject.Target,
		Base:    in.Subject.Base.Commit,
		Head:    in.Subject.Head.Commit,
		Change:  in.Status.ChangeID(),
		Records: in.Status.Active,
		Notices: slices.Concat(in.Rules.Notices, in.Status.Notices),
	}
}

// Scope selects the checks to run.
type Scope int

// The values of Scope.
const (
	AllChecks Scope = iota
	ScansOnly       // the checks that run none of the repository's code
	SecretsOnly
	NoChecks
)

// SelectScope returns the checks that requirement demands of branch.
func SelectScope(effective *rules.Rules, branch string, requirement Requirement) Scope {
	switch {
	case requirement == RequireRecords:
		return NoChecks
	case isExemptPush(effective, branch, requirement):
		return ScansOnly
	}
	return AllChecks
}

// DependsOnReviews reports whether the verdict on branch under requirement has a review result.
func DependsOnReviews(effective *rules.Rules, branch string, requirement Requirement) bool {
	return requirement != RequireChecks && !isExemptPush(effective, branch, requirement)
}

func isExemptPush(effective *rules.Rules, branch string, requirement Requirement) bool {
	return requirement == RequireForPush && effective.IsExempt(branch)
}

// PassEmpty returns the verdict on a push of commits that the target already contains.
func PassEmpty(in Input) Verdict {
	in.EmptyReason = ""
	return Finalize(newVerdict(in))
}
