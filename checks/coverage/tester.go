package coverage

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang"
	"github.com/sentinel-gate/sentinel/internal/toolchain/suite"
	"github.com/sentinel-gate/sentinel/policies"
)

// Tester runs the units of any tree for another check, and reuses the results of the coverage check.
// The caller must wait for that check to finish before it loads a result or runs a test.
type Tester struct {
	Runner toolchain.TestRunner
	// Suite is nil for the built-in Go runner.
	Suite *policies.Suite
	// HasExternalReport is true if a report on the command line replaces the test run.
	HasExternalReport bool
	// IsOptional is true if the tool was only detected, so that toolchain.ErrMissingTool must not block the change.
	IsOptional bool

	executor *executor
}

// OpenTesters returns a Tester for each runner of the coverage check, and a function that releases their snapshot.
func OpenTesters(input *checks.Input, diff []git.FileDiff, headTree git.ID) (testers []*Tester, closeSnapshot func(), err error) {
	sources, err := listSources(input)
	if err != nil {
		return nil, nil, err
	}
	testers = []*Tester{{Runner: golang.NewTestRunner(input, headTree), HasExternalReport: slices.ContainsFunc(sources, source.replacesGoTests)}}
	for _, source := range sources {
		if source.suite.Run != "" {
			runner := suite.NewRunner(input, diff, headTree, source.suite)
			testers = append(testers, &Tester{Runner: runner, Suite: &source.suite, HasExternalReport: source.headReport != nil})
		}
	}
	detectedRunners, err := suite.ListDetectedRunners(input, diff, headTree)
	if err != nil {
		return nil, nil, err
	}
	hasExternalReport := slices.ContainsFunc(sources, func(s source) bool { return s.suite.Run == "" && !s.replacesGoTests() })
	for _, runner := range detectedRunners {
		testers = append(testers, &Tester{
			Runner: runner, Suite: new(runner.Suite()), HasExternalReport: hasExternalReport, IsOptional: runner.IsOptional(),
		})
	}
	snapshots := &lazySnapshot{input: input}
	for _, tester := range testers {
		tester.executor = &executor{input: input, runner: excerptingRunner{tester.Runner}, snapshots: snapshots}
	}
	return testers, snapshots.close, nil
}

// ComputeFingerprint returns a hash of the inputs outside the tree. It must be called before the other methods.
func (t *Tester) ComputeFingerprint(ctx context.Context) (string, error) {
	if err := t.executor.computeFingerprint(ctx); err != nil {
		return "", err
	}
	return t.executor.fingerprint, nil
}

// LoadResults returns the results of units in tree that the coverage check or the cache has. It runs no test.
func (t *Tester) LoadResults(tree git.ID, units []toolchain.TestUnit) toolchain.TestReport {
	target := &revision{tree: tree, units: units, results: toolchain.TestReport{}}
	sharedResults := t.executor.getSharedResults()
	for _, unit := range units {
		stored, _ := sharedResults.Load(sharedResultKey{t.Runner.Spec().Name, tree, unit.ID})
		if result, ok := stored.(*toolchain.TestResult); ok {
			target.results[unit.ID] = result
		}
	}
	t.executor.loadCachedResults(target, units)
	return target.results
}

// RunMissingUnits returns a result for each of units in tree. It runs only those that LoadResults omits.
func (t *Tester) RunMissingUnits(ctx context.Context, tree git.ID, units []toolchain.TestUnit) (toolchain.TestReport, error) {
	target := &revision{tree: tree, units: units, results: t.LoadResults(tree, units)}
	if err := t.executor.testMissingUnits(ctx, target, units); err != nil {
		return nil, err
	}
	return target.results, nil
}

// RerunUnits runs units of tree without any cache.
func (t *Tester) RerunUnits(ctx context.Context, tree git.ID, units []toolchain.TestUnit) (toolchain.TestReport, error) {
	return t.executor.rerunUnits(ctx, &revision{tree: tree, units: units}, units)
}

// excerptingRunner gives each named failure its own part of the run's output, before the executor truncates that.
type excerptingRunner struct{ toolchain.TestRunner }

// RunTests implements toolchain.TestRunner.
func (r excerptingRunner) RunTests(ctx context.Context, snap *snapshot.Snapshot, request toolchain.TestRequest) (toolchain.TestReport, error) {
	report, err := r.TestRunner.RunTests(ctx, snap, request)
	if err != nil {
		return nil, err
	}
	for _, result := range report {
		var testNames []string
		for _, failure := range result.Failures {
			testNames = append(testNames, failure.GetTestKey())
		}
		for i, excerpt := range format.ExtractFailureOutputs(result.Output, testNames) {
			result.Failures[i].Output = cmp.Or(result.Failures[i].Output, excerpt)
		}
	}
	return report, nil
}

type sharedResultKey struct {
	runnerName string
	tree       git.ID
	unitID     string
}

// getSharedResults returns the change's map from sharedResultKey to *toolchain.TestResult. Unlike the cache, it has failed results too.
func (e *executor) getSharedResults() *sync.Map {
	newMap := func() (*sync.Map, error) { return &sync.Map{}, nil }
	results, _ := checks.Memoize(e.input.Memo, "test results", string(e.input.Base+e.input.Head), newMap) // newMap cannot fail.
	return results
}

// shareResults makes the results of the base and the head available to a Tester.
func (d *driver) shareResults() {
	sharedResults := d.getSharedResults()
	for _, source := range []*revision{&d.base, &d.head} {
		for unitID, result := range source.results {
			if source.external == nil {
				sharedResults.Store(sharedResultKey{d.runner.Spec().Name, source.tree, unitID}, result)
			}
		}
	}
}
