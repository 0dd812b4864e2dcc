package golang

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// TestRunner implements toolchain.TestRunner with go test. A unit is a package, and its ID is the package's directory.
type TestRunner struct {
	input     *checks.Input
	head      *gocode.Tree
	trees     map[git.ID]*gocode.Tree
	workspace *gocode.Workspace // Set by ComputeFingerprint.
	// newlyGenerated is set by ComputeFingerprint.
	newlyGenerated []string
}

// NewTestRunner returns a runner for the change in input, whose head tree is headTree.
func NewTestRunner(input *checks.Input, headTree git.ID) *TestRunner {
	head := gocode.ReadTree(input.Repo, input.Cache, headTree)
	return &TestRunner{input: input, head: head, trees: map[git.ID]*gocode.Tree{headTree: head}}
}

func (r *TestRunner) loadTree(id git.ID) *gocode.Tree {
	if r.trees[id] == nil {
		r.trees[id] = r.head.ReadRelatedTree(id)
	}
	return r.trees[id]
}

// Spec implements toolchain.TestRunner.
func (r *TestRunner) Spec() *toolchain.Spec { return tools.Lookup("go-test") }

// FindSkipReason implements toolchain.TestRunner. A test may read any file, so only its recorded inputs can exclude it.
func (r *TestRunner) FindSkipReason(context.Context, []git.FileDiff) (string, error) { return "", nil }

// ListUnits implements toolchain.TestRunner. It omits the packages that coverage.exclude matches or that a suite tests.
func (r *TestRunner) ListUnits(_ context.Context, treeID git.ID) ([]toolchain.TestUnit, error) {
	tree := r.loadTree(treeID)
	policy := r.input.Policy.Coverage
	var units []toolchain.TestUnit
	for _, pkg := range tree.ListPackages() {
		testsPackage := func(suite policies.Suite) bool {
			return suite.TestsGo() && suite.MatchesFile(path.Join(pkg.Dir, "any.go"))
		}
		if policy.Exclude.MatchPath(pkg.Dir) || slices.ContainsFunc(policy.Suites, testsPackage) {
			continue
		}
		units = append(units, toolchain.TestUnit{
			Unit: toolchain.Unit{ID: pkg.Dir, InputHash: pkg.BuildHash(), Files: pkg.ListSourceFiles()},
			Name: pkg.ImportPath(), Directory: pkg.Dir, DependencyHash: pkg.Module.DependencyHash,
		})
	}
	if err := tree.Err(); err != nil {
		return nil, err
	}
	return units, nil
}

// IsBuildFile implements toolchain.BuildInputLister.
func (r *TestRunner) IsBuildFile(name string) bool {
	return gocode.IsSource(name) || gocode.IsModuleFile(name) || strings.Contains("/"+name, "/vendor/")
}

// ListBuildInputs implements toolchain.BuildInputLister.
func (r *TestRunner) ListBuildInputs(tree git.ID) *toolchain.TestInputs {
	embeddedPaths, isComplete := r.loadTree(tree).ListEmbeddedPaths()
	return &toolchain.TestInputs{Subtrees: embeddedPaths, IsIncomplete: !isComplete}
}

// ComputeFingerprint implements toolchain.TestRunner.
func (r *TestRunner) ComputeFingerprint(ctx context.Context) ([]string, error) {
	workspace, err := gocode.NewWorkspace(ctx, r.input.Repo, snapshot.Options{Policy: r.input.Policy})
	if err != nil {
		return nil, err
	}
	r.workspace = workspace
	diff, err := r.input.Diff()
	if err != nil {
		return nil, err
	}
	r.newlyGenerated = profile.ListNewlyGeneratedFiles(r.input.Repo.Files(r.input.Base), diff)
	policy := r.input.Policy.Coverage
	return []string{workspace.EnvironmentHash, fmt.Sprintf("%q %t %q", policy.Flags, policy.CrossPackage, r.newlyGenerated)}, nil
}

// RunTests implements toolchain.TestRunner.
func (r *TestRunner) RunTests(ctx context.Context, snap *snapshot.Snapshot, request toolchain.TestRequest) (toolchain.TestReport, error) {
	r.workspace.Snapshot = snap
	tree := r.loadTree(request.Tree)
	var packages []*gocode.Package
	for _, unit := range request.Units {
		packages = append(packages, tree.FindPackage(unit.ID))
	}
	run := &testRun{
		workspace: r.workspace, workTree: r.input.Repo.WorkTree, policy: r.input.Policy.Coverage,
		newlyGenerated: r.newlyGenerated, request: request, report: toolchain.TestReport{},
	}
	for _, modulePackages := range gocode.GroupByModule(packages) {
		if err := run.testModule(ctx, modulePackages); err != nil {
			return nil, err
		}
	}
	if err := tree.Err(); err != nil {
		return nil, err
	}
	if tree == r.head {
		if err := checkGoVersion(run.report); err != nil {
			return nil, err
		}
	}
	return run.report, nil
}

// checkGoVersion returns an error if a package of report did not build because its module requires a Go that is not installed.
func checkGoVersion(report toolchain.TestReport) error {
	for _, result := range report {
		if !result.BuildFailed {
			continue
		}
		pattern := regexp.MustCompile(`(?m)^go: (?:.* requires go >= |download go)(\d[\w.]*)[ :].*`)
		if match := pattern.FindStringSubmatch(result.Failures[0].Output); match != nil {
			return problem.Blockedf("the module needs a newer Go than the installed one: %s", match[0]).
				WithNextStep("install Go " + match[1] + " or newer, or lower the go and toolchain lines of go.mod")
		}
	}
	return nil
}

// FormatCommand implements toolchain.TestRunner.
func (r *TestRunner) FormatCommand(unit toolchain.TestUnit, testName string) string {
	module := r.head.FindModule(unit.Directory)
	args := []string{"go", "test"}
	if module.Dir != "." {
		args = append(args, "-C", module.Dir)
	}
	args = append(args, module.FormatPattern(unit.Directory))
	for _, flag := range r.input.Policy.Coverage.Flags {
		args = append(args, string(flag))
	}
	if function, _, _ := strings.Cut(testName, "/"); function != "" {
		args = append(args, "-run", buildTestPattern([]string{function}))
	}
	for i, arg := range args {
		args[i] = text.QuoteShellWord(arg)
	}
	return strings.Join(args, " ")
}

// buildTestPattern returns a value for -run or -skip that matches exactly testNames.
func buildTestPattern(testNames []string) string {
	patterns := make([]string, len(testNames))
	for i, name := range testNames {
		patterns[i] = "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
	}
	return strings.Join(patterns, "|")
}
