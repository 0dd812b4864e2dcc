package patterns

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// violationKey identifies a forbidden line independently of its location and whitespace.
type violationKey struct {
	rule *compiledRule
	text string
}

func (h ruleHit) toViolationKey() violationKey { return violationKey{h.rule, stripWhitespace(h.text)} }

// filterPreexisting removes moved lines from hits, which is parallel to diff. Each removed line cancels one
// identical added line, so a copy is still reported. Moves within a file are paired before moves between
// files.
func (s *changeScanner) filterPreexisting(ctx context.Context, diff []git.FileDiff, hits [][]ruleHit) error {
	if !slices.ContainsFunc(diff, s.mayRemoveLines) {
		return nil
	}
	hitKeys := map[violationKey]bool{}
	hitRules := map[*compiledRule]bool{}
	for _, fileHits := range hits {
		for _, hit := range fileHits {
			hitKeys[hit.toViolationKey()] = true
			hitRules[hit.rule] = true
		}
	}
	if len(hitKeys) == 0 {
		return nil
	}
	consumeRemovals := func(hits []ruleHit, removedCounts map[violationKey]int) []ruleHit {
		return slices.DeleteFunc(hits, func(hit ruleHit) bool {
			key := hit.toViolationKey()
			if removedCounts[key] <= 0 {
				return false
			}
			removedCounts[key]--
			return true
		})
	}
	unmatchedCounts := map[violationKey]int{}
	for i, file := range diff {
		if !s.mayRemoveLines(file) {
			continue
		}
		removedCounts, err := s.countRemovedViolations(ctx, file, hitRules, hitKeys)
		if err != nil {
			return err
		}
		hits[i] = consumeRemovals(hits[i], removedCounts)
		for key, count := range removedCounts {
			unmatchedCounts[key] += max(count, 0)
		}
	}
	for i := range hits {
		hits[i] = consumeRemovals(hits[i], unmatchedCounts)
	}
	return nil
}

func (s *changeScanner) mayRemoveLines(file git.FileDiff) bool {
	return !file.Binary && (file.Removed > 0 || len(s.in.Upstream) > 0)
}

// countRemovedViolations counts, for each of hitKeys, the lines that diff removes. For a staged merge, the
// base count is the maximum over all parents.
func (s *changeScanner) countRemovedViolations(
	ctx context.Context, diff git.FileDiff, hitRules map[*compiledRule]bool, hitKeys map[violationKey]bool,
) (map[violationKey]int, error) {
	countViolations := func(version git.Entry, includesLine func(line int) bool) (map[violationKey]int, error) {
		selectedRules := s.selectRules(version.Path, func(rule *compiledRule) bool { return hitRules[rule] })
		if version.ID == "" || !version.Mode.IsRegular() || len(selectedRules) == 0 {
			return nil, nil
		}
		object, err := s.in.Repo.Read(string(version.ID))
		if err != nil {
			return nil, err
		}
		content := string(object.Data)
		selectedRules = slices.DeleteFunc(selectedRules, func(rule *compiledRule) bool { return !rule.mayMatch(content) })
		hits, err := s.newSourceFile(version.Path, version.Mode, content).applyRules(ctx, selectedRules)
		if err != nil {
			return nil, err
		}
		counts := map[violationKey]int{}
		for _, hit := range hits {
			if key := hit.toViolationKey(); hitKeys[key] && includesLine(hit.line) {
				counts[key]++
			}
		}
		return counts, nil
	}
	versions := []git.Entry{{Path: diff.OldPath, Mode: diff.OldMode, ID: diff.OldID}}
	for _, tree := range s.in.Upstream {
		entry, err := s.in.Repo.Files(tree).FindEntry(diff.Path)
		if err != nil {
			return nil, err
		}
		versions = append(versions, entry)
	}
	removedCounts := map[violationKey]int{}
	for _, version := range versions {
		baseCounts, err := countViolations(version, func(int) bool { return true })
		if err != nil {
			return nil, err
		}
		for key, count := range baseCounts {
			removedCounts[key] = max(removedCounts[key], count)
		}
	}
	if len(removedCounts) == 0 {
		return removedCounts, nil
	}
	isAdded := newAddedLinePredicate(diff)
	headEntry := git.Entry{Path: diff.Path, Mode: diff.Mode, ID: diff.ID}
	unchangedCounts, err := countViolations(headEntry, func(line int) bool { return !isAdded(line) })
	if err != nil {
		return nil, err
	}
	for key, count := range unchangedCounts {
		removedCounts[key] -= count
	}
	return removedCounts, nil
}
