package golang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
)

// The entries of a batch's output directory.
const (
	profileName      = "cover.out"
	logDirectoryName = "inputs"
)

// testRun is the state of one call of TestRunner.RunTests.
type testRun struct {
	workspace *gocode.Workspace
	workTree  string
	policy    policies.Coverage
	request   toolchain.TestRequest
	// newlyGenerated lists the files whose "Code generated" header the change adds, which are still measured.
	newlyGenerated []string
	// environment and overlayPath are those of the current module. overlayPath is empty if the inputs cannot be recorded.
	environment goEnvironment
	overlayPath string

	// mutex guards report and the gocode.Tree, which is not safe for concurrent use.
	mutex  sync.Mutex
	report toolchain.TestReport
}

// testBatch holds the parameters of one go test process.
type testBatch struct {
	packages []*gocode.Package
	// coverPackages is the value of -coverpkg. If it is not empty, packages has one element.
	coverPackages []*gocode.Package
	omitsRecorder bool
	skipPattern   string
	env           []string
	onPackageDone func()
}

// testModule adds a result for each of packages, which belong to one module, to r.report.
func (r *testRun) testModule(ctx context.Context, packages []*gocode.Package) error {
	if err := r.prepareModule(ctx, packages); err != nil {
		return err
	}
	// Before Go 1.24, a package without buildable files ends the process, so other packages need another iteration.
	for len(packages) > 0 {
		batches := r.splitBatches(packages)
		for _, batch := range batches {
			for _, pkg := range slices.Concat(batch.packages, batch.coverPackages) {
				if err := r.workspace.StripByteOrderMarks(pkg); err != nil {
					return err
				}
			}
		}
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(runtime.GOMAXPROCS(0))
		for _, batch := range batches {
			group.Go(func() error { return r.completeBatch(groupCtx, batch) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		packages = slices.DeleteFunc(packages, func(pkg *gocode.Package) bool { return r.report[pkg.Dir] != nil })
	}
	return nil
}

// prepareModule prepares the snapshot and r for the tests of packages, which belong to one module.
func (r *testRun) prepareModule(ctx context.Context, packages []*gocode.Package) error {
	if err := r.workspace.LinkExternalDirectories(packages[0].Module); err != nil {
		return err
	}
	if err := r.workspace.InvalidateNativeBuilds(packages); err != nil {
		return err
	}
	environment, err := readGoEnvironment(ctx, r.workspace, packages[0])
	if err != nil {
		return err
	}
	r.environment = environment
	r.overlayPath = ""
	if environment.supportsRecorder(r.policy) {
		r.overlayPath, err = writeRecorderOverlay(r.workspace.TempDir(), environment.Root)
	}
	return err
}

// splitBatches divides packages among go test processes. With coverage.cross_package, a package that covers
// others gets its own batch, because a profile does not record which test binary covered a block.
func (r *testRun) splitBatches(packages []*gocode.Package) []testBatch {
	var batches []testBatch
	var otherPackages []*gocode.Package
	for _, pkg := range packages {
		var dependencies []*gocode.Package
		if (r.policy.CrossPackage || r.request.CoversDependencies) && pkg.HasTests() {
			dependencies = slices.DeleteFunc(pkg.ListDependencies(), func(dependency *gocode.Package) bool { return !dependency.IsListed() })
		}
		if len(dependencies) == 0 {
			otherPackages = append(otherPackages, pkg)
			continue
		}
		batches = append(batches, testBatch{packages: []*gocode.Package{pkg}, coverPackages: append(dependencies, pkg)})
	}
	for chunk := range slices.Chunk(otherPackages, gocode.MaxBatchSize) {
		batches = append(batches, testBatch{packages: chunk})
	}
	return batches
}

// completeBatch runs batch, resumes each package that crashed, and adds the results to r.report.
func (r *testRun) completeBatch(ctx context.Context, batch testBatch) error {
	batch.onPackageDone = r.request.OnUnitDone
	report, err := r.runBatch(ctx, batch)
	if err != nil {
		return err
	}
	for _, pkg := range batch.packages {
		if result := report[pkg.Dir]; result != nil {
			packageBatch := testBatch{packages: []*gocode.Package{pkg}, coverPackages: batch.coverPackages}
			if err := r.resumeAfterCrashes(ctx, packageBatch, result); err != nil {
				return err
			}
			result.PassCount = len(listPassedFunctions(result))
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	maps.Copy(r.report, report)
	return nil
}

// resumeAfterCrashes completes result if the one package in batch crashed, because a crash hides all later tests and the
// profile. It skips the finished tests until a run completes, then runs all but the failed tests to obtain the profile.
func (r *testRun) resumeAfterCrashes(ctx context.Context, batch testBatch, result *toolchain.TestResult) error {
	const maxRuns = 25
	const maxPatternBytes = 24 << 10 // Keeps the command line within the limit on Windows.
	hasFailure := func(testName string) bool {
		return slices.ContainsFunc(result.Failures, func(failure toolchain.TestFailure) bool { return failure.Name == testName })
	}
	allTestsRan := false
	for run := 0; run < maxRuns && result.Crashed && !hasFailure(""); run++ {
		var failedTests []string
		for _, failure := range result.Failures {
			failedTests = append(failedTests, failure.Name)
		}
		failedPattern := buildTestPattern(failedTests)
		batch.skipPattern = buildTestPattern(append(failedTests, listPassedFunctions(result)...))
		if allTestsRan || len(batch.skipPattern) > maxPatternBytes {
			batch.skipPattern = failedPattern
		}
		if len(batch.skipPattern) > maxPatternBytes {
			return nil
		}
		report, err := r.runBatch(ctx, batch)
		if err != nil {
			return err
		}
		resumed := report[batch.packages[0].Dir]
		result.Inputs = toolchain.MergeInputs(result.Inputs, resumed.Inputs)
		for _, failure := range resumed.Failures {
			if !hasFailure(failure.Name) {
				result.Failures = append(result.Failures, failure)
			}
		}
		for name, status := range resumed.Tests {
			if result.Tests[name] != toolchain.TestPassed {
				result.Tests[name] = status
			}
		}
		allTestsRan = resumed.HasProfile()
		if allTestsRan && batch.skipPattern == failedPattern {
			result.Profile = resumed.Profile
			result.Crashed = false
		}
	}
	return nil
}

// listPassedFunctions returns the passed tests of result that are not subtests.
func listPassedFunctions(result *toolchain.TestResult) []string {
	var names []string
	for name, status := range result.Tests {
		if status == toolchain.TestPassed && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names
}

// runBatch runs go test for batch. The report has a result for at least one package.
func (r *testRun) runBatch(ctx context.Context, batch testBatch) (toolchain.TestReport, error) {
	outputDirectory, err := os.MkdirTemp(r.workspace.TempDir(), "")
	if err != nil {
		return nil, err
	}
	log, coverage, err := r.execGoTest(ctx, batch, outputDirectory)
	if err != nil {
		return nil, err
	}
	if batch.env == nil && log.HasToolOutput(`no such tool "covdata"`) {
		// A downloaded Go 1.25 toolchain runs covdata through the go on PATH, which cannot build it if it is older.
		batch.env = []string{"PATH=" + filepath.Join(r.environment.Root, "bin") + string(filepath.ListSeparator) + os.Getenv("PATH")}
		batch.onPackageDone = nil
		return r.runBatch(ctx, batch)
	}
	if !batch.omitsRecorder && log.HasToolOutput(recorderImportPath) {
		// The recorder does not build with this toolchain or these flags.
		batch.omitsRecorder = true
		batch.onPackageDone = nil
		return r.runBatch(ctx, batch)
	}
	inputsByDirectory, err := r.readInputLogs(filepath.Join(outputDirectory, logDirectoryName))
	if err != nil {
		return nil, err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	report := r.buildReport(batch, log, coverage)
	for _, pkg := range batch.packages {
		if result := report[pkg.Dir]; result != nil && pkg.HasTests() && !result.BuildFailed && !log.HasNoTestFiles(pkg.ImportPath()) {
			result.Inputs = cmp.Or(inputsByDirectory[pkg.Dir], &toolchain.TestInputs{IsIncomplete: true})
		}
	}
	return report, nil
}

// buildCommand returns the go test command for batch, which writes its coverage and input logs to outputDirectory.
func (r *testRun) buildCommand(batch testBatch, outputDirectory string) proc.Tool {
	// Any -count disables Go's test cache, which has no input log for a result and does not track all inputs.
	args := []string{"test", "-json", "-count=1", "-coverprofile=" + filepath.Join(outputDirectory, profileName)}
	if r.overlayPath != "" && !batch.omitsRecorder {
		args = append(args, "-overlay="+r.overlayPath)
	}
	for _, filterFlag := range []string{"-run=", "-skip=", "-list="} {
		if strings.Contains(r.environment.Flags, filterFlag) { // Only the policy selects tests, not the user's GOFLAGS.
			args = append(args, filterFlag)
		}
	}
	if len(batch.coverPackages) > 0 {
		var importPaths []string
		for _, pkg := range batch.coverPackages {
			importPaths = append(importPaths, pkg.ImportPath())
		}
		args = append(args, "-coverpkg="+strings.Join(importPaths, ","))
	}
	tool := r.workspace.BuildCommand(r.workspace.GoProgram, args, batch.packages)
	// The policy's flags follow the packages, where flags of the test binary are also valid.
	skipPatterns := slices.DeleteFunc([]string{batch.skipPattern, buildTestPattern(r.request.Skip)}, func(pattern string) bool {
		return pattern == ""
	})
	hasSkipPattern := len(skipPatterns) > 0
	for _, flag := range r.policy.Flags {
		tool.Args = append(tool.Args, string(flag))
		if pattern, ok := strings.CutPrefix(strings.TrimLeft(string(flag), "-"), "skip="); ok && pattern != "" {
			skipPatterns = append(skipPatterns, pattern) // go test uses only the last -skip.
		}
	}
	if hasSkipPattern {
		tool.Args = append(tool.Args, "-skip="+strings.Join(skipPatterns, "|"))
	}
	if len(r.request.Filter) > 0 {
		tool.Args = append(tool.Args, "-run="+buildTestPattern(r.request.Filter))
	}
	tool.Env = append(tool.Env, logDirectoryVariable+"="+filepath.Join(outputDirectory, logDirectoryName))
	tool.Env = append(tool.Env, batch.env...)
	tool.Timeout = time.Duration(r.policy.Timeout)
	return tool
}

// execGoTest runs one go test process, and returns its events and its coverage by import path.
func (r *testRun) execGoTest(ctx context.Context, batch testBatch, outputDirectory string) (*format.GoTestLog, profile.Profile, error) {
	if err := os.Mkdir(filepath.Join(outputDirectory, logDirectoryName), 0o700); err != nil {
		return nil, nil, err
	}
	tool := r.buildCommand(batch, outputDirectory)
	eventReader, eventWriter := io.Pipe()
	parsedLog := make(chan *format.GoTestLog)
	go func() { parsedLog <- format.ParseGoTestEvents(eventReader, batch.onPackageDone) }()
	var stderr strings.Builder
	tool.Stdout = eventWriter
	tool.Stderr = &stderr
	_, err := r.workspace.Run(ctx, tool)
	_ = eventWriter.Close() // Closing a pipe writer cannot fail.
	log := <-parsedLog
	for line := range strings.Lines(stderr.String()) {
		log.PlainOutput.AddLine(line)
	}
	switch {
	case errors.Is(err, proc.ErrTimeout):
		return nil, nil, problem.Blockedf("go test %w%s; coverage.timeout in %s sets the limit", err, describeRunningTest(log), policies.File)
	case err != nil:
		return nil, nil, fmt.Errorf("go test: %w", err)
	case strings.Contains(log.PlainOutput.String(), "\ncmd/go/internal/"):
		// After a panic of the go command, the log has failures for packages that were never tested.
		return nil, nil, problem.Blockedf("the go command crashed, as it can when the disk is full")
	}
	profileFile, err := os.Open(filepath.Join(outputDirectory, profileName))
	if errors.Is(err, fs.ErrNotExist) {
		return log, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = profileFile.Close() }()
	coverage, err := format.ParseGoProfile(profileFile)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the profile of go test: %w", err)
	}
	return log, coverage, nil
}

// describeRunningTest returns " in TEST of PACKAGE" for a test that did not finish, or "".
func describeRunningTest(log *format.GoTestLog) string {
	for importPath, packageLog := range log.Packages {
		if running := packageLog.ListRunningTests(); packageLog.FinalAction == "" && len(running) > 0 {
			return fmt.Sprintf(" in %s of %s", running[0], importPath)
		}
	}
	return ""
}
