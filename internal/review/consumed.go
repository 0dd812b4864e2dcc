package review

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// entryGroups contains the records of one change, classified relative to a subject.
type entryGroups struct {
	active []Entry
	// consumed are the records whose content has landed, and their predecessors.
	consumed []Entry
	// late are the records that were created after a landing subject had landed.
	late []Entry
}

// classifyEntries classifies entries, which must be in causal order.
func (s *RecordStore) classifyEntries(ctx context.Context, subject Subject, entries []Entry, history History) (entryGroups, error) {
	var groups entryGroups
	precedesConsumed := map[string]bool{}
	precedesConsumedSigned := map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if subject.IsLanding && entry.TargetTip != subject.TargetTip {
			isLate, err := s.Repo.IsAncestor(ctx, subject.Head.Commit, entry.TargetTip)
			if err == nil && isLate {
				groups.late = append(groups.late, entry)
				continue
			}
		}
		// Only a signed successor can consume an objection.
		isConsumed := precedesConsumedSigned[entry.ID] || (precedesConsumed[entry.ID] && entry.Kind != Objection)
		if !isConsumed {
			hasLanded, err := s.hasLandedOnTarget(ctx, entry.Record, subject)
			if err != nil {
				return entryGroups{}, err
			}
			if !hasLanded {
				groups.active = append(groups.active, entry)
				continue
			}
		}
		groups.consumed = append(groups.consumed, entry)
		isSigned := entry.Signer != nil
		if precedesConsumedSigned[entry.ID] || (precedesConsumed[entry.ID] && !isSigned) {
			continue // its predecessors are already marked
		}
		for id := range history.listPredecessors(entry) {
			precedesConsumed[id] = true
			precedesConsumedSigned[id] = precedesConsumedSigned[id] || isSigned
		}
	}
	slices.Reverse(groups.active)
	return groups, nil
}

// hasLandedOnTarget reports whether the commits that subject's target has gained since record was created contain
// record's head commit, its ChangeTrailer, or a range with its content.
func (s *RecordStore) hasLandedOnTarget(ctx context.Context, record Record, subject Subject) (bool, error) {
	if record.TargetTip == subject.TargetTip || subject.TargetTip == "" {
		return false, nil
	}
	isMerged, err := s.Repo.IsAncestor(ctx, record.Head.Commit, subject.TargetTip)
	if err != nil || isMerged {
		return isMerged, err
	}
	// All parents are followed, because `git pull` with a merge moves landed commits to the second parent.
	steps, err := s.listSteps(ctx, git.Range{Head: subject.TargetTip, Exclude: []git.ID{record.TargetTip, record.Base.Commit}})
	if err != nil {
		return false, err
	}
	prefixSums := map[git.ID]Fingerprint{} // the sum of the first-parent fingerprints up to a commit
	startsByPrefixSum := map[Fingerprint][]git.ID{}
	for _, step := range steps {
		if slices.Contains(step.ChangeIDs, record.Change) {
			return true, nil
		}
		parentSum := prefixSums[step.Parent]
		startsByPrefixSum[parentSum] = append(startsByPrefixSum[parentSum], step.Parent)
		prefixSums[step.Commit] = parentSum + step.Content
		for _, start := range startsByPrefixSum[prefixSums[step.Commit]-record.Content] {
			matches, err := s.matchesRange(ctx, record, subject.Target, start, step.Revision)
			if err != nil || matches {
				return matches, err
			}
		}
	}
	return false, nil
}

// matchesRange reports whether the commits after start, up to end, on the branch target have the content of record.
func (s *RecordStore) matchesRange(ctx context.Context, record Record, target string, start git.ID, end Revision) (bool, error) {
	rangeSubject, err := s.newRangeSubject(target, start, end, record.Content)
	if err != nil {
		return false, err
	}
	difference, err := s.describeDifference(ctx, record, rangeSubject)
	if err != nil || difference != "" {
		return false, err
	}
	if start == "" {
		return true, nil
	}
	return s.Repo.IsAncestor(ctx, start, end.Commit)
}
