package integrity

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// regression is a test that passes on the base, and whose base version does not pass on the head's code.
type regression struct {
	testID
	output string
	// isUnloadable is true if the base version no longer compiles or imports.
	isUnloadable bool
	// successors are the tests that replace it and pass on the head.
	successors []testID
	// pinningTest is the name of a successor that fails on the base's code, or "".
	pinningTest string
}

// evaluateBaseTests runs the base's tests on the head's code, and classifies each that no longer passes.
func (c *comparison) evaluateBaseTests(ctx context.Context) (checks.Result, error) {
	// The coverage check reports a unit that does not run to its end on the head.
	units := slices.DeleteFunc(slices.Clone(c.units), func(unit toolchain.TestUnit) bool {
		return isAborted(c.head[unit.ID]) || len(listPassedTests(c.base[unit.ID])) == 0
	})
	baseTests := c.newComposite(c.headTree)
	if err := baseTests.runUnits(ctx, units); err != nil {
		return checks.Result{}, err
	}
	var regressions []*regression
	testCount := 0
	for _, unit := range units {
		unitRegressions, err := baseTests.listRegressions(ctx, unit)
		if err != nil {
			return checks.Result{}, err
		}
		regressions = append(regressions, unitRegressions...)
		testCount += len(listPassedTests(c.base[unit.ID]))
	}
	if err := c.findPinningTests(ctx, regressions); err != nil {
		return checks.Result{}, err
	}
	summary := "the base's version of " + text.FormatCount(testCount, "test") + " on the new code"
	return checks.Result{Summary: summary, Findings: c.reportRegressions(regressions)}, nil
}

// listRegressions returns the regressions of unit. A test that fails must fail again in a second run of the entire unit.
func (c *composite) listRegressions(ctx context.Context, unit toolchain.TestUnit) ([]*regression, error) {
	result := c.report[unit.ID]
	if result == nil { // The head's code has no module or directory for unit.
		result = &toolchain.TestResult{BuildFailed: true}
	}
	var unloadable, failed []*regression
	for _, name := range listPassedTests(c.base[unit.ID]) {
		test := testID{unit, name}
		switch status := getStatus(result, name); {
		case getStatus(c.head[unit.ID], name) == toolchain.TestFailed: // The coverage check reports it.
		case status == toolchain.TestFailed:
			failed = append(failed, &regression{testID: test, output: findFailureOutput(result, name)})
		case status == "" && (c.loadErrors[unit.ID] != "" || result.BuildFailed || c.tester.Suite != nil && result.IsFailed()):
			unloadable = append(unloadable, &regression{testID: test, output: cmp.Or(c.loadErrors[unit.ID], result.Output), isUnloadable: true})
		}
	}
	if len(failed) == 0 {
		return unloadable, nil
	}
	treeUnits, err := c.listUnitsIn(ctx, c.tree, []toolchain.TestUnit{unit})
	if err != nil {
		return nil, err
	}
	retry, err := c.tester.RerunUnits(ctx, c.tree, treeUnits)
	if err != nil {
		return nil, err
	}
	// A failure can end its parent test before the later subtests start.
	unloadable = slices.DeleteFunc(unloadable, func(candidate *regression) bool {
		return slices.ContainsFunc(failed, func(parent *regression) bool { return isSubtest(candidate.name, parent.name) })
	})
	regressions := unloadable
	for _, candidate := range failed {
		isParent := slices.ContainsFunc(failed, func(child *regression) bool { return isSubtest(child.name, candidate.name) })
		if isParent || getStatus(retry[unit.ID], candidate.name) == toolchain.TestPassed {
			continue
		}
		candidate.isUnloadable, err = c.usesRemovedName(candidate.output)
		if err != nil {
			return nil, err
		}
		regressions = append(regressions, candidate)
	}
	return regressions, nil
}

// getStatus returns the status of the test name, or "" if result does not have it. A test that ended the process has failed.
func getStatus(result *toolchain.TestResult, name string) toolchain.TestStatus {
	if result == nil {
		return ""
	}
	for _, failure := range result.Failures {
		if isFailureOf(failure, name) {
			return toolchain.TestFailed
		}
	}
	return result.Tests[name]
}

func isFailureOf(failure toolchain.TestFailure, name string) bool {
	return failure.GetTestKey() == name || isSubtest(failure.GetTestKey(), name)
}

func isSubtest(name, parentName string) bool {
	suffix, ok := strings.CutPrefix(name, parentName)
	return ok && (strings.HasPrefix(suffix, " > ") || (strings.HasPrefix(suffix, "/") && isGoTestName(parentName)))
}

// findFailureOutput returns the output of the failed test name or of its first failed subtest, or else,
// if the run has no other failure, that of the entire run.
func findFailureOutput(result *toolchain.TestResult, name string) string {
	for _, failure := range result.Failures {
		if failure.Output != "" && isFailureOf(failure, name) {
			return failure.Output
		}
	}
	if len(result.Failures) > 1 {
		return ""
	}
	return result.Output
}

// hasImportError reports whether output has an interpreter's error for a missing module or export.
func hasImportError(output string) bool {
	return containsMarker(output, []string{
		"Cannot find module", "Cannot find package", "does not provide an export named", "Named export '", "ERR_PACKAGE_PATH_NOT_EXPORTED",
		"ModuleNotFoundError", "ImportError", "LoadError",
	})
}

// usesRemovedName reports whether output, a failure in a suite, is about a module or a name that the change removes.
// In a dynamic language, a test that imports a removed function fails only when it calls the function.
func (c *comparison) usesRemovedName(output string) (bool, error) {
	if c.tester.Suite == nil {
		return false, nil
	}
	if hasImportError(output) {
		return true, nil
	}
	pattern := regexp.MustCompile(`(\w+)\)? is not a (?:function|constructor)|has no attribute '(\w+)'|undefined method .(\w+)`)
	match := pattern.FindStringSubmatch(output)
	if match == nil {
		return false, nil
	}
	namePattern := regexp.MustCompile(`\b` + cmp.Or(match[1:]...) + `\b`)
	for _, file := range c.codeFiles {
		baseContent, err := readContent(c.input.Repo, git.Entry{Mode: file.OldMode, ID: file.OldID})
		if err != nil {
			return false, err
		}
		headContent, err := readContent(c.input.Repo, git.Entry{Mode: file.Mode, ID: file.ID})
		if err != nil {
			return false, err
		}
		if len(namePattern.FindAllString(headContent, -1)) < len(namePattern.FindAllString(baseContent, -1)) {
			return true, nil
		}
	}
	return false, nil
}

// findPinningTests runs the head's tests on the base's code, and sets the successors and the pinningTest of regressions.
func (c *comparison) findPinningTests(ctx context.Context, regressions []*regression) error {
	var units []toolchain.TestUnit
	for _, current := range regressions {
		if !current.isUnloadable {
			current.successors = c.listSuccessors(current.testID)
		}
		for _, successor := range current.successors {
			units = append(units, successor.unit)
		}
	}
	headTests := c.newComposite(c.input.Base)
	if err := headTests.runUnits(ctx, units); err != nil {
		return err
	}
	for _, current := range regressions {
		for _, successor := range current.successors {
			// A successor without a status does not compile or import on the base.
			if status := getStatus(headTests.report[successor.unit.ID], successor.name); status == toolchain.TestFailed || status == "" {
				current.pinningTest = successor.name
				break
			}
		}
	}
	return nil
}
