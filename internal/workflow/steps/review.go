package steps

import (
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/ticket"
)

// checkSignOff implements `do: sign-off`.
func (a *attempt) checkSignOff(context.Context) (state.Outcome, error) {
	if problems := ticket.ListSignOffProblems(a.run.Ticket.Text, a.definition.Sections); len(problems) > 0 {
		return state.Outcome{
			Status:      checks.Failed,
			Route:       state.RouteDeadLetter,
			Summary:     "the ticket is not signed off: " + strings.Join(problems, "; "),
			NextCommand: `end each section with a line "Signed-off-by: NAME"`,
		}, nil
	}
	return newPassedOutcome("signed off: %s", strings.Join(a.definition.Sections, ", ")), nil
}

// runReviewStep implements `do: review`. After a failed round the agent triages the findings; only its stop_on findings count.
func (a *attempt) runReviewStep(ctx context.Context) (state.Outcome, error) {
	change, err := a.resolveCandidate(ctx, a.NetworkMode)
	if err != nil {
		return state.Outcome{}, err
	}
	outcome, err := a.runReviewRound(ctx, change)
	if err != nil || outcome.Status != checks.Failed || outcome.Route == state.RouteDeadLetter || !a.hasAgent() {
		return outcome, err
	}
	triage, _, err := a.runAgent(ctx, a.change.Head.Tree, state.FilterBlocking(outcome.Findings))
	outcome.Cost += triage.Cost
	if err != nil {
		return outcome, err
	}
	for _, finding := range triage.Findings {
		if a.isStopRule(finding.Rule) {
			outcome.Findings = append(outcome.Findings, finding)
		}
	}
	return outcome, nil
}

// runReviewRound runs `sentinel review`, which writes the marker and enforces review.rounds and review.budget.
func (a *attempt) runReviewRound(ctx context.Context, change *handlers.Change) (state.Outcome, error) {
	round, err := change.RunReview(ctx, a.formatDescription())
	if err != nil {
		return state.Outcome{}, err
	}
	outcome := state.Outcome{Status: round.Status, Summary: round.Summary, Cost: round.Cost}
	for _, finding := range change.ListFindings() {
		if finding.Status == review.ThreadOpen {
			outcome.Findings = append(outcome.Findings, finding.Thread)
		}
	}
	switch {
	case round.Status == checks.Passed && state.HasBlocking(outcome.Findings):
		outcome.Status = checks.Failed
		outcome.Summary = "the reviewer has left a blocking finding open"
	case round.Status != checks.Passed && round.LimitReason != "":
		outcome.Status = checks.Failed
		outcome.Route = state.RouteDeadLetter
		outcome.Summary = round.LimitReason
		outcome.NextCommand = "an approver runs: " + change.FormatCommand("grant")
	case round.Status == checks.Blocked:
		outcome.Gaps = []string{handlers.ReviewCheckName}
	}
	return outcome, nil
}

// formatDescription returns the ticket as a change description, with the plain title on the first line.
func (a *attempt) formatDescription() string {
	firstLine, body, _ := strings.Cut(a.run.Ticket.Text, "\n")
	if !strings.Contains(firstLine, a.run.Ticket.Title) {
		body = a.run.Ticket.Text
	}
	return strings.TrimSpace(a.run.Ticket.Title + "\n\n" + strings.TrimSpace(body))
}
