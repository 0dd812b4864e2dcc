package steps

import (
	"context"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// mergeChange implements `do: merge`. It is idempotent, because it first looks for the change on the target.
func (a *attempt) mergeChange(ctx context.Context) (state.Outcome, error) {
	change, err := a.resolveCandidate(ctx, handlers.Online)
	if err != nil {
		return state.Outcome{}, err
	}
	if !a.hasLanded(change) {
		ciOutcome, err := a.queryCI(ctx, a.change.Head.Commit)
		if err != nil || ciOutcome.Status != checks.Passed {
			return ciOutcome, err
		}
		verdict, err := change.Merge(ctx, a.run.Ticket.Title)
		if err != nil {
			return state.Outcome{}, err
		}
		if !verdict.HasPassed() {
			return convertVerdict(verdict), nil
		}
		a.run.MergedCommit = verdict.Head
	}
	landing, err := a.findLanding(ctx)
	if err != nil {
		return state.Outcome{}, err
	}
	outcome := newPassedOutcome("merged into %s as %s", a.run.Target, landing.Commit.Short())
	outcome.RunUpdate = state.RunUpdate{MergedCommit: landing.Commit, MergeParent: landing.Base}
	return outcome, nil
}

// hasLanded reports whether the records, the history or the run's state indicate a merge. findLanding verifies that.
func (a *attempt) hasLanded(change *handlers.Change) bool {
	return change.IsMerged() || change.IsEmpty() || a.run.IsMerged()
}

// findLanding returns the approved commit on the target that has the run's change id or content, or an error if there is none.
func (a *attempt) findLanding(ctx context.Context) (handlers.Landing, error) {
	landings, err := a.ListApprovedLandings(ctx, a.run.Base, a.run.Target)
	if err != nil {
		return handlers.Landing{}, err
	}
	expected, err := a.computeFingerprint(ctx, a.run.Base, a.run.Head)
	if err != nil {
		return handlers.Landing{}, err
	}
	for _, landing := range landings {
		if landing.ChangeID != "" && landing.ChangeID == a.run.ChangeID {
			return landing, nil
		}
		fingerprint, err := a.computeFingerprint(ctx, landing.Base, landing.Commit)
		if err != nil {
			return handlers.Landing{}, err
		}
		if fingerprint == expected {
			return landing, nil
		}
	}
	return handlers.Landing{}, problem.Blockedf("%s contains no approved commit with this change", a.run.Target).WithNextStep("sentinel audit verify")
}

func (a *attempt) computeFingerprint(ctx context.Context, base, head git.ID) (review.Fingerprint, error) {
	diff, err := a.Repo.Diff(ctx, base, head)
	if err != nil {
		return 0, err
	}
	return review.ComputeFingerprint(diff), nil
}
