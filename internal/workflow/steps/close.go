package steps

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
	"github.com/sentinel-gate/sentinel/policies"
)

// prepareBranchForPush implements `do: close`. It ensures a fresh marker and installs the hooks, and pushes nothing.
func (a *attempt) prepareBranchForPush(ctx context.Context) (state.Outcome, error) {
	change, err := a.resolveCandidate(ctx, handlers.Offline)
	if err != nil {
		return state.Outcome{}, err
	}
	localTip, err := a.Store.FindLocalTip(ctx, a.run, a.StartedLocally)
	if err != nil {
		return state.Outcome{}, err
	}
	hasNewCommits, err := a.Store.IsNewCommit(ctx, a.run, localTip)
	if err != nil {
		return state.Outcome{}, err
	}
	if hasNewCommits {
		return newWaitingOutcome(state.WaitForCommand, "waits for a resume, because %s has new commits", a.run.Branch), nil
	}
	outcome, err := a.runReviewRound(ctx, change) // starts no reviewer while the marker is fresh
	if err != nil || outcome.Status != checks.Passed {
		return outcome, err
	}
	if err := hooks.Install(ctx, a.Repo, hooks.Options{}); err != nil {
		return outcome, err
	}
	commits, err := change.ListCommits()
	if err != nil {
		return outcome, err
	}
	var shortIDs []string
	for _, commit := range commits {
		outcome.RunUpdate.Commits = append(outcome.RunUpdate.Commits, state.Commit{ID: commit.ID, Subject: a.Redact(commit.Subject())})
		shortIDs = append(shortIDs, commit.ID.Short())
	}
	outcome.RunUpdate.ChangeID = change.ID()
	outcome.Summary = a.run.Branch + " is ready to push, with " + strings.Join(shortIDs, ", ")
	outcome.Findings = a.findCriticalPaths()
	if len(outcome.Findings) > 0 {
		outcome.Summary += "; it touches a critical path, so have a person review it"
	}
	outcome.NextCommand = a.formatPushCommand(localTip, change.Session.RemoteName())
	return outcome, nil
}

// findCriticalPaths returns a finding for each changed file in critical_paths, the gate files or an approval group's paths.
func (a *attempt) findCriticalPaths() []review.Thread {
	criticalGlobs := slices.Concat(a.Workflow.CriticalPaths, a.Rules.Policy.GateFiles())
	for _, group := range a.Rules.Policy.Approval.Groups {
		criticalGlobs = append(criticalGlobs, group.Paths...)
	}
	var findings []review.Thread
	for _, path := range a.paths {
		if criticalGlobs.MatchPath(path) {
			findings = append(findings, a.newFinding("critical-path", policies.Info, path, "a person should review this"))
		}
	}
	return findings
}

func (a *attempt) formatPushCommand(localTip git.ID, remoteName string) string {
	var commands []string
	if localTip != a.run.Head { // a run never moves a person's branch or a checked-out branch
		if a.Repo.Branch != a.run.Branch {
			commands = append(commands, "git switch "+text.QuoteShellWord(a.run.Branch))
		}
		commands = append(commands, "git merge --ff-only "+store.FormatCandidateRef(a.run))
	}
	if remoteName != "" {
		commands = append(commands, "git push -u "+text.QuoteShellWord(remoteName)+" "+text.QuoteShellWord(a.run.Branch), a.run.FormatCommand("resume"))
	}
	return strings.Join(commands, " && ")
}
