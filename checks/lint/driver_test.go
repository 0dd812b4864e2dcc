package lint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

const fakeConfigName = "fake.cfg"

// fakeLinter reports each line of a .txt file that is listed in the snapshot's fake.cfg, or that is "bad" if there is no such file.
// These lines are special: "syntax" is a build error unless the configuration lists "+syntax", "crash" fails the run, and
// "status2" sets the exit status 2. A configuration that lists "+unusable" fails to load.
type fakeLinter struct {
	env         toolchain.LintEnvironment
	lintedFiles *[]string
}

func (l fakeLinter) IsAffectedBy(file git.FileDiff) bool { return path.Ext(file.Path) == ".txt" }

func (l fakeLinter) FormatUnits(units []toolchain.Unit) string {
	return text.FormatCount(len(units), "file")
}

func (l fakeLinter) ListUnits(_ context.Context, selection toolchain.Selection) ([]toolchain.Unit, error) {
	files, err := selection.ListRegularFiles()
	if err != nil {
		return nil, err
	}
	var units []toolchain.Unit
	for _, file := range files {
		if path.Ext(file.Path) == ".txt" {
			units = append(units, toolchain.Unit{ID: file.Path, InputHash: string(file.ID), Files: []string{file.Path}})
		}
	}
	return units, nil
}

func (l fakeLinter) FindConfig(string) (*toolchain.Config, error) {
	entry, err := l.env.ConfigSource.FindEntry(fakeConfigName)
	if err != nil {
		return nil, err
	}
	config := &toolchain.Config{Dir: ".", Globs: []string{fakeConfigName}, IsDefault: entry.ID == "", Hash: string(entry.ID)}
	if entry.ID != "" {
		config.Files = []git.Entry{entry}
	}
	return config, nil
}

func (l fakeLinter) HashInputs(_ context.Context, _ *toolchain.Revision, unit toolchain.Unit) ([]string, error) {
	return []string{unit.InputHash}, nil
}

func (l fakeLinter) Lint(ctx context.Context, request toolchain.LintRequest) ([]toolchain.LintReport, error) {
	snap, err := request.Checkout(ctx, toolchain.Checkout{SnapshotName: "fake", Revision: request.Revision, Units: request.Units})
	if err != nil {
		return nil, err
	}
	settings := []string{"bad"}
	if data, err := os.ReadFile(snap.Path(fakeConfigName)); err == nil {
		settings = strings.Fields(string(data))
	}
	if slices.Contains(settings, "+unusable") {
		return nil, &toolchain.RunError{Err: errors.New("unusable"), IsConfigUnusable: true}
	}
	var reports []toolchain.LintReport
	for _, unit := range request.Units {
		*l.lintedFiles = append(*l.lintedFiles, unit.ID)
		data, err := os.ReadFile(snap.Path(unit.ID))
		if err != nil {
			return nil, err
		}
		lines := strings.Fields(string(data))
		if slices.Contains(lines, "crash") {
			return nil, &toolchain.RunError{Err: errors.New("crash")}
		}
		reports = append(reports, buildFakeReport(unit, lines, settings))
	}
	return reports, nil
}

func buildFakeReport(unit toolchain.Unit, lines, settings []string) toolchain.LintReport {
	report := toolchain.LintReport{Unit: unit, InputHash: unit.InputHash}
	for i, line := range lines {
		finding := toolchain.LintFinding{Finding: checks.Finding{Rule: line, Severity: policies.High, Path: unit.ID, Line: i + 1}}
		switch {
		case line == "syntax" && !slices.Contains(settings, "+syntax"):
			finding.Failure = true
			report.Findings = []toolchain.LintFinding{finding}
			report.BuildError = &toolchain.BuildError{Message: "still broken", IsEdited: true, MayBeCausedByConfig: true}
			return report
		case line == "status2":
			report.ExitStatus = 2
		case slices.Contains(settings, line):
			report.Findings = append(report.Findings, finding)
		}
	}
	return report
}

func (l fakeLinter) Fix(context.Context, toolchain.LintRequest) ([]toolchain.Edit, error) {
	return nil, errors.ErrUnsupported
}

func newFakeTool(lintedFiles *[]string) Tool {
	return Tool{Name: "fake", Exclude: policies.Globs{"excluded.txt"}, NewLinter: func(env toolchain.LintEnvironment) toolchain.Linter {
		return fakeLinter{env: env, lintedFiles: lintedFiles}
	}}
}

// treeContent maps paths to space-separated lines. An empty value deletes the file.
type treeContent map[string]string

// newInput commits base, then head on top of it. The target is base with the edits of target.
func newInput(t *testing.T, base, target, head treeContent) *checks.Input {
	t.Helper()
	fixture := gittest.New(t)
	commitLayers := func(layers ...treeContent) git.ID {
		files := treeContent{"README": "x"}
		for _, layer := range layers {
			maps.Copy(files, layer)
		}
		fixture.RunGit("rm", "-rqf", "--ignore-unmatch", ".")
		for name, content := range files {
			if content != "" {
				fixture.WriteFile(name, strings.ReplaceAll(content, " ", "\n")+"\n")
			}
		}
		fixture.RunGit("add", "--all")
		fixture.RunGit("commit", "--quiet", "--allow-empty", "--message=Step")
		return fixture.ResolveRevision("HEAD^{tree}")
	}
	targetTree, baseTree := commitLayers(base, target), commitLayers(base)
	commitLayers(base, head)
	repo := fixture.Open()
	change := checks.NewCommittedChange(t.Context(), repo, baseTree, git.Range{Head: fixture.ResolveRevision("HEAD")})
	change.Rules = repo.Files(targetTree)
	return &checks.Input{
		Change: change, Policy: policies.Default(), Cache: cache.NewMemoryStore(),
		Redact: func(content string) string { return content }, Progress: func(string) {},
	}
}

// formatOutcome returns "error", or the status of result, if set, followed by each finding as PATH:LINE:RULE.
func formatOutcome(result checks.Result, err error) string {
	if err != nil {
		return "error"
	}
	parts := []string{string(result.Status)}
	for _, finding := range result.Findings {
		parts = append(parts, fmt.Sprintf("%s:%d:%s", finding.Path, finding.Line, finding.Rule))
	}
	return strings.TrimSpace(strings.Join(parts, " "))
}

func TestRunClassifiesFindings(t *testing.T) {
	type files = treeContent
	tests := []struct {
		name               string
		base, target, head files
		scope              policies.Scope
		stage              policies.Stage
		expected           string
	}{
		{name: "no relevant file", base: files{"a.txt": "bad"}, head: files{"b.md": "bad"}, expected: "skipped"},
		{name: "new finding", base: files{"a.txt": "ok"}, head: files{"a.txt": "ok bad"}, expected: "a.txt:2:bad"},
		{name: "pre-existing finding", base: files{"a.txt": "bad"}, head: files{"a.txt": "ok bad"}},
		{name: "copied finding", base: files{"a.txt": "bad ok"}, head: files{"a.txt": "bad ok bad"}, expected: "a.txt:3:bad"},
		{name: "moved finding", base: files{"a.txt": "ok bad"}, head: files{"a.txt": "ok", "b.txt": "x y bad"}},
		{name: "excluded path", head: files{"excluded.txt": "bad"}},
		{
			name: "scope all at a push", base: files{"a.txt": "bad"}, head: files{"b.txt": "ok"},
			scope: policies.ScopeAll, expected: "a.txt:1:bad",
		},
		{
			name: "scope all at a commit", base: files{"a.txt": "bad", "b.txt": "bad"}, head: files{"b.txt": "bad ok"},
			scope: policies.ScopeAll, stage: policies.Commit, expected: "b.txt:1:bad",
		},

		{name: "new build error", base: files{"a.txt": "ok"}, head: files{"a.txt": "ok syntax"}, expected: "a.txt:2:syntax"},
		{name: "pre-existing build error", base: files{"a.txt": "syntax"}, head: files{"a.txt": "syntax ok"}, expected: "inconclusive"},
		{name: "repaired build error", base: files{"a.txt": "bad ok syntax"}, head: files{"a.txt": "bad ok bad"}, expected: "a.txt:3:bad"},
		{name: "base run fails", base: files{"a.txt": "bad ok crash"}, head: files{"a.txt": "bad ok bad"}, expected: "a.txt:3:bad"},
		{name: "head run fails", head: files{"a.txt": "crash"}, expected: "error"},
		{name: "higher exit status", base: files{"a.txt": "bad"}, head: files{"a.txt": "bad status2"}, expected: "inconclusive"},

		{name: "first config retains defaults", head: files{"fake.cfg": "ugly", "a.txt": "bad ugly"}, expected: "a.txt:1:bad a.txt:2:ugly"},
		{name: "first config with pre-existing findings", base: files{"a.txt": "ugly"}, head: files{"fake.cfg": "ugly", "a.txt": "ugly ok"}},
		{name: "landed config replaces defaults", base: files{"fake.cfg": "ugly"}, head: files{"a.txt": "bad"}},
		{name: "loosened config", base: files{"fake.cfg": "ugly"}, head: files{"fake.cfg": "x", "a.txt": "ugly"}, expected: "a.txt:1:ugly"},
		{name: "deleted config", base: files{"fake.cfg": "ugly"}, head: files{"fake.cfg": "", "a.txt": "bad ugly"}, expected: "a.txt:2:ugly"},
		{
			name: "tightened config", base: files{"fake.cfg": "bad"}, head: files{"fake.cfg": "bad ugly", "a.txt": "bad ugly"},
			expected: "a.txt:1:bad a.txt:2:ugly",
		},
		{name: "target has advanced", base: files{"fake.cfg": "ugly"}, target: files{"fake.cfg": "bad"}, head: files{"a.txt": "ugly"}},
		{name: "only the new config parses", head: files{"fake.cfg": "+syntax", "a.txt": "syntax"}, expected: "a.txt:0:fake-config"},
		{name: "neither config parses", head: files{"fake.cfg": "ugly", "a.txt": "syntax"}, expected: "a.txt:1:syntax"},
		{name: "unusable config", base: files{"fake.cfg": "+unusable"}, head: files{"a.txt": "ok"}, expected: "error"},
		{
			name: "unusable config is replaced", base: files{"fake.cfg": "+unusable"}, head: files{"fake.cfg": "ugly", "a.txt": "ugly"},
			expected: "a.txt:1:ugly :0:fake-config",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			in := newInput(t, test.base, test.target, test.head)
			if test.scope != "" {
				in.Policy.Lint.Scope = test.scope
			}
			if test.stage != "" {
				in.Stage = test.stage
			}
			result, err := Run(t.Context(), in, newFakeTool(new([]string)))
			if outcome := formatOutcome(result, err); outcome != test.expected {
				t.Errorf("got %q (error %v); expected %q", outcome, err, test.expected)
			}
		})
	}
}

func TestRunCachesOnlyCompleteRuns(t *testing.T) {
	tests := []struct {
		name, base, head string
		expectsCached    bool
	}{
		{"no findings", "ok", "ok ok", true},
		{"findings", "bad", "bad bad", true},
		{"build error", "ok", "syntax", false},
		{"failed run", "ok", "crash", false},
		{"unconfirmed exit status", "bad", "bad status2", false},
		{"exit status confirmed by the base", "bad status2", "bad status2 ok", true},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			in := newInput(t, treeContent{"a.txt": test.base}, nil, treeContent{"a.txt": test.head})
			firstOutcome := formatOutcome(Run(t.Context(), in, newFakeTool(new([]string))))
			var lintedFiles []string
			result, err := Run(t.Context(), in, newFakeTool(&lintedFiles))
			if outcome := formatOutcome(result, err); outcome != firstOutcome {
				t.Errorf("the second run gave %q; the first gave %q", outcome, firstOutcome)
			}
			if (len(lintedFiles) == 0) != test.expectsCached || result.Cached != test.expectsCached {
				t.Errorf("the second run linted %q, and Cached is %t; expected Cached to be %t", lintedFiles, result.Cached, test.expectsCached)
			}
		})
	}
}

func TestRunSkipsBaseWithoutFindings(t *testing.T) {
	in := newInput(t, treeContent{"a.txt": "bad", "b.txt": "ok"}, nil, treeContent{"a.txt": "ok"})
	var lintedFiles []string
	if _, err := Run(t.Context(), in, newFakeTool(&lintedFiles)); err != nil || !slices.Equal(lintedFiles, []string{"a.txt"}) {
		t.Errorf("linted %q with error %v; expected only the head's a.txt", lintedFiles, err)
	}
}
