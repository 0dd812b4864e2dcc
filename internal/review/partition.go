package review

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// maxRangeLength is the maximum number of commits in each change of a push, except the last.
const maxRangeLength = 1000

// CommitRange is a sequence of first-parent commits on a protected branch.
type CommitRange struct {
	Subject
	// Covered is true if the range was accepted. A range that is not covered is a single commit.
	Covered bool
}

// PartitionCommits divides the commits that the branch target gained from oldTip to newTip into ranges for which accept
// returns true. It minimizes the number of uncovered commits.
func (s *RecordStore) PartitionCommits(
	ctx context.Context, target string, oldTip, newTip git.ID, accept func(Subject) (bool, error),
) ([]CommitRange, error) {
	steps, err := s.listLandingSteps(ctx, oldTip, newTip)
	if err != nil {
		return nil, err
	}
	stepCount := len(steps)
	prefixSums := make([]Fingerprint, stepCount+1)
	for i, step := range steps {
		prefixSums[i+1] = prefixSums[i] + step.Content
	}
	newSubject := func(start, end int) (Subject, error) {
		return s.newRangeSubject(target, steps[start].Parent, steps[end-1].Revision, prefixSums[end]-prefixSums[start])
	}
	// uncoveredCounts[i] is the number of uncovered commits in steps[i:], if the range that starts at i ends at rangeEnds[i].
	uncoveredCounts := make([]int, stepCount+1)
	rangeEnds := make([]int, stepCount) // 0 for an uncovered commit
	for start := stepCount - 1; start >= 0; start-- {
		uncoveredCounts[start] = uncoveredCounts[start+1] + 1
		loadForgeQuery := sync.OnceValue(func() ForgeQuery { return s.ForgeQueryFrom(steps[start].Parent) })
		for length := 1; length <= min(stepCount-start, maxRangeLength+1) && uncoveredCounts[start] > 0; length++ {
			end := start + length
			if length > maxRangeLength {
				end = stepCount
			}
			if uncoveredCounts[end] >= uncoveredCounts[start] {
				continue
			}
			isCandidate, err := s.mayHaveReviews(steps[end-1].Commit, prefixSums[end]-prefixSums[start], loadForgeQuery)
			if err != nil {
				return nil, err
			}
			if !isCandidate {
				continue
			}
			subject, err := newSubject(start, end)
			if err != nil {
				return nil, err
			}
			isAccepted, err := accept(subject)
			if err != nil {
				return nil, err
			}
			if isAccepted {
				uncoveredCounts[start] = uncoveredCounts[end]
				rangeEnds[start] = end
			}
		}
	}
	var ranges []CommitRange
	for start := 0; start < stepCount; {
		end := max(rangeEnds[start], start+1)
		subject, err := newSubject(start, end)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, CommitRange{Subject: subject, Covered: rangeEnds[start] > 0})
		start = end
	}
	return ranges, nil
}

// mayHaveReviews reports whether the records or the forge may have reviews of the range that ends at end and has content.
func (s *RecordStore) mayHaveReviews(end git.ID, content Fingerprint, loadForgeQuery func() ForgeQuery) (bool, error) {
	isIndexed, err := s.Notes.hasContent(content)
	if err != nil || isIndexed {
		return isIndexed, err
	}
	if s.ForgeQueryFrom == nil || loadForgeQuery() == nil {
		return false, nil
	}
	return loadForgeQuery()(end, content)
}

// PartitionHistory is PartitionCommits for commits that arrived in many pushes. If a push contained a merge made by
// `git pull`, the earlier tips of the branch are ancestors of that merge's second parent.
func (s *RecordStore) PartitionHistory(
	ctx context.Context, target string, oldTip, newTip git.ID, accept func(Subject) (bool, error),
) ([]CommitRange, error) {
	ranges, err := s.PartitionCommits(ctx, target, oldTip, newTip, accept)
	if err != nil {
		return nil, err
	}
	pushEnd := len(ranges) // the push that contained ranges[i] ended before this index
	for i, commitRange := range slices.Backward(ranges) {
		if commitRange.Covered {
			pushEnd = i
			continue
		}
		commit, err := s.Repo.ReadCommit(commitRange.Head.Commit)
		if err != nil {
			return nil, err
		}
		if len(commit.Parents) != 2 {
			continue
		}
		pulledTip := commit.Parents[1]
		followsOldTip, err := s.Repo.IsAncestor(ctx, oldTip, pulledTip)
		if err != nil {
			return nil, err
		}
		if followsOldTip || oldTip == "" {
			pushedRanges, err := s.PartitionCommits(ctx, target, pulledTip, ranges[pushEnd-1].Head.Commit, accept)
			if err != nil {
				return nil, err
			}
			if len(pushedRanges) > 0 && pushedRanges[0].Covered {
				pulledRanges, err := s.PartitionHistory(ctx, target, oldTip, pulledTip, accept)
				if err != nil {
					return nil, err
				}
				return slices.Concat(pulledRanges, pushedRanges, ranges[pushEnd:]), nil
			}
		}
		pushEnd = i
	}
	return ranges, nil
}

// listLandingSteps returns the first-parent commits from oldTip to newTip. If oldTip is reachable only through the
// second parent of a merge, the diff from oldTip to that merge is the first step.
func (s *RecordStore) listLandingSteps(ctx context.Context, oldTip, newTip git.ID) ([]commitStep, error) {
	steps, err := s.listFirstParentSteps(ctx, newTip, oldTip)
	if err != nil {
		return nil, err
	}
	if len(steps) == 0 || steps[0].Parent == oldTip {
		return steps, nil
	}
	var searchErr error
	mergeIndex := sort.Search(len(steps), func(i int) bool {
		containsOldTip, err := s.Repo.IsAncestor(ctx, oldTip, steps[i].Commit)
		if err != nil {
			searchErr = err
		}
		return containsOldTip
	})
	if searchErr != nil {
		return nil, searchErr
	}
	if mergeIndex == len(steps) {
		return nil, fmt.Errorf("%s is not a descendant of %s", newTip.Short(), oldTip.Short())
	}
	diff, err := s.Repo.Diff(ctx, oldTip, steps[mergeIndex].Tree)
	if err != nil {
		return nil, err
	}
	steps[mergeIndex].Parent = oldTip
	steps[mergeIndex].Content = ComputeFingerprint(diff)
	return steps[mergeIndex:], nil
}
