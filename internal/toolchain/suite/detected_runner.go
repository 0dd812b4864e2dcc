package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// detectedSuite is the state of a Runner whose command comes from a tool definition.
type detectedSuite struct {
	Detected
	// isNew is true if the base does not have the project's tests.
	isNew bool
	// coverage is the first installed coverage tool, or nil. It is valid if isProbed is set.
	coverage *tools.TestCoverage
	isProbed bool
	// startupErrors has the output of the latest run of each tree, if that run failed before any test.
	startupErrors map[git.ID]string
}

// newDetectedRunner returns the runner of project. Its unit's ID differs from those of previous.
func newDetectedRunner(input *checks.Input, diff []git.FileDiff, headTree git.ID, project Detected, previous []Detected) *Runner {
	name := project.Spec.Name
	for i, other := range previous {
		if other.Spec == project.Spec && other.Dir == project.Dir {
			name = fmt.Sprintf("%s-%d", project.Spec.Name, i+2)
		}
	}
	runner := NewRunner(input, diff, headTree, policies.Suite{Run: policies.Script(project.Command), Dir: project.Dir, Report: name})
	runner.detected = &detectedSuite{Detected: project, startupErrors: map[git.ID]string{}}
	return runner
}

// IsOptional reports whether the tool was only detected, so that its absence does not block a change.
func (r *Runner) IsOptional() bool {
	return r.detected != nil && !r.input.Policy.Tools.IsRequired(r.detected.Spec.Name)
}

// FinalizeResult converts what the driver returned for a detected runner. The tests of an
// optional tool are unchecked if it is missing, or if it can start no test with or without the change.
func (r *Runner) FinalizeResult(result checks.Result, err error) (checks.Result, error) {
	detected := r.detected
	headError := detected.startupErrors[r.headTree]
	var message string
	switch {
	case r.IsOptional() && errors.Is(err, toolchain.ErrMissingTool):
		message = fmt.Sprintf("%s is not installed, so the %s tests did not run: %s",
			detected.Spec.Program, detected.Spec.Test.Language, detected.Spec.Install)
	case r.IsOptional() && err == nil && headError != "" && detected.startupErrors[r.input.Base] != "":
		message = fmt.Sprintf("the %s tests did not run, because `%s` starts no test with or without the change: "+
			"install the project's dependencies, or put a working command under coverage.suites", detected.Spec.Test.Language, detected.Command)
	case err != nil:
		return checks.Result{}, err
	default:
		if result.Status == "" {
			result.Summary = r.suite.ReportPath() + ": " + result.Summary
		}
		return result, nil
	}
	changesSource := func(file git.FileDiff) bool {
		return r.suite.MatchesFile(file.Path) && (tools.MatchPathSuffix(detected.Spec.Files, file.Path) || file.Path == detected.manifestPath)
	}
	if !slices.ContainsFunc(r.diff, changesSource) {
		return checks.NewSkippedResult(message), nil
	}
	finding := toolchain.NewUncheckedFinding(detected.manifestPath, message)
	finding.Detail = text.Truncate(r.input.Redact(headError), 1000)
	return checks.Result{Summary: r.suite.ReportPath() + ": unchecked", Findings: []checks.Finding{finding}}, nil
}

// formatAllScripts returns a script that names every program which a run may use. It is only fingerprinted.
func (d *detectedSuite) formatAllScripts() string {
	rules := d.Spec.Test.Detect
	lines := []string{d.invocation.formatScript(rules, nil)}
	for _, coverage := range rules.Coverage {
		lines = append(lines, coverage.Program, coverage.Probe, d.invocation.formatScript(rules, &coverage))
	}
	return strings.Join(lines, "\n")
}

// probeCoverage selects the coverage tool, once for all trees.
func (r *Runner) probeCoverage(ctx context.Context, snap *snapshot.Snapshot) error {
	if r.detected.isProbed {
		return nil
	}
	candidates := r.detected.Spec.Test.Detect.Coverage
	isWrapper := func(coverage tools.TestCoverage) bool {
		return coverage.Program != "" && coverage.Program == r.detected.invocation.wrapper
	}
	if index := slices.IndexFunc(candidates, isWrapper); index >= 0 {
		candidates = candidates[index:] // The project's settings are for that tool.
	}
	for _, coverage := range candidates {
		if coverage.Program != "" && toolchain.FindProjectProgram(r.input.Repo.WorkTree, r.suite.Dir, coverage.Program) == "" {
			continue
		}
		if coverage.Probe != "" {
			script, err := r.newScript("{ " + coverage.Probe + "\n} >/dev/null 2>&1 || exit 1")
			if err != nil {
				return err
			}
			outputs, err := script.Run(ctx, snap, nil, "")
			if err != nil {
				return err
			}
			if outputs[0].ExitStatus != 0 {
				continue
			}
		}
		r.detected.coverage = &coverage
		break
	}
	r.detected.isProbed = true
	return nil
}

// runDetected runs the tool in snap, which contains tree.
func (r *Runner) runDetected(ctx context.Context, snap *snapshot.Snapshot, tree git.ID) (*toolchain.TestResult, error) {
	if err := r.probeCoverage(ctx, snap); err != nil {
		return nil, err
	}
	detected := r.detected
	script, err := r.newScript(detected.invocation.formatScript(detected.Spec.Test.Detect, detected.coverage))
	if err != nil {
		return nil, err
	}
	reportDir, err := os.MkdirTemp(snap.TempDir(), "reports")
	if err != nil {
		return nil, err
	}
	script.Environment = []string{"SENTINEL_REPORTS=" + reportDir, "SENTINEL_PROJECT=" + snap.Path(r.suite.Dir)}
	output, exitStatus, err := r.runScript(ctx, snap, script)
	if err != nil {
		return nil, err
	}
	result := &toolchain.TestResult{OmitsUnloadedFiles: true}
	summary := r.addTests(result, snap, tree, output)
	isFailed := exitStatus != 0 || summary.ReportedFailureCount > 0
	if isFailed {
		result.Output = fmt.Sprintf("%s\nexit status %d", strings.TrimSpace(format.RemovePassedTests(output)), exitStatus)
	}
	delete(detected.startupErrors, tree)
	if isFailed && !summary.HasRunTests() {
		detected.startupErrors[tree] = result.Output
		result.ReportError = "`" + detected.Command + "` starts no test"
	} else if detected.coverage == nil {
		result.UnmeasuredReason = detected.Spec.Test.Detect.CoverageHint
	} else if result.Profile, err = r.readDetectedProfile(snap, tree, reportDir); err != nil {
		result.UnmeasuredReason = snap.RelativizePaths("the report is unusable: " + err.Error())
	}
	if isFailed {
		r.addFailures(result, tree, summary, exitStatus)
	}
	return result, nil
}

// readDetectedProfile merges the reports in reportDir, without the test files and the other files that are not counted.
func (r *Runner) readDetectedProfile(snap *snapshot.Snapshot, tree git.ID, reportDir string) (profile.Profile, error) {
	var profiles []profile.Profile
	readErr := errors.New("the tool wrote none")
	walkErr := filepath.WalkDir(reportDir, func(file string, entry os.DirEntry, err error) error {
		if err != nil || entry.Name() != r.detected.coverage.Report {
			return err
		}
		// The reports of a workspace's modules are below their relative paths.
		moduleDir := path.Join(r.suite.Dir, filepath.ToSlash(strings.TrimPrefix(filepath.Dir(file), reportDir)))
		directories := []string{moduleDir}
		for _, sourceDir := range r.detected.coverage.SourceDirectories {
			directories = append(directories, path.Join(moduleDir, sourceDir))
		}
		if resolved, err := r.readProfile(snap, tree, file, directories); err != nil {
			readErr = err
		} else {
			profiles = append(profiles, resolved)
		}
		return nil
	})
	if walkErr != nil || len(profiles) == 0 {
		return nil, errors.Join(walkErr, readErr)
	}
	spec := r.detected.Spec
	return profile.Merge(profiles...).ExcludeFiles(func(name string) bool { return r.isUncounted(spec, name) }), nil
}

func (r *Runner) isUncounted(spec *tools.Spec, name string) bool {
	name = strings.TrimPrefix(name, r.suite.Dir+"/")
	return toolchain.IsTestFile(spec, name) || toolchain.MatchGlobs(spec.Test.Detect.UncountedFiles, name)
}
