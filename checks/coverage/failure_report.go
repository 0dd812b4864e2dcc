package coverage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// maxPreExistingFindings limits the notices for pre-existing failures, which every push repeats.
const maxPreExistingFindings = 5

// failureReport converts classified failures to a check result.
type failureReport struct {
	runner           toolchain.TestRunner
	result           checks.Result
	buildOutputs     []string
	preExistingCount int
}

// addFinding appends a finding for failure. For a blocking rule, its identity covers the unit, the test and the cause.
func (r *failureReport) addFinding(rule string, unit toolchain.TestUnit, failure toolchain.TestFailure, message, hint string) {
	finding := checks.Finding{
		Rule: rule, Severity: policies.Low, Path: cmp.Or(failure.Path, unit.Directory), Line: failure.Line,
		Message: message, Detail: strings.TrimSpace(hint + "\n" + failure.Output),
	}
	if rule == ruleTestFailed || rule == ruleBuildFailed {
		finding.Severity = policies.High
		finding.Failure = true
		finding.Identity = strings.Join([]string{unit.ID, failure.Name, failure.Signature, string(failure.Cause)}, "\x00")
		r.result.Summary = cmp.Or(r.result.Summary, "tests fail, so coverage is not compared")
	}
	r.result.Findings = append(r.result.Findings, finding)
}

func (r *failureReport) addTestFailures(unit toolchain.TestUnit, runs unitRuns, classified classification, hints failureHints) {
	hint := cmp.Or(hints.environment, hints.untrackedFiles)
	// The output of the entire run is attached to one finding only.
	runOutput := runs.first.Output
	for _, failure := range classified.introduced {
		failure.Output = cmp.Or(failure.Output, runOutput)
		runOutput = ""
		r.addFinding(ruleTestFailed, unit, failure, describeTest(unit, failure.Name)+" fails", hint)
		r.result.Next = cmp.Or(r.result.Next, r.runner.FormatCommand(unit, failure.Name))
	}
	for _, failure := range classified.flaky {
		failure.Output = cmp.Or(failure.Output, runOutput)
		runOutput = ""
		r.addFinding(ruleFlaky, unit, failure, describeTest(unit, failure.Name)+" failed in one run and passed in another", "")
	}
	if classified.inconclusiveReason != "" {
		r.result.Next = cmp.Or(r.result.Next, r.runner.FormatCommand(unit, ""))
		advice := "Fix the failing tests."
		if runs.first.Tests == nil {
			advice = "Fix the failing tests, or make the command run every test and report each result as TAP or in a JUnit file."
		}
		r.setInconclusive(fmt.Sprintf("%s fails with and without this change, and the failures cannot be shown to be the same: %s.\n%s\n%s\n%s",
			unit.Name, classified.inconclusiveReason, advice, runOutput, hints.environment))
	} else if len(classified.preExisting) > 0 {
		r.addPreExisting(unit, runs.first, classified.preExisting, hints.environment)
	}
}

// addBuildFailure reports each distinct compiler output once, because a broken package fails all its importers.
func (r *failureReport) addBuildFailure(unit toolchain.TestUnit, failure toolchain.TestFailure, hints failureHints) {
	if slices.Contains(r.buildOutputs, failure.Output) {
		return
	}
	r.buildOutputs = append(r.buildOutputs, failure.Output)
	hint := cmp.Or(hints.environment, hints.untrackedFiles)
	r.addFinding(ruleBuildFailed, unit, failure, unit.Name+" does not build, or go vet rejects it", hint)
}

// addUntestableUnit reports a unit that builds in neither revision, and without which the change is untested.
func (r *failureReport) addUntestableUnit(unit toolchain.TestUnit, failure toolchain.TestFailure, hints failureHints) {
	advice := "Fix the build, add its build tags to coverage.flags, or list the directory under coverage.exclude in " + policies.File + "."
	r.setInconclusive(fmt.Sprintf("%s cannot be tested: it did not build before this change, and still does not.\n%s\n%s",
		unit.Name, failure.Output, cmp.Or(hints.environment, advice)))
}

// addPreExisting adds one notice for all of failures.
func (r *failureReport) addPreExisting(unit toolchain.TestUnit, result *toolchain.TestResult, failures []toolchain.TestFailure, hint string) {
	r.preExistingCount++
	if r.preExistingCount > maxPreExistingFindings {
		return
	}
	failure := failures[0]
	message := describeTest(unit, failure.Name) + " fails"
	if result.BuildFailed {
		message = unit.Name + " fails to build"
	} else if len(failures) > 1 {
		message = fmt.Sprintf("%s and %d more in %s fail", cmp.Or(failure.Name, "the test run"), len(failures)-1, unit.Name)
	}
	failure.Output = abbreviateOutput(failure.Output)
	r.addFinding(rulePreExisting, unit, failure, message+" without this change too", hint)
}

// setInconclusive records the summary of the first inconclusive unit. The status is
// independent of the findings, so a waiver of another unit's failure does not clear it.
func (r *failureReport) setInconclusive(summary string) {
	if r.result.Status == "" {
		r.result.Status = checks.Inconclusive
		r.result.Summary = summary
	}
}

func (r *failureReport) finalize() checks.Result {
	if omittedCount := r.preExistingCount - maxPreExistingFindings; omittedCount > 0 {
		message := "without this change, tests also fail in " + text.FormatCount(omittedCount, "more "+r.runner.Spec().Test.Unit)
		r.result.Findings = append(r.result.Findings, checks.Finding{Rule: rulePreExisting, Severity: policies.Low, Message: message})
	}
	return r.result
}

func describeTest(unit toolchain.TestUnit, testName string) string {
	if testName == "" {
		return "the test run of " + unit.Name
	}
	return testName + " in " + unit.Name
}
