package ci

import (
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/cievent"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/remediation"
)

func newBranchUpdate(branch string, oldTip, newTip git.ID) change.Update {
	return change.Update{RefUpdate: git.RefUpdate{Ref: git.BranchPrefix + branch, Old: oldTip, New: newTip}}
}

// evaluateBranch evaluates the commit head that was pushed to branch, which is empty if unknown.
func (j job) evaluateBranch(ctx context.Context, branch string, head git.ID) (gate.Verdict, error) {
	spec := change.NewSpec(branch, head)
	target, oldTip, err := j.resolveBase(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	if target != "" && target != branch {
		spec.Target = target
		return j.evaluateUnprotectedBranch(ctx, spec)
	}
	update := newBranchUpdate(branch, oldTip, head)
	wasProtected, err := j.wasProtected(ctx, update)
	if err != nil {
		return gate.Verdict{}, err
	}
	if wasProtected {
		return j.evaluateProtectedBranch(ctx, update)
	}
	return j.evaluateUnprotectedBranch(ctx, spec)
}

// wasProtected reports whether the branch of update was protected before the push.
func (j job) wasProtected(ctx context.Context, update change.Update) (bool, error) {
	branch := update.Branch()
	oldTip, err := j.Repo.LookupCommit(string(update.Old))
	if err != nil {
		return false, err
	}
	defaultBranch, err := j.Resolver.DefaultBranch(ctx)
	if err != nil {
		return false, err
	}
	resolver := j.Resolver
	if oldTip != "" {
		resolver = resolver.WithTip(branch, oldTip)
	}
	effective, err := resolver.LoadRules(ctx, update.New, "")
	if err != nil {
		return false, err
	}
	// Without its old tip, the default branch has only the rules that the push itself has set.
	return effective.IsProtected(branch) || (oldTip == "" && branch != "" && branch == defaultBranch), nil
}

func (j job) evaluateUnprotectedBranch(ctx context.Context, spec change.Spec) (gate.Verdict, error) {
	subject, err := j.Resolver.Resolve(ctx, spec)
	if err != nil {
		return gate.Verdict{}, err
	}
	unevaluated := gate.PassEmpty(gate.Input{Rules: subject.Rules, Subject: subject.Subject})
	requirement := j.Requirement
	switch isExempt := spec.Target == "" && subject.Rules.IsExempt(spec.Branch()); {
	case subject.IsEmpty() && j.event.Type == cievent.Push && subject.Target != spec.Branch():
		return passWithSummary(unevaluated, subject.DescribeEmpty()), nil
	case subject.IsEmpty():
		return gate.Verdict{}, newUnknownRangeError(subject.DescribeEmpty())
	case isExempt && requirement == gate.RequireRecords:
		return passWithSummary(unevaluated, spec.Branch()+" is exempt until it lands"), nil
	case isExempt:
		requirement = gate.RequireForPush
	}
	return j.Evaluator.Evaluate(ctx, subject, evaluation.Request{Requirement: requirement})
}

func (j job) evaluateProtectedBranch(ctx context.Context, update change.Update) (gate.Verdict, error) {
	if j.Base == "" {
		tip, err := j.Resolver.FetchTip(ctx, update.Branch())
		if err != nil {
			return gate.Verdict{}, err
		}
		update.Old = tip
		return j.evaluateAdvance(ctx, update)
	}
	if strings.Trim(j.Base, "0") == "" {
		return j.evaluateCreation(ctx, update)
	}
	oldTip, err := j.Repo.LookupCommit(string(update.Old))
	if err != nil {
		return gate.Verdict{}, err
	}
	if oldTip == "" {
		return gate.Verdict{}, newUnknownRangeError("the commit " + update.Old.Short() + " is gone")
	}
	return j.evaluateAdvance(ctx, update)
}

// evaluateCreation evaluates the push that created a protected branch.
func (j job) evaluateCreation(ctx context.Context, update change.Update) (gate.Verdict, error) {
	defaultBranch, err := j.Resolver.DefaultBranch(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	resolver := j.Resolver.WithTip(update.Branch(), "")
	if update.Branch() != defaultBranch {
		return j.Evaluator.EvaluateLanding(ctx, resolver, update, j.Requirement)
	}
	if j.Requirement == gate.RequireRecords {
		return passWithSummary(gate.Verdict{Branch: defaultBranch, Head: update.New}, "the first push becomes the baseline"), nil
	}
	if err := resolver.RequireHistory(ctx, git.Range{Head: update.New}); err != nil {
		return gate.Verdict{}, err
	}
	return j.Evaluator.ScanBaseline(ctx, resolver, update, change.NewPublishedSet(nil, nil))
}

// evaluateAdvance evaluates the commits that update adds to a protected branch. It is an error if there are none.
func (j job) evaluateAdvance(ctx context.Context, update change.Update) (gate.Verdict, error) {
	bases, err := j.Resolver.FindMergeBases(ctx, update.Old, update.New)
	if err != nil {
		return gate.Verdict{}, err
	}
	if len(bases) > 0 && bases[0] == update.New {
		return gate.Verdict{}, newUnknownRangeError(update.Branch() + " has no commit that its base lacks")
	}
	return j.Evaluator.EvaluateLanding(ctx, j.Resolver, update, j.Requirement)
}

func (j job) evaluateDeletion(ctx context.Context) (gate.Verdict, error) {
	effective, err := j.Resolver.LoadDefaultRules(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	input := gate.RefInput{Rules: effective, Update: git.RefUpdate{Ref: j.event.Ref}}
	verdict := gate.EvaluateRef(input)
	if verdict.Passed() {
		return passWithSummary(verdict, "a deletion needs nothing"), nil
	}
	return remediation.AdviseRef(verdict, input), nil
}

// evaluateTag applies the rule for release tags, and scans what the tag adds to the branches.
func (j job) evaluateTag(ctx context.Context) (gate.Verdict, error) {
	update := change.Update{RefUpdate: git.RefUpdate{Ref: j.event.Ref, New: j.event.Commit}}
	if j.Requirement == gate.RequireChecks {
		return j.scanTag(ctx, update)
	}
	effective, err := j.Resolver.LoadRules(ctx, update.New, "")
	if err != nil {
		return gate.Verdict{}, err
	}
	input := gate.RefInput{Rules: effective, Update: update.RefUpdate}
	input.IsUnlandedRelease, err = j.Resolver.IsUnlandedRelease(ctx, effective, update)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict := gate.EvaluateRef(input)
	switch {
	case !verdict.Passed():
		return remediation.AdviseRef(verdict, input), nil
	case j.Requirement == gate.RequireRecords:
		return passWithSummary(verdict, "a tag needs no review"), nil
	}
	return j.scanTag(ctx, update)
}

// scanTag does not count other tags as published, since each of two that were pushed together would exempt the other.
func (j job) scanTag(ctx context.Context, update change.Update) (gate.Verdict, error) {
	branches, err := j.View.ListBranches(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	if err := j.Resolver.Prefetch(ctx, branches...); err != nil {
		return gate.Verdict{}, err
	}
	var branchTips []git.ID
	for _, branch := range branches {
		tip, _ := j.View.LookupBranch(branch) // an unreadable tip excludes nothing
		branchTips = append(branchTips, tip)
	}
	// The event names the commit, but an annotated tag also has a message to scan.
	tag, err := j.View.LookupRef(ctx, update.Ref)
	if err != nil {
		return gate.Verdict{}, err
	}
	if err := j.View.FetchObjects(ctx, tag); err != nil {
		return gate.Verdict{}, err
	}
	if commit, _ := j.Repo.LookupCommit(string(tag)); commit == update.New { // otherwise the tag has moved since the event
		update.New = tag
	}
	return j.Evaluator.ScanRef(ctx, j.Resolver, update, change.NewPublishedSet(branchTips, nil), gate.ScansOnly)
}
