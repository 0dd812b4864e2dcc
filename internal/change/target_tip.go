package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// FindTargetTip returns the commit that the change spec is measured against. It is empty only for an empty remote.
func (r *Resolver) FindTargetTip(ctx context.Context, spec Spec) (git.ID, error) {
	if tip, isPending := r.pendingTips[spec.Target]; isPending {
		return tip, nil
	}
	tip, err := r.FetchTip(ctx, spec.Target)
	if err != nil {
		return "", err
	}
	if tip == "" {
		return "", r.explainMissingTarget(ctx, spec.Target)
	}
	upstream := r.openUpstreamView()
	if upstream == nil {
		return tip, nil
	}
	// A fork's copy of the target can be behind that of the upstream project.
	upstreamTip, err := upstream.LookupBranch(spec.Target)
	if err != nil {
		return "", err
	}
	isUpstreamNewer, err := r.hasNewerBase(ctx, spec.Head, upstreamTip, tip)
	if err != nil {
		return "", err
	}
	if isUpstreamNewer {
		return upstreamTip, nil
	}
	return tip, nil
}

// explainMissingTarget returns the error for a target that does not exist, or nil for an empty remote.
func (r *Resolver) explainMissingTarget(ctx context.Context, target string) error {
	branches, err := r.View.ListBranches(ctx)
	if err != nil {
		return err
	}
	remoteName := text.QuoteShellWord(r.View.Name)
	switch {
	case len(branches) == 0 && r.IsOnline():
		return nil
	case r.View.Name != "" && !r.IsOnline():
		return problem.Blockedf("this clone has not fetched the target branch of %s", r.View.Name).
			WithNextStep("git remote set-branches " + remoteName + " '*' && git fetch " + remoteName + " && git remote set-head " + remoteName + " --auto")
	case target != "":
		return problem.Blockedf("the target branch %s does not exist in %s", target, cmp.Or(r.View.Name, "this repository")).
			WithNextStep("create it, or correct `target` in the policy")
	}
	return problem.Blockedf("cannot tell which of the branches %s is the target", text.Truncate(strings.Join(branches, ", "), 200)).
		WithNextStep("name it in .sentinel/policy.yml, as in `target: main`, and commit that")
}

// findClosestBranch returns the candidate with the newest merge base with head, or defaultTarget if none is newer than its.
func (r *Resolver) findClosestBranch(ctx context.Context, head git.ID, defaultTarget string, candidates []string) (string, error) {
	if err := r.Prefetch(ctx, candidates...); err != nil {
		return "", err
	}
	closestTip, err := r.FetchTip(ctx, defaultTarget)
	if err != nil {
		return "", err
	}
	tips := make([]git.ID, len(candidates))
	for i, candidate := range candidates {
		tips[i], err = r.FetchTip(ctx, candidate)
		if err != nil {
			return "", err
		}
	}
	relatedTips, err := r.filterRelatedTips(ctx, head, closestTip, tips)
	if err != nil {
		return "", err
	}
	closestBranch := defaultTarget
	for i, tip := range tips {
		if !slices.Contains(relatedTips, tip) {
			continue
		}
		isCloser, err := r.hasNewerBase(ctx, head, tip, closestTip)
		if err != nil {
			return "", err
		}
		if isCloser {
			closestBranch = candidates[i]
			closestTip = tip
		}
	}
	return closestBranch, nil
}

// filterRelatedTips drops the tips that contain no commit which head adds to defaultTip.
// One graph replaces a merge-base process for each of many old branches.
func (r *Resolver) filterRelatedTips(ctx context.Context, head, defaultTip git.ID, tips []git.ID) ([]git.ID, error) {
	if defaultTip == "" || r.Repo.Shallow || (len(tips) < minBatchSize && r.shared.batch.heads == nil) {
		return tips, nil
	}
	graphVersion := fmt.Sprint(defaultTip, tips)
	key := cache.NewKey("related tips", string(head), graphVersion)
	if relatedTips, isCached := cache.Get[[]git.ID](r.Options.Cache, key); isCached {
		return relatedTips, nil
	}
	graph, err := checks.Memoize(r.shared.batch.graphMemo, "related tips", graphVersion, func() (*git.Graph, error) {
		return r.Repo.ReadTopology(ctx, tips, defaultTip)
	})
	if err != nil {
		return nil, err
	}
	commits, err := r.listCommits(ctx, defaultTip, head)
	if err != nil {
		return nil, err
	}
	relatedTips := graph.FilterHeadsContaining(tips, commits)
	cache.Put(r.Options.Cache, key, relatedTips)
	return relatedTips, nil
}
