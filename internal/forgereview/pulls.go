package forgereview

import (
	"cmp"
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

func filterPulls(pulls []forge.PullRequest, isSelected func(forge.PullRequest) bool) []forge.PullRequest {
	return slices.DeleteFunc(slices.Clone(pulls), func(pull forge.PullRequest) bool { return !isSelected(pull) })
}

func filterByTarget(pulls []forge.PullRequest, target string) []forge.PullRequest {
	return filterPulls(pulls, func(pull forge.PullRequest) bool { return pull.Target == target })
}

func (c *Client) listOpenPulls(ctx context.Context, api forge.Forge, branch string) ([]forge.PullRequest, error) {
	return c.caches.openPulls.getOrQuery(branch, func() ([]forge.PullRequest, error) { return api.ListOpenPullRequests(ctx, branch) })
}

func (c *Client) listClosedPulls(ctx context.Context, api forge.Forge, branch string) ([]forge.PullRequest, error) {
	return c.caches.closedPulls.getOrQuery(branch, func() ([]forge.PullRequest, error) { return api.ListClosedPullRequests(ctx, branch) })
}

// FindOpenPulls returns the pull requests of subject to its target: those at its head, or else those of its branch.
func (c *Client) FindOpenPulls(ctx context.Context, api forge.Forge, subject *change.Change) ([]forge.PullRequest, error) {
	isAtHead := func(pull forge.PullRequest) bool {
		return pull.Target == subject.Target && pull.Head == subject.Head.Commit
	}
	var branchPulls []forge.PullRequest
	if subject.Branch() != "" {
		pulls, err := c.listOpenPulls(ctx, api, subject.Branch())
		if err != nil {
			return nil, err
		}
		branchPulls = filterByTarget(pulls, subject.Target)
	}
	remoteTip, _ := c.view.LookupBranch(subject.Branch()) // an online view answers from its listing
	if slices.ContainsFunc(branchPulls, isAtHead) || (remoteTip != "" && !subject.Resolver.Options.IsEnforcing) {
		return branchPulls, nil
	}
	allPulls, err := c.listOpenPulls(ctx, api, "") // the head can be in a fork
	if err != nil {
		return nil, err
	}
	if headPulls := filterPulls(allPulls, isAtHead); len(headPulls) > 0 {
		return headPulls, nil
	}
	return branchPulls, nil
}

// IsMerged reports whether the forge has merged the head of subject from its branch. A failed query counts as no.
func (c *Client) IsMerged(ctx context.Context, subject *change.Change) bool {
	if !c.IsEnabled(subject.Rules.Policy) {
		return false
	}
	api, err := c.Connect(ctx, subject.Rules.Policy)
	if err != nil {
		return false
	}
	isMerged, err := c.queryMerged(ctx, api, subject)
	return err == nil && isMerged
}

func (c *Client) queryMerged(ctx context.Context, api forge.Forge, subject *change.Change) (bool, error) {
	if subject.Branch() == "" {
		return false, nil
	}
	pulls, err := c.listClosedPulls(ctx, api, subject.Branch())
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(pulls, func(pull forge.PullRequest) bool {
		return !pull.MergedAt.IsZero() && pull.Target == subject.Target && pull.Head == subject.Head.Commit
	}), nil
}

// pullIndex finds pull requests by the fingerprint of their diff. A match is a candidate, not a proof.
type pullIndex map[review.Fingerprint][]forge.PullRequest

// indexKey identifies the pull requests to target that were merged as mergeCommit or, if that is empty, not merged.
type indexKey struct {
	target      string
	mergeCommit git.ID
}

// landedRange identifies commits on target that end at the commit end and have the fingerprint content.
type landedRange struct {
	target  string
	end     git.ID
	content review.Fingerprint
}

// findLandedPulls returns the pull request that the forge merged as landed.end, or else those that were squashed in a clone.
func (c *Client) findLandedPulls(ctx context.Context, api forge.Forge, resolver *change.Resolver, landed landedRange) ([]forge.PullRequest, error) {
	mergedPulls, err := c.caches.mergedPulls.getOrQuery(landed.end, func() ([]forge.PullRequest, error) { return api.ListMergedPullRequests(ctx, landed.end) })
	if err != nil {
		return nil, err
	}
	mergedPulls = filterByTarget(mergedPulls, landed.target)
	if len(mergedPulls) > 0 {
		index, err := c.caches.indexes.getOrQuery(indexKey{landed.target, landed.end}, func() (pullIndex, error) {
			c.fetchHeads(ctx, mergedPulls)
			return c.indexPulls(ctx, resolver, mergedPulls)
		})
		return index[landed.content], err
	}
	index, err := c.caches.indexes.getOrQuery(indexKey{target: landed.target}, func() (pullIndex, error) {
		return c.indexUnmergedPulls(ctx, api, resolver, landed.target)
	})
	if err != nil {
		return nil, err
	}
	if openPulls := filterPulls(index[landed.content], func(pull forge.PullRequest) bool { return pull.IsOpen }); len(openPulls) > 0 {
		return openPulls, nil
	}
	return index[landed.content], nil
}

// indexUnmergedPulls indexes the open pull requests to target. After a push, it adds the recently
// closed ones and fetches their heads; before it, the pusher has the relevant head.
func (c *Client) indexUnmergedPulls(ctx context.Context, api forge.Forge, resolver *change.Resolver, target string) (pullIndex, error) {
	pulls, err := c.listOpenPulls(ctx, api, "")
	if err != nil {
		return nil, err
	}
	pulls = filterByTarget(pulls, target)
	if resolver.Options.IsEnforcing || c.isAudit {
		closedPulls, err := c.listClosedPulls(ctx, api, "")
		if err != nil {
			return nil, err
		}
		pulls = append(pulls, filterPulls(closedPulls, func(pull forge.PullRequest) bool { return pull.MergedAt.IsZero() && pull.Target == target })...)
		c.fetchHeads(ctx, pulls)
	}
	return c.indexPulls(ctx, resolver, pulls)
}

// fetchHeads fetches the heads of pulls that the remote still has.
func (c *Client) fetchHeads(ctx context.Context, pulls []forge.PullRequest) {
	var heads []git.ID
	for _, pull := range pulls {
		heads = append(heads, pull.Head)
	}
	if c.view.FetchObjects(ctx, heads...) == nil {
		return
	}
	for _, head := range heads {
		_ = c.view.FetchObjects(ctx, head) // a pull request whose head is missing is not indexed
	}
}

func (c *Client) indexPulls(ctx context.Context, resolver *change.Resolver, pulls []forge.PullRequest) (pullIndex, error) {
	index := pullIndex{}
	for _, pull := range pulls {
		record, err := c.rebuildDiff(ctx, resolver, pull, pull.Head, "")
		if err != nil {
			return nil, err
		}
		if record != nil {
			index[record.Content] = append(index[record.Content], pull)
		}
	}
	return index, nil
}

// rebuildDiff returns a record, without a kind, of the diff that pull showed at commit, or nil if
// that cannot be established. targetTip is the target's tip at that time, or empty if unknown.
func (c *Client) rebuildDiff(ctx context.Context, resolver *change.Resolver, pull forge.PullRequest, commit, targetTip git.ID) (*review.Record, error) {
	localCommit, err := c.repo.LookupCommit(string(commit))
	if err != nil || localCommit == "" {
		return nil, err
	}
	targetTip, err = c.findComparedTip(ctx, resolver, pull, targetTip)
	if err != nil || targetTip == "" {
		return nil, err
	}
	bases, err := resolver.FindMergeBases(ctx, targetTip, commit)
	if err != nil || len(bases) != 1 {
		return nil, err
	}
	baseTree, err := c.repo.ResolveTree(bases[0])
	if err != nil {
		return nil, err
	}
	headTree, err := c.repo.ResolveTree(commit)
	if err != nil {
		return nil, err
	}
	diff, err := c.repo.Diff(ctx, baseTree, headTree)
	if err != nil {
		return nil, err
	}
	record := &review.Record{
		Target:    pull.Target,
		Base:      review.Revision{Commit: bases[0], Tree: baseTree},
		Head:      review.Revision{Commit: commit, Tree: headTree},
		Content:   review.ComputeFingerprint(diff),
		LineCount: countChangedLines(diff),
	}
	if !pull.IsFromFork {
		record.Branch = pull.Branch
	}
	return record, nil
}

// findComparedTip returns the commit of the target that the diff of pull was computed against, or "".
// If it were too old, an approval would cover commits that the pull request never showed.
func (c *Client) findComparedTip(ctx context.Context, resolver *change.Resolver, pull forge.PullRequest, reportedTip git.ID) (git.ID, error) {
	if reportedTip == "" && pull.MergedAt.IsZero() && !c.isAudit {
		return resolver.FetchTip(ctx, pull.Target)
	}
	reportedTip = cmp.Or(reportedTip, pull.Base)
	if reportedTip == "" {
		return c.view.FetchBranch(ctx, pull.Target)
	}
	_ = c.view.FetchObjects(ctx, reportedTip) // the lookup returns "" for a missing commit
	return c.repo.LookupCommit(string(reportedTip))
}

func countChangedLines(diff []git.FileDiff) int {
	lineCount := 0
	for _, file := range diff {
		lineCount += file.Added + file.Removed
	}
	return lineCount
}

// NewRangeQuery returns the query with which a push to target is partitioned by pull requests too, or nil if policy accepts none.
func (c *Client) NewRangeQuery(ctx context.Context, resolver *change.Resolver, policy *policies.Policy, target string) review.ForgeQuery {
	if c.view.Connection == nil || !policy.Approval.Forge {
		return nil
	}
	return func(end git.ID, content review.Fingerprint) (bool, error) {
		api, err := c.Connect(ctx, policy)
		if err != nil {
			return false, err
		}
		pulls, err := c.findLandedPulls(ctx, api, resolver, landedRange{target, end, content})
		if err != nil {
			return false, err
		}
		return len(pulls) > 0, nil
	}
}
