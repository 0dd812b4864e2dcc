package doctor

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/coverage"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/checks/vulnerabilities"
	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang"
)

// ExamineTools returns the part of Examine's results that is about the tools, followed by the one named LanguagesResultName.
func ExamineTools(ctx context.Context, repo *git.Repo) []checks.Result {
	return loadSetup(ctx, repo).examineTools(ctx)
}

// listEnabledChecks returns the names of those candidates that the policy enables. A server runs none of them.
func (s *setup) listEnabledChecks(candidates ...checks.Check) []string {
	if hooks.Inspect(s.repo).IsServer {
		return nil
	}
	var names []string
	for _, check := range candidates {
		if len(check.Stages(s.policy)) > 0 {
			names = append(names, check.Name)
		}
	}
	return names
}

// examineTools returns a result for each tool that an enabled check runs on HEAD.
func (s *setup) examineTools(ctx context.Context) []checks.Result {
	enabledChecks := s.listEnabledChecks(lint.Check, coverage.Check, vulnerabilities.Check)
	tree, err := s.repo.Lookup("HEAD^{tree}")
	if err != nil {
		return []checks.Result{newResult("tools", "", err)}
	}
	results := append(s.examineGoTools(ctx, tree, enabledChecks), s.examineCommands(ctx)...)
	if tree != "" && slices.Contains(enabledChecks, lint.Check.Name) {
		results = append(results, s.examineLinters(ctx, tree)...)
	}
	if tree != "" && slices.Contains(enabledChecks, coverage.Check.Name) {
		results = append(results, s.examineTestTools(tree)...)
	}
	return append(results, s.examineLanguages(results)...)
}

func (s *setup) examineGoTools(ctx context.Context, tree git.ID, enabledChecks []string) []checks.Result {
	hasModule, err := hasGoModule(s.repo)
	if err != nil {
		return []checks.Result{newResult("go", "", err)}
	}
	if !hasModule || len(enabledChecks) == 0 {
		return []checks.Result{newSkippedResult("go", "no Go code is checked here")}
	}
	goProgram, err := toolchain.FindGo()
	results := []checks.Result{newResult("go", goProgram, err)}
	if err != nil {
		return results
	}
	if slices.Contains(enabledChecks, lint.Check.Name) && !s.policy.Tools.IsDisabled(golang.LinterName) {
		results = append(results, s.examineGolangciLint(ctx, tree))
	}
	if tree != "" {
		if err := golang.ExamineEmbeds(ctx, s.repo, tree, s.policy); err != nil {
			results = append(results, newResult("go:embed", "", err))
		}
	}
	if slices.Contains(enabledChecks, vulnerabilities.Check.Name) {
		program, err := vulnerabilities.FindGovulncheck()
		results = append(results, newResult("govulncheck", program, err))
	}
	return results
}

func hasGoModule(repo *git.Repo) (bool, error) {
	if _, err := os.Stat(filepath.Join(repo.WorkTree, "go.mod")); err == nil {
		return true, nil
	}
	tree, err := repo.Lookup("HEAD^{tree}")
	if err != nil || tree == "" {
		return false, err
	}
	files, err := repo.Files(tree).ListRecursive(".")
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(files, func(file git.Entry) bool { return path.Base(file.Path) == "go.mod" }), nil
}
