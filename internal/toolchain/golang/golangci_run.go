package golang

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/policies"
)

// golangciIssue is an entry of golangci-lint's JSON report.
type golangciIssue struct {
	FromLinter, Text string
	Pos              struct {
		Filename string
		Line     int
	}
	SuggestedFixes []struct{ TextEdits []textEdit }
}

// buildGolangciArguments returns arguments that write only a JSON report to reportFile,
// and override each default and setting that hides findings or edits files.
func buildGolangciArguments(configFlag, reportFile string) []string {
	args := []string{
		"run", "--path-mode=abs", "--path-prefix=", "--show-stats=false", "--color=never", "--allow-parallel-runners",
		"--max-issues-per-linter=0", "--max-same-issues=0", "--uniq-by-line=false", "--issues-exit-code=1", "--fix=false", "--timeout=0",
		"--new=false", "--new-from-rev=", "--new-from-merge-base=", "--new-from-patch=", "--whole-files=false",
		configFlag, "--output.json.path=" + reportFile,
	}
	for _, format := range []string{"text", "tab", "html", "checkstyle", "code-climate", "junit-xml", "teamcity", "sarif"} {
		args = append(args, "--output."+format+".path=")
	}
	return args
}

// runLinters runs golangci-lint once on batch. It returns the issues, with paths from the repository root, and the packages
// that they are complete for. If build constraints leave some packages without files, it returns only those, and no issues.
func (l *Linter) runLinters(ctx context.Context, batch lintBatch, extraFlags ...string) ([]golangciIssue, []*gocode.Package, error) {
	reportFile := filepath.Join(l.workspace.TempDir(), "lint.json")
	if err := os.RemoveAll(reportFile); err != nil {
		return nil, nil, err
	}
	args := append(buildGolangciArguments(batch.configFlag, reportFile), extraFlags...)
	tool := l.workspace.BuildCommand(batch.program, args, batch.packages)
	tool.Env = append(tool.Env, batch.variables...)
	exitStatus, log, err := l.runWithToolchainFallback(ctx, batch, tool)
	if err != nil {
		return nil, nil, err
	}
	hasFiles := func(pkg *gocode.Package) bool { return !l.workspace.IsExcludedByConstraints(pkg, log) }
	if emptyPackages := slices.DeleteFunc(slices.Clone(batch.packages), hasFiles); len(emptyPackages) > 0 {
		return nil, emptyPackages, nil
	}
	issues, err := l.readIssues(reportFile)
	for _, issue := range issues {
		if issue.FromLinter != ruleTypecheck {
			continue
		}
		if err := detectSetupError(batch, issue.Text); err != nil {
			return nil, nil, err
		}
	}
	if err == nil && (exitStatus == 0 || (exitStatus == 1 && len(issues) > 0)) {
		return issues, batch.packages, nil
	}
	return nil, nil, l.newRunError(ctx, batch.packages[0], exitStatus, log)
}

// runWithToolchainFallback is runGolangciLint, repeated without a toolchain line that the go command does not follow.
// It returns an error for a failure whose cause is the machine or the installed program.
func (l *Linter) runWithToolchainFallback(ctx context.Context, batch lintBatch, tool proc.Tool) (int, string, error) {
	exitStatus, log, err := l.runGolangciLint(ctx, tool)
	if err != nil {
		return 0, "", err
	}
	if exitStatus <= 1 {
		return exitStatus, log, nil
	}
	if isGoVersionError(log) {
		isRemoved, err := l.removeUnusedToolchainLine(ctx, batch)
		if err != nil {
			return 0, "", err
		}
		if isRemoved {
			return l.runWithToolchainFallback(ctx, batch, tool)
		}
	}
	if err := detectSetupError(batch, log); err != nil {
		return 0, "", err
	}
	return exitStatus, log, nil
}

// detectSetupError returns an error with a remedy if output reports a full disk, or that golangci-lint must be rebuilt.
func detectSetupError(batch lintBatch, output string) error {
	switch {
	case isGoVersionError(output):
		detail, _, _ := strings.Cut(extractLogErrors(output, 0), "\n")
		return &toolchain.RunError{Err: newGoVersionError(batch.custom, batch.packages[0].Module.Dir, detail)}
	case strings.Contains(output, "build linters: plugin(") && strings.Contains(output, "not found"):
		return &toolchain.RunError{Err: batch.custom.newMissingPluginError()}
	}
	return toolchain.DetectFullDisk(LinterName, output)
}

func (l *Linter) readIssues(reportFile string) ([]golangciIssue, error) {
	data, err := os.ReadFile(reportFile)
	if err != nil {
		return nil, err
	}
	var report struct{ Issues []golangciIssue }
	if err := json.Unmarshal(data, &report); err != nil {
		return nil, err
	}
	for i, issue := range report.Issues {
		report.Issues[i].Pos.Filename = l.workspace.Rel(issue.Pos.Filename)
	}
	return report.Issues, nil
}

// runGolangciLint runs tool within lint.timeout, and returns its exit status and standard error.
func (l *Linter) runGolangciLint(ctx context.Context, tool proc.Tool) (int, string, error) {
	tool.Env = append(tool.Env, "GOLANGCI_DIFF_PROCESSOR_PATCH=", "FAIL_ON_WARNINGS=")
	hasOwnCache := slices.ContainsFunc(tool.Env, func(variable string) bool { return strings.HasPrefix(variable, "GOLANGCI_LINT_CACHE=") })
	if l.env.Cache.IsInMemory() && !hasOwnCache && !toolchain.HasUserLintCache() {
		if l.emptyCacheDir == "" {
			dir, err := l.env.Repo.CreateTempDir()
			if err != nil {
				return 0, "", err
			}
			l.emptyCacheDir = dir
		}
		tool.Env = append(tool.Env, "GOLANGCI_LINT_CACHE="+l.emptyCacheDir)
	}
	var log strings.Builder
	tool.Stderr = &log
	tool.Timeout = time.Duration(l.env.Policy.Lint.Timeout)
	exitStatus, err := l.workspace.Run(ctx, tool)
	if errors.Is(err, proc.ErrTimeout) {
		return 0, "", problem.Blockedf("golangci-lint %w; lint.timeout in %s sets the limit", err, policies.File)
	}
	if err != nil {
		return 0, "", fmt.Errorf("golangci-lint: %w", err)
	}
	return exitStatus, log.String(), nil
}

func (l *Linter) newRunError(ctx context.Context, pkg *gocode.Package, exitStatus int, log string) error {
	return &toolchain.RunError{Err: problem.Blockedf("golangci-lint could not run on %s: %s\n%s",
		path.Join(pkg.Module.Dir, "go.mod"), l.workspace.RelativizePaths(extractLogErrors(log, exitStatus)), l.workspace.ExplainIgnoredFiles(ctx, pkg, log))}
}

// extractLogErrors returns the error messages of golangci-lint's log, or exitStatus if it has none.
func extractLogErrors(log string, exitStatus int) string {
	var messages []string
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		if quoted, ok := strings.CutPrefix(line, "level=error msg="); ok {
			_, _ = fmt.Sscanf(quoted, "%q", &line) // a one-word message is not quoted, and leaves line unchanged
		}
		if line != "" && !strings.HasPrefix(line, "level=warning") && !strings.HasPrefix(line, "The command is terminated") {
			messages = append(messages, line)
		}
	}
	if len(messages) == 0 {
		return fmt.Sprintf("exit status %d", exitStatus)
	}
	return strings.Join(messages, "\n")
}
