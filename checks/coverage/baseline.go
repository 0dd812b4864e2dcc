package coverage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
)

// testBase fills d.base.results for the affected units.
func (d *driver) testBase(ctx context.Context) error {
	err := d.runBaseUnits(ctx)
	if !errors.Is(err, toolchain.ErrMissingTool) || d.head.external != nil {
		return err
	}
	// The command started on the head, so the change adds its script or its tool.
	for _, unit := range d.base.affectedUnits {
		d.base.results[unit.ID] = &toolchain.TestResult{ReportError: "the command could not be started"}
	}
	return nil
}

func (d *driver) runBaseUnits(ctx context.Context) error {
	d.base.applyExternalResult()
	d.loadCachedResults(&d.base, d.base.affectedUnits)
	// The environment may have changed since a cached pass, so only a new run shows whether a head failure is pre-existing.
	report, err := d.rerunUnits(ctx, &d.base, filterUnits(d.base.affectedUnits, d.head.isFailed))
	if err != nil {
		return err
	}
	maps.Copy(d.base.results, report)
	if err := d.testMissingUnits(ctx, &d.base, d.base.affectedUnits); err != nil {
		return err
	}
	return d.retryBase(ctx)
}

// retryBase runs the base units that may have failed intermittently once more, because a
// baseline that is too low hides a drop. A block is covered if either run covered it.
func (d *driver) retryBase(ctx context.Context) error {
	units := filterUnits(d.base.affectedUnits, func(unit toolchain.TestUnit) bool {
		result := d.base.results[unit.ID]
		return d.hasBaseOnlyFailure(unit) && (!result.BuildFailed || findCause(result) != "")
	})
	report, err := d.rerunUnits(ctx, &d.base, units)
	if err != nil {
		return err
	}
	for _, unit := range units {
		first, retry := d.base.results[unit.ID], report[unit.ID]
		selected := retry
		if (first.HasProfile() && !retry.HasProfile()) || (findCause(first) == "" && findCause(retry) != "") {
			selected = first
		}
		selected.Profile = profile.Merge(first.Profile, retry.Profile)
		d.base.results[unit.ID] = selected
		d.cacheResult(d.base.tree, unit, selected)
	}
	return nil
}

// hasBaseOnlyFailure reports whether unit has a failure on the base that it does not have on the head.
// A full disk, or a kill that left no profile, counts even if it occurred on both.
func (d *driver) hasBaseOnlyFailure(unit toolchain.TestUnit) bool {
	base, head := d.base.results[unit.ID], d.head.results[unit.ID]
	if head == nil {
		return false
	}
	cause := findCause(base)
	return cause == toolchain.DiskFull || (cause == toolchain.ProcessKilled && !base.HasProfile()) ||
		len(subtractFailures(d.renameFailures(unit, base.Failures), head.Failures)) > 0
}

// findCause returns the first infrastructure error among the failures of result, or "".
func findCause(result *toolchain.TestResult) toolchain.InfrastructureError {
	for _, failure := range result.Failures {
		if failure.Cause != "" {
			return failure.Cause
		}
	}
	return ""
}

// checkBaseline handles the base units that were not fully measured. It returns a notice if the base's own files are
// the cause, Inconclusive if an external report has no baseline, and Blocked for an infrastructure error.
func (d *driver) checkBaseline(ctx context.Context) (checks.Result, error) {
	units := filterUnits(d.base.affectedUnits, func(unit toolchain.TestUnit) bool {
		result := d.base.results[unit.ID]
		return result.ReportError != "" || (d.hasBaseOnlyFailure(unit) && (!result.HasProfile() || findCause(result) != ""))
	})
	if len(units) == 0 {
		return checks.Result{}, nil
	}
	limitsDrop := d.input.Policy.Coverage.MaxDrop < 100
	for _, unit := range units {
		result := d.base.results[unit.ID]
		for _, failure := range result.Failures {
			if failure.Cause == "" || !limitsDrop {
				continue
			}
			isFixed, err := d.isFixedByChange(ctx, unit, failure)
			if err != nil {
				return checks.Result{}, err
			}
			if !isFixed {
				return reportBlockedBaseline(unit, failure, cmp.Or(failure.Output, result.Output)), nil
			}
		}
		if result.ReportError != "" && (d.base.external != nil || (d.head.external != nil && limitsDrop)) {
			return checks.Result{Status: checks.Inconclusive, Summary: result.ReportError}, nil
		}
	}
	return checks.Result{Findings: []checks.Finding{d.reportMissingBaseline(units)}}, nil
}

// isFixedByChange reports whether the infrastructure error of failure, which occurred twice in
// baseUnit, can be a defect that the change fixes without hiding a loss of coverage.
func (d *driver) isFixedByChange(ctx context.Context, baseUnit toolchain.TestUnit, failure toolchain.TestFailure) (bool, error) {
	if failure.Cause == toolchain.DiskFull {
		return false, nil
	}
	headUnits := filterUnits(d.head.units, func(unit toolchain.TestUnit) bool { return unit.ID == baseUnit.ID })
	headResult := d.head.results[baseUnit.ID]
	if d.base.results[baseUnit.ID].HasProfile() {
		// One test hangs or exhausts memory. The other tests are comparable if the head still has that test.
		testName, _, _ := strings.Cut(failure.Name, "/")
		if headResult.Tests == nil { // A cached or external result does not list its tests.
			report, err := d.runTests(ctx, toolchain.TestRequest{Tree: d.head.tree, Units: headUnits, Filter: []string{testName}})
			if err != nil {
				return false, err
			}
			headResult = report[baseUnit.ID]
		}
		return headResult.Tests[testName] != "", nil
	}
	// The change replaces a dependency. For a unit that lists its files, it must not also edit them or the code that they cover.
	unitFiles := slices.Concat(baseUnit.Files, headUnits[0].Files)
	editsCode := len(unitFiles) > 0 && d.changesAnyFile(slices.AppendSeq(unitFiles, maps.Keys(headResult.Profile)))
	return failure.Cause != toolchain.ProcessKilled && baseUnit.DependencyHash != headUnits[0].DependencyHash && !editsCode, nil
}

func (d *driver) changesAnyFile(paths []string) bool {
	return slices.ContainsFunc(d.diff, func(file git.FileDiff) bool {
		return slices.Contains(paths, file.Path) || slices.Contains(paths, file.OldPath)
	})
}

func reportBlockedBaseline(unit toolchain.TestUnit, failure toolchain.TestFailure, output string) checks.Result {
	next := "sentinel check"
	advice := "Retry when that is resolved. If it persists, list the directory under coverage.exclude in " + policies.File + "."
	switch {
	case failure.Cause == toolchain.DiskFull:
		next = "free disk space, then: sentinel check"
		advice = ""
	case failure.Name != "":
		advice = "Retry when that is resolved. If " + failure.Name + " is the cause, fix it instead of removing it."
	case failure.Cause == toolchain.DownloadFailed:
		advice = "Restore access to the dependency, or push the change of dependencies separately from the edits to the code."
	case len(unit.Files) == 0: // coverage.exclude does not disable a suite.
		advice = "Retry when that is resolved."
	}
	summary := fmt.Sprintf("the base's tests of %s could not run because %s, so a drop in coverage would be undetected.\n%s\n%s",
		unit.Name, failure.Cause, output, advice)
	return checks.Result{Status: checks.Blocked, Summary: summary, Next: next}
}

// reportMissingBaseline returns one notice for units, which explains the first of them.
func (d *driver) reportMissingBaseline(units []toolchain.TestUnit) checks.Finding {
	result := d.base.results[units[0].ID]
	var failure toolchain.TestFailure
	if result.IsFailed() {
		causeIndex := slices.IndexFunc(result.Failures, func(failure toolchain.TestFailure) bool { return failure.Cause != "" })
		failure = result.Failures[max(causeIndex, 0)]
	}
	message := fmt.Sprintf("before the change, the coverage of %s cannot be measured", units[0].Name)
	switch {
	case result.HasProfile():
		message += " with " + failure.Name + " because " + string(failure.Cause)
	case failure.Cause != "":
		message += " because " + string(failure.Cause)
	case result.BuildFailed:
		message += " because it does not build"
	default:
		message += " because " + cmp.Or(result.ReportError, "its tests crash")
	}
	if len(units) > 1 {
		message += ", nor that of " + text.FormatCount(len(units)-1, "more "+d.runner.Spec().Test.Unit)
	}
	return checks.Finding{
		Rule: ruleNoBaseline, Severity: policies.Low, Path: units[0].Directory,
		Message: message + "; coverage.max_drop does not apply to that part", Detail: abbreviateOutput(failure.Output),
	}
}
