package forge

import (
	"bytes"
	"context"
	"errors"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/policies"
)

// ErrNoToken means that no environment variable or forge CLI has a token for the remote's host.
var ErrNoToken = errors.New("there is no token")

// FindToken returns the user's token for the site. A token variable does not identify its host, and
// any policy can set forge.kind for any server. So a variable's token is used only for a host that
// the user has configured, or else for the provider's public host.
func (s Site) FindToken(ctx context.Context) (string, error) {
	providers := listProviders()
	siteProvider := providers[slices.IndexFunc(providers, func(p provider) bool { return p.kind == s.Kind })]
	for _, name := range s.selectTokenVariables(siteProvider) {
		if token := strings.TrimSpace(os.Getenv(name)); token != "" {
			return token, nil
		}
	}
	if token := s.readStoredToken(ctx, siteProvider); token != "" {
		return token, nil
	}
	return "", problem.Blockedf("%w for %s", ErrNoToken, s.URL.Host).WithNextStep(s.formatTokenAdvice(siteProvider))
}

// formatTokenAdvice returns the next step that gives Sentinel a token for the site.
func (s Site) formatTokenAdvice(p provider) string {
	var advice string
	switch {
	case slices.Contains(s.selectTokenVariables(p), p.tokenVariables[0]):
		advice = "set " + p.tokenVariables[0]
	case s.Kind == policies.GitHub:
		advice = "set " + listEnterpriseTokenVariables()[0] + ", and GH_HOST=" + s.URL.Host + " to allow it for this host"
	default:
		advice = "set " + p.tokenVariables[0] + ", and " + p.hostVariables[0] + "=" + s.URL.String() + " to allow it for this host"
	}
	if p.loginCommand == "" {
		return advice
	}
	return p.loginCommand + s.URL.Host + ", or " + advice
}

// selectTokenVariables returns the names of the variables whose token may be sent to the site.
func (s Site) selectTokenVariables(p provider) []string {
	matchesSite := func(baseURL *url.URL) bool { return isSameOrigin(baseURL, s.URL) }
	configuredURLs := readBaseURLs(p.hostVariables)
	isConfiguredHost := slices.ContainsFunc(configuredURLs, matchesSite) || (s.isURLConfigured && len(configuredURLs) == 0)
	isPublicHost := matchesSite(parseBaseURL(p.publicHosts[0]))
	if s.Kind != policies.GitHub {
		// Gitea has no default host, since its public instances have different operators.
		if isConfiguredHost || (len(configuredURLs) == 0 && s.Kind == policies.GitLab && isPublicHost) {
			return p.tokenVariables
		}
		return nil
	}
	// As in gh, GH_TOKEN is for github.com regardless of GH_HOST. In Actions it is for GITHUB_SERVER_URL.
	actionsServerURLs := readBaseURLs(p.hostVariables[1:])
	switch {
	case slices.ContainsFunc(actionsServerURLs, matchesSite),
		len(actionsServerURLs) == 0 && isPublicHost,
		isConfiguredHost && strings.HasSuffix(s.URL.Host, ".ghe.com"):
		return p.tokenVariables
	case isConfiguredHost && !isPublicHost:
		return listEnterpriseTokenVariables()
	}
	return nil
}

// readStoredToken returns the token that gh or glab stores for the site, or "".
func (s Site) readStoredToken(ctx context.Context, p provider) string {
	if s.URL.Scheme != "https" {
		return ""
	}
	switch s.Kind {
	case policies.GitHub:
		return runTokenCommand(ctx, p, "gh", "auth", "token", "--hostname", s.URL.Host)
	case policies.GitLab:
		// For an unknown host glab prints its global token, which may be sent only to gitlab.com.
		token := runTokenCommand(ctx, p, "glab", "config", "get", "token", "--host", s.URL.Host)
		if token != "" && (s.URL.Host == p.publicHosts[0] || token != runTokenCommand(ctx, p, "glab", "config", "get", "token")) {
			return token
		}
	}
	return ""
}

// runTokenCommand returns the single word that program prints, or "" if it fails. The token
// variables are cleared, since gh and glab would print their values for any host.
func runTokenCommand(ctx context.Context, p provider, program string, args ...string) string {
	var stdout bytes.Buffer
	tool := proc.Tool{Path: proc.FindExecutable(program), Args: args, Stdout: &stdout, Timeout: 10 * time.Second}
	for _, name := range slices.Concat(p.tokenVariables, listEnterpriseTokenVariables(), []string{"GITHUB_TOKEN", "OAUTH_TOKEN"}) {
		tool.Env = append(tool.Env, name+"=")
	}
	exitStatus, err := tool.Run(ctx)
	if err != nil || exitStatus != 0 || len(strings.Fields(stdout.String())) != 1 {
		return ""
	}
	return strings.TrimSpace(stdout.String())
}
