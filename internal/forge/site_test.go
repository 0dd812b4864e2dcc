package forge

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// isolateEnvironment clears the forge variables, removes gh and glab from PATH, and sets the NAME=value entries in variables.
func isolateEnvironment(t *testing.T, variables string) {
	t.Setenv("GITEA_ACTIONS", "")
	t.Setenv("FORGEJO_ACTIONS", "")
	for _, provider := range listProviders() {
		for _, name := range slices.Concat(provider.hostVariables, provider.tokenVariables, listEnterpriseTokenVariables()) {
			t.Setenv(name, "")
		}
	}
	t.Setenv("PATH", t.TempDir())
	for entry := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

// This test sends no request: it only resolves the site and selects a token.
func TestResolveSiteAndFindToken(t *testing.T) {
	for _, test := range []struct{ remote, kind, configuredURL, env, expected string }{
		{"git@github.com:o/r.git", "", "", "GITHUB_TOKEN=t", "github https://github.com o/r t"},
		{"ssh://git@ssh.github.com:443/o/r", "", "", "GH_TOKEN=t GH_HOST=ghe.example", "github https://github.com o/r t"},
		{"https://u:secret@gitlab.com/g/s/r.git/", "", "", "GITLAB_TOKEN=t", "gitlab https://gitlab.com g/s/r t"},
		{"https://ghe.example/o/r", "", "", "GH_HOST=ghe.example GH_TOKEN=public GH_ENTERPRISE_TOKEN=t",
			"github https://ghe.example o/r t"},
		{"https://ghe.example/o/r", "", "", "GITHUB_SERVER_URL=https://ghe.example GITHUB_TOKEN=t", "github https://ghe.example o/r t"},
		{"http://git.example:3000/o/r", "", "", "GITEA_ACTIONS=true GITHUB_SERVER_URL=http://git.example:3000 GITHUB_TOKEN=t",
			"gitea http://git.example:3000 o/r t"},
		{"ssh://git@git.example:2222/o/r.git", "", "", "GITEA_URL=https://git.example:3000/sub/ GITEA_TOKEN=t",
			"gitea https://git.example:3000/sub o/r t"},
		{"https://git.example/lab/g/r.git", "", "", "CI_SERVER_URL=https://git.example/lab GITLAB_TOKEN=t",
			"gitlab https://git.example/lab g/r t"},
		{"work:o/r", "gitea", "https://git.example", "GITEA_TOKEN=t", "gitea https://git.example o/r t"},
		{"work:o/r", "", "github.com", "GH_TOKEN=t", "github https://github.com o/r t"},

		// A policy can set forge.kind for any server, so forge.kind alone selects no token.
		{"https://other.example/o/r", "github", "", "GITHUB_TOKEN=t GH_ENTERPRISE_TOKEN=t", "github https://other.example o/r "},
		{"https://other.example/o/r", "gitlab", "", "GITLAB_TOKEN=t", "gitlab https://other.example o/r "},
		{"https://other.example/sub/o/r", "gitea", "", "GITEA_TOKEN=t GITEA_URL=git.example", "gitea https://other.example/sub o/r "},
		{"https://codeberg.org/o/r", "", "", "GITEA_TOKEN=t", "gitea https://codeberg.org o/r "},
		{"https://gitlab.com/o/r", "", "", "GITLAB_TOKEN=t GITLAB_HOST=git.example", "gitlab https://gitlab.com o/r "},
		{"https://github.com/o/r", "", "", "GITHUB_TOKEN=t GITHUB_SERVER_URL=https://ghe.example", "github https://github.com o/r "},
		{"http://git.example/o/r", "gitea", "", "GITEA_TOKEN=t GITEA_URL=git.example", "gitea http://git.example o/r "},

		{"https://other.example/o/r", "", "", "", "cannot determine the forge kind"},
		{"https://other.example/o/r", "gitea", "https://git.example", "", "must be the base URL"},
		{"https://github.com/o", "", "", "", "does not name a repository"},
		{"/srv/git/r.git", "gitea", "", "", "has no host"},
		{`C:\git\r.git`, "gitea", "", "", "has no host"},
	} {
		isolateEnvironment(t, test.env)
		site, err := ResolveSite(test.remote, git.Config{{Key: urlConfigKey, Value: test.configuredURL}}, policies.ForgeKind(test.kind))
		if err != nil {
			if !strings.Contains(err.Error(), test.expected) {
				t.Errorf("%+v: %v", test, err)
			}
			continue
		}
		token, err := site.FindToken(t.Context())
		actual := fmt.Sprint(site.Kind, " ", site.URL, " ", site.Project, " ", token)
		if actual != test.expected || (token == "") != errors.Is(err, ErrNoToken) {
			t.Errorf("%+v: the result is %q, %v", test, actual, err)
		}
	}
}

func TestStoredTokenIsUsedOnlyForItsHost(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stubs of gh and glab are shell scripts")
	}
	isolateEnvironment(t, "GH_ENTERPRISE_TOKEN=unscoped GITLAB_TOKEN=unscoped")
	for name, script := range map[string]string{
		"gh":   `case $4 in known.example) echo stored ;; *) [ -n "$GH_ENTERPRISE_TOKEN" ] && echo "$GH_ENTERPRISE_TOKEN" ;; esac`,
		"glab": `case $5 in known.example) echo "${GITLAB_TOKEN:-stored}" ;; *) echo "${GITLAB_TOKEN:-global}" ;; esac`,
	} {
		if err := os.WriteFile(filepath.Join(os.Getenv("PATH"), name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, kind := range []policies.ForgeKind{policies.GitHub, policies.GitLab} {
		for host, expected := range map[string]string{"known.example": "stored", "other.example": ""} {
			if token, _ := (Site{Kind: kind, URL: parseBaseURL(host)}).FindToken(t.Context()); token != expected {
				t.Errorf("%s at %s: the token is %q, expected %q", kind, host, token, expected)
			}
		}
	}
}
