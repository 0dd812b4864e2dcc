package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// maxTagAttempts limits the retries when a concurrent run creates the same version tag first.
const maxTagAttempts = 3

// promoteVersion implements a step of type promotion. Tagging and proposing are skipped if they are already done.
func (a *attempt) promoteVersion(ctx context.Context) (state.Outcome, error) {
	change, err := a.ResolveChange(ctx, handlers.NewCurrentSpec(a.run), handlers.Online)
	if err != nil {
		return state.Outcome{}, err
	}
	remote := change.Session.Remote()
	if remote == nil {
		return state.Outcome{}, problem.Blockedf("a promotion needs a remote to push the version tag to").WithNextStep("git remote add origin URL")
	}
	if outcome, err := a.queryCI(ctx, a.run.MergedCommit); err != nil || outcome.Status != checks.Passed {
		return outcome, err
	}
	if a.definition.Approval {
		if outcome, err := a.awaitRelease(ctx, change); err != nil || outcome.Status != checks.Passed {
			return outcome, err
		}
	}
	tag, err := a.ensureVersionTag(ctx, remote)
	if err != nil {
		return state.Outcome{}, err
	}
	if tag == "" {
		return state.Outcome{Status: checks.Skipped, Summary: "a later version already contains this change"}, nil
	}
	a.run.Tag = tag
	outcome, err := a.deployToZone(ctx, a.Workflow.FindZone(a.definition.Zone))
	outcome.RunUpdate.Tag = tag
	return outcome, err
}

// deployToZone proposes the run's version to zone, unless a previous attempt has, and then runs the health command.
func (a *attempt) deployToZone(ctx context.Context, zone *workflows.Zone) (state.Outcome, error) {
	proposalLink := a.previous.ProposalLink
	if proposalLink == "" {
		proposal, err := a.proposeVersion(ctx, zone)
		if err != nil || proposal.Status != checks.Passed {
			return proposal, err
		}
		proposalLink = proposal.ProposalLink
	}
	outcome, err := a.runPrivilegedCommand(ctx, zone.Health)
	outcome.ProposalLink = proposalLink
	if err != nil || outcome.Status == checks.Blocked {
		return outcome, err
	}
	if outcome.Status == checks.Passed {
		outcome.Summary = fmt.Sprintf("%s runs %s, and is healthy", zone.Name, a.run.Tag)
		return outcome, nil
	}
	outcome.Status = ""
	outcome.WaitReason = state.WaitForHealth
	outcome.Findings = nil
	outcome.Summary = fmt.Sprintf("waits for %s to be healthy on %s, proposed as %s", zone.Name, a.run.Tag, proposalLink)
	return outcome, nil
}

// awaitRelease passes when every deferral is waived or its issue is closed, and an approver has signed the release.
func (a *attempt) awaitRelease(ctx context.Context, change *handlers.Change) (state.Outcome, error) {
	for _, deferral := range a.run.Deferrals {
		findings := slices.Clone(deferral.Findings)
		state.MarkWaived(findings, change.ListWaivers())
		blockingFindings := state.FilterBlocking(findings)
		if len(blockingFindings) == 0 {
			continue
		}
		outcome := newWaitingOutcome(state.WaitForDeferredFindings, "waits for the findings that %s deferred", deferral.Step)
		outcome.Findings = findings
		if deferral.Issue == 0 {
			waiveCommand := a.run.FormatCommand("waive") + " " + blockingFindings[0].ID + " -m REASON"
			outcome.NextCommand = "once each is fixed, an approver runs: " + waiveCommand
			return outcome, nil
		}
		isOpen, err := a.isIssueOpen(ctx, deferral.Issue)
		if err != nil {
			return outcome, err
		}
		if isOpen {
			outcome.NextCommand = "fix and close " + deferral.URL + ", then: " + a.run.FormatCommand("resume")
			return outcome, nil
		}
	}
	if change.IsReleased(string(a.definition.Zone)) {
		return state.Outcome{Status: checks.Passed}, nil
	}
	version := cmp.Or(a.run.Tag, a.run.MergedCommit.Short())
	outcome := newWaitingOutcome(state.WaitForRelease, "waits for a person to approve the release of %s to %s", version, a.definition.Zone)
	outcome.NextCommand = "an approver runs: " + a.run.FormatCommand("release") + ", then: " + a.run.FormatCommand("resume")
	return outcome, nil
}

func (a *attempt) isIssueOpen(ctx context.Context, number int) (bool, error) {
	client, err := a.ConnectForge(ctx)
	if err != nil {
		return false, err
	}
	issue, err := client.GetIssue(ctx, number)
	if err != nil {
		return false, err
	}
	return issue.IsOpen, nil
}

// ensureVersionTag returns the version tag of the merged commit, and pushes it if it does not exist. It returns "" if a
// later version contains the commit and this step has not proposed a version yet.
func (a *attempt) ensureVersionTag(ctx context.Context, remote *git.Remote) (string, error) {
	commit := a.run.MergedCommit
	for attemptNumber := 1; ; attemptNumber++ {
		refs, _, err := remote.ListRefs(ctx)
		if err != nil {
			return "", err
		}
		tag := selectVersionTag(refs, commit, a.run.Bump)
		if tag.latestCommit != "" && tag.latestCommit != commit && a.previous.ProposalLink == "" {
			isSuperseded, err := a.Repo.IsAncestor(ctx, commit, tag.latestCommit)
			if err != nil || isSuperseded {
				return "", err
			}
		}
		if tag.exists {
			return tag.name, nil
		}
		err = remote.Push(ctx, git.RefUpdate{Ref: "refs/tags/" + tag.name, New: commit})
		if err == nil {
			return tag.name, nil
		}
		if _, isRejected := errors.AsType[*git.PushRejectedError](err); !isRejected || attemptNumber == maxTagAttempts {
			return "", err
		}
	}
}
