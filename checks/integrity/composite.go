package integrity

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// maxReductions limits the runs of one composite tree. The Go compiler reports at most ten errors in each.
const maxReductions = 30

// composite is a tree with the code of one revision and the test files of the other.
type composite struct {
	*comparison
	codeTree git.ID
	// overrides replace the entries of codeTree, by path. An entry without an ID is a deletion.
	overrides map[string]git.Entry
	// tree is the last tree that was written, and report has the last result of each unit.
	tree   git.ID
	report toolchain.TestReport
	// loadErrors has, by unit ID, the output of the first run that failed to compile or to import.
	loadErrors map[string]string
}

// newComposite returns codeTree, which is the base or the head, with the other revision's version of each changed test file.
func (c *comparison) newComposite(codeTree git.ID) *composite {
	overrides := map[string]git.Entry{}
	var restoredEntries []git.Entry
	for _, file := range c.testFiles {
		removed := git.Entry{Path: file.Path, Mode: file.Mode, ID: file.ID}
		restored := git.Entry{Path: file.OldPath, Mode: file.OldMode, ID: file.OldID}
		if codeTree != c.headTree {
			removed, restored = restored, removed
		}
		if removed.ID != "" {
			overrides[removed.Path] = git.Entry{}
		}
		if restored.ID != "" {
			restoredEntries = append(restoredEntries, restored)
		}
	}
	for _, entry := range restoredEntries {
		overrides[entry.Path] = entry
	}
	return &composite{comparison: c, codeTree: codeTree, overrides: overrides, report: toolchain.TestReport{}, loadErrors: map[string]string{}}
}

func (c *composite) writeTree(ctx context.Context) error {
	var diff []git.FileDiff
	for filePath, entry := range c.overrides {
		diff = append(diff, git.FileDiff{Path: filePath, Mode: entry.Mode, ID: entry.ID})
	}
	tree, err := c.input.Repo.Files(c.codeTree).WithDiff(diff).WriteTree(ctx)
	if err != nil {
		return err
	}
	c.tree = tree
	return nil
}

// runUnits fills c.report. While a unit does not compile or import, it removes the
// tests that cause the error and runs the unit again, so that they do not hide the others.
func (c *composite) runUnits(ctx context.Context, units []toolchain.TestUnit) error {
	for run := 0; run < maxReductions && len(units) > 0; run++ {
		if err := c.writeTree(ctx); err != nil {
			return err
		}
		treeUnits, err := c.listUnitsIn(ctx, c.tree, units)
		if err != nil {
			return err
		}
		report, err := c.tester.RunMissingUnits(ctx, c.tree, treeUnits)
		if err != nil {
			return err
		}
		maps.Copy(c.report, report)
		units = nil
		for _, unit := range treeUnits {
			isReduced, err := c.removeLoadErrors(ctx, unit, report[unit.ID])
			if err != nil {
				return err
			}
			if isReduced {
				units = append(units, unit)
			}
		}
	}
	return nil
}

// removeLoadErrors removes from c.overrides what kept the tests of unit from starting. It reports whether it removed anything.
func (c *composite) removeLoadErrors(ctx context.Context, unit toolchain.TestUnit, result *toolchain.TestResult) (bool, error) {
	if !result.IsFailed() {
		return false, nil
	}
	output := strings.TrimSpace(result.Failures[0].Output + "\n" + result.Output)
	for _, failure := range result.Failures {
		if failure.Cause == toolchain.DiskFull || (failure.Cause == toolchain.ProcessKilled && failure.Name == "") {
			return false, problem.Blockedf("the edited tests of %s could not be compared, because %s", unit.Name, failure.Cause)
		}
	}
	if !result.BuildFailed && (c.tester.Suite == nil || c.hasStartedTests(unit, result)) {
		return false, nil
	}
	if c.loadErrors[unit.ID] == "" {
		c.loadErrors[unit.ID] = output
	}
	if c.tester.Suite == nil {
		return c.removeGoDeclarations(ctx, unit, output)
	}
	return hasImportError(output) && c.removeFirstMentionedFile(output), nil
}

// hasStartedTests reports whether result has a status for a test of the base or the head, and not only for files that failed to import.
func (c *composite) hasStartedTests(unit toolchain.TestUnit, result *toolchain.TestResult) bool {
	for name := range result.Tests {
		if c.base[unit.ID].Tests[name] == toolchain.TestPassed || c.head[unit.ID].Tests[name] == toolchain.TestPassed {
			return true
		}
	}
	return false
}

// removeFirstMentionedFile removes the restored file that output mentions first. A helper, which
// declares no test, gets the version of c.codeTree instead. It reports whether there is such a file.
func (c *composite) removeFirstMentionedFile(output string) bool {
	firstPath, firstOffset := "", len(output)
	for _, filePath := range slices.Sorted(maps.Keys(c.overrides)) {
		offset := strings.Index(output, strings.TrimPrefix(filePath, path.Clean(c.tester.Suite.Dir)+"/"))
		if c.overrides[filePath].ID != "" && offset >= 0 && offset < firstOffset {
			firstPath, firstOffset = filePath, offset
		}
	}
	if firstPath == "" {
		return false
	}
	delete(c.overrides, firstPath)
	if len(c.sources.base.filesByPath[firstPath].declarations)+len(c.sources.head.filesByPath[firstPath].declarations) > 0 {
		c.overrides[firstPath] = git.Entry{}
	}
	return true
}
