package patterns_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/patterns"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

type fileContents map[string]string

// runOnTrees commits before, replaces it with after in the index, and runs the check. The rules come from
// before, and Bootstrap is set if before has no policy.
func runOnTrees(t gittest.T, before, after fileContents) (checks.Result, error) {
	t.Helper()
	testRepo := gittest.New(t)
	for name, content := range before {
		testRepo.WriteFile(name, content)
	}
	testRepo.Commit("Before")
	testRepo.RunGit("rm", "-rq", "--ignore-unmatch", ".")
	for name, content := range after {
		testRepo.WriteFile(name, content)
	}
	testRepo.RunGit("add", "-A")
	return runOnIndex(t, testRepo, before[policies.File])
}

func runOnIndex(t gittest.T, testRepo *gittest.Repo, policyText string, upstream ...git.ID) (checks.Result, error) {
	t.Helper()
	policy, err := policies.Parse(policies.File, []byte(policyText))
	if err != nil {
		t.Fatalf("%v", err)
	}
	repo := testRepo.Open()
	base := testRepo.ResolveRevision("HEAD^{tree}")
	change := checks.NewStagedChange(context.Background(), repo, base, upstream)
	change.Rules = repo.Files(base)
	change.IsBootstrap = policyText == ""
	return patterns.Check.Run(context.Background(), &checks.Input{Change: change, Policy: policy})
}

// formatFindings lists the findings as "path:line rule".
func formatFindings(result checks.Result) []string {
	var formatted []string
	for _, finding := range result.Findings {
		formatted = append(formatted, fmt.Sprintf("%s:%d %s", finding.Path, finding.Line, finding.Rule))
	}
	slices.Sort(formatted)
	return formatted
}

func assertFindings(t *testing.T, before, after fileContents, expected ...string) checks.Result {
	t.Helper()
	result, err := runOnTrees(t, before, after)
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(expected)
	if actual := formatFindings(result); !slices.Equal(actual, expected) {
		t.Errorf("findings = %q, expected %q", actual, expected)
	}
	return result
}
