package golang

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
)

// repositoryErrorPattern matches the build errors that the repository's files cause, but that have no line number.
const repositoryErrorPattern = `import cycle|found packages|go mod (tidy|vendor)|go\.(mod|sum|work)|undefined reference|is undeclared|` +
	`relocation target|no such file or directory|no non-test Go files`

// buildReport converts the log and the coverage of batch to results. The caller holds r.mutex.
func (r *testRun) buildReport(batch testBatch, log *format.GoTestLog, coverage profile.Profile) toolchain.TestReport {
	filesByImportPath := map[string][]string{}
	for file := range coverage {
		filesByImportPath[path.Dir(file)] = append(filesByImportPath[path.Dir(file)], file)
	}
	report := toolchain.TestReport{}
	plainOutput := log.PlainOutput.String()
	for _, pkg := range batch.packages {
		packageLog := cmp.Or(log.Packages[pkg.ImportPath()], &format.GoPackageLog{})
		buildOutput := cmp.Or(log.BuildOutput[packageLog.FailedBuild].String(), plainOutput)
		if r.workspace.IsExcludedByConstraints(pkg, buildOutput) {
			report[pkg.Dir] = &toolchain.TestResult{}
			continue
		}
		if packageLog.FinalAction == "" {
			continue
		}
		result := r.buildResult(pkg, packageLog, buildOutput)
		for _, coveredPackage := range append([]*gocode.Package{pkg}, batch.coverPackages...) {
			for _, file := range filesByImportPath[coveredPackage.ImportPath()] {
				filePath := path.Join(coveredPackage.Dir, path.Base(file))
				if coveredPackage.IsHandwrittenFile(path.Base(file)) || slices.Contains(r.newlyGenerated, filePath) {
					result.Profile[filePath] = coverage[file]
				}
			}
		}
		report[pkg.Dir] = result
	}
	if len(report) == 0 { // The go command exited before the first package, for example on an invalid go.mod.
		for _, pkg := range batch.packages {
			report[pkg.Dir] = r.buildResult(pkg, &format.GoPackageLog{BuildFailed: true}, cmp.Or(plainOutput, "go test reported nothing"))
		}
	}
	return report
}

// buildResult returns the result of pkg with an empty profile.
func (r *testRun) buildResult(pkg *gocode.Package, log *format.GoPackageLog, buildOutput string) *toolchain.TestResult {
	result := &toolchain.TestResult{Profile: profile.Profile{}, Tests: map[string]toolchain.TestStatus{}, BuildFailed: log.BuildFailed}
	for name, action := range log.TestActions {
		result.Tests[name] = toolchain.TestStatus(action)
	}
	if log.BuildFailed {
		result.Failures = append(result.Failures, r.describeBuildFailure(pkg, buildOutput))
	} else {
		for _, testName := range log.ListFailedTests() {
			result.Failures = append(result.Failures, r.describeTestFailure(pkg, log, testName))
		}
		result.Crashed = result.IsFailed() && !log.WroteProfile
	}
	if result.IsFailed() {
		result.MayRequireFile = pkg.NewRequiredFileMatcher(result.Failures[0].Output)
		var testFunctions []string
		for _, failure := range result.Failures {
			testFunction, _, _ := strings.Cut(failure.Name, "/")
			testFunctions = append(testFunctions, testFunction)
		}
		result.ListReachedLines = func(path string, changedLines []int) []int {
			return pkg.ListReachedLines(testFunctions, path, changedLines)
		}
	}
	result.IsFiltered = !result.IsFailed() && len(result.Tests) == 0 && pkg.DeclaresTests()
	return result
}

func (r *testRun) describeBuildFailure(pkg *gocode.Package, output string) toolchain.TestFailure {
	failure := toolchain.TestFailure{Output: output, Cause: toolchain.DetectInfrastructureError(output)}
	diagnostics := r.workspace.ParseDiagnostics(pkg, pkg.Module.Dir, output)
	for _, diagnostic := range diagnostics {
		failure.Signature += diagnostic.Path + ": " + diagnostic.Message + "\n"
	}
	if len(diagnostics) > 0 {
		failure.Path = diagnostics[0].Path
		failure.Line = diagnostics[0].Line
	} else if failure.Cause == "" && !regexp.MustCompile(repositoryErrorPattern).MatchString(output) {
		failure.Cause = toolchain.UnknownError
	}
	return failure
}

func (r *testRun) describeTestFailure(pkg *gocode.Package, log *format.GoPackageLog, testName string) toolchain.TestFailure {
	failure := toolchain.TestFailure{Name: testName, Output: log.CollectOutput(testName)}
	if diagnostics := r.workspace.ParseDiagnostics(pkg, pkg.Dir, failure.Output); len(diagnostics) > 0 {
		failure.Path = diagnostics[0].Path
		failure.Line = diagnostics[0].Line
	} else if function, _, _ := strings.Cut(testName, "/"); function != "" {
		failure.Path, failure.Line = pkg.FindTestFunction(function)
	}
	if log.WroteProfile {
		return failure
	}
	// A test that has a fail event was not killed, whatever its output contains.
	cause := toolchain.DetectInfrastructureError(failure.Output)
	if cause == toolchain.DiskFull || log.TestActions[testName] != format.GoActionFail {
		failure.Cause = cause
	}
	return failure
}
