package steps

import (
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

func TestParseBump(t *testing.T) {
	for message, expected := range map[string]state.Bump{
		"feat(api): add":                   state.Minor,
		"fix: handle nil":                  state.Patch,
		"fix!: drop":                       state.Major,
		"Drop it\n\nBREAKING CHANGE: gone": state.Major,
		"Fix the feature":                  "",
		"api: add":                         "",
	} {
		if actual := parseBump(message); actual != expected {
			t.Errorf("parseBump(%q) = %q, expected %q", message, actual, expected)
		}
	}
}

func TestSelectVersionTag(t *testing.T) {
	refs := git.Refs{
		"refs/tags/v1.9.0": "a", "refs/tags/v1.10.2": "tag", "refs/tags/v1.10.2^{}": "b",
		"refs/tags/v3.0.0-rc1": "c", "refs/tags/v4": "c", "refs/heads/v5.0.0": "c",
	}
	for _, test := range []struct {
		commit   git.ID
		bump     state.Bump
		expected versionTag
	}{
		{"c", "", versionTag{name: "v1.10.3", latestCommit: "b"}},
		{"c", state.Patch, versionTag{name: "v1.10.3", latestCommit: "b"}},
		{"c", state.Minor, versionTag{name: "v1.11.0", latestCommit: "b"}},
		{"c", state.Major, versionTag{name: "v2.0.0", latestCommit: "b"}},
		{"b", state.Major, versionTag{name: "v1.10.2", exists: true, latestCommit: "b"}},
	} {
		if actual := selectVersionTag(refs, test.commit, test.bump); actual != test.expected {
			t.Errorf("selectVersionTag(%s, %q) = %+v, expected %+v", test.commit, test.bump, actual, test.expected)
		}
	}
}
