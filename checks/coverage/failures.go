package coverage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// unitRuns holds the results that determine the classification of one unit's failures.
type unitRuns struct {
	// first and retry are runs of the head. retry is nil if the base explains every failure of first.
	first, retry *toolchain.TestResult
	// base has its test names rewritten for the change's renames. It is nil if the unit is new.
	base *toolchain.TestResult
	// mayRemoveTests is true if the change deletes lines from a test file or renames one.
	mayRemoveTests bool
	// diff is the change, whose added lines identify a new test if the base's result does not list its tests.
	diff []git.FileDiff
}

// classification partitions the failures of one unit.
type classification struct {
	introduced, flaky, preExisting []toolchain.TestFailure
	// inconclusiveReason explains why the head may have a new failure that is not in introduced.
	inconclusiveReason string
}

// classify compares the failures by name. A pre-existing failure suppresses only one failure of the same name.
func (r unitRuns) classify() classification {
	var result classification
	latest := r.first
	if r.retry.IsFailed() {
		latest = r.retry
	}
	result.preExisting = subtractFailures(latest.Failures, r.listNewFailures(latest))
	result.introduced = r.listNewFailures(r.first)
	if r.retry != nil {
		newInRetry := r.listNewFailures(r.retry)
		onlyInFirst := subtractFailures(result.introduced, newInRetry)
		result.introduced = newInRetry
		for _, failure := range onlyInFirst {
			if len(newInRetry) == 0 && r.isFlaky(failure) {
				result.flaky = append(result.flaky, failure)
			} else {
				result.introduced = append(result.introduced, failure)
			}
		}
	}
	if !r.isBaseComparable(latest) || (r.retry != nil && !r.retry.IsFailed()) {
		return result
	}
	result.inconclusiveReason = cmp.Or(latest.IncompleteReason, r.base.IncompleteReason)
	passCount := max(r.first.PassCount, latest.PassCount) + len(result.flaky)
	switch {
	case result.inconclusiveReason != "":
		// A failure is attributable to the change only if it has a name, and the base passes that test or names all its failures.
		result.introduced = slices.DeleteFunc(result.introduced, func(failure toolchain.TestFailure) bool {
			passesOnBase := r.base.Tests[failure.GetTestKey()] == toolchain.TestPassed
			return failure.Name == "" || (r.base.IncompleteReason != "" && !passesOnBase)
		})
	case passCount+len(result.introduced) < r.base.PassCount && !r.mayRemoveTests:
		result.inconclusiveReason = fmt.Sprintf("only %d of the %d tests that passed still do", passCount, r.base.PassCount)
	}
	return result
}

// isFlaky reports whether failure, which only r.first has, is that of an existing test that passed in r.retry.
func (r unitRuns) isFlaky(failure toolchain.TestFailure) bool {
	// If the tool does not name passing tests, absence from a complete list counts as a pass.
	absenceIsPass := r.retry.Tests == nil && r.retry.IncompleteReason == ""
	hasPassed := !r.retry.IsFailed() || absenceIsPass || r.retry.Tests[failure.GetTestKey()] == toolchain.TestPassed
	return hasPassed && !r.isNewTest(failure)
}

// isNewTest reports whether the change adds the test of failure. Its first run may have created what its second run needs.
func (r unitRuns) isNewTest(failure toolchain.TestFailure) bool {
	if r.base == nil {
		return true
	}
	if failure.Name == "" {
		return false
	}
	if r.base.Tests != nil && r.base.HasProfile() {
		// A subtest whose name differs in each run is identified by its parent.
		name := failure.GetTestKey()
		if r.retry.Tests[name] == "" {
			name, _, _ = strings.Cut(name, "/")
		}
		return r.base.Tests[name] == ""
	}
	title := failure.Name
	for _, separator := range []string{" > ", " › ", "::"} {
		parts := strings.Split(title, separator)
		title = parts[len(parts)-1]
	}
	return slices.ContainsFunc(r.diff, func(file git.FileDiff) bool {
		return isTestPath(file.Path) && addsAnyText(file, `"`+title+`"`, "'"+title+"'", "`"+title+"`", " "+title+"(")
	})
}

// isTestPath reports whether name follows a common convention for the paths of tests.
func isTestPath(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "test") || strings.Contains(name, "spec")
}

// isBaseComparable reports whether the base failed in the same phase as head, so that its failures can suppress those of head.
func (r unitRuns) isBaseComparable(head *toolchain.TestResult) bool {
	if !r.base.IsFailed() || r.base.BuildFailed != head.BuildFailed || (head.Crashed && !r.base.Crashed) {
		return false
	}
	baseRanNoTest := r.base.ReportError != "" && r.base.Failures[0].Name == ""
	return !baseRanNoTest || !head.HasProfile()
}

// listNewFailures returns the failures of head that the base does not have.
func (r unitRuns) listNewFailures(head *toolchain.TestResult) []toolchain.TestFailure {
	if !r.isBaseComparable(head) {
		return head.Failures
	}
	return subtractFailures(head.Failures, r.base.Failures)
}

// subtractFailures returns the multiset difference by name. An element of others that has an
// infrastructure error matches only a failure with the same one.
func subtractFailures(failures, others []toolchain.TestFailure) []toolchain.TestFailure {
	type failureKey struct {
		name  string
		cause toolchain.InfrastructureError
	}
	counts := map[failureKey]int{}
	for _, failure := range others {
		counts[failureKey{failure.Name, failure.Cause}]++
	}
	var difference []toolchain.TestFailure
	for _, failure := range failures {
		key := failureKey{failure.Name, failure.Cause}
		if counts[key] == 0 {
			key.cause = ""
		}
		if counts[key] == 0 {
			difference = append(difference, failure)
		} else {
			counts[key]--
		}
	}
	return difference
}

// collectRuns returns the first head result and the base result of unit.
func (d *driver) collectRuns(unit toolchain.TestUnit) unitRuns {
	runs := unitRuns{first: d.head.results[unit.ID], diff: d.diff}
	base := d.base.results[unit.ID]
	for _, file := range d.diff {
		isTestFile := isTestPath(file.OldPath)
		runs.mayRemoveTests = runs.mayRemoveTests || (isTestFile && (file.Removed > 0 || file.Status == git.Renamed))
		if base != nil || !isTestFile || file.Status != git.Renamed || !slices.Contains(unit.Files, file.Path) {
			continue
		}
		for _, baseUnit := range d.base.affectedUnits { // The change moved the unit.
			if slices.Contains(baseUnit.Files, file.OldPath) {
				base = d.base.results[baseUnit.ID]
			}
		}
	}
	if base != nil {
		runs.base = new(*base)
		runs.base.Failures = d.renameFailures(unit, base.Failures)
	}
	return runs
}

// renameFailures returns a copy of the base's failures in which names that contain a renamed path have the new path.
func (d *driver) renameFailures(unit toolchain.TestUnit, failures []toolchain.TestFailure) []toolchain.TestFailure {
	if len(failures) == 0 {
		return nil
	}
	var replacements []string
	prefix := unit.Directory + "/"
	for _, file := range d.diff {
		if file.Status == git.Renamed {
			replacements = append(replacements, file.OldPath, file.Path,
				strings.TrimPrefix(file.OldPath, prefix), strings.TrimPrefix(file.Path, prefix))
		}
	}
	replacer := strings.NewReplacer(replacements...)
	renamed := slices.Clone(failures)
	for i := range renamed {
		renamed[i].Name = replacer.Replace(renamed[i].Name)
	}
	return renamed
}

// classifyFailures retries the affected units that have failures which the base does not explain, and
// returns the findings for all head failures. The status is set only if a unit is inconclusive.
func (d *driver) classifyFailures(ctx context.Context, hints map[string]failureHints) (checks.Result, error) {
	retries, err := d.retryHead(ctx)
	if err != nil {
		return checks.Result{}, err
	}
	report := failureReport{runner: d.runner}
	anyUnitBuilds := slices.ContainsFunc(d.head.affectedUnits, func(unit toolchain.TestUnit) bool { return !d.head.results[unit.ID].BuildFailed })
	for _, unit := range filterUnits(d.head.units, d.head.isFailed) {
		runs := d.collectRuns(unit)
		runs.retry = retries[unit.ID]
		isAffected := slices.ContainsFunc(d.head.affectedUnits, func(affected toolchain.TestUnit) bool { return affected.ID == unit.ID })
		classified := runs.classify()
		unitHints := hints[unit.ID]
		switch {
		case !isAffected: // The unit has the same inputs in the base.
			report.addPreExisting(unit, runs.first, runs.first.Failures, "")
		case !runs.first.BuildFailed:
			report.addTestFailures(unit, runs, classified, unitHints)
		case len(classified.introduced) > 0:
			report.addBuildFailure(unit, runs.first.Failures[0], unitHints)
		case d.changesAnyFile(unit.Files) || unitHints.environment != "" || !anyUnitBuilds:
			report.addUntestableUnit(unit, runs.first.Failures[0], unitHints)
		default:
			report.addPreExisting(unit, runs.first, runs.first.Failures, "")
		}
		if runs.retry != nil && runs.retry.HasProfile() {
			d.head.results[unit.ID] = runs.retry
			if len(classified.introduced) == 0 {
				d.cacheResult(d.head.tree, unit, runs.retry)
			}
		}
	}
	return report.finalize(), nil
}

// retryHead returns a second run of each unit that needs one, without caching it. The entire unit is retried: a test that
// passes only in isolation is broken, not flaky. If the two runs have only different new failures, it returns a third run,
// and adds the failures of the second to the unit's first result.
func (d *driver) retryHead(ctx context.Context) (toolchain.TestReport, error) {
	units := filterUnits(d.head.affectedUnits, d.needsRetry)
	retries, err := d.executeTests(ctx, toolchain.TestRequest{Tree: d.head.tree, Units: units})
	if err != nil {
		return nil, err
	}
	var undecidedUnits []toolchain.TestUnit
	for _, unit := range units {
		runs := d.collectRuns(unit)
		newInRetry := runs.listNewFailures(retries[unit.ID])
		if len(newInRetry) > 0 && len(subtractFailures(newInRetry, runs.first.Failures)) == len(newInRetry) {
			runs.first.Failures = append(runs.first.Failures, newInRetry...)
			undecidedUnits = append(undecidedUnits, unit)
		}
	}
	thirdRuns, err := d.executeTests(ctx, toolchain.TestRequest{Tree: d.head.tree, Units: undecidedUnits})
	if err != nil {
		return nil, err
	}
	maps.Copy(retries, thirdRuns)
	return retries, nil
}

func (d *driver) needsRetry(unit toolchain.TestUnit) bool {
	result := d.head.results[unit.ID]
	if !result.IsFailed() || result.BuildFailed {
		return false
	}
	classified := d.collectRuns(unit).classify()
	return len(classified.introduced) > 0 || classified.inconclusiveReason != "" || result.ReportError != ""
}

// failureHints explain a failure by what the working tree or the user's environment has and the snapshot does not.
type failureHints struct {
	// environment names ignored files, missing submodules or removed variables, which affect the base too.
	environment string
	// untrackedFiles names files that were not added to git, which can explain only a new failure.
	untrackedFiles string
}

// collectHints returns hints by unit ID for the first failed units. The snapshot must contain the head.
func (d *driver) collectHints(ctx context.Context) map[string]failureHints {
	const maxUnits = 5 // Each unit costs two scans of the working tree.
	hints := map[string]failureHints{}
	for _, unit := range d.head.affectedUnits {
		if result := d.head.results[unit.ID]; result.MayRequireFile != nil && len(hints) < maxUnits {
			snap := d.snapshots.current
			hints[unit.ID] = failureHints{
				environment:    cmp.Or(snap.ExplainMissingFiles(ctx, result.MayRequireFile), snap.ExplainRemovedVariable(result.Failures[0].Output)),
				untrackedFiles: snap.ExplainUntrackedFiles(ctx, result.MayRequireFile),
			}
		}
	}
	return hints
}
