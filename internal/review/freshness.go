package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	contentChangedReason = "the content has changed since"
	// These prefixes start the stale reasons that concern only commits, not content.
	differentCommitPrefix = "it names the commit "
	addedCommitPrefix     = "the commit "
)

// HasSameContent reports whether the record is fresh, or is stale only because different commits contain its content.
func (e Entry) HasSameContent() bool {
	return e.IsFresh() || strings.HasPrefix(e.StaleReason, differentCommitPrefix) || strings.HasPrefix(e.StaleReason, addedCommitPrefix)
}

// StaleReason returns why record does not apply to subject, or "" if record is fresh.
func (s *RecordStore) StaleReason(ctx context.Context, record Record, subject Subject) (string, error) {
	applies, err := s.appliesToTarget(record, subject.Target)
	if err != nil {
		return "", err
	}
	if !applies {
		return fmt.Sprintf("it was made for %s, and this goes to %s", record.Target, subject.Target), nil
	}
	difference, err := s.describeDifference(ctx, record, subject)
	if err != nil {
		return "", err
	}
	if difference != "" && record.Target != subject.Target {
		return fmt.Sprintf("it was made on top of %s, and the change against %s is not provably the same", record.Target, subject.Target), nil
	}
	if difference != "" || record.Head.Commit == subject.Head.Commit {
		return difference, nil
	}
	if s.Policy.Review.Freshness == policies.FreshnessCommit && !s.isSquashOf(subject, record) {
		return differentCommitPrefix + record.Head.Commit.Short() + ", and the policy requires that exact commit", nil
	}
	isAncestor, err := s.Repo.IsAncestor(ctx, record.Head.Commit, subject.Head.Commit)
	if err != nil || !isAncestor {
		return "", err
	}
	addedCommits, err := s.Repo.ListCommits(ctx, git.Range{Head: subject.Head.Commit, Exclude: []git.ID{record.Head.Commit, subject.Base.Commit}})
	if err != nil {
		return "", err
	}
	for _, commit := range addedCommits {
		if len(commit.Parents) < 2 {
			return addedCommitPrefix + commit.ID.Short() + " was added since", nil
		}
	}
	return "", nil
}

// isSquashOf reports whether subject lands the change of record as a new commit, which every freshness policy allows.
func (s *RecordStore) isSquashOf(subject Subject, record Record) bool {
	if !subject.IsLanding || record.Branch != subject.Target {
		return subject.IsLanding
	}
	head, _ := s.Repo.ReadCommit(subject.Head.Commit) // an unreadable commit has no trailers
	return slices.Contains(head.ListTrailers(ChangeTrailer), record.Change)
}

// describeDifference returns how the content of subject differs from that of record, or "" if it is the same.
func (s *RecordStore) describeDifference(ctx context.Context, record Record, subject Subject) (string, error) {
	if record.Base.Tree == subject.Base.Tree {
		if record.Head.Tree == subject.Head.Tree {
			return "", nil
		}
		return contentChangedReason, nil
	}
	content, err := subject.Content()
	if err != nil {
		return "", err
	}
	if content != record.Content {
		return contentChangedReason, nil
	}
	isInHistory, err := s.isInHistory(ctx, record.Base, subject.TargetTip)
	if err != nil {
		return "", err
	}
	if !isInHistory {
		return "its base is not in the target's history", nil
	}
	key := cache.NewKey("same change", fmt.Sprint(record.Base.Tree, record.Head.Tree, subject.Base.Tree, subject.Head.Tree))
	isSame, isCached := cache.Get[bool](s.Cache, key)
	if !isCached {
		isSame, err = s.isCleanRebase(ctx, record.Base.Tree, record.Head.Tree, subject.Base.Tree, subject.Head.Tree)
		if err != nil {
			return "", err
		}
		cache.Put(s.Cache, key, isSame)
	}
	if !isSame {
		return contentChangedReason, nil
	}
	return "", nil
}

// isInHistory reports whether tip or one of its ancestors has the tree of base.
func (s *RecordStore) isInHistory(ctx context.Context, base Revision, tip git.ID) (bool, error) {
	if tip == "" {
		return false, nil
	}
	if tree, _ := s.Repo.ResolveTree(base.Commit); tree == base.Tree { // the commit may have been pruned
		isAncestor, err := s.Repo.IsAncestor(ctx, base.Commit, tip)
		if err != nil || isAncestor {
			return isAncestor, err
		}
	}
	return s.Repo.HasTree(ctx, tip, base.Tree)
}

// isCleanRebase reports whether applying the diff from the tree oldBase to oldHead onto newBase gives newHead.
// The first merge rebuilds oldHead, which may have been pruned. Without the second, a newHead that reverts upstream
// commits would pass.
func (s *RecordStore) isCleanRebase(ctx context.Context, oldBase, oldHead, newBase, newHead git.ID) (bool, error) {
	rebuiltTree, isClean, err := s.Repo.MergeTrees(ctx, newBase, oldBase, newHead)
	if err != nil || !isClean || rebuiltTree != oldHead {
		return false, err
	}
	rebasedTree, isClean, err := s.Repo.MergeTrees(ctx, oldBase, newBase, oldHead)
	if err != nil {
		return false, err
	}
	return isClean && rebasedTree == newHead, nil
}
