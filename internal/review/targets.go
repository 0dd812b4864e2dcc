package review

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// MaxStackDepth bounds the walk from a stacked branch to its ancestors, whose records can form a cycle.
const MaxStackDepth = 1000

// FindLastRecord returns the last record of the open changes under a branch name, or nil. Signatures are not verified.
func (s *RecordStore) FindLastRecord(branch string) (*Record, error) {
	changes, err := s.Notes.listOpenChanges(branch)
	if err != nil {
		return nil, err
	}
	entries, err := s.readUnverified(changes)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	return &entries[len(entries)-1].Record, nil
}

// FindParentRecord returns the last record of the change that child is stacked on, or nil.
// The parent's branch name may have been reused, so a change that had child's base as its head is preferred.
func (s *RecordStore) FindParentRecord(child Record) (*Record, error) {
	indexLines, err := s.Notes.readLines(s.Notes.branchNoteName(child.Target))
	if err != nil {
		return nil, err
	}
	for _, line := range indexLines {
		change, _, _ := strings.Cut(line, " ")
		entries, err := s.readUnverified([]string{change})
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(entries, func(e Entry) bool { return e.Head.Commit == child.Base.Commit }) {
			return &entries[len(entries)-1].Record, nil
		}
	}
	return s.FindLastRecord(child.Target)
}

// HasLanded reports whether the content of record has landed on a branch whose tip is tip.
func (s *RecordStore) HasLanded(ctx context.Context, record Record, tip git.ID) (bool, error) {
	return s.hasLandedOnTarget(ctx, record, Subject{Target: record.Target, TargetTip: tip})
}

// appliesToTarget reports whether record was made for target, or for a stack of unprotected branches that ends at target.
func (s *RecordStore) appliesToTarget(record Record, target string) (bool, error) {
	for range MaxStackDepth {
		if record.Target == target || record.Target == "" {
			return true, nil
		}
		if s.IsProtected(record.Target) {
			return false, nil
		}
		parent, err := s.FindParentRecord(record)
		if err != nil || parent == nil {
			return false, err
		}
		record = *parent
	}
	return false, nil
}

// readUnverified returns the well-formed records of changes in causal order, without verifying signatures.
func (s *RecordStore) readUnverified(changes []string) ([]Entry, error) {
	history := History{Follows: map[string][]string{}}
	for _, change := range changes {
		lines, err := s.Notes.readLines(s.Notes.changeNoteName(change))
		if err != nil {
			return nil, err
		}
		for _, line := range lines {
			if record, payload, _, err := decodeRecord(line); err == nil {
				entry := Entry{Record: record, ID: computeRecordID(payload)}
				history.Active = append(history.Active, entry)
				history.Follows[entry.ID] = entry.Follows
			}
		}
	}
	history.sortCausally(history.Active)
	return history.Active, nil
}

// ListRecordedHeads returns the head commits in the records of each open change under the name branch.
func (s *RecordStore) ListRecordedHeads(branch string) (map[string][]git.ID, error) {
	changeIDs, err := s.Notes.listOpenChanges(branch)
	if err != nil {
		return nil, err
	}
	entries, err := s.readUnverified(changeIDs)
	if err != nil {
		return nil, err
	}
	headsByChange := map[string][]git.ID{}
	for _, entry := range entries {
		headsByChange[entry.Change] = append(headsByChange[entry.Change], entry.Head.Commit)
	}
	return headsByChange, nil
}
