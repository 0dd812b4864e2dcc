package change

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// ResolveStaged returns the change that the next commit will store, and the rules for it.
func (r *Resolver) ResolveStaged(ctx context.Context) (*checks.Change, *rules.Rules, error) {
	head, err := r.Repo.Lookup("HEAD")
	if err != nil {
		return nil, nil, err
	}
	baseTree, err := r.Repo.ResolveTree(head)
	if err != nil {
		return nil, nil, err
	}
	upstreamTrees, err := r.listUpstreamTrees(ctx)
	if err != nil {
		return nil, nil, err
	}
	delta := checks.NewStagedChange(ctx, r.Repo, baseTree, upstreamTrees)
	effective, err := r.shared.rulesLoader.Load(ctx, r, delta.Files, "")
	if err != nil {
		return nil, nil, err
	}
	stagedFiles, err := delta.Files()
	if err != nil {
		return nil, nil, err
	}
	if len(upstreamTrees) > 0 {
		baseTree = upstreamTrees[0]
	}
	if err := r.ValidateRuleEdits(effective, r.Repo.Files(baseTree), stagedFiles); err != nil {
		return nil, nil, err
	}
	return delta, effective, nil
}

// listMergeHeads returns the revisions that a merge in progress merges.
func (r *Resolver) listMergeHeads() []string {
	mergeHead, _ := os.ReadFile(filepath.Join(r.Repo.GitDir, "MERGE_HEAD")) // absent unless a merge has stopped
	revisions := strings.Fields(string(mergeHead))
	for _, variable := range os.Environ() { // a pre-merge-commit hook receives only these
		if assignment, isMergeHead := strings.CutPrefix(variable, "GITHEAD_"); isMergeHead {
			revision, _, _ := strings.Cut(assignment, "=")
			revisions = append(revisions, revision)
		}
	}
	return revisions
}

// listUpstreamTrees returns, for each commit of a merge in progress, the tree of its newest published ancestor.
func (r *Resolver) listUpstreamTrees(ctx context.Context) ([]git.ID, error) {
	mergeHeads := r.listMergeHeads()
	if len(mergeHeads) == 0 {
		return nil, nil
	}
	publishedTips, err := r.listTrackedTips(ctx)
	if err != nil {
		return nil, err
	}
	var trees []git.ID
	for _, revision := range mergeHeads {
		ancestor, err := r.findPublishedAncestor(ctx, revision, publishedTips)
		if err != nil {
			return nil, err
		}
		if ancestor == "" {
			continue
		}
		tree, err := r.Repo.ResolveTree(ancestor)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree)
	}
	return trees, nil
}

// listTrackedTips returns the tips of the default branch and of every remote-tracking branch.
func (r *Resolver) listTrackedTips(ctx context.Context) ([]git.ID, error) {
	trackingRefs, err := r.Repo.ListRefs(ctx, "refs/remotes/")
	if err != nil {
		return nil, err
	}
	defaultBranch, err := r.DefaultBranch(ctx)
	if err != nil {
		return nil, err
	}
	defaultTip, err := r.FetchTip(ctx, defaultBranch)
	if err != nil {
		return nil, err
	}
	return slices.AppendSeq([]git.ID{"", defaultTip}, maps.Values(trackingRefs)), nil
}

func (r *Resolver) findPublishedAncestor(ctx context.Context, revision string, publishedTips []git.ID) (git.ID, error) {
	commit, err := r.Repo.LookupCommit(revision)
	if err != nil || commit == "" {
		return "", err
	}
	unpublished, err := r.Repo.ListCommits(ctx, git.Range{Head: commit, Exclude: publishedTips})
	if err != nil {
		return "", err
	}
	return r.findBoundary(ctx, commit, unpublished)
}
