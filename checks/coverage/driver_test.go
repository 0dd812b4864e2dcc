package coverage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

// resultQueue lists the results of a unit's successive runs. The last one repeats.
type resultQueue []toolchain.TestResult

// fakeRunner has the unit "a", which the change affects, and the unit "b", which it does not.
type fakeRunner struct {
	baseTree              git.ID
	head, base, unchanged resultQueue
	baseErr               error
	// changesDependencies gives "a" a different DependencyHash in each tree.
	changesDependencies bool
	// calls has an element such as "base:a" for each unit that ran.
	calls []string
}

func (f *fakeRunner) Spec() *toolchain.Spec {
	return &toolchain.Spec{Name: "fake", Test: &tools.Test{Unit: "unit", Language: "Fake", Download: "fake download"}}
}

func (f *fakeRunner) FindSkipReason(context.Context, []git.FileDiff) (string, error) { return "", nil }

func (f *fakeRunner) ComputeFingerprint(context.Context) ([]string, error) { return nil, nil }

func (f *fakeRunner) FormatCommand(unit toolchain.TestUnit, testName string) string {
	return "fake " + unit.ID + " " + testName
}

func (f *fakeRunner) ListUnits(_ context.Context, tree git.ID) ([]toolchain.TestUnit, error) {
	affected := toolchain.TestUnit{Unit: toolchain.Unit{ID: "a", InputHash: string(tree), Files: []string{"a/a.x"}}, Name: "a", Directory: "a"}
	if f.changesDependencies {
		affected.DependencyHash = string(tree)
	}
	if f.unchanged == nil {
		return []toolchain.TestUnit{affected}, nil
	}
	return []toolchain.TestUnit{affected, {Unit: toolchain.Unit{ID: "b", InputHash: "constant"}, Name: "b", Directory: "b"}}, nil
}

func (f *fakeRunner) RunTests(_ context.Context, _ *snapshot.Snapshot, request toolchain.TestRequest) (toolchain.TestReport, error) {
	report := toolchain.TestReport{}
	for _, unit := range request.Units {
		queue, call := &f.head, "head:"+unit.ID
		if unit.ID == "b" {
			queue = &f.unchanged
		} else if request.Tree == f.baseTree {
			queue = &f.base
		}
		if request.Tree == f.baseTree {
			call = "base:" + unit.ID
		}
		f.calls = append(f.calls, call+strings.Join(request.Filter, ","))
		if queue == &f.base && f.baseErr != nil {
			return nil, f.baseErr
		}
		result := (*queue)[0]
		result.Failures = slices.Clone(result.Failures)
		report[unit.ID] = &result
		if len(*queue) > 1 {
			*queue = (*queue)[1:]
		}
	}
	return report, nil
}

// newPassedResult returns a result that covers coveredCount of the 10 statements in a/a.x.
func newPassedResult(coveredCount int) toolchain.TestResult {
	return toolchain.TestResult{Profile: buildProfile("a/a.x", coveredCount, 10-coveredCount), PassCount: 1}
}

// newFailedResult returns a fully covered result in which failedTests fail, from a tool that names only failures.
func newFailedResult(failedTests ...string) toolchain.TestResult {
	result := newPassedResult(10)
	for _, name := range failedTests {
		result.Failures = append(result.Failures, toolchain.TestFailure{Name: name})
	}
	return result
}

// addPassedTests converts result to that of a tool that names every test.
func addPassedTests(result toolchain.TestResult, passedTests ...string) toolchain.TestResult {
	result.Tests = map[string]toolchain.TestStatus{}
	for _, name := range passedTests {
		result.Tests[name] = toolchain.TestPassed
	}
	result.PassCount = len(passedTests)
	return result
}

func markIncomplete(result toolchain.TestResult) toolchain.TestResult {
	result.IncompleteReason = "it stops early"
	return result
}

func newBuildFailure(cause toolchain.InfrastructureError) toolchain.TestResult {
	return toolchain.TestResult{BuildFailed: true, Failures: []toolchain.TestFailure{{Output: "error", Cause: cause}}}
}

func newKilledTest(name string) toolchain.TestResult {
	result := newPassedResult(5)
	result.Failures = []toolchain.TestFailure{{Name: name, Cause: toolchain.ProcessKilled}}
	return result
}

// driverFixture is a repository with a base and a head tree.
type driverFixture struct {
	input    *checks.Input
	headTree git.ID
}

func newDriverFixture(t *testing.T) *driverFixture {
	repository := gittest.New(t)
	repository.WriteFile("a/a.x", "base\n")
	repository.Commit("Base")
	repository.WriteFile("a/a.x", "head\n")
	repository.Commit("Head")
	input := &checks.Input{
		Change:   &checks.Change{Repo: repository.Open(), Base: repository.ResolveRevision("HEAD~1^{tree}")},
		Policy:   &policies.Policy{Coverage: policies.Coverage{MaxDrop: 1}},
		Cache:    cache.NewMemoryStore(),
		Redact:   func(output string) string { return strings.ReplaceAll(output, "secret", "[redacted]") },
		Progress: func(string) {},
	}
	return &driverFixture{input: input, headTree: repository.ResolveRevision("HEAD^{tree}")}
}

// runDriver resets runner.calls and runs the driver for diff.
func (f *driverFixture) runDriver(t *testing.T, runner *fakeRunner, diff ...git.FileDiff) (checks.Result, error) {
	runner.baseTree = f.input.Base
	runner.calls = nil
	snapshots := &lazySnapshot{input: f.input}
	defer snapshots.close()
	return newDriver(f.input, diff, f.headTree, runner, snapshots).run(t.Context())
}

// summarizeResult returns the status and the rule of each finding, separated by spaces.
func summarizeResult(result checks.Result, err error) string {
	if err != nil {
		return string(checks.Blocked)
	}
	words := []string{string(result.Status)}
	for _, finding := range result.Findings {
		words = append(words, finding.Rule)
	}
	return strings.TrimSpace(strings.Join(words, " "))
}

func TestDriverClassifiesResults(t *testing.T) {
	passed := newPassedResult(10)
	noReport := toolchain.TestResult{ReportError: "there is no such file"}
	unnamedFailure := markIncomplete(newFailedResult(""))
	unnamedFailureWithoutReport := unnamedFailure
	unnamedFailureWithoutReport.ReportError = noReport.ReportError
	readsFile := func(name string) toolchain.TestResult {
		return toolchain.TestResult{Profile: buildProfile("b/b.x", 10, 0), Inputs: &toolchain.TestInputs{OpenedPaths: []string{name}}}
	}
	failsT, failsU := addPassedTests(newFailedResult("T"), "U"), addPassedTests(newFailedResult("U"), "T")
	editUnit := []git.FileDiff{{Path: "a/a.x", OldPath: "a/a.x"}}
	tests := []struct {
		name          string
		runner        fakeRunner
		diff          []git.FileDiff
		expected      string
		expectedCalls string
	}{
		{name: "pass", runner: fakeRunner{head: resultQueue{passed}, base: resultQueue{passed}}, expectedCalls: "head:a base:a"},
		{
			name: "new failure", runner: fakeRunner{head: resultQueue{newFailedResult("T")}, base: resultQueue{passed}},
			expected: ruleTestFailed, expectedCalls: "head:a base:a head:a",
		},
		{
			name:   "retry passes",
			runner: fakeRunner{head: resultQueue{newFailedResult("T"), passed}, base: resultQueue{passed}}, expected: ruleFlaky,
		},
		{
			name:     "pre-existing failure is not retried",
			runner:   fakeRunner{head: resultQueue{newFailedResult("T")}, base: resultQueue{newFailedResult("T")}},
			expected: rulePreExisting, expectedCalls: "head:a base:a",
		},
		{
			name:     "pre-existing failure does not suppress another test",
			runner:   fakeRunner{head: resultQueue{newFailedResult("T", "U")}, base: resultQueue{newFailedResult("T")}},
			expected: ruleTestFailed + " " + rulePreExisting,
		},
		{
			name:     "pre-existing failure does not suppress a second test of the same name",
			runner:   fakeRunner{head: resultQueue{newFailedResult("T", "T")}, base: resultQueue{newFailedResult("T")}},
			expected: ruleTestFailed + " " + rulePreExisting,
		},
		{
			name:     "test name differs in each run",
			runner:   fakeRunner{head: resultQueue{newFailedResult("T1"), newFailedResult("T2")}, base: resultQueue{passed}},
			expected: ruleTestFailed + " " + ruleTestFailed, expectedCalls: "head:a base:a head:a head:a",
		},
		{
			name: "different tests fail until a third run passes", expected: ruleFlaky + " " + ruleFlaky,
			runner: fakeRunner{head: resultQueue{failsT, failsU, addPassedTests(passed, "T", "U")}, base: resultQueue{passed}},
		},
		{
			name: "each test passes once, and no run passes", expected: ruleTestFailed + " " + ruleTestFailed,
			runner: fakeRunner{head: resultQueue{failsT, failsU, failsT}, base: resultQueue{passed}},
		},
		{
			name: "new test fails first", expected: ruleTestFailed,
			runner: fakeRunner{head: resultQueue{failsT, addPassedTests(passed, "T", "U")}, base: resultQueue{addPassedTests(passed, "U")}},
		},
		{
			name: "new test of a tool that names only failures fails first", expected: ruleTestFailed,
			runner: fakeRunner{head: resultQueue{newFailedResult("a_test.py::test_new"), passed}, base: resultQueue{passed}},
			diff:   []git.FileDiff{{Path: "a_test.py", Hunks: []git.Hunk{{Line: 1, Text: "def test_new():\n"}}}},
		},
		{
			name: "every test fails in both trees", diff: editUnit, expected: "inconclusive " + rulePreExisting,
			runner: fakeRunner{head: resultQueue{addPassedTests(newFailedResult("T"))}, base: resultQueue{addPassedTests(newFailedResult("T"))}},
		},
		{
			name: "a setting filters tests out", diff: editUnit, expected: "inconclusive",
			runner: fakeRunner{head: resultQueue{addPassedTests(passed, "T")}, base: resultQueue{addPassedTests(passed, "T", "U")}},
		},
		{
			name: "deleted data generates fewer tests", diff: []git.FileDiff{{Path: "cases.json", OldPath: "cases.json", Removed: 1}},
			runner: fakeRunner{head: resultQueue{addPassedTests(passed, "T")}, base: resultQueue{addPassedTests(passed, "T", "U")}},
		},
		{
			name: "flaky test beside a pre-existing failure",
			runner: fakeRunner{head: resultQueue{newFailedResult("T", "U"), newFailedResult("T")},
				base: resultQueue{newFailedResult("T")}},
			expected: ruleFlaky + " " + rulePreExisting,
		},
		{
			name: "pre-existing failure in a renamed file",
			runner: fakeRunner{head: resultQueue{newFailedResult("new_test.x > T")},
				base: resultQueue{newFailedResult("old_test.x > T")}},
			diff:     []git.FileDiff{{Status: git.Renamed, OldPath: "a/old_test.x", Path: "a/new_test.x"}},
			expected: rulePreExisting,
		},
		{
			name:   "unnamed failure on the head",
			runner: fakeRunner{head: resultQueue{unnamedFailure}, base: resultQueue{passed}}, expected: ruleTestFailed,
		},
		{
			name:   "unnamed failure on both",
			runner: fakeRunner{head: resultQueue{unnamedFailure}, base: resultQueue{unnamedFailure}}, expected: "inconclusive",
		},
		{
			name: "base ran no test", runner: fakeRunner{head: resultQueue{unnamedFailure}, base: resultQueue{unnamedFailureWithoutReport}},
			expected: ruleTestFailed,
		},
		{
			name:     "base stopped early",
			runner:   fakeRunner{head: resultQueue{newFailedResult("T", "U")}, base: resultQueue{markIncomplete(newFailedResult("T"))}},
			expected: "inconclusive",
		},
		{
			name: "fewer tests pass beside a pre-existing failure", expected: "inconclusive",
			runner: fakeRunner{
				head: resultQueue{addPassedTests(newFailedResult("T"))}, base: resultQueue{addPassedTests(newFailedResult("T"), "U")},
			},
		},
		{
			name: "fewer tests pass because the change removes one", expected: rulePreExisting,
			runner: fakeRunner{
				head: resultQueue{addPassedTests(newFailedResult("T"), "U")}, base: resultQueue{addPassedTests(newFailedResult("T"), "U", "V")},
			},
			diff: []git.FileDiff{{Path: "a/a_test.x", OldPath: "a/a_test.x", Removed: 3}},
		},
		{
			name:     "failure in an unaffected unit",
			runner:   fakeRunner{head: resultQueue{passed}, base: resultQueue{passed}, unchanged: resultQueue{newFailedResult("T")}},
			expected: rulePreExisting, expectedCalls: "head:a head:b base:a",
		},
		{
			name: "new build failure is not retried", runner: fakeRunner{head: resultQueue{newBuildFailure("")}, base: resultQueue{passed}},
			expected: ruleBuildFailed, expectedCalls: "head:a base:a",
		},
		{
			name:   "unit builds in neither tree",
			runner: fakeRunner{head: resultQueue{newBuildFailure("")}, base: resultQueue{newBuildFailure("")}},
			diff:   editUnit, expected: "inconclusive",
		},
		{
			name:   "head download fails",
			runner: fakeRunner{head: resultQueue{newBuildFailure(toolchain.DownloadFailed)}}, expected: "blocked",
		},
		{name: "head has no report", runner: fakeRunner{head: resultQueue{noReport}}, expected: "inconclusive", expectedCalls: "head:a"},
		{
			name: "drop is confirmed in both trees", runner: fakeRunner{head: resultQueue{newPassedResult(5)}, base: resultQueue{passed}},
			expected: ruleDrop, expectedCalls: "head:a base:a head:a base:a",
		},
		{name: "second head run covers more", runner: fakeRunner{head: resultQueue{newPassedResult(5), passed}, base: resultQueue{passed}}},
		{
			name:   "second base run covers less",
			runner: fakeRunner{head: resultQueue{newPassedResult(5)}, base: resultQueue{passed, newPassedResult(5)}},
		},
		{
			name:     "failed second base run does not disprove a drop",
			runner:   fakeRunner{head: resultQueue{newPassedResult(5)}, base: resultQueue{passed, newKilledTest("T")}},
			expected: ruleDrop,
		},
		{
			name:     "intermittent base failure does not hide a drop",
			runner:   fakeRunner{head: resultQueue{newPassedResult(5)}, base: resultQueue{newKilledTest("T"), passed}},
			expected: ruleDrop,
		},
		{
			name:   "base does not build",
			runner: fakeRunner{head: resultQueue{passed}, base: resultQueue{newBuildFailure("")}}, expected: ruleNoBaseline,
		},
		{name: "base has no report", runner: fakeRunner{head: resultQueue{passed}, base: resultQueue{noReport}}, expected: ruleNoBaseline},
		{
			name:   "base lacks the tool",
			runner: fakeRunner{head: resultQueue{passed}, baseErr: toolchain.ErrMissingTool}, expected: ruleNoBaseline,
		},
		{
			name: "blocked baseline is reported beside a finding", expected: "blocked " + ruleDrop,
			runner: fakeRunner{head: resultQueue{addPassedTests(newPassedResult(1))}, base: resultQueue{newKilledTest("T")}},
		},
		{
			name:   "disk is full",
			runner: fakeRunner{head: resultQueue{passed}, base: resultQueue{newBuildFailure(toolchain.DiskFull)}}, expected: "blocked",
		},
		{
			name:     "change fixes a killed test",
			runner:   fakeRunner{head: resultQueue{addPassedTests(passed, "T")}, base: resultQueue{newKilledTest("T/subtest")}},
			expected: ruleNoBaseline,
		},
		{
			name:     "change removes a killed test",
			runner:   fakeRunner{head: resultQueue{passed, addPassedTests(passed)}, base: resultQueue{newKilledTest("T")}},
			expected: "blocked", expectedCalls: "head:a base:a base:a head:aT",
		},
		{
			name: "change replaces an unavailable dependency", expected: ruleNoBaseline,
			runner: fakeRunner{
				head: resultQueue{passed}, base: resultQueue{newBuildFailure(toolchain.DownloadFailed)}, changesDependencies: true,
			},
		},
		{
			name: "change replaces an unavailable dependency and edits the unit", diff: editUnit, expected: "blocked",
			runner: fakeRunner{
				head: resultQueue{passed}, base: resultQueue{newBuildFailure(toolchain.DownloadFailed)}, changesDependencies: true,
			},
		},
		{
			name: "recorded input is unchanged", expectedCalls: "head:a head:b base:a",
			runner: fakeRunner{head: resultQueue{passed}, base: resultQueue{passed}, unchanged: resultQueue{readsFile("b/data")}},
		},
		{
			name: "recorded input is changed", expectedCalls: "head:a head:b base:a base:b",
			runner: fakeRunner{head: resultQueue{passed}, base: resultQueue{passed}, unchanged: resultQueue{readsFile("a/a.x")}},
		},
	}
	fixture := newDriverFixture(t)
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			fixture.input.Cache = cache.NewMemoryStore()
			result, err := fixture.runDriver(t, &test.runner, test.diff...)
			if actual := summarizeResult(result, err); actual != test.expected {
				t.Errorf("result is %q, expected %q: %+v, %v", actual, test.expected, result, err)
			}
			calls := strings.Join(test.runner.calls, " ")
			if test.expectedCalls != "" && calls != test.expectedCalls {
				t.Errorf("calls are %q, expected %q", calls, test.expectedCalls)
			}
			for _, finding := range result.Findings {
				isFailure := finding.Rule == ruleTestFailed || finding.Rule == ruleBuildFailed
				if finding.Failure != isFailure || (finding.Identity != "") != isFailure {
					t.Errorf("%s has Failure %t and Identity %q", finding.Rule, finding.Failure, finding.Identity)
				}
			}
		})
	}
}

func TestDriverCachesOnlyPassedRuns(t *testing.T) {
	passed, failed := newPassedResult(10), newFailedResult("T")
	tests := []struct {
		name   string
		runner fakeRunner
		// expectedCalls are those of the second run of the driver.
		expectedCalls string
	}{
		{"all pass", fakeRunner{head: resultQueue{passed}, base: resultQueue{passed}}, ""},
		{"new failure", fakeRunner{head: resultQueue{failed}, base: resultQueue{passed}}, "head:a base:a head:a"},
		{"pre-existing failure", fakeRunner{head: resultQueue{failed}, base: resultQueue{failed}}, "head:a base:a"},
		{"failure on the base only", fakeRunner{head: resultQueue{passed}, base: resultQueue{failed}}, "base:a base:a"},
		{"unaffected failure", fakeRunner{head: resultQueue{passed}, base: resultQueue{passed}, unchanged: resultQueue{failed}}, "head:b"},
		{"passed retry", fakeRunner{head: resultQueue{failed, passed}, base: resultQueue{passed}}, ""},
		{"retry of a new test", fakeRunner{head: resultQueue{failed, passed}, base: resultQueue{addPassedTests(passed)}}, "head:a"},
		{"missing report", fakeRunner{head: resultQueue{{ReportError: "missing"}}}, "head:a"},
	}
	fixture := newDriverFixture(t)
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			fixture.input.Cache = cache.Open()
			fixture.input.Policy.Snapshot.PassEnv = []string{t.Name()} // Gives each case its own cache keys.
			var result checks.Result
			for range 2 {
				var err error
				result, err = fixture.runDriver(t, &test.runner)
				if err != nil {
					t.Fatal(err)
				}
			}
			if calls := strings.Join(test.runner.calls, " "); calls != test.expectedCalls || result.Cached != (calls == "") {
				t.Errorf("calls are %q, expected %q; Cached is %t", calls, test.expectedCalls, result.Cached)
			}
		})
	}
}

func TestFailureIdentityDependsOnTheFailureAndNotOnItsOutput(t *testing.T) {
	fixture := newDriverFixture(t)
	computeIdentity := func(failure toolchain.TestFailure) string {
		failed := newPassedResult(10)
		failed.Failures = []toolchain.TestFailure{failure}
		result, err := fixture.runDriver(t, &fakeRunner{head: resultQueue{failed}, base: resultQueue{newPassedResult(10)}})
		if err != nil || len(result.Findings) != 1 || strings.Contains(fmt.Sprint(result), "secret") {
			t.Fatalf("expected one finding with redacted output: %+v, %v", result, err)
		}
		return result.Findings[0].Identity
	}
	tests := []struct {
		first, second toolchain.TestFailure
		expectedEqual bool
	}{
		{toolchain.TestFailure{Name: "T", Output: "secret, 1 ms"}, toolchain.TestFailure{Name: "T", Output: "2 ms", Line: 9}, true},
		{toolchain.TestFailure{Name: "T"}, toolchain.TestFailure{Name: "U"}, false},
		{toolchain.TestFailure{Name: "T"}, toolchain.TestFailure{Name: "T", Cause: toolchain.TestTimeout}, false},
		{toolchain.TestFailure{Signature: "undefined: x"}, toolchain.TestFailure{Signature: "undefined: y"}, false},
	}
	for _, test := range tests {
		if isEqual := computeIdentity(test.first) == computeIdentity(test.second); isEqual != test.expectedEqual {
			t.Errorf("%+v and %+v: identities are equal: %t", test.first, test.second, isEqual)
		}
	}
}
