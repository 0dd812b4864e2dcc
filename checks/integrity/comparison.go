package integrity

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/coverage"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// comparison evaluates the edited tests of one runner.
type comparison struct {
	input    *checks.Input
	tester   *coverage.Tester
	sources  *testSources
	headTree git.ID
	// testFiles and codeFiles partition the diff.
	testFiles, codeFiles []git.FileDiff
	// units are the base's units that testFiles belong to.
	units      []toolchain.TestUnit
	base, head toolchain.TestReport
	// isIncomplete is true if a result was unavailable, so that the findings must not be cached.
	isIncomplete bool
}

// compareTests returns the findings that come from test results. The status is Skipped if diff edits no existing test.
func compareTests(ctx context.Context, input *checks.Input, diff []git.FileDiff, sources *testSources) (checks.Result, error) {
	if len(input.Policy.Coverage.Stages) == 0 {
		return checks.Result{Summary: "the policy runs no tests"}, nil
	}
	if !slices.ContainsFunc(diff, func(file git.FileDiff) bool { return isTestFile(file.Path) || isTestFile(file.OldPath) }) {
		return checks.NewSkippedResult(""), nil
	}
	headTree, err := input.Tree()
	if err != nil {
		return checks.Result{}, err
	}
	testers, closeSnapshot, err := coverage.OpenTesters(input, diff, headTree)
	if err != nil {
		return checks.Result{}, err
	}
	defer closeSnapshot()
	var parts checks.ResultCombiner
	for _, tester := range testers {
		isTest := isGoTestFile
		if tester.Suite != nil {
			isTest = newSuiteFileMatcher(*tester.Suite)
		}
		current := &comparison{input: input, tester: tester, sources: sources, headTree: headTree}
		current.testFiles, current.codeFiles = partitionDiff(diff, isTest)
		result, err := current.runCached(ctx)
		if tester.IsOptional && errors.Is(err, toolchain.ErrMissingTool) {
			parts.Add(current.reportNotCompared("the test tool is not installed"), nil)
			continue
		}
		parts.Add(result, err)
	}
	return parts.Combine()
}

// runCached returns the result of c.run. It caches a complete result that does not block.
func (c *comparison) runCached(ctx context.Context) (checks.Result, error) {
	if len(c.testFiles) == 0 {
		return checks.NewSkippedResult(""), nil
	}
	skipReason, err := c.tester.Runner.FindSkipReason(ctx, slices.Concat(c.testFiles, c.codeFiles))
	if err != nil {
		return checks.Result{}, err
	}
	if skipReason != "" {
		return checks.NewSkippedResult(skipReason), nil
	}
	if err := c.selectUnits(ctx); err != nil {
		return checks.Result{}, err
	}
	if len(c.units) == 0 {
		return checks.NewSkippedResult(""), nil
	}
	if c.tester.HasExternalReport {
		return c.reportNotCompared("a coverage report replaces the test run"), nil
	}
	fingerprint, err := c.tester.ComputeFingerprint(ctx)
	if err != nil {
		if c.isCoverageBlocked() {
			return c.reportNotCompared("the tests could not run"), nil
		}
		return checks.Result{}, err
	}
	key := cache.NewKey(Name, fingerprint, string(c.input.Base), string(c.headTree), fmt.Sprint(c.input.Policy.Coverage))
	if result, ok := cache.Get[checks.Result](c.input.Cache, key); ok {
		result.Cached = true
		return result, nil
	}
	result, err := c.run(ctx)
	if err != nil {
		return checks.Result{}, err
	}
	if !c.isIncomplete && !slices.ContainsFunc(result.Findings, func(finding checks.Finding) bool { return finding.Failure }) {
		for i := range result.Findings {
			result.Findings[i].Message = c.input.Redact(result.Findings[i].Message)
		}
		cache.Put(c.input.Cache, key, result)
	}
	return result, nil
}

// isCoverageBlocked waits for the coverage check, whose results are reused and whose tests may hold a port or a database.
func (c *comparison) isCoverageBlocked() bool {
	return c.input.WaitForCheck(coverage.Check.Name).Execution == checks.Blocked
}

// selectUnits sets c.units. A Go file belongs to the package in its directory, and a data file to each package above it.
func (c *comparison) selectUnits(ctx context.Context) error {
	units, err := c.tester.Runner.ListUnits(ctx, c.input.Base)
	if err != nil {
		return err
	}
	c.units = slices.DeleteFunc(units, func(unit toolchain.TestUnit) bool {
		return c.tester.Suite == nil && !slices.ContainsFunc(c.testFiles, func(file git.FileDiff) bool { return isInPackage(file.OldPath, unit) })
	})
	return nil
}

// isInPackage reports whether the Go package unit has tests, and filePath is one of them or is test data that they may read.
// The data in a test directory can be read by every package below that directory's parent.
func isInPackage(filePath string, unit toolchain.TestUnit) bool {
	if !slices.ContainsFunc(unit.Files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		return false
	}
	if strings.HasSuffix(filePath, "_test.go") && !strings.Contains("/"+filePath, "/testdata/") {
		return path.Dir(filePath) == unit.Directory
	}
	directories := strings.Split(path.Dir(filePath), "/")
	testIndex := slices.IndexFunc(directories, func(name string) bool { return text.IsOneOf(name, testDirectoryNames) })
	parent := strings.Join(directories[:max(testIndex, 0)], "/")
	return parent == "" || strings.HasPrefix(unit.Directory+"/", parent+"/")
}

func (c *comparison) editsExistingTests() bool {
	return slices.ContainsFunc(c.testFiles, c.sources.editsExistingTests)
}

func (c *comparison) run(ctx context.Context) (checks.Result, error) {
	if c.isCoverageBlocked() {
		c.isIncomplete = true
		return c.reportNotCompared("the tests could not run"), nil
	}
	if err := c.collectResults(ctx); err != nil {
		return checks.Result{}, err
	}
	lostTests := c.listLostTests()
	// A new test can also disable the others, as it.only does.
	if len(lostTests) == 0 && !c.editsExistingTests() {
		return checks.NewSkippedResult(""), nil
	}
	result := checks.Result{Summary: "tests are edited, and the code that they test is not"}
	skipReason, err := c.tester.Runner.FindSkipReason(ctx, c.codeFiles)
	if err != nil {
		return checks.Result{}, err
	}
	if len(c.codeFiles) > 0 && skipReason == "" {
		if c.tester.Suite != nil && c.base[c.units[0].ID] != nil && len(c.base[c.units[0].ID].Tests) == 0 {
			c.isIncomplete = true
			return c.reportNotCompared(c.units[0].Name + " reports no per-test results on the base"), nil
		}
		result, err = c.evaluateBaseTests(ctx)
		if err != nil {
			return checks.Result{}, err
		}
	}
	result.Findings = append(result.Findings, c.reportLostTests(lostTests)...)
	return result, nil
}

// collectResults sets c.base and c.head, and removes from c.units those without comparable results.
// It runs a unit only if the change edits an existing test and the coverage check has no result for it.
func (c *comparison) collectResults(ctx context.Context) error {
	headUnits, err := c.listUnitsIn(ctx, c.headTree, c.units)
	if err != nil {
		return err
	}
	if c.editsExistingTests() {
		c.base, err = c.tester.RunMissingUnits(ctx, c.input.Base, c.units)
		if err != nil {
			return err
		}
		c.head, err = c.tester.RunMissingUnits(ctx, c.headTree, headUnits)
		if err != nil {
			return err
		}
	} else {
		c.base = c.tester.LoadResults(c.input.Base, c.units)
		c.head = c.tester.LoadResults(c.headTree, headUnits)
	}
	c.isIncomplete = len(c.base) < len(c.units) || len(c.head) < len(headUnits)
	for _, unit := range c.units {
		if !slices.ContainsFunc(headUnits, func(headUnit toolchain.TestUnit) bool { return headUnit.ID == unit.ID }) {
			c.head[unit.ID] = &toolchain.TestResult{}
		}
	}
	c.units = slices.DeleteFunc(c.units, func(unit toolchain.TestUnit) bool {
		base, head := c.base[unit.ID], c.head[unit.ID]
		c.isIncomplete = c.isIncomplete || base.IsFailed() || head.IsFailed()
		return base == nil || head == nil
	})
	return nil
}

// listUnitsIn returns the units of tree that have the ID of one of units.
func (c *comparison) listUnitsIn(ctx context.Context, tree git.ID, units []toolchain.TestUnit) ([]toolchain.TestUnit, error) {
	treeUnits, err := c.tester.Runner.ListUnits(ctx, tree)
	if err != nil {
		return nil, err
	}
	isSelected := map[string]bool{}
	for _, unit := range units {
		isSelected[unit.ID] = true
	}
	return slices.DeleteFunc(treeUnits, func(unit toolchain.TestUnit) bool { return !isSelected[unit.ID] }), nil
}

// reportNotCompared returns a result with one notice, or a skipped one if the change edits no existing test or no other file.
func (c *comparison) reportNotCompared(reason string) checks.Result {
	editedIndex := slices.IndexFunc(c.testFiles, c.sources.editsExistingTests)
	if editedIndex < 0 || len(c.codeFiles) == 0 {
		return checks.NewSkippedResult("")
	}
	message := "existing tests are edited, and their base versions were not run on the new code, because " + reason
	finding := newNotice(ruleNotCompared, c.testFiles[editedIndex].Path, 0, message)
	return checks.Result{Summary: "the edited tests are not compared", Findings: []checks.Finding{finding}}
}

// testID identifies a test of the base.
type testID struct {
	unit toolchain.TestUnit
	name string
}

// listLostTests returns the tests that pass on the base, and that the head skips or does not report.
func (c *comparison) listLostTests() []testID {
	var tests []testID
	for _, unit := range c.units {
		head := c.head[unit.ID]
		for _, name := range listPassedTests(c.base[unit.ID]) {
			if head.Tests[name] == toolchain.TestSkipped || (head.Tests[name] == "" && !isAborted(head)) {
				tests = append(tests, testID{unit, name})
			}
		}
	}
	return tests
}

func listPassedTests(result *toolchain.TestResult) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(result.Tests)), func(name string) bool { return result.Tests[name] != toolchain.TestPassed })
}

// isAborted reports whether result may lack tests because the run failed before it reached them.
func isAborted(result *toolchain.TestResult) bool {
	return result.IsFailed() && (result.BuildFailed || result.Crashed || result.IncompleteReason != "")
}

// findDeclaration returns the declaration of test in sources, or nil.
func (c *comparison) findDeclaration(sources *sourceSet, test testID) *declaration {
	if c.tester.Suite != nil {
		return sources.findDeclaration("", test.name)
	}
	return sources.findDeclaration(test.unit.Directory, test.name)
}
