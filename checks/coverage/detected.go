package coverage

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain/suite"
	"github.com/sentinel-gate/sentinel/policies"
)

// detectedRun holds the parameters for the test tools that run without an entry in coverage.suites.
type detectedRun struct {
	input     *checks.Input
	diff      []git.FileDiff
	headTree  git.ID
	snapshots *lazySnapshot
}

// addResults runs the detected tools, unless one of sources is an external report that replaces them.
func (r detectedRun) addResults(ctx context.Context, sources []source, results *checks.ResultCombiner) {
	if slices.ContainsFunc(sources, func(s source) bool { return s.suite.Run == "" && !s.replacesGoTests() }) {
		return
	}
	runners, err := suite.ListDetectedRunners(r.input, r.diff, r.headTree)
	if err != nil {
		results.Add(checks.Result{}, err)
	}
	for _, runner := range runners {
		results.Add(runner.FinalizeResult(newDriver(r.input, r.diff, r.headTree, runner, r.snapshots).run(ctx)))
	}
}

// reportUnmeasuredHead returns a passing result and true if the head's tests ran without a usable coverage tool.
func (d *driver) reportUnmeasuredHead() (checks.Result, bool) {
	unit := d.head.units[0]
	result := d.head.results[unit.ID]
	if result == nil || result.UnmeasuredReason == "" {
		return checks.Result{}, false
	}
	notice := checks.Finding{
		Rule: ruleUnmeasured, Severity: policies.Low, Path: unit.Directory,
		Message: "the coverage of " + unit.Name + " was not measured: " + result.UnmeasuredReason,
	}
	return checks.Result{Summary: "no new test failure; coverage not measured", Findings: []checks.Finding{notice}}, true
}
