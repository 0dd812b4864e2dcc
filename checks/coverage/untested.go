package coverage

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
)

// findUntestedChange returns an inconclusive result if the tests of the changed code were filtered out or fail in
// both revisions, and otherwise the zero Result. Every failure in d.head.results must be pre-existing.
func (d *driver) findUntestedChange(ctx context.Context) (checks.Result, error) {
	isCounted := func(file git.FileDiff) bool { return !d.input.Policy.Coverage.Exclude.MatchPath(file.Path) }
	if d.head.external != nil || !slices.ContainsFunc(d.diff, isCounted) {
		return checks.Result{}, nil
	}
	anyTestPasses := slices.ContainsFunc(d.changedUnits, d.head.hasPassedTest)
	for _, unit := range d.changedUnits {
		result := d.head.results[unit.ID]
		isOnlyEvidence := !d.head.hasPassedTest(unit) && (!anyTestPasses || d.changesAnyFile(unit.Files))
		switch {
		case result.BuildFailed:
		case isOnlyEvidence && result.IsFailed():
			return d.reportUntested(unit, "no test of "+unit.Name+" passes, with or without this change"), nil
		case isOnlyEvidence && result.IsFiltered:
			return d.reportUntested(unit, "none of the tests of "+unit.Name+" ran"), nil
		case d.hasFilteredTests(unit):
			baseCount := d.base.results[unit.ID].PassCount
			reason := fmt.Sprintf("existing tests of %s were filtered out: %d pass, and %d did before", unit.Name, result.PassCount, baseCount)
			return d.reportUntested(unit, reason), nil
		}
	}
	for _, unit := range filterUnits(d.changedUnits, d.head.isFailed) {
		untestedPath, err := d.findFileWithOnlyFailingTests(ctx, unit)
		if err != nil {
			return checks.Result{}, err
		}
		if untestedPath != "" {
			return d.reportUntested(unit, "every test that reaches the changes in "+untestedPath+" fails, with or without them"), nil
		}
	}
	return checks.Result{}, nil
}

func (d *driver) reportUntested(unit toolchain.TestUnit, reason string) checks.Result {
	advice := "Make those tests run and pass, or list the path under coverage.exclude in " + policies.File +
		", or have an approver run: sentinel accept coverage"
	summary := reason + ", so the change is untested.\n" + advice
	return checks.Result{Status: checks.Inconclusive, Summary: summary, Next: d.runner.FormatCommand(unit, "")}
}

// hasFilteredTests reports whether fewer tests of unit pass than on the base because of a focused test, or because of a
// setting outside the test files. A change that deletes a line may delete the data from which tests are generated.
func (d *driver) hasFilteredTests(unit toolchain.TestUnit) bool {
	base, head := d.base.results[unit.ID], d.head.results[unit.ID]
	if base == nil || head.IsFailed() || head.PassCount >= base.PassCount {
		return false
	}
	addsFocusedTest := func(file git.FileDiff) bool { return isTestPath(file.Path) && addsAnyText(file, ".only(", ".only.") }
	editsTests := func(file git.FileDiff) bool { return isTestPath(file.Path) || isTestPath(file.OldPath) }
	deletesContent := func(file git.FileDiff) bool {
		return file.Removed > 0 || file.Status == git.Deleted || file.Status == git.Renamed
	}
	switch {
	case len(unit.Files) == 0 && slices.ContainsFunc(d.diff, addsFocusedTest):
		return true
	case slices.ContainsFunc(d.diff, editsTests):
		return false
	case head.PassCount == 0 && head.Tests != nil:
		return true
	}
	return head.Tests != nil && len(head.Tests) < len(base.Tests) && !slices.ContainsFunc(d.diff, deletesContent)
}

// addsAnyText reports whether a line that file adds contains one of substrings.
func addsAnyText(file git.FileDiff, substrings ...string) bool {
	return slices.ContainsFunc(file.Hunks, func(hunk git.Hunk) bool {
		return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(hunk.Text, substring) })
	})
}

// findFileWithOnlyFailingTests returns a changed file whose changes are reached by a failing test of failedUnit and by no
// passing test, or "". It runs failedUnit without its failing tests and then, if a file remains, the other changed units.
func (d *driver) findFileWithOnlyFailingTests(ctx context.Context, failedUnit toolchain.TestUnit) (string, error) {
	files := d.listFilesReachedByFailures(d.head.results[failedUnit.ID])
	otherUnits := filterUnits(d.changedUnits, func(unit toolchain.TestUnit) bool {
		return unit.ID != failedUnit.ID && d.head.hasPassedTest(unit)
	})
	for _, unit := range append([]toolchain.TestUnit{failedUnit}, otherUnits...) {
		if len(files) == 0 {
			return "", nil
		}
		request := toolchain.TestRequest{Tree: d.head.tree, Units: []toolchain.TestUnit{unit}, CoversDependencies: true}
		for _, failure := range d.head.results[unit.ID].Failures {
			request.Skip = append(request.Skip, failure.Name)
		}
		report, err := d.executeTests(ctx, request)
		if err != nil {
			return "", err
		}
		files = slices.DeleteFunc(files, func(file reachedFile) bool { return coversAnyLine(report[unit.ID].Profile[file.path], file.lines) })
	}
	if len(files) == 0 {
		return "", nil
	}
	return files[0].path, nil
}

// reachedFile is a changed file that a failing test may reach. It is tested if a passing test covers one of lines.
type reachedFile struct {
	path  string
	lines []int
}

// listFilesReachedByFailures returns the changed files whose added statements the failed run result
// covers, or whose enclosing function a failing test refers to. Such a test may have stopped before the call.
func (d *driver) listFilesReachedByFailures(result *toolchain.TestResult) []reachedFile {
	if result.ListReachedLines == nil {
		return nil
	}
	headProfile := mergeProfiles(d.head.results)
	var files []reachedFile
	for _, file := range d.diff {
		var lines []int
		for line, isCode := range findAddedCode(file) {
			containsLine := func(block profile.Block) bool { return block.StartLine <= line && line <= block.EndLine }
			if isCode && slices.ContainsFunc(headProfile[file.Path], containsLine) {
				lines = append(lines, line)
			}
		}
		if len(lines) == 0 || d.input.Policy.Coverage.Exclude.MatchPath(file.Path) {
			continue
		}
		if coversAnyLine(result.Profile[file.Path], lines) {
			files = append(files, reachedFile{path: file.Path, lines: lines})
		} else if functionLines := result.ListReachedLines(file.Path, lines); len(functionLines) > 0 {
			files = append(files, reachedFile{path: file.Path, lines: append(lines, functionLines...)})
		}
	}
	return files
}

func coversAnyLine(blocks []profile.Block, lines []int) bool {
	return slices.ContainsFunc(blocks, func(block profile.Block) bool {
		return block.Covered && slices.ContainsFunc(lines, func(line int) bool { return block.StartLine <= line && line <= block.EndLine })
	})
}
