package review

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// RebuildReviewedTree returns the tree that record covered, rebased onto the base of subject. The diff from that tree
// to the subject's head is the unreviewed part. It returns "" if the tree cannot be rebuilt.
func (s *RecordStore) RebuildReviewedTree(ctx context.Context, record Record, subject Subject) (git.ID, error) {
	baseTree, err := s.Repo.Lookup(string(record.Base.Tree))
	if err != nil || baseTree == "" {
		return "", err
	}
	if record.Base.Tree != subject.Base.Tree {
		isInHistory, err := s.isInHistory(ctx, record.Base, subject.TargetTip)
		if err != nil || !isInHistory {
			return "", err
		}
	}
	headTree, err := s.Repo.Lookup(string(record.Head.Tree))
	if err != nil {
		return "", err
	}
	if headTree == "" {
		return s.findRebasedTree(ctx, record, subject)
	}
	rebasedTree, isClean, err := s.Repo.MergeTrees(ctx, record.Base.Tree, subject.Base.Tree, record.Head.Tree)
	if err != nil || !isClean {
		return "", err
	}
	return rebasedTree, nil
}

// findRebasedTree returns the tree of the commit of subject that is a clean rebase of record's head, or "" if there is none.
func (s *RecordStore) findRebasedTree(ctx context.Context, record Record, subject Subject) (git.ID, error) {
	steps, err := s.listFirstParentSteps(ctx, subject.Head.Commit, subject.Base.Commit)
	if err != nil || len(steps) == 0 || steps[0].Parent != subject.Base.Commit {
		return "", err
	}
	var prefixSum Fingerprint
	for _, step := range steps {
		prefixSum += step.Content
		if prefixSum != record.Content {
			continue
		}
		isSame, err := s.isCleanRebase(ctx, record.Base.Tree, record.Head.Tree, subject.Base.Tree, step.Tree)
		if err != nil {
			return "", err
		}
		if isSame {
			return step.Tree, nil
		}
	}
	return "", nil
}
