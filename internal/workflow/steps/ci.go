package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// runCIStep implements `do: ci`. It pushes the candidate and queries CI. If CI or a check fails, the agent is run.
func (a *attempt) runCIStep(ctx context.Context) (state.Outcome, error) {
	change, err := a.resolveCandidate(ctx, handlers.Online)
	if err != nil {
		return state.Outcome{}, err
	}
	outcome, err := a.pushCandidate(ctx, change)
	if err != nil {
		return outcome, err
	}
	if outcome.Status == checks.Passed {
		ciOutcome, err := a.queryCI(ctx, a.change.Head.Commit)
		ciOutcome.RunUpdate = outcome.RunUpdate
		outcome = combineOutcomes(state.Outcome{Cost: outcome.Cost, Coverage: outcome.Coverage}, ciOutcome)
		if err != nil {
			return outcome, err
		}
	}
	isReviewFailure := change.HasRejection() || slices.ContainsFunc(outcome.Findings, func(finding review.Thread) bool {
		return finding.Author != string(a.definition.Name) && !strings.HasPrefix(finding.Author, checkAuthorPrefix)
	})
	if outcome.Status != checks.Failed || outcome.Route != state.RouteDefault || isReviewFailure || !a.hasAgent() {
		return outcome, nil
	}
	if a.previous.Attempts >= int(a.definition.Attempts) {
		outcome.Route = state.RouteOnFailure
		return outcome, nil
	}
	return a.fixCIFailure(ctx, outcome)
}

// fixCIFailure runs the agent on a failed outcome. The agent either commits a fix or reports findings to send back.
func (a *attempt) fixCIFailure(ctx context.Context, outcome state.Outcome) (state.Outcome, error) {
	agentOutcome, err := a.runAgentAndCommit(ctx, state.FilterBlocking(outcome.Findings))
	outcome.Cost += agentOutcome.Cost
	if err != nil {
		return outcome, err
	}
	switch {
	case agentOutcome.NewHead != "":
		outcome.NewHead = agentOutcome.NewHead
		outcome.Route = state.RouteRetry
		outcome.Summary += "; fixed: " + agentOutcome.Summary
	case agentOutcome.Status == checks.Failed:
		outcome.Findings = append(outcome.Findings, agentOutcome.Findings...)
	default: // the agent neither committed a fix nor reported a finding
		outcome.Route = state.RouteRetry
		outcome.Summary += "; " + agentOutcome.Summary
	}
	return outcome, nil
}

// pushCandidate pushes the candidate to the run's branch if it passes the checks and the review that any push requires.
func (a *attempt) pushCandidate(ctx context.Context, change *handlers.Change) (state.Outcome, error) {
	remoteTip, err := change.Session.FetchRemoteTip(ctx, a.run.Branch)
	if err != nil {
		return state.Outcome{}, err
	}
	hasNewCommits, err := a.Store.IsNewCommit(ctx, a.run, remoteTip)
	if err != nil {
		return state.Outcome{}, err
	}
	if hasNewCommits {
		return newWaitingOutcome(state.WaitForCI, "waits for a resume, because new commits were pushed to %s", a.run.Branch), nil
	}
	verdict, err := change.RunChecks(ctx, nil)
	if err != nil {
		return state.Outcome{}, err
	}
	outcome := convertVerdict(verdict)
	if !verdict.HasPassed() {
		return outcome, nil
	}
	if change.NeedsReviewRound() {
		reviewOutcome, err := a.runReviewRound(ctx, change)
		if err != nil || reviewOutcome.Status != checks.Passed {
			return reviewOutcome, err
		}
		outcome.Cost = reviewOutcome.Cost
	}
	if result := change.EvaluatePushReview(); !result.Status.OK() {
		refusal := convertVerdict(handlers.Verdict{Status: result.Status, Checks: []checks.Result{result}})
		refusal.Route = state.RouteDeadLetter
		refusal.NextCommand = result.Next
		return refusal, nil
	}
	if change.HasRevokedApproval() {
		if _, err := change.RequestReview(ctx, a.formatDescription()); err != nil {
			return outcome, err
		}
	}
	outcome.RunUpdate.ChangeID = change.ID()
	pullRequestURL, err := change.PushBranch(ctx)
	if err != nil {
		return outcome, err
	}
	outcome.RunUpdate.PullRequestURL = pullRequestURL
	return outcome, nil
}

// queryCI returns the CI status of commit from the step's run command, else the ci step's, else the forge. It passes if
// none of these is configured.
func (a *attempt) queryCI(ctx context.Context, commit git.ID) (state.Outcome, error) {
	commandLine := a.definition.Run
	for _, definition := range a.Workflow.Steps {
		if definition.Do == workflows.CI {
			commandLine = cmp.Or(commandLine, definition.Run)
		}
	}
	if commandLine == "" {
		return a.queryForgeCI(ctx, commit)
	}
	outcome, err := a.runPrivilegedCommand(ctx, commandLine)
	if err != nil {
		return outcome, err
	}
	if outcome.WaitReason != "" {
		outcome.WaitReason = state.WaitForCI
		outcome.Summary = "waits for CI on " + commit.Short()
	}
	return outcome, nil
}

func (a *attempt) queryForgeCI(ctx context.Context, commit git.ID) (state.Outcome, error) {
	if !a.HasForge() {
		return newPassedOutcome("no CI is configured"), nil
	}
	client, err := a.ConnectForge(ctx)
	if err != nil {
		return state.Outcome{}, err
	}
	jobs, err := client.ListJobs(ctx, commit)
	if err != nil { // a forge outage is retried on the next resume
		return newWaitingOutcome(state.WaitForCI, "waits for the forge to report on CI: %v", err), context.Cause(ctx)
	}
	jobs = slices.DeleteFunc(jobs, a.isIgnoredJob)
	var failures []review.Comment
	for _, job := range jobs {
		if job.Status == forge.JobFailed {
			message := strings.TrimSpace(fmt.Sprintf("the job %s failed: %s %s", job.Name, job.Summary, job.URL))
			failures = append(failures, review.Comment{Rule: state.RuleCI, Severity: policies.Critical, Message: message})
		}
	}
	switch {
	case len(failures) > 0:
		return a.newReportedOutcome(checks.Failed, "CI failed on "+commit.Short(), failures...), nil
	case jobs.CombinedStatus() == forge.JobSucceeded:
		return newPassedOutcome("%s passed", text.FormatCount(len(jobs), "CI job")), nil
	}
	return newWaitingOutcome(state.WaitForCI, "waits for CI on %s", commit.Short()), nil
}

func (a *attempt) isIgnoredJob(job forge.Job) bool {
	return slices.ContainsFunc(a.definition.IgnoreJobs, func(substring string) bool {
		return strings.Contains(strings.ToLower(job.Name), strings.ToLower(substring))
	})
}
