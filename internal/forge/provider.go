package forge

import (
	"net/url"
	"os"

	"github.com/sentinel-gate/sentinel/policies"
)

// provider describes the hosts and credentials of one kind of forge.
type provider struct {
	kind           policies.ForgeKind
	publicHosts    []string
	hostVariables  []string // environment variables that name a self-hosted instance
	tokenVariables []string
	loginCommand   string // stores a token for the host that is appended to it; empty if there is no such command
}

func listProviders() []provider {
	github := provider{
		kind:           policies.GitHub,
		publicHosts:    []string{"github.com"},
		hostVariables:  []string{"GH_HOST", "GITHUB_SERVER_URL"},
		tokenVariables: []string{"GH_TOKEN", "GITHUB_TOKEN"},
		loginCommand:   "gh auth login --hostname ",
	}
	gitlab := provider{
		kind:           policies.GitLab,
		publicHosts:    []string{"gitlab.com"},
		hostVariables:  []string{"GITLAB_HOST", "GITLAB_URI", "CI_SERVER_URL"},
		tokenVariables: []string{"GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"},
		loginCommand:   "glab auth login --hostname ",
	}
	gitea := provider{
		kind:           policies.Gitea,
		publicHosts:    []string{"gitea.com", "codeberg.org"},
		hostVariables:  []string{"GITEA_URL", "GITEA_SERVER_URL"},
		tokenVariables: []string{"GITEA_TOKEN", "FORGEJO_TOKEN"},
	}
	// Gitea Actions and Forgejo Actions set the GITHUB_* variables for their own server.
	if os.Getenv("GITEA_ACTIONS") != "" || os.Getenv("FORGEJO_ACTIONS") != "" {
		github.hostVariables = []string{"GH_HOST"}
		github.tokenVariables = []string{"GH_TOKEN"}
		gitea.hostVariables = append(gitea.hostVariables, "GITHUB_SERVER_URL")
		gitea.tokenVariables = append(gitea.tokenVariables, "GITHUB_TOKEN")
	}
	return []provider{github, gitlab, gitea}
}

// listKnownURLs returns the base URLs in the provider's host variables, and then those of its public hosts.
func (p provider) listKnownURLs() []*url.URL {
	knownURLs := readBaseURLs(p.hostVariables)
	for _, host := range p.publicHosts {
		knownURLs = append(knownURLs, parseBaseURL(host))
	}
	return knownURLs
}

func listEnterpriseTokenVariables() []string {
	return []string{"GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}
}

// TokenVariables lists the environment variables that can contain a forge's token.
func TokenVariables() []string {
	names := append(listEnterpriseTokenVariables(),
		"GITHUB_TOKEN", "CI_JOB_TOKEN", "CI_REPOSITORY_URL", "ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN")
	for _, provider := range listProviders() {
		names = append(names, provider.tokenVariables...)
	}
	return names
}
