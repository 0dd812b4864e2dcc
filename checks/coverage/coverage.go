// Package coverage is the test driver. For each toolchain.TestRunner it runs the tests that a change
// affects, separates new failures from flaky and pre-existing ones, and compares coverage with the base.
package coverage

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang"
	"github.com/sentinel-gate/sentinel/internal/toolchain/suite"
	"github.com/sentinel-gate/sentinel/policies"
)

// Check refuses a change that breaks a test or lowers coverage.
var Check = checks.Check{
	Name:   "coverage",
	Stages: func(policy *policies.Policy) policies.Stages { return policy.Coverage.Stages },
	Run:    runCheck,
}

// The rule ids. The first four block a change.
const (
	ruleTestFailed  = "test-failed"
	ruleBuildFailed = "build-failed"
	ruleDrop        = "coverage-drop"
	ruleChanged     = "coverage-changed"
	ruleFlaky       = "test-flaky"
	rulePreExisting = "test-already-failing"
	ruleNoBaseline  = "coverage-no-baseline"
	ruleUnmeasured  = "coverage-unmeasured"
)

func runCheck(ctx context.Context, input *checks.Input) (checks.Result, error) {
	sources, err := listSources(input)
	if err != nil {
		return checks.Result{}, err
	}
	diff, err := input.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	if len(diff) == 0 {
		return checks.NewSkippedResult("no files changed"), nil
	}
	headTree, err := input.Tree()
	if err != nil {
		return checks.Result{}, err
	}
	snapshots := &lazySnapshot{input: input}
	defer snapshots.close()
	var parts checks.ResultCombiner
	if !slices.ContainsFunc(sources, source.replacesGoTests) {
		parts.Add(newDriver(input, diff, headTree, golang.NewTestRunner(input, headTree), snapshots).run(ctx))
	}
	// The runners execute sequentially, because two suites may use the same port or database.
	for _, source := range sources {
		var runner toolchain.TestRunner = suite.NewRunner(input, diff, headTree, source.suite)
		if source.replacesGoTests() && source.baseReport == nil {
			runner = golang.NewTestRunner(input, headTree)
		}
		driver := newDriver(input, diff, headTree, runner, snapshots)
		driver.head.external, driver.base.external = source.loadResults(input, diff, headTree)
		result, err := driver.run(ctx)
		if len(sources) > 1 && result.Status == "" {
			result.Summary = source.suite.ReportPath() + ": " + result.Summary
		}
		parts.Add(result, err)
	}
	detectedRun{input: input, diff: diff, headTree: headTree, snapshots: snapshots}.addResults(ctx, sources, &parts)
	return parts.Combine()
}
