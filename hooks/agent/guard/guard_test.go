package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/shell"
)

func newTestGuard(t testing.TB) Guard {
	dir := t.TempDir()
	hooksDir := filepath.Join(dir, ".git", "hooks")
	err := errors.Join(
		os.MkdirAll(hooksDir, 0o755),
		os.WriteFile(filepath.Join(hooksDir, "pre-push"), nil, 0o755),
		os.Symlink(hooksDir, filepath.Join(dir, ".h")),
	)
	if err != nil {
		t.Fatal(err)
	}
	lookupAlias := func(_, name string) (string, error) {
		return map[string]string{"ci": "commit", "yolo": "push --no-verify"}[name], nil
	}
	return Guard{Dir: dir, Home: t.TempDir(), AgentVariables: proc.AgentVariables, LookupAlias: lookupAlias}
}

func describeOutcome(analysis Analysis) string {
	switch {
	case analysis.Denial != nil:
		return string(analysis.Denial.Rule)
	case len(analysis.PullRequests) > 0:
		return "pull-request"
	case len(analysis.Tasks) > 0:
		return "task"
	}
	return "passes"
}

func forEachCommand(t testing.TB, yield func(command, expected string)) {
	archive, err := txtar.ParseFile("testdata/commands.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		for line := range strings.Lines(string(file.Data)) {
			yield(strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n"), file.Name)
		}
	}
}

func TestShellCommandOutcomes(t *testing.T) {
	g := newTestGuard(t)
	forEachCommand(t, func(command, expected string) {
		for _, form := range []string{command, "cd . && timeout 5 " + shell.Join([]string{"bash", "-c", command})} {
			if analysis := g.AnalyzeShell(form); describeOutcome(analysis) != expected {
				t.Errorf("%s\n\tgot %s (%v), expected %s", form, describeOutcome(analysis), analysis.Denial, expected)
				break
			}
		}
	})
}

func TestPullRequestHeadAndBase(t *testing.T) {
	g := newTestGuard(t)
	for _, command := range []string{
		"gh pr create -H owner:fix -B next", "git switch fix && gh pr create --base=next", "glab mr create -s fix -b next",
		"tea pr create --head fix -b next", `curl -d '{"head": "fix", "base":"next"}' https://forge.example/repos/o/analysis/pulls`,
	} {
		if actual := g.AnalyzeShell(command).PullRequests; len(actual) != 1 || actual[0] != (PullRequest{g.Dir, "fix", "next"}) {
			t.Errorf("%s: got %v", command, actual)
		}
	}
}

func TestToolOutcomes(t *testing.T) {
	g := newTestGuard(t)
	for name, expected := range map[string]string{
		"mcp__github__merge_pull_request": "merges", "mcp_gitlab_accept_merge_request": "merges", "mergePullRequest": "merges",
		"mcp__github__push_files": "merges", "mcp__gitlab__approve_merge_request": "signs",
		"mcp__github__create_pull_request": "pull-request", "mcp__gitlab__create_merge_request": "pull-request",
		"mcp__gitlab__get_merge_request": "passes", "mcp__gitlab__update_merge_request": "passes",
		"mcp__gitlab__create_merge_request_note": "passes",
		"mcp__pdf__merge":                        "passes", "Read": "passes", "EnterWorktree": "task",
		"Write": "edits-hooks", "NotebookEdit": "edits-hooks", "replace": "edits-hooks", "mcp__fs__move_file": "edits-hooks",
	} {
		if actual := describeOutcome(g.AnalyzeTool(Tool{Name: name, Paths: []string{".h/pre-push"}})); actual != expected {
			t.Errorf("%s: got %s, expected %s", name, actual, expected)
		}
	}
}

func TestCommandsOverLimitsAreUndecided(t *testing.T) {
	g := newTestGuard(t)
	for _, command := range []string{
		strings.Repeat("(", 100_000), strings.Repeat("eval ", 1000) + "x", strings.Repeat("x", shell.MaxScriptBytes+1),
		"a=xx;" + strings.Repeat("a=$a$a;", 100), strings.Repeat("for a in a b c d; do ", 30) + "x" + strings.Repeat("; done", 30),
		"$CC -c '" + strings.Repeat("eval ", 1000) + "x'", strings.Repeat("sudo -a x ", 5000),
		strings.Repeat("echo $(", 400) + strings.Repeat(")", 400),
	} {
		if actual := describeOutcome(g.AnalyzeShell(command)); actual != "undecided" {
			t.Errorf("%.40s: got %s", command, actual)
		}
	}
}

// FuzzShell checks that no command causes a panic or prevents the denial of a preceding command.
func FuzzShell(f *testing.F) {
	forEachCommand(f, func(command, _ string) { f.Add(command) })
	g := newTestGuard(f)
	f.Fuzz(func(t *testing.T, command string) {
		g.AnalyzeShell(command)
		if g.AnalyzeShell("git push --no-verify\n"+command).Denial == nil {
			t.Errorf("%q prevents the denial of a preceding push", command)
		}
	})
}
