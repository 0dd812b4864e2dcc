package toolchain

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// TestRunner lists and runs the tests of one tool. It does not cache, retry or compare
// results, and does not open snapshots: the driver in checks/coverage does.
type TestRunner interface {
	// Spec returns the tool's definition. Its Test section is not nil.
	Spec() *Spec
	// FindSkipReason returns why the policy selects no test for diff, or "". It must be cheaper than ListUnits.
	FindSkipReason(ctx context.Context, diff []git.FileDiff) (string, error)
	// ListUnits returns the units of tree, in a stable order.
	ListUnits(ctx context.Context, tree git.ID) ([]TestUnit, error)
	// ComputeFingerprint returns cache key parts for the inputs outside the tree, such as the tool's
	// binary and flags. It is called before RunTests, and fails if the tool is not installed.
	ComputeFingerprint(ctx context.Context) ([]string, error)
	// RunTests returns a result for each of request.Units, or an error. snap contains request.Tree.
	RunTests(ctx context.Context, snap *snapshot.Snapshot, request TestRequest) (TestReport, error)
	// FormatCommand returns a shell command that reproduces the failure of testName in the working tree.
	FormatCommand(unit TestUnit, testName string) string
}

// TestUnit is a group of tests that has one result and one coverage profile: a package or a suite.
// Its InputHash covers the inputs that are known before a run, and TestResult.Inputs lists the others.
type TestUnit struct {
	Unit
	// Name identifies the unit in messages.
	Name string
	// Directory is the unit's path from the repository root.
	Directory string
	// DependencyHash covers the declarations of the downloaded dependencies.
	DependencyHash string
}

// TestRequest holds the parameters of one call of TestRunner.RunTests.
type TestRequest struct {
	Tree git.ID
	// Units were returned by ListUnits for Tree.
	Units []TestUnit
	// Filter, if not empty, lists the names of the tests to run. A runner that cannot select tests runs all.
	Filter []string
	// Skip lists the names of tests not to run, and CoversDependencies extends each profile to the code of other units.
	// They are set only for a runner whose results have ListReachedLines.
	Skip               []string
	CoversDependencies bool
	// OnUnitDone may be called, concurrently, each time a unit finishes.
	OnUnitDone func()
}

// TestReport maps a unit's ID to its result.
type TestReport map[string]*TestResult

// TestStatus is the outcome of one test.
type TestStatus string

// The values of TestStatus.
const (
	TestPassed  TestStatus = "pass"
	TestFailed  TestStatus = "fail"
	TestSkipped TestStatus = "skip"
)

// TestResult is the result of one run of a unit. Only the fields with a JSON name are cached.
type TestResult struct {
	Profile profile.Profile `json:"profile"`
	// OmitsUnloadedFiles is true if Profile may lack the source files that no test loads.
	OmitsUnloadedFiles bool `json:"omits_unloaded_files,omitempty"`
	// UnmeasuredReason is set if the tests ran without a usable coverage tool, and says why. Profile is then empty.
	UnmeasuredReason string `json:"unmeasured_reason,omitempty"`
	// Inputs is what the run used in addition to the unit's InputHash and the runner's fingerprint. It is nil if those cover everything.
	Inputs *TestInputs `json:"inputs,omitempty"`
	// IsFiltered is true if the unit has tests and the run passed without starting any.
	IsFiltered bool `json:"is_filtered,omitempty"`

	// Failures is empty if and only if the run passed.
	Failures []TestFailure `json:"-"`
	// Tests maps the name of each finished test to its status. A subtest is named PARENT/NAME.
	// It is nil if the tool names only the tests that fail.
	Tests map[string]TestStatus `json:"tests"`
	// TestFiles maps a key of Tests to the test's path from the repository root, if the tool reports it.
	TestFiles map[string]string `json:"test_files,omitempty"`
	// PassCount is the number of top-level tests that passed.
	PassCount int `json:"pass_count,omitempty"`
	// IncompleteReason explains why Failures may omit failing tests. It is empty if the list is complete.
	IncompleteReason string `json:"-"`
	// Output is the output of a failed run that the runner cannot attribute to single tests.
	Output string `json:"-"`

	// BuildFailed is true if the unit did not compile. Failures then has one unnamed element.
	BuildFailed bool `json:"-"`
	// Crashed is true if the tests exited before they wrote a profile.
	Crashed bool `json:"-"`
	// ReportError explains why the coverage report of a finished run is missing or invalid.
	ReportError string `json:"-"`
	// MayRequireFile, if not nil, reports whether the absence of a working tree path could explain the failure.
	MayRequireFile func(path string) bool `json:"-"`
	// ListReachedLines, if not nil, returns the lines of the functions in path that contain one of changedLines and that a failed test may call.
	ListReachedLines func(path string, changedLines []int) []int `json:"-"`
}

// HasProfile reports whether r.Profile is the measured coverage of the unit.
func (r *TestResult) HasProfile() bool { return !r.BuildFailed && !r.Crashed && r.ReportError == "" }

// IsFailed reports whether r is not nil and has a failure.
func (r *TestResult) IsFailed() bool { return r != nil && len(r.Failures) > 0 }

// TestFailure is a failed test or, if Name is empty, a failure of the unit outside any known test.
type TestFailure struct {
	Name   string
	Output string
	// Path and Line locate the failure. An empty Path stands for the unit's directory.
	Path string
	Line int
	// Signature distinguishes unnamed failures, such as two compiler errors. It must not vary between runs of the same tree.
	Signature string
	// Cause is set if the run was ended by something other than the files under test.
	Cause InfrastructureError
	// TestKey is set if the key of the test in TestResult.Tests is not Name.
	TestKey string
}

// GetTestKey returns the key of the failed test in TestResult.Tests.
func (f TestFailure) GetTestKey() string { return cmp.Or(f.TestKey, f.Name) }

// IsTestFile reports whether name, a path from the repository root, matches the test_files of spec.
func IsTestFile(spec *Spec, name string) bool { return MatchGlobs(spec.Test.TestFiles, name) }

// MatchGlobs reports whether name matches one of globs, which have the syntax of the policy's paths.
func MatchGlobs(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return policies.Globs{policies.Glob(glob)}.MatchPath(name) })
}

// InfrastructureError is a cause of failure outside the repository. Its value completes the phrase "because ...".
type InfrastructureError string

// The values of InfrastructureError.
const (
	DiskFull       InfrastructureError = "the disk is full"
	ProcessKilled  InfrastructureError = "a process was killed, or ran out of memory"
	TestTimeout    InfrastructureError = "a test timed out"
	DownloadFailed InfrastructureError = "a dependency could not be downloaded"
	UnknownError   InfrastructureError = "of an error that names no file of the repository"
)

// DetectInfrastructureError returns the cause that the output of an aborted run reports, or "".
func DetectInfrastructureError(output string) InfrastructureError {
	signatures := []struct {
		cause   InfrastructureError
		pattern string
	}{
		{DiskFull, `(?i)no space left on device|quota exceeded|file too large|not enough space on the disk`},
		{ProcessKilled, `(?m)^(\S.*: )?signal: (killed|terminated|interrupt|hangup)$|^(Killed|Terminated)$`},
		{ProcessKilled, `(?m)^fatal error: .*out of memory|heap out of memory`},
		{ProcessKilled, `(?m)^\S.*: (cannot allocate memory|resource temporarily unavailable)$`},
		{TestTimeout, `(?m)^panic: test timed out|^\*\*\* Test killed`},
	}
	for _, signature := range signatures {
		if regexp.MustCompile(signature.pattern).MatchString(output) {
			return signature.cause
		}
	}
	for _, tool := range tools.ListTests() {
		if tool.HasDownloadError(output) {
			return DownloadFailed
		}
	}
	return ""
}
