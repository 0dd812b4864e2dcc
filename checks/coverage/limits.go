package coverage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
)

// tolerance lets a percentage that equals its limit pass despite floating-point error.
const tolerance = 1e-9

// applyLimits returns the coverage statistics of a change, and a finding for each of maxDrop and minChanged that it violates.
func applyLimits(before, after profile.Profile, diff []git.FileDiff, maxDrop, minChanged policies.Percent) checks.Result {
	baseCounts, headCounts := before.CountStatements(), after.CountStatements()
	if headCounts.Total == 0 {
		return checks.Result{Summary: "no statements to cover"}
	}
	changedCounts, uncovered := countChangedStatements(after, diff)
	statistics := &checks.Coverage{
		Before: roundPercent(baseCounts.Percent()), After: *roundPercent(headCounts.Percent()), Changed: roundPercent(changedCounts.Percent()),
		Uncovered:  uncovered,
		Statements: checks.Statements{Before: baseCounts.Total, After: headCounts.Total, Changed: changedCounts.Total},
	}
	result := checks.Result{Coverage: statistics, Summary: fmt.Sprintf("total %.1f%%", statistics.After)}
	if statistics.Before != nil {
		result.Summary = fmt.Sprintf("total %.1f%% → %.1f%%", *statistics.Before, statistics.After)
	}
	changedRatio := fmt.Sprintf("%d of %s", changedCounts.Covered, text.FormatCount(changedCounts.Total, "changed statement"))
	if statistics.Changed != nil {
		result.Summary += ", " + changedRatio + " covered"
	}
	if computeDrop(baseCounts, headCounts) > float64(maxDrop)+tolerance {
		losses := listLosses(before, after, diff)
		finding := checks.Finding{
			Rule: ruleDrop, Severity: policies.High, Path: losses[0].path, Line: losses[0].firstUncoveredLine,
			Message: fmt.Sprintf("total coverage falls from %.2f%% to %.2f%%, and may fall by %g at most: add tests",
				*statistics.Before, statistics.After, maxDrop),
			Detail: formatList("Coverage fell most in:", losses, formatLoss),
		}
		if index := slices.IndexFunc(uncovered, func(span checks.Span) bool { return span.Path == finding.Path }); index >= 0 {
			finding.Line = uncovered[index].Start
		}
		result.Findings = append(result.Findings, finding)
	}
	if percent := changedCounts.Percent(); percent != nil && *percent < float64(minChanged)-tolerance {
		result.Findings = append(result.Findings, checks.Finding{
			Rule: ruleChanged, Severity: policies.High, Path: uncovered[0].Path, Line: uncovered[0].Start,
			Message: fmt.Sprintf("tests cover %s (%.1f%%), and must cover %g%%: add tests", changedRatio, *percent, minChanged),
			Detail:  formatList("No test covers:", uncovered, formatSpan),
		})
	}
	return result
}

// computeDrop returns the decrease of total coverage in percentage points. Deleting covered code also lowers
// the total, so the result is capped at the increase in uncovered statements as a percentage of after.Total.
func computeDrop(before, after profile.Counts) float64 {
	if before.Total == 0 || after.Total == 0 {
		return 0
	}
	return min(*before.Percent()-*after.Percent(), 100*float64(after.Uncovered()-before.Uncovered())/float64(after.Total))
}

func roundPercent(percent *float64) *float64 {
	if percent == nil {
		return nil
	}
	return new(math.Round(*percent*100) / 100)
}

// countChangedStatements counts the statements on the lines that diff adds, and returns the uncovered ranges of those lines.
func countChangedStatements(headProfile profile.Profile, diff []git.FileDiff) (profile.Counts, []checks.Span) {
	var counts profile.Counts
	uncovered := []checks.Span{}
	for _, file := range diff {
		if len(headProfile[file.Path]) == 0 {
			continue
		}
		isAddedCode := findAddedCode(file)
		uncoveredLines := map[int]bool{}
		for _, block := range headProfile[file.Path] {
			changedLineCount := 0
			for line := block.StartLine; line <= block.EndLine && block.StatementCount > 0; line++ {
				if !isAddedCode[line] {
					continue
				}
				changedLineCount++
				if !block.Covered {
					uncoveredLines[line] = true
				}
			}
			// A profile has no positions for the statements in a block, so assume one statement per line.
			if block.EndLine > block.StartLine || changedLineCount == 0 {
				block.StatementCount = min(block.StatementCount, changedLineCount)
			}
			counts.AddBlocks(block)
		}
		for _, line := range slices.Sorted(maps.Keys(uncoveredLines)) {
			if uncoveredLines[line-1] {
				uncovered[len(uncovered)-1].End = line
			} else {
				uncovered = append(uncovered, checks.Span{Path: file.Path, Start: line, End: line})
			}
		}
	}
	return counts, uncovered
}

// findAddedCode maps the number of each line that file adds to whether it has more than punctuation or a comment.
func findAddedCode(file git.FileDiff) map[int]bool {
	isAddedCode := map[int]bool{}
	for _, hunk := range file.Hunks {
		for number, line := range hunk.Lines() {
			line = strings.Trim(line, " \t{}(),;")
			isAddedCode[number] = line != "" && !strings.HasPrefix(line, "//")
		}
	}
	return isAddedCode
}

// coverageLoss is the increase in the uncovered statements of one file.
type coverageLoss struct {
	path               string
	firstUncoveredLine int
	statementCount     int
}

// listLosses returns the losses in descending order. It is not empty if computeDrop is positive.
func listLosses(before, after profile.Profile, diff []git.FileDiff) []coverageLoss {
	basePaths := map[string]string{}
	for _, file := range diff {
		basePaths[file.Path] = file.OldPath
	}
	var losses []coverageLoss
	for path, blocks := range after {
		var baseCounts, headCounts profile.Counts
		baseCounts.AddBlocks(before[cmp.Or(basePaths[path], path)]...)
		headCounts.AddBlocks(blocks...)
		if increase := headCounts.Uncovered() - baseCounts.Uncovered(); increase > 0 {
			index := slices.IndexFunc(blocks, func(block profile.Block) bool { return !block.Covered && block.StatementCount > 0 })
			losses = append(losses, coverageLoss{path: path, firstUncoveredLine: blocks[index].StartLine, statementCount: increase})
		}
	}
	slices.SortFunc(losses, func(a, b coverageLoss) int {
		return cmp.Or(b.statementCount-a.statementCount, strings.Compare(a.path, b.path))
	})
	return losses
}

func formatLoss(loss coverageLoss) string {
	return loss.path + ": " + text.FormatCount(loss.statementCount, "more untested statement")
}

func formatSpan(span checks.Span) string {
	if span.Start == span.End {
		return fmt.Sprintf("%s:%d", span.Path, span.Start)
	}
	return fmt.Sprintf("%s:%d-%d", span.Path, span.Start, span.End)
}

// formatList returns title, the first items on one line each, and the number of omitted items.
func formatList[T any](title string, items []T, formatItem func(T) string) string {
	const maxItems = 8
	lines := []string{title}
	for _, item := range items[:min(len(items), maxItems)] {
		lines = append(lines, formatItem(item))
	}
	if len(items) > maxItems {
		lines = append(lines, fmt.Sprintf("and %d more", len(items)-maxItems))
	}
	return strings.Join(lines, "\n")
}
