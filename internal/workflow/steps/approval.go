package steps

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// awaitApproval implements a step of type human. It passes only on approvals that the gate has verified.
func (a *attempt) awaitApproval(ctx context.Context) (state.Outcome, error) {
	change, err := a.resolveCandidate(ctx, handlers.Online)
	if err != nil {
		return state.Outcome{}, err
	}
	if a.hasLanded(change) {
		landing, err := a.findLanding(ctx)
		if err != nil {
			return state.Outcome{}, err
		}
		return newPassedOutcome("approved by %s", strings.Join(landing.Approvers, ", ")), nil
	}
	status := change.EvaluateApprovals(a.definition.Group)
	switch {
	case status.Objection != "":
		return state.Outcome{Status: checks.Failed, Route: state.RouteOnFailure, Summary: status.Objection}, nil
	case status.ForgeError != nil:
		outcome := newWaitingOutcome(state.WaitForApproval, "waits for an approval, and the forge cannot be read: %v", status.ForgeError)
		return outcome, context.Cause(ctx)
	case status.Approved:
		return newPassedOutcome("approved by %s", status.Approvers), nil
	}
	var outcome state.Outcome
	if !status.Requested || a.previous.WaitReason != state.WaitForApproval {
		outcome, err = a.requestApproval(ctx, change)
		if err != nil || outcome.Status != checks.Passed {
			if outcome.Status != checks.Failed || !a.definition.SendBack {
				outcome.Route = state.RouteDeadLetter
			}
			return outcome, err
		}
	}
	outcome.Status = ""
	outcome.WaitReason = state.WaitForApproval
	outcome.Findings = nil
	outcome.Summary = "waits for " + cmp.Or(strings.Join(status.Missing, "; "), "the change to be unlocked; it is "+status.State)
	outcome.NextCommand = "an approver runs: " + change.FormatCommand("approve") + ", then: " + a.run.FormatCommand("resume")
	return outcome, nil
}

// requestApproval pushes the candidate and runs `sentinel request-review`.
func (a *attempt) requestApproval(ctx context.Context, change *handlers.Change) (state.Outcome, error) {
	outcome, err := a.pushCandidate(ctx, change)
	if err != nil || outcome.Status != checks.Passed {
		return outcome, err
	}
	verdict, err := change.RequestReview(ctx, a.formatDescription()+"\n\n"+a.formatStepResults())
	if err != nil {
		return outcome, err
	}
	if !verdict.HasPassed() {
		return convertVerdict(verdict), nil
	}
	return outcome, nil
}

// formatStepResults lists the finished steps for the description of the review request.
func (a *attempt) formatStepResults() string {
	lines := []string{"Verdicts and proofs, as the run declares them: " + a.run.FormatCommand("page")}
	for _, step := range a.run.Steps {
		if step.IsDone() && step.State != state.Skipped {
			proofCount := text.FormatCount(len(step.Proofs), "proof")
			lines = append(lines, fmt.Sprintf("- %s: %s at %s, %s", step.Name, step.Label(), step.Commit.Short(), proofCount))
		}
	}
	return strings.Join(lines, "\n")
}
