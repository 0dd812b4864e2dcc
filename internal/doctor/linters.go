package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang"
	"github.com/sentinel-gate/sentinel/internal/toolchain/node"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// examineLinters returns a result for eslint and for each defined linter that tree configures.
func (s *setup) examineLinters(ctx context.Context, tree git.ID) []checks.Result {
	var results []checks.Result
	if !s.policy.Tools.IsDisabled(node.LinterName) {
		if eslintDirs, err := node.ListInstallations(ctx, s.repo, tree, s.policy); len(eslintDirs) > 0 || err != nil {
			results = append(results, newResult(node.LinterName, strings.Join(eslintDirs, "\n"), err))
		}
	}
	files := s.repo.Files(tree)
	entries, err := files.ListRecursive(".")
	if err != nil {
		return append(results, newResult(lint.Check.Name, "", err))
	}
	for _, spec := range tools.ListWithSection("lint") {
		if spec.Lint.Builtin || s.policy.Tools.IsDisabled(spec.Name) || s.isRunByOtherCheck(files, spec) {
			continue
		}
		if dirs := toolchain.ListProjectDirectories(s.policy, spec, files, entries); len(dirs) > 0 {
			results = append(results, s.examineDefinedLinter(spec, dirs))
		}
	}
	return results
}

// isRunByOtherCheck reports whether a command of the policy or pre-commit runs the tool of spec.
func (s *setup) isRunByOtherCheck(files git.Files, spec *toolchain.Spec) bool {
	return len(lint.ListCommandsRunning(s.policy, files, spec)) > 0 || slices.Contains(s.listPreCommitTools(files), spec.Name)
}

// listPreCommitTools returns the names of the tools that the pre-commit configuration in files runs before a push.
func (s *setup) listPreCommitTools(files git.Files) []string {
	return precommit.ListTools(&checks.Input{Change: &checks.Change{Repo: s.repo, Stage: policies.Push, Rules: files}, Policy: s.policy})
}

// examineDefinedLinter lists the distinct paths to which spec.Program resolves in dirs.
func (s *setup) examineDefinedLinter(spec *toolchain.Spec, dirs []string) checks.Result {
	var programs []string
	for _, dir := range dirs {
		program, err := toolchain.FindDefinedProgram(s.repo, spec, dir)
		if err != nil {
			return s.newMissingToolResult(spec.Name, err)
		}
		if !slices.Contains(programs, program) {
			programs = append(programs, program)
		}
	}
	return newResult(spec.Name, strings.Join(programs, "\n"), nil)
}

// newMissingToolResult returns a blocked result if the policy requires the tool name, and otherwise a skipped one.
func (s *setup) newMissingToolResult(name string, cause error) checks.Result {
	result := newResult(name, "", cause)
	if !s.policy.Tools.IsRequired(name) {
		result.Status = checks.Skipped
		result.Summary += ", so changes are reported as unchecked"
	}
	return result
}

// examineGolangciLint returns the result for golangci-lint in tree, which is "" if there is no commit.
func (s *setup) examineGolangciLint(ctx context.Context, tree git.ID) checks.Result {
	status, err := golang.ExamineLinter(ctx, s.repo, tree)
	s.linterStatus = status
	if err != nil {
		return newResult(golang.LinterName, "", err)
	}
	var lines []string
	for _, program := range status.Programs {
		lines = append(lines, program+" "+golang.ReadGolangciLintVersion(program))
	}
	return newResult(golang.LinterName, strings.Join(lines, "\n"), nil)
}
