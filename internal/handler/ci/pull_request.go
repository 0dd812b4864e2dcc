package ci

import (
	"cmp"
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/cievent"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/remote"
)

// openFork returns the view of a pull request's fork, or nil. A private or deleted fork yields a notice.
func (j job) openFork(ctx context.Context) (fork *remote.View, notices []string) {
	if j.event.ForkURL == "" {
		return nil, nil
	}
	fork, err := remote.NewLiveView(ctx, j.Repo, j.event.ForkURL)
	if err != nil {
		return nil, []string{"the fork's review records do not count: " + err.Error()}
	}
	return fork, nil
}

// fetchEventCommit fetches the event's commit with its whole history, from the remote or else from fork, which may be nil.
func (j job) fetchEventCommit(ctx context.Context, fork *remote.View) error {
	commit := j.event.Commit
	if err := j.Resolver.Prefetch(ctx, j.event.Target); err != nil {
		return err
	}
	fetchErr := j.View.FetchObjects(ctx, commit)
	if fetchErr != nil && fork != nil {
		fetchErr = fork.FetchObjects(ctx, commit)
	}
	if localCommit, _ := j.Repo.LookupCommit(string(commit)); localCommit == "" {
		if fetchErr != nil {
			return fetchErr
		}
		return problem.Blockedf("this clone lacks the job's commit %s, and has no remote to fetch it from", commit.Short())
	}
	history := git.Range{Head: commit}
	if err := j.Resolver.RequireHistory(ctx, history); err != nil {
		return err
	}
	if fork != nil {
		if err := fork.FetchFullHistory(ctx, commit); err != nil {
			return err
		}
	}
	isTruncated, err := j.Repo.IsRangeTruncated(ctx, history)
	if err != nil {
		return err
	}
	if isTruncated {
		return problem.Blockedf("no remote has the history of %s", commit.Short()).WithNextStep("git fetch --unshallow")
	}
	return nil
}

// includeForkRecords adds the records of fork to the remote's. Their signatures are verified like any others.
func (j job) includeForkRecords(ctx context.Context, fork *remote.View, target string) error {
	effective, err := j.Resolver.LoadRules(ctx, j.event.Commit, target)
	if err != nil {
		return err
	}
	records, err := j.Resolver.OpenRecords(ctx, effective)
	if err != nil {
		return err
	}
	for _, ref := range effective.RecordRefs {
		tip, err := fork.LookupRef(ctx, ref)
		if err != nil {
			return err
		}
		if err := fork.FetchObjects(ctx, tip); err != nil {
			return err
		}
		records.Notes.IncludeCommits(tip)
	}
	return nil
}

// evaluatePullRequest evaluates a pull request, or its entry in a merge queue.
func (j job) evaluatePullRequest(ctx context.Context, fork *remote.View) (gate.Verdict, error) {
	target, targetTip, err := j.resolveBase(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	spec := change.Spec{Head: j.event.Commit, Target: cmp.Or(target, j.event.Target), TargetTip: targetTip}
	if fork != nil {
		if err := j.includeForkRecords(ctx, fork, spec.Target); err != nil {
			return gate.Verdict{}, err
		}
	}
	if j.event.Type == cievent.MergeQueue {
		return j.evaluateQueueEntry(ctx, spec)
	}
	// A fork's branch is unrelated to the remote's branch of the same name, so its records are found by content.
	if branch, isBranch := strings.CutPrefix(j.event.Ref, git.BranchPrefix); isBranch && branch != spec.Target {
		if remoteTip, _ := j.View.LookupBranch(branch); !j.event.IsFromFork || remoteTip == spec.Head {
			spec.BranchNames = []string{branch}
		}
	}
	subject, err := j.Resolver.Resolve(ctx, spec)
	if err != nil {
		return gate.Verdict{}, err
	}
	if subject.IsEmpty() {
		return gate.Verdict{}, newUnknownRangeError(subject.DescribeEmpty())
	}
	return j.Evaluator.Evaluate(ctx, subject, evaluation.Request{Requirement: j.Requirement})
}

// evaluateQueueEntry evaluates everything that is queued on the target, since the queue can land the entries ahead on this result.
func (j job) evaluateQueueEntry(ctx context.Context, spec change.Spec) (gate.Verdict, error) {
	if spec.TargetTip != "" {
		return j.evaluateAdvance(ctx, newBranchUpdate(spec.Target, spec.TargetTip, spec.Head))
	}
	oldTip, err := j.Resolver.FindTargetTip(ctx, spec)
	if err != nil {
		return gate.Verdict{}, err
	}
	bases, err := j.Resolver.FindMergeBases(ctx, oldTip, spec.Head)
	if err != nil {
		return gate.Verdict{}, err
	}
	if len(bases) > 0 {
		oldTip = bases[0]
	}
	if oldTip == spec.Head { // the entry has landed since the event
		oldTip = cmp.Or(j.event.Before, oldTip)
	}
	return j.evaluateAdvance(ctx, newBranchUpdate(spec.Target, oldTip, spec.Head))
}
