package steps

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
)

// mergeTargetIntoCandidate implements `do: update`. It merges because a rebase would rewrite commits that may be checked
// out; the squashed commit is the same either way.
func (a *attempt) mergeTargetIntoCandidate(ctx context.Context) (state.Outcome, error) {
	change, err := a.resolveCandidate(ctx, a.NetworkMode)
	if err != nil {
		return state.Outcome{}, err
	}
	if change.Base.Commit == change.TargetTip {
		return newPassedOutcome("up to date with %s", change.Target), nil
	}
	targetTree, err := a.Repo.ResolveTree(change.TargetTip)
	if err != nil {
		return state.Outcome{}, err
	}
	tree, isClean, err := a.Repo.MergeTrees(ctx, change.Base.Tree, change.Head.Tree, targetTree)
	if err != nil {
		return state.Outcome{}, err
	}
	outcome := newPassedOutcome("merged %s without conflicts", change.Target)
	if !isClean {
		outcome, tree, err = a.resolveConflicts(ctx, change.Base.Tree, targetTree, tree)
		if err != nil || outcome.Status != checks.Passed {
			return outcome, err
		}
	}
	commit, err := a.createCommit(ctx, tree, change.TargetTip)
	if err != nil {
		return outcome, err
	}
	outcome.NewHead = commit
	outcome.RunUpdate.Base = change.TargetTip
	return outcome, nil
}

// resolveConflicts runs the agent on conflictedTree, and fails if the resulting tree has a new conflict marker.
func (a *attempt) resolveConflicts(ctx context.Context, baseTree, targetTree, conflictedTree git.ID) (state.Outcome, git.ID, error) {
	targetChanges, err := a.Repo.ListChangedEntries(ctx, baseTree, targetTree)
	if err != nil {
		return state.Outcome{}, "", err
	}
	var conflicts []review.Thread
	for _, file := range targetChanges {
		if slices.Contains(a.paths, file.Path) {
			conflicts = append(conflicts, a.newFinding("conflict", policies.High, file.Path,
				"both the change and the target have changed this file"))
		}
	}
	if !a.hasAgent() {
		summary := "the change conflicts with " + a.run.Target
		return state.Outcome{Status: checks.Failed, Route: state.RouteOnFailure, Summary: summary, Findings: conflicts}, "", nil
	}
	outcome, resolvedTree, err := a.runAgent(ctx, conflictedTree, conflicts)
	if err != nil || outcome.Status != checks.Passed {
		return outcome, "", err
	}
	changedFiles, err := a.Repo.ListChangedEntries(ctx, targetTree, resolvedTree)
	if err != nil {
		return outcome, "", err
	}
	for _, file := range changedFiles {
		existingCount := max(a.countConflictMarkers(targetTree, file.Path), a.countConflictMarkers(a.change.Head.Tree, file.Path))
		if a.countConflictMarkers(resolvedTree, file.Path) > existingCount {
			outcome.Status = checks.Failed
			outcome.Summary = "a conflict marker remains in " + file.Path
		}
	}
	outcome.Summary = cmp.Or(outcome.Summary, "the conflicts with "+a.run.Target+" are resolved")
	return outcome, resolvedTree, nil
}

func (a *attempt) countConflictMarkers(tree git.ID, path string) int {
	data, _ := a.Repo.Files(tree).Read(path) // a missing file has no markers
	return bytes.Count(append([]byte("\n"), data...), []byte("\n<<<<<<< "))
}
