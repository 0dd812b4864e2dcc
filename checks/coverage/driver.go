package coverage

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

const unaffectedReason = "the change affects no test"

// driver compares the test results of one runner between the base and the head of a change.
type driver struct {
	*executor
	diff       []git.FileDiff
	head, base revision
	// changedUnits are the head's units whose code or recorded inputs the change edits.
	changedUnits []toolchain.TestUnit
}

// revision is the base or the head.
type revision struct {
	tree git.ID
	// affectedUnits are the elements of units whose result may differ in the other revision.
	units, affectedUnits []toolchain.TestUnit
	results              toolchain.TestReport
	// external, if not nil, comes from a report that was passed on the command line. It replaces the test run.
	external *toolchain.TestResult
}

func newDriver(input *checks.Input, diff []git.FileDiff, headTree git.ID, runner toolchain.TestRunner, snapshots *lazySnapshot) *driver {
	return &driver{
		executor: &executor{input: input, runner: runner, snapshots: snapshots},
		diff:     diff,
		head:     revision{tree: headTree, results: toolchain.TestReport{}},
		base:     revision{tree: input.Base, results: toolchain.TestReport{}},
	}
}

// run returns the runner's part of the check result.
func (d *driver) run(ctx context.Context) (checks.Result, error) {
	defer d.shareResults()
	skipReason, err := d.listUnits(ctx)
	if err != nil {
		return checks.Result{}, err
	}
	if skipReason != "" {
		return checks.NewSkippedResult(skipReason), nil
	}
	if err := d.computeFingerprint(ctx); err != nil {
		return checks.Result{}, err
	}
	result, err := d.compareRevisions(ctx)
	if err != nil {
		return checks.Result{}, err
	}
	result.Cached = !d.hasRun && d.head.external == nil && d.base.external == nil
	return result, nil
}

// listUnits sets the units of both revisions. It returns a reason if there is nothing to test.
func (d *driver) listUnits(ctx context.Context) (skipReason string, err error) {
	skipReason, err = d.runner.FindSkipReason(ctx, d.diff)
	if err != nil || skipReason != "" {
		return skipReason, err
	}
	isExcluded, err := d.isExcludedBySummary(ctx)
	if err != nil {
		return "", err
	}
	if isExcluded {
		return unaffectedReason, nil
	}
	d.head.units, err = d.runner.ListUnits(ctx, d.head.tree)
	if err != nil {
		return "", err
	}
	if len(d.head.units) == 0 {
		return "no tests to run", nil
	}
	d.base.units, err = d.runner.ListUnits(ctx, d.base.tree)
	return "", err
}

// selectAffectedUnits sets d.changedUnits and the affected units of both revisions from the inputs of d.head.results.
func (d *driver) selectAffectedUnits() error {
	baseHashes := make(map[string]string, len(d.base.units))
	for _, unit := range d.base.units {
		baseHashes[unit.ID] = unit.InputHash
	}
	changesData := d.changesFileOutsideUnits()
	isUnaffected := map[string]bool{}
	for _, unit := range d.head.units {
		result := d.head.results[unit.ID]
		isChanged := unit.InputHash == "" || unit.InputHash != baseHashes[unit.ID] || d.head.external != nil
		if !isChanged {
			var err error
			isChanged, err = d.changesInputs(result.Inputs)
			if err != nil {
				return err
			}
		}
		if isChanged {
			d.changedUnits = append(d.changedUnits, unit)
		}
		// A unit with unknown inputs has run on the head. Its base is needed to explain a failure, or a package's coverage that depends on data.
		mayBeChanged := result.Inputs != nil && result.Inputs.IsIncomplete && (result.IsFailed() || (changesData && len(unit.Files) > 0))
		isUnaffected[unit.ID] = !isChanged && !mayBeChanged
	}
	isAffected := func(unit toolchain.TestUnit) bool { return !isUnaffected[unit.ID] }
	d.head.affectedUnits = filterUnits(d.head.units, isAffected)
	d.base.affectedUnits = filterUnits(d.base.units, isAffected)
	return nil
}

// changesInputs reports whether the base and the head differ at one of the paths in inputs.
func (d *driver) changesInputs(inputs *toolchain.TestInputs) (bool, error) {
	baseHash, err := hashTreeInputs(d.input.Repo, d.base.tree, inputs)
	if err != nil {
		return false, err
	}
	headHash, err := hashTreeInputs(d.input.Repo, d.head.tree, inputs)
	if err != nil {
		return false, err
	}
	return baseHash != headHash, nil
}

// changesFileOutsideUnits reports whether the change edits a file that is the source of no unit.
func (d *driver) changesFileOutsideUnits() bool {
	isSource := map[string]bool{}
	for _, unit := range slices.Concat(d.head.units, d.base.units) {
		for _, name := range unit.Files {
			isSource[name] = true
		}
	}
	return slices.ContainsFunc(d.diff, func(file git.FileDiff) bool { return !isSource[file.Path] })
}

// compareRevisions tests the head and the base, classifies the failures and, if none blocks, compares coverage.
func (d *driver) compareRevisions(ctx context.Context) (checks.Result, error) {
	if err := d.testHead(ctx); err != nil {
		return checks.Result{}, err
	}
	if len(d.head.affectedUnits)+len(d.base.affectedUnits) == 0 && !slices.ContainsFunc(d.head.units, d.head.isFailed) {
		d.cacheBaseSummary()
		if !d.hasRun {
			return checks.NewSkippedResult(unaffectedReason), nil
		}
		return checks.Result{Summary: "the tests pass, and the change edits none of their recorded inputs"}, nil
	}
	if result, ok := d.checkHeadReports(); ok && !slices.ContainsFunc(d.head.affectedUnits, d.head.isFailed) {
		return result, nil
	}
	hints := d.collectHints(ctx)
	if err := d.testBase(ctx); err != nil {
		return checks.Result{}, err
	}
	failures, err := d.classifyFailures(ctx, hints)
	if err != nil {
		return checks.Result{}, err
	}
	if failures.Status != "" || slices.ContainsFunc(failures.Findings, func(finding checks.Finding) bool { return finding.Failure }) {
		return failures, nil
	}
	if result, ok := d.checkHeadReports(); ok {
		return result, nil
	}
	result, err := d.findUntestedChange(ctx)
	if err == nil && result.Status == "" {
		result, err = d.evaluateCoverage(ctx)
	}
	if err != nil {
		return checks.Result{}, err
	}
	result.Findings = append(result.Findings, failures.Findings...)
	return result, nil
}

// testHead fills d.head.results for every unit, and then selects the affected units.
func (d *driver) testHead(ctx context.Context) error {
	d.head.applyExternalResult()
	if !d.input.RunsEveryTest {
		d.loadCachedResults(&d.head, d.head.units)
	}
	if err := d.testMissingUnits(ctx, &d.head, d.head.units); err != nil {
		return err
	}
	if err := d.selectAffectedUnits(); err != nil {
		return err
	}
	for _, unit := range d.head.affectedUnits {
		if result := d.head.results[unit.ID]; result.BuildFailed && result.Failures[0].Cause == toolchain.DownloadFailed {
			return problem.Blockedf("cannot download the dependencies of %s:\n%s", unit.Name, abbreviateOutput(result.Failures[0].Output)).
				WithNextStep(d.runner.Spec().Test.Download)
		}
	}
	return nil
}

// checkHeadReports returns an inconclusive result and true if a head unit has a missing or invalid report.
func (d *driver) checkHeadReports() (checks.Result, bool) {
	for _, unit := range d.head.affectedUnits {
		result := d.head.results[unit.ID]
		if result.ReportError == "" {
			continue
		}
		summary := result.ReportError
		if result.IsFailed() {
			summary += "\nFix the failing tests, or configure the tool to write its report after a failure, " +
				"as vitest does with coverage.reportOnFailure."
		}
		return checks.Result{Status: checks.Inconclusive, Summary: summary + "\n" + result.Output}, true
	}
	return checks.Result{}, false
}

// evaluateCoverage applies the coverage limits, and reports what could not be measured.
func (d *driver) evaluateCoverage(ctx context.Context) (checks.Result, error) {
	if result, ok := d.reportUnmeasuredHead(); ok {
		return result, nil
	}
	result := d.computeDelta()
	if len(result.Findings) > 0 {
		if err := d.confirmCoverageLoss(ctx); err != nil {
			return checks.Result{}, err
		}
		result = d.computeDelta()
	}
	baseline, err := d.checkBaseline(ctx)
	if err != nil {
		return checks.Result{}, err
	}
	baseline.Findings = slices.Concat(result.Findings, baseline.Findings)
	if baseline.Status != "" {
		return baseline, nil
	}
	result.Findings = baseline.Findings
	if unmeasured := filterUnits(d.head.units, d.head.lacksProfile); len(unmeasured) > 0 {
		result.Summary += "; not counting " + text.FormatCount(len(unmeasured), d.runner.Spec().Test.Unit) + " whose tests cannot finish"
	}
	if d.head.external == nil && !slices.ContainsFunc(d.head.units, d.head.hasPassedTest) {
		result.Summary += "; no passing test was reported"
	}
	result.Findings = append(result.Findings, d.reportUnlistedFiles()...)
	return result, nil
}

func (r *revision) hasPassedTest(unit toolchain.TestUnit) bool {
	return r.results[unit.ID].PassCount > 0
}

func (r *revision) isFailed(unit toolchain.TestUnit) bool { return r.results[unit.ID].IsFailed() }

func (r *revision) lacksProfile(unit toolchain.TestUnit) bool {
	return !r.results[unit.ID].HasProfile()
}

func filterUnits(units []toolchain.TestUnit, predicate func(toolchain.TestUnit) bool) []toolchain.TestUnit {
	var selected []toolchain.TestUnit
	for _, unit := range units {
		if predicate(unit) {
			selected = append(selected, unit)
		}
	}
	return selected
}
