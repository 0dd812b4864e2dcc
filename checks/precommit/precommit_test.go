package precommit

import (
	"slices"
	"testing"

	"github.com/sentinel-gate/sentinel/policies"
)

func TestSelectHooksAppliesStages(t *testing.T) {
	const repos = `
repos:
  - repo: https://example.com/hooks
    hooks: [{id: published}, {id: commitizen}, {id: manual, stages: [manual]}]
  - repo: local
    hooks: [{id: local}, {id: both, stages: [commit, push]}, {id: push, stages: [pre-push]}]
`
	for _, c := range []struct {
		settings, hookType string
		expectedIDs        []string
	}{
		{"", commitHookType, []string{"published", "commitizen", "local", "both"}},
		{"", pushHookType, []string{"push"}},
		{"", messageHookType, []string{"commitizen"}},
		{"", "post-merge", nil},
		{"default_stages: [commit, push]", pushHookType, []string{"push"}},
		{"default_stages: [push]", pushHookType, []string{"published", "commitizen", "local", "push"}},
		{"default_install_hook_types: [pre-commit, pre-push]", pushHookType, []string{"published", "commitizen", "push"}},
		{"default_install_hook_types: [commit-msg]", messageHookType, []string{"published", "commitizen", "local"}},
	} {
		var ids []string
		for _, hook := range ParseConfig([]byte(c.settings+repos)).SelectHooks(c.hookType, policies.Default(), false) {
			ids = append(ids, hook.ID)
		}
		if !slices.Equal(ids, c.expectedIDs) {
			t.Errorf("%q at %s: got %q, expected %q", c.settings, c.hookType, ids, c.expectedIDs)
		}
	}
}

func TestCommandReplacesHookOnlyAfterLanding(t *testing.T) {
	config := ParseConfig([]byte("repos: [{repo: local, hooks: [{id: mypy}]}]"))
	policy := &policies.Policy{Commands: policies.Commands{{Name: "mypy", Run: "true"}}}
	for isBootstrap, expectedCount := range map[bool]int{false: 0, true: 1} {
		if hooks := config.SelectHooks(commitHookType, policy, isBootstrap); len(hooks) != expectedCount {
			t.Errorf("isBootstrap=%t: got %d hooks, expected %d", isBootstrap, len(hooks), expectedCount)
		}
	}
}

func TestIdentifyTool(t *testing.T) {
	for _, c := range []struct{ id, entry, expected string }{
		{"ruff-check", "", "ruff"},
		{"ruff-format", "", "ruff-format"},
		{"actionlint-docker", "", "actionlint"},
		{"style", "uv run ruff format --force-exclude", "ruff-format"},
		{"types", "python -m mypy src", "mypy"},
		{"lint", "cargo clippy --all-targets", "clippy"},
		{"mypy", "scripts/other.sh", "other.sh"},
	} {
		if actual := identifyTool(Hook{ID: c.id, Entry: c.entry}); actual != c.expected {
			t.Errorf("%s %q: got %q, expected %q", c.id, c.entry, actual, c.expected)
		}
	}
}

func TestParseFailuresSeparatesHooks(t *testing.T) {
	const report = `verbose.....Passed
- hook id: verbose

ignored
Lint........Failed
- hook id: lint
- exit code: 3

a.py:1: bad
none.(no files to check)Skipped
Format......Failed
- hook id: format
- files were modified by this hook
`
	expected := []hookFailure{{id: "lint", output: "\na.py:1: bad\n"}, {id: "format", hasModifiedFiles: true}}
	if actual := parseFailures(report); !slices.Equal(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}
