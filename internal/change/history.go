package change

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// FindMergeBases returns the merge bases of tip and head. It returns an error rather than an answer from a shallow history.
func (r *Resolver) FindMergeBases(ctx context.Context, tip, head git.ID) ([]git.ID, error) {
	if tip == "" {
		return nil, r.RequireHistory(ctx, git.Range{Head: head})
	}
	if err := r.RequireHistory(ctx, git.Range{Head: head, Exclude: []git.ID{tip}}); err != nil {
		return nil, err
	}
	if err := r.RequireHistory(ctx, git.Range{Head: tip, Exclude: []git.ID{head}}); err != nil {
		return nil, err
	}
	base, err := r.findBatchedBase(ctx, tip, head)
	if err != nil {
		return nil, err
	}
	if base != "" {
		return []git.ID{base}, nil
	}
	key := cache.NewKey("merge bases", string(tip), string(head))
	if bases, isCached := cache.Get[[]git.ID](r.Options.Cache, key); isCached {
		return bases, nil
	}
	bases, err := r.Repo.FindMergeBases(ctx, tip, head)
	if err != nil {
		return nil, err
	}
	if tip != head {
		cache.Put(r.Options.Cache, key, bases)
	}
	return bases, nil
}

// RequireHistory returns an error if a shallow clone lacks part of commits, unless Options allow fetching it.
func (r *Resolver) RequireHistory(ctx context.Context, commits git.Range) error {
	isTruncated, err := r.Repo.IsRangeTruncated(ctx, commits)
	if err != nil || !isTruncated {
		return err
	}
	if !r.IsOnline() || (!r.Options.IsEnforcing && !r.Options.CanDeepen) {
		return problem.Blockedf("this clone is shallow, and lacks history that the change's base depends on").WithNextStep("git fetch --unshallow")
	}
	tips, err := r.View.ListTips(ctx)
	if err != nil {
		return err
	}
	fetchedTips := slices.DeleteFunc(tips, func(tip git.ID) bool {
		localID, _ := r.Repo.Lookup(string(tip)) // a tip that cannot be looked up is not needed
		return localID == ""
	})
	return r.View.FetchFullHistory(ctx, fetchedTips...)
}

// hasNewerBase reports whether the merge base of head with tip is a descendant of that with otherTip.
func (r *Resolver) hasNewerBase(ctx context.Context, head, tip, otherTip git.ID) (bool, error) {
	if tip == "" || otherTip == "" || tip == otherTip {
		return false, nil
	}
	bases, err := r.FindMergeBases(ctx, tip, head)
	if err != nil {
		return false, err
	}
	otherBases, err := r.FindMergeBases(ctx, otherTip, head)
	if err != nil || len(bases) != 1 || len(otherBases) != 1 || bases[0] == otherBases[0] {
		return false, err
	}
	return r.Repo.IsAncestor(ctx, otherBases[0], bases[0])
}

// containsContent reports whether merging head into tip would change nothing.
func (r *Resolver) containsContent(ctx context.Context, tip, head git.ID) (bool, error) {
	bases, err := r.FindMergeBases(ctx, tip, head)
	if err != nil || len(bases) != 1 {
		return false, err
	}
	if bases[0] == head || bases[0] == tip {
		return bases[0] == head, nil
	}
	var trees [3]git.ID
	for i, commit := range []git.ID{bases[0], tip, head} {
		trees[i], err = r.Repo.ResolveTree(commit)
		if err != nil {
			return false, err
		}
	}
	mergedTree, isClean, err := r.Repo.MergeTrees(ctx, trees[0], trees[1], trees[2])
	if err != nil {
		return false, err
	}
	return isClean && mergedTree == trees[1], nil
}

// findBoundary returns the newest ancestor of head that is not one of commits, or "" if there is none.
func (r *Resolver) findBoundary(ctx context.Context, head git.ID, commits []git.Commit) (git.ID, error) {
	if len(commits) == 0 {
		return head, nil
	}
	switch parents := git.ListBoundaryCommits(commits); len(parents) {
	case 0:
		return "", nil
	case 1:
		return parents[0], nil
	default:
		return r.Repo.FindNearestMergeBase(ctx, head, parents)
	}
}
