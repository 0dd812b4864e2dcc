// Package suite implements toolchain.TestRunner for the tests of any language: an entry of
// coverage.suites, or a test tool that a project is configured for.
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
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// Runner runs one suite. The suite is its only unit, and the entire tree is that unit's input.
type Runner struct {
	input    *checks.Input
	diff     []git.FileDiff
	headTree git.ID
	suite    policies.Suite
	detected *detectedSuite // nil for a suite of the policy
}

// NewRunner returns a runner for suite. diff and headTree are those of the change in input.
func NewRunner(input *checks.Input, diff []git.FileDiff, headTree git.ID, suite policies.Suite) *Runner {
	suite.Dir = path.Clean(suite.Dir)
	return &Runner{input: input, diff: diff, headTree: headTree, suite: suite}
}

// Suite returns the suite that r runs.
func (r *Runner) Suite() policies.Suite { return r.suite }

// Spec implements toolchain.TestRunner.
func (r *Runner) Spec() *toolchain.Spec {
	section := &tools.Test{Unit: "suite", Run: string(r.suite.Run), Report: r.suite.Report}
	if r.detected != nil {
		section.TestFiles = r.detected.Spec.Test.TestFiles
		return &toolchain.Spec{Name: r.suite.ReportPath(), Test: section}
	}
	for _, tool := range tools.ListTests() {
		if (tool.Language == "Go") == r.suite.TestsGo() {
			section.TestFiles = append(section.TestFiles, tool.TestFiles...)
		}
	}
	slices.Sort(section.TestFiles)
	section.TestFiles = slices.Compact(section.TestFiles)
	return &toolchain.Spec{Name: r.suite.ReportPath(), Test: section}
}

// FindSkipReason implements toolchain.TestRunner.
func (r *Runner) FindSkipReason(_ context.Context, diff []git.FileDiff) (string, error) {
	if !r.isSelectedBy(diff) && (!r.input.RunsEveryTest || !r.existsIn(r.headTree)) {
		return "the change affects no test", nil
	}
	if r.existsIn(r.input.Base) && !r.existsIn(r.headTree) {
		return "the change deletes the suite's directory", nil
	}
	return "", nil
}

// isSelectedBy reports whether diff changes one of the suite's paths.
func (r *Runner) isSelectedBy(diff []git.FileDiff) bool {
	return slices.ContainsFunc(diff, func(file git.FileDiff) bool {
		return r.suite.MatchesFile(file.Path) || r.suite.MatchesFile(file.OldPath)
	})
}

// existsIn reports whether tree has the suite's directory. After a read error it returns true, so that the suite runs.
func (r *Runner) existsIn(tree git.ID) bool {
	entry, err := r.input.Repo.Files(tree).FindEntry(r.suite.Dir)
	return err != nil || (entry.ID != "" && tree != r.input.Repo.EmptyTree())
}

// ListUnits implements toolchain.TestRunner.
func (r *Runner) ListUnits(_ context.Context, tree git.ID) ([]toolchain.TestUnit, error) {
	isAbsentFromBase := tree == r.input.Base && r.detected != nil && r.detected.isNew
	if tree != r.headTree && (isAbsentFromBase || !r.existsIn(tree)) {
		return nil, nil
	}
	unit := toolchain.TestUnit{
		Unit: toolchain.Unit{ID: r.suite.ReportPath(), InputHash: string(tree)},
		Name: "`" + text.SanitizeLine(strings.TrimSpace(string(r.suite.Run))) + "`", Directory: r.suite.Dir,
	}
	if !r.isSelectedBy(r.diff) {
		unit.InputHash = "unselected" // The result's Inputs then cover the tree, so the base runs only after a failure.
	}
	var manifests []string
	for _, tool := range tools.ListTests() {
		manifests = append(manifests, tool.Manifests...)
	}
	// The hash is only compared between the base and the head, so unchanged manifests can be omitted.
	for _, file := range r.diff {
		if slices.Contains(manifests, path.Base(file.Path)) {
			entry, err := r.input.Repo.Files(tree).FindEntry(file.Path)
			if err != nil {
				return nil, err
			}
			unit.DependencyHash += string(entry.ID)
		}
	}
	return []toolchain.TestUnit{unit}, nil
}

// ComputeFingerprint implements toolchain.TestRunner.
func (r *Runner) ComputeFingerprint(ctx context.Context) ([]string, error) {
	artifacts, err := r.listPythonArtifacts(ctx)
	if err != nil {
		return nil, err
	}
	line := string(r.suite.Run)
	if r.detected != nil {
		if !r.detected.IsInstalled(r.input.Repo) {
			spec := r.detected.Spec
			return nil, problem.Blockedf("%w: %s is not installed", toolchain.ErrMissingTool, spec.Program).WithNextStep(spec.Install)
		}
		line = r.detected.formatAllScripts()
	}
	script, err := r.newScript(line)
	if err != nil {
		return nil, err
	}
	parts := append(script.ComputeFingerprint(r.input.Repo), snapshot.FingerprintPaths(r.input.Repo, artifacts...))
	return append(parts, profile.ListNewlyGeneratedFiles(r.input.Repo.Files(r.input.Base), r.diff)...), nil
}

func (r *Runner) newScript(line string) (toolchain.Script, error) {
	policy := r.input.Policy
	script, err := toolchain.NewScript(policy, policies.Command{Run: policies.Script(line), Dir: r.suite.Dir, Timeout: policy.Coverage.Timeout})
	if err != nil {
		return toolchain.Script{}, err
	}
	script.TimeoutKey = "coverage.timeout"
	return script, nil
}

// RunTests implements toolchain.TestRunner. It ignores request.Filter.
func (r *Runner) RunTests(ctx context.Context, snap *snapshot.Snapshot, request toolchain.TestRequest) (toolchain.TestReport, error) {
	if err := r.copyPythonArtifacts(ctx, snap, request.Tree); err != nil {
		return nil, err
	}
	runSuite := r.runCommand
	if r.detected != nil {
		runSuite = r.runDetected
	}
	result, err := runSuite(ctx, snap, request.Tree)
	if err != nil {
		return nil, err
	}
	if !r.isSelectedBy(r.diff) {
		result.Inputs = &toolchain.TestInputs{IsIncomplete: true}
	}
	return toolchain.TestReport{r.suite.ReportPath(): result}, nil
}

// runCommand runs the command of a policy's suite in snap, which contains tree.
func (r *Runner) runCommand(ctx context.Context, snap *snapshot.Snapshot, tree git.ID) (*toolchain.TestResult, error) {
	// Create the report's directory, and remove any report that git stores or that snapshot.include copied.
	reportPath := r.suite.ReportPath()
	if err := errors.Join(snap.WriteFile(reportPath, nil), os.Remove(snap.Path(reportPath))); err != nil {
		return nil, problem.Blockedf("cannot prepare the path of the report %s: %w", reportPath, err)
	}
	script, err := r.newScript(string(r.suite.Run))
	if err != nil {
		return nil, err
	}
	output, exitStatus, err := r.runScript(ctx, snap, script)
	if err != nil {
		return nil, err
	}
	result := &toolchain.TestResult{OmitsUnloadedFiles: true}
	summary := r.addTests(result, snap, tree, output)
	result.Profile, err = r.readProfile(snap, tree, snap.Path(reportPath), []string{r.suite.Dir})
	if err != nil {
		result.ReportError = snap.RelativizePaths(fmt.Sprintf("the report %s of %s is unusable: %v", reportPath, r.suite.Run, err))
		result.Output = output
	}
	if exitStatus != 0 {
		result.Output = fmt.Sprintf("%s\nexit status %d", strings.TrimSpace(output), exitStatus)
		r.addFailures(result, tree, summary, exitStatus)
	}
	return result, nil
}

// runScript returns both output streams of script, without colors and with relative paths.
func (r *Runner) runScript(ctx context.Context, snap *snapshot.Snapshot, script toolchain.Script) (output string, exitStatus int, err error) {
	outputs, err := script.Run(ctx, snap, nil, "")
	if errors.Is(err, proc.ErrTimeout) {
		return "", 0, fmt.Errorf("%s %w", r.suite.Run, err)
	}
	if err != nil {
		return "", 0, err
	}
	output = strings.TrimRight(strings.TrimLeft(outputs[0].Stdout, "\r\n"), " \t\r\n") + "\n" + outputs[0].Stderr
	return snap.RelativizePaths(format.StripColors(output)), outputs[0].ExitStatus, nil
}

// readProfile reads the report at the absolute path file. Its paths are relative to one of directories, or to the root.
func (r *Runner) readProfile(snap *snapshot.Snapshot, tree git.ID, file string, directories []string) (profile.Profile, error) {
	report, err := format.ReadCoverageFile(file)
	if err != nil {
		return nil, err
	}
	if name := report.FindWorkTreeFile(r.input.Repo.Files(tree), r.input.Repo.WorkTree, snap.Dir, r.suite.Dir); name != "" {
		return nil, fmt.Errorf("the tests ran %s from the working tree, not from the checked commit. "+
			"Make the command load the code relative to its directory, as PYTHONPATH=src does", name)
	}
	return report.Resolve(r.input.Repo.Files(tree), r.diff, snap.Dir, slices.Compact(append(directories, ".")))
}

// FormatCommand implements toolchain.TestRunner. The command also works if the project's programs are not on the user's PATH.
func (r *Runner) FormatCommand(toolchain.TestUnit, string) string {
	command := string(r.suite.Run)
	program, _, _ := strings.Cut(command, " ")
	workTree := r.input.Repo.WorkTree
	programPath := toolchain.FindProjectProgram(workTree, r.suite.Dir, program)
	isPackageScript := r.detected != nil && r.detected.Spec.Test.Detect.FromTestScript
	switch {
	case isPackageScript && (programPath == "" || strings.Contains(command, " && ")):
		command = "npx -c " + text.QuoteShellWord(command)
	case strings.Contains(program, "/") || programPath == "":
	case filepath.Base(filepath.Dir(programPath)) == ".bin":
		command = "npx " + command
	case programPath != proc.FindExecutable(program) && strings.HasPrefix(programPath, workTree+string(filepath.Separator)):
		relativePath, _ := filepath.Rel(filepath.Join(workTree, r.suite.Dir), programPath) // Both paths are absolute.
		command = text.QuoteShellWord(filepath.ToSlash(relativePath)) + strings.TrimPrefix(command, program)
	}
	if r.suite.Dir != "." {
		return "cd " + text.QuoteShellWord(r.suite.Dir) + " && " + command
	}
	return command
}
