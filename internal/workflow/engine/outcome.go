package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// maxTotalAttempts stops a livelock of required steps whose commits invalidate each other's evidence.
const maxTotalAttempts = 50

// ApplyOutcome records the outcome of an attempt at the step with the given index, and sets that step's next state.
// The state is Accepted only if the step's findings were deferred.
func (s *Scheduler) ApplyOutcome(run state.Run, index int, outcome state.Outcome, now time.Time) state.Run {
	run = run.Clone()
	definition := s.workflow.Steps[index]
	step := &run.Steps[index]
	s.applyRunUpdate(&run, index, outcome.RunUpdate)
	if outcome.NewHead != "" {
		s.replaceCandidate(&run, outcome.NewHead)
	}
	if outcome.WaitReason != step.WaitReason {
		restartWait(step, now.UTC().Truncate(time.Millisecond))
	}
	waitLimit := time.Duration(definition.Wait)
	if outcome.Status == "" && !outcome.WaitReason.IsManual() && waitLimit > 0 && now.Sub(step.WaitingSince) >= waitLimit {
		outcome.Status = checks.Inconclusive
		outcome.Route = state.RouteOnFailure
		outcome.Summary = fmt.Sprintf("after %s it still %s", waitLimit, outcome.Summary)
	}
	recordEvidence(step, outcome, run.CurrentCommit())
	if outcome.Status == "" {
		step.State = state.Waiting
		return run
	}
	step.Attempts = min(step.Attempts+1, int(definition.Attempts))
	step.TotalAttempts++
	step.WaitReason = ""
	restartWait(step, time.Time{})
	s.routeStep(&run, index, outcome.Route)
	return run
}

func (s *Scheduler) applyRunUpdate(run *state.Run, index int, update state.RunUpdate) {
	if update.MergedCommit != "" && update.MergedCommit != run.MergedCommit {
		run.MergedCommit = update.MergedCommit
		run.MergeParent = update.MergeParent
		for i := range run.Steps { // the stored results of later steps cannot refer to the new merged commit
			if slices.Contains(s.dependencies[i], index) {
				run.Steps[i].Reset()
			}
		}
	}
	run.Base = cmp.Or(update.Base, run.Base)
	run.ChangeID = cmp.Or(update.ChangeID, run.ChangeID)
	run.PullRequestURL = cmp.Or(update.PullRequestURL, run.PullRequestURL)
	run.Bump = cmp.Or(update.Bump, run.Bump)
	run.Tag = cmp.Or(update.Tag, run.Tag)
	if len(update.Commits) > 0 {
		run.Commits = update.Commits
	}
}

// replaceCandidate makes commit the candidate. Required steps are reset, and the evidence of other steps becomes stale.
func (s *Scheduler) replaceCandidate(run *state.Run, commit git.ID) {
	run.PreviousHeads = append(run.PreviousHeads, run.Head)
	run.Head = commit
	for i, definition := range s.workflow.Steps {
		step := &run.Steps[i]
		switch {
		case step.Commit == "" || step.Commit == commit || definition.Builds || definition.Do == workflows.SignOff:
		case step.State == state.Waiting, step.State == state.Pending && step.WaitReason != "":
			step.State = state.Pending // the wait restarts, and Attempts is retained
			step.WaitReason = ""
		case definition.Required && step.IsDone():
			step.Reset()
		default:
			step.Stale = true
		}
	}
}

func restartWait(step *state.Step, since time.Time) {
	step.WaitingSince = since
	step.Notified = false
	step.Escalated = false
}

func recordEvidence(step *state.Step, outcome state.Outcome, commit git.ID) {
	step.Commit = commit
	step.Stale = false
	step.Result = outcome.Status
	step.Summary = outcome.Summary
	step.NextCommand = outcome.NextCommand
	step.Findings = outcome.Findings
	step.Gaps = outcome.Gaps
	step.Proofs = outcome.Proofs
	step.WaitReason = outcome.WaitReason
	step.Cost += outcome.Cost
	step.Coverage = cmp.Or(outcome.Coverage, step.Coverage)
	step.ProposalLink = cmp.Or(outcome.ProposalLink, step.ProposalLink)
}

// routeStep sets the state of a step from its Result and route.
func (s *Scheduler) routeStep(run *state.Run, index int, route state.Route) {
	definition := s.workflow.Steps[index]
	step := &run.Steps[index]
	sendsBack := definition.SendBack && step.Result == checks.Failed && route == state.RouteDefault
	switch {
	case step.TotalAttempts > maxTotalAttempts:
		s.deadLetterStep(run, step, fmt.Sprintf("the step has run %d times, because new commits keep invalidating it", maxTotalAttempts))
	case step.Result == checks.Skipped:
		step.State = state.Skipped
	case step.Result == checks.Passed:
		step.State = state.Passed
	case route == state.RouteDeadLetter:
		s.deadLetterStep(run, step, "")
	case sendsBack && definition.Deferrable && run.Greenfield:
		deferFindings(run, step)
	case sendsBack:
		s.sendBackFindings(run, step)
	case route == state.RouteRetry, route == state.RouteDefault && step.Attempts < int(definition.Attempts):
		step.State = state.Pending
	case definition.OnFailure == workflows.DeadLetter:
		s.deadLetterStep(run, step, "")
	default:
		step.State = state.Failed
	}
}

func (s *Scheduler) sendBackFindings(run *state.Run, step *state.Step) {
	isNew := func(finding review.Thread) bool {
		return finding.Blocking && !slices.Contains(run.SentFindingIDs, finding.ID)
	}
	switch {
	case run.Author == workflows.Person:
		step.State = state.SentBack
		step.NextCommand = "the author fixes the findings and commits to " + run.Branch + ", then: " + run.FormatCommand("resume")
	case run.Rounds >= int(s.workflow.SendBacks)+run.GrantedRounds:
		s.deadLetterStep(run, step, fmt.Sprintf("the limit of send-backs (%d) is reached, so a person decides", run.Rounds))
	case s.workflow.StopOnRepeat && !slices.ContainsFunc(step.Findings, isNew):
		s.deadLetterStep(run, step, "the same findings recur after a fix round, so a person decides")
	default:
		step.State = state.SentBack
	}
}

// deferFindings accepts the step and adds its blocking findings to its deferral. A new finding clears the deferral's issue,
// because that issue may already be closed.
func deferFindings(run *state.Run, step *state.Step) {
	if run.FindDeferral(step.Name) == nil {
		run.Deferrals = append(run.Deferrals, state.Deferral{Step: step.Name, Findings: []review.Thread{}})
	}
	deferral := run.FindDeferral(step.Name)
	for _, finding := range state.FilterBlocking(step.Findings) {
		if !state.HasFinding(deferral.Findings, finding.ID) {
			deferral.Findings = append(deferral.Findings, finding)
			deferral.Issue = 0
			deferral.URL = ""
		}
	}
	step.State = state.Accepted
	step.Acceptance = "failed; the change is greenfield, so its findings block the release instead"
}

// deadLetterStep dead-letters step, prefixes its Summary with reason, and appends the manual actions to its NextCommand.
func (s *Scheduler) deadLetterStep(run *state.Run, step *state.Step, reason string) {
	step.State = state.DeadLetter
	if reason != "" {
		step.Summary = reason + ": " + step.Summary
	}
	if step.NextCommand != "" {
		step.NextCommand += ", then: "
	}
	step.NextCommand += run.FormatCommand("retry")
	if s.ValidateAcceptance(run, step.Name) == nil {
		step.NextCommand += " (or an approver runs: " + run.FormatCommand("accept") + " " + string(step.Name) + " -m REASON)"
	}
}
