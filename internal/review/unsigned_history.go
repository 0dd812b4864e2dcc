package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// UnsignedHistoryReason returns why landing subject would add commits that approval does not cover.
// It returns "" for a single squash commit, and for the commits that approval was signed for.
func (s *RecordStore) UnsignedHistoryReason(ctx context.Context, approval Entry, subject Subject) (string, error) {
	head, err := s.Repo.ReadCommit(subject.Head.Commit)
	if err != nil || slices.Equal(head.Parents, []git.ID{subject.Base.Commit}) {
		return "", err
	}
	if s.Policy.Approval.SquashOnly {
		return "the policy takes only one commit for each change", nil
	}
	isSquash, err := s.isMergedSquash(ctx, head, subject.Base.Commit)
	if err != nil || isSquash {
		return "", err
	}
	hasSignedCommits, err := s.containsSignedCommits(ctx, approval, subject)
	if err != nil {
		return "", err
	}
	if !hasSignedCommits {
		return "these are not the commits that were signed", nil
	}
	addedCommits, err := s.Repo.ListCommits(ctx, git.Range{Head: subject.Head.Commit, Exclude: []git.ID{approval.Head.Commit, subject.Base.Commit}})
	if err != nil {
		return "", err
	}
	for _, commit := range addedCommits {
		if commit.ID == subject.Head.Commit && len(commit.Parents) > 1 { // the freshness check has verified its tree
			continue
		}
		isClean, err := s.isCleanMerge(ctx, commit)
		if err != nil {
			return "", err
		}
		if !isClean {
			return fmt.Sprintf("the commit %s is neither signed for nor a clean merge", commit.ID.Short()), nil
		}
	}
	return "", nil
}

// containsSignedCommits reports whether subject contains the head of approval, and adds no commit below the base of
// approval. The approver was shown only the commits after that base.
func (s *RecordStore) containsSignedCommits(ctx context.Context, approval Entry, subject Subject) (bool, error) {
	containsHead, err := s.Repo.IsAncestor(ctx, approval.Head.Commit, subject.Head.Commit)
	if err != nil || !containsHead {
		return false, err
	}
	if approval.Base.Commit == "" {
		return true, nil
	}
	return s.Repo.IsAncestor(ctx, approval.Base.Commit, subject.Base.Commit)
}

// isMergedSquash reports whether head is a clean merge of a single commit into base, which is how GitLab squashes.
func (s *RecordStore) isMergedSquash(ctx context.Context, head git.Commit, base git.ID) (bool, error) {
	usesForge := s.Policy.Forge.Kind != "" || s.Policy.Approval.Forge
	if !usesForge || head.FirstParent() != base {
		return false, nil
	}
	addedCommits, err := s.Repo.ListCommits(ctx, git.Range{Head: head.ID, Exclude: []git.ID{base}})
	if err != nil || len(addedCommits) != 2 || len(addedCommits[0].Parents) != 1 {
		return false, err
	}
	return s.isCleanMerge(ctx, head)
}

// isCleanMerge reports whether the tree of commit is the conflict-free merge of its two parents.
func (s *RecordStore) isCleanMerge(ctx context.Context, commit git.Commit) (bool, error) {
	if len(commit.Parents) != 2 {
		return false, nil
	}
	mergeBases, err := s.Repo.FindMergeBases(ctx, commit.Parents[0], commit.Parents[1])
	if err != nil || len(mergeBases) != 1 {
		return false, err
	}
	var trees [3]git.ID
	for i, id := range []git.ID{mergeBases[0], commit.Parents[0], commit.Parents[1]} {
		trees[i], err = s.Repo.ResolveTree(id)
		if err != nil {
			return false, err
		}
	}
	mergedTree, isClean, err := s.Repo.MergeTrees(ctx, trees[0], trees[1], trees[2])
	if err != nil {
		return false, err
	}
	return isClean && mergedTree == commit.Tree, nil
}
