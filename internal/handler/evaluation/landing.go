package evaluation

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remediation"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// EvaluateLanding returns the verdict on update, which creates or moves a protected branch.
func (e *Evaluator) EvaluateLanding(ctx context.Context, resolver *change.Resolver, update change.Update, requirement gate.Requirement) (gate.Verdict, error) {
	subject, err := resolveLanding(ctx, resolver, update)
	if err != nil {
		return gate.Verdict{}, err
	}
	input := newBaseInput(subject, review.Status{})
	input.Requirement = requirement
	isFastForward, err := resolver.Repo.IsAncestor(ctx, update.Old, update.New)
	if err != nil {
		return gate.Verdict{}, err
	}
	if update.Old != "" && !isFastForward {
		if verdict := gate.EvaluateRewrite(input); !verdict.Passed() {
			return remediation.AdviseRef(verdict, gate.RefInput{}), nil
		}
	}
	if subject.IsEmpty() {
		return gate.PassEmpty(input), nil
	}
	admission, err := e.admitPush(ctx, subject)
	if err != nil {
		return gate.Verdict{}, err
	}
	input.Results, err = e.RunChecks(ctx, subject.Delta, subject.Rules, gate.SelectScope(subject.Rules, subject.Branch(), requirement))
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict := gate.EvaluateLanding(input, admission)
	advisor := newVerdictAdvisor(ctx, subject, verdict, true)
	advisor.Subject.IsLanding = true
	return advisor.Advise(verdict, admission.Status, true), nil
}

// resolveLanding measures update against the branch's old tip or, for a new branch, against the default target.
func resolveLanding(ctx context.Context, resolver *change.Resolver, update change.Update) (*change.Change, error) {
	spec := update.Spec()
	if update.Old == "" {
		return resolver.Resolve(ctx, spec)
	}
	if err := resolver.View.FetchObjects(ctx, update.Old); err != nil {
		return nil, err
	}
	spec.Target = update.Branch()
	return resolver.WithTip(spec.Target, update.Old).Resolve(ctx, spec)
}

// AdmitRange returns whether commitRange, a part of subject, has the records that a landing requires.
func (e *Evaluator) AdmitRange(ctx context.Context, subject *change.Change, commitRange review.Subject) (gate.Admission, error) {
	part := subject.SelectRange(ctx, commitRange)
	status, err := e.loadStatus(ctx, part, statusQuery{readsForge: true, isPush: true})
	if err != nil {
		return gate.Admission{}, err
	}
	input, err := newInput(part, status, Request{Requirement: gate.RequireRecords, IsPush: true})
	if err != nil {
		return gate.Admission{}, err
	}
	for _, approval := range status.Approvals {
		input.UnsignedHistory, err = part.Records.UnsignedHistoryReason(ctx, approval, commitRange)
		if err != nil {
			return gate.Admission{}, err
		}
		if input.UnsignedHistory == "" {
			break
		}
	}
	return gate.EvaluateAdmission(input), nil
}

// admitPush admits everything that subject adds to a protected branch: as one change, or else as consecutive changes.
func (e *Evaluator) admitPush(ctx context.Context, subject *change.Change) (gate.Admission, error) {
	entireRange := subject.Subject
	entireRange.IsLanding = true
	entire, err := e.AdmitRange(ctx, subject, entireRange)
	if err != nil {
		return gate.Admission{}, err
	}
	hasNoReviews := subject.Records.Notes.IsEmpty() && !subject.Rules.Policy.Approval.Forge
	isForgeUnreadable := entire.Status.ForgeError != nil
	if entire.Passed() || isForgeUnreadable || hasNoReviews {
		return entire, nil //nolint:nilerr // the admission reports ForgeError
	}
	ranges, err := e.partitionCommits(ctx, subject, subject.Base.Commit, subject.Head.Commit)
	if err != nil {
		return gate.Admission{}, err
	}
	if len(ranges) > 0 && !ranges[0].Covered {
		isMergedPull, err := e.isMergedPull(ctx, subject, ranges[0].Head.Commit)
		if err != nil {
			return gate.Admission{}, err
		}
		if isMergedPull {
			return gate.RefuseMergedPull(subject.Target, entire), nil
		}
	}
	if !slices.ContainsFunc(ranges, func(r review.CommitRange) bool { return r.Covered }) {
		return e.explainBySourceBranch(ctx, subject, entire)
	}
	admissions := make([]gate.Admission, len(ranges))
	for i, commitRange := range ranges {
		admissions[i], err = e.AdmitRange(ctx, subject, commitRange.Subject)
		if err != nil {
			return gate.Admission{}, err
		}
		if !admissions[i].Passed() {
			entire.Status.Notices = append(entire.Status.Notices, "the first commit that lacks a review is "+commitRange.Head.Commit.Short())
			return e.explainBySourceBranch(ctx, subject, entire)
		}
	}
	return gate.CombineAdmissions(subject.Target, entire, admissions), nil
}

// partitionCommits divides the commits between from and to into ranges that are admitted, and single commits that are not.
func (e *Evaluator) partitionCommits(ctx context.Context, subject *change.Change, from, to git.ID) ([]review.CommitRange, error) {
	records := *subject.Records
	records.ForgeQueryFrom = func(git.ID) review.ForgeQuery {
		return e.Forge.NewRangeQuery(ctx, subject.Resolver, subject.Rules.Policy, subject.Target)
	}
	return records.PartitionCommits(ctx, subject.Target, from, to, func(commitRange review.Subject) (bool, error) {
		admission, err := e.AdmitRange(ctx, subject, commitRange)
		if err != nil {
			return false, err
		}
		return admission.Passed(), admission.Status.ForgeError
	})
}

// isMergedPull reports whether commit merges the target into several changes that would each be admitted.
func (e *Evaluator) isMergedPull(ctx context.Context, subject *change.Change, commit git.ID) (bool, error) {
	merge, err := subject.Resolver.Repo.ReadCommit(commit)
	if err != nil || len(merge.Parents) != 2 || merge.Parents[1] != subject.Base.Commit {
		return false, err
	}
	bases, err := subject.Resolver.FindMergeBases(ctx, subject.Base.Commit, merge.Parents[0])
	if err != nil || len(bases) != 1 {
		return false, err
	}
	ranges, err := e.partitionCommits(ctx, subject, bases[0], merge.Parents[0])
	if err != nil {
		return false, err
	}
	return len(ranges) > 1 && !slices.ContainsFunc(ranges, func(r review.CommitRange) bool { return !r.Covered }), nil
}

// explainBySourceBranch finds the local branch that subject was merged or squashed from. If
// that branch changed after its approval, its review result replaces that of refusal.
func (e *Evaluator) explainBySourceBranch(ctx context.Context, subject *change.Change, refusal gate.Admission) (gate.Admission, error) {
	if len(refusal.Status.StaleApprovals) > 0 {
		return refusal, nil
	}
	repo := subject.Resolver.Repo
	commits, err := subject.Delta.Commits()
	if err != nil {
		return gate.Admission{}, err
	}
	localBranches, err := repo.ListRefs(ctx, git.BranchPrefix)
	if err != nil {
		return gate.Admission{}, err
	}
	for ref, tip := range localBranches {
		branch := strings.TrimPrefix(ref, git.BranchPrefix)
		tree, _ := repo.ResolveTree(tip) // an unreadable branch matches no commit
		isSource := slices.ContainsFunc(commits, func(commit git.Commit) bool { return commit.ID == tip || commit.Tree == tree })
		if !isSource || subject.Rules.IsProtected(branch) {
			continue
		}
		source, err := subject.Resolver.Resolve(ctx, change.Spec{BranchNames: []string{branch}, Head: tip, Target: subject.Target, TargetTip: subject.TargetTip})
		if err != nil {
			return gate.Admission{}, err
		}
		status, err := e.LoadStatus(ctx, source)
		if err != nil {
			return gate.Admission{}, err
		}
		if stale := status.StaleApprovals; len(stale) > 0 && stale[len(stale)-1].Target == subject.Target {
			refusal.Status.State = status.State
			refusal.Review = EvaluateReview(source, status, true)
			break
		}
	}
	return refusal, nil
}
