package merge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// updateTarget applies squash and returns the commit that landed. It fails if the
// target or the branch has moved, or if a new record has revoked the approval.
func updateTarget(ctx context.Context, subject *session.Change, squash git.RefUpdate) (git.ID, error) {
	if !subject.Resolver.IsOnline() {
		return squash.New, updateLocalTarget(ctx, subject, squash)
	}
	view := subject.Session.View
	updates := []git.RefUpdate{squash}
	// The unchanged update makes the atomic push fail if the branch has moved.
	if branchTip, _ := view.LookupBranch(subject.Branch()); branchTip != "" && subject.Branch() != subject.Target {
		updates = append(updates, git.RefUpdate{Ref: git.BranchPrefix + subject.Branch(), Old: branchTip, New: branchTip})
	}
	if err := requireStillApproved(ctx, subject); err != nil {
		return "", err
	}
	if subject.UsesPullRequest() {
		return squashOnForge(ctx, subject, squash)
	}
	err := view.Connection.Push(ctx, updates...)
	rejection, isRejected := errors.AsType[*git.PushRejectedError](err)
	switch {
	case isRejected && isConcurrentUpdate(rejection):
		return "", problem.Refusedf("%s or %s has moved since the merge began, so nothing was merged", subject.Name(), subject.Target).
			WithNextStep(subject.FormatCommand("merge"))
	case isRejected:
		return "", problem.Refusedf("%w", err)
	}
	return squash.New, err
}

func updateLocalTarget(ctx context.Context, subject *session.Change, squash git.RefUpdate) error {
	repo := subject.Session.Repo
	isCheckedOut, err := repo.IsCheckedOut(ctx, squash.Ref)
	if err != nil {
		return err
	}
	if isCheckedOut {
		return problem.Blockedf("%s is checked out, and Sentinel changes no working tree", subject.Target).
			WithNextStep("on " + subject.Target + ": git merge --ff-only " + squash.New.Short())
	}
	return repo.CompareAndSwapRef(ctx, squash.Ref, squash.Old, squash.New)
}

// requireStillApproved reads the remote and the forge again, since the checks can take minutes.
func requireStillApproved(ctx context.Context, subject *session.Change) error {
	opened := subject.Session
	if err := opened.View.RefreshRefs(ctx); err != nil {
		return err
	}
	if err := subject.PublishRecords(ctx); err != nil {
		return err
	}
	opened.Forge.ClearCache()
	current := *subject.Change
	current.Resolver = subject.Resolver.WithTip(subject.Target, subject.TargetTip)
	status, err := opened.Evaluator.LoadStatus(ctx, &current)
	if err != nil {
		return err
	}
	if status.ForgeError != nil {
		return status.ForgeError
	}
	if status.State != review.StateApproved {
		return problem.Refusedf("%s became %s while the checks ran", subject.Name(), status.State).WithNextStep(subject.FormatCommand("status"))
	}
	return nil
}

// isConcurrentUpdate reports whether a ref had moved before the push began, or while the server evaluated it.
func isConcurrentUpdate(rejection *git.PushRejectedError) bool {
	gitMessages := []string{"stale info", "atomic push failed", "but expected", "incorrect old value"}
	return slices.ContainsFunc(gitMessages, func(message string) bool { return strings.Contains(rejection.Reason, message) })
}

// squashOnForge has the forge create the equivalent of squash, and returns that commit.
func squashOnForge(ctx context.Context, subject *session.Change, squash git.RefUpdate) (git.ID, error) {
	opened := subject.Session
	head := subject.Head.Commit
	api, err := opened.Forge.Connect(ctx, subject.Rules.Policy)
	if err != nil {
		return "", err
	}
	pulls, err := opened.Forge.FindOpenPulls(ctx, api, subject.Change)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(pulls, func(pull forge.PullRequest) bool { return pull.Head == head })
	if i < 0 {
		return "", problem.Refusedf("no open pull request to %s is at %s, so nothing was merged", subject.Target, head.Short()).
			WithNextStep(subject.FormatCommand("request-review"))
	}
	pull := pulls[i]
	if targetTip, _ := opened.View.LookupBranch(subject.Target); targetTip != squash.Old { // an online view answers from its listing
		return "", problem.Refusedf("%s has moved since the merge began, so nothing was merged", subject.Target).WithNextStep(subject.FormatCommand("merge"))
	}
	commit, err := opened.Repo.ReadCommit(squash.New)
	if err != nil {
		return "", err
	}
	mergeErr := api.SquashMerge(ctx, pull, commit.Message)
	updatedPull, queryErr := api.GetPullRequest(ctx, pull.Number) // a merge can succeed although its response was lost
	if queryErr == nil && !updatedPull.MergedAt.IsZero() && updatedPull.Head == head {
		return updatedPull.MergeCommit, nil
	}
	if httpStatus := forge.HTTPStatus(mergeErr); httpStatus >= http.StatusForbidden && httpStatus < http.StatusInternalServerError {
		return "", problem.Refusedf("nothing was merged: %w", mergeErr).WithNextStep("see " + pull.URL)
	}
	cause := errors.Join(mergeErr, queryErr)
	if cause == nil {
		cause = errors.New("the forge does not show it as merged")
	}
	return "", problem.Blockedf("cannot tell whether %s was merged: %w", pull.URL, cause).WithNextStep(subject.FormatCommand("status", "--online"))
}
