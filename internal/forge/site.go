package forge

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

// Keys of git's configuration. Unlike the policy, only the owner of a clone can set them.
const (
	kindConfigKey = "sentinel.forge"
	urlConfigKey  = "sentinel.forgeurl"
)

// Site identifies a repository on a forge.
type Site struct {
	Kind policies.ForgeKind
	// URL is the forge's base URL, without a trailing slash.
	URL *url.URL
	// Project is the repository's path relative to URL, such as owner/name.
	Project string

	isURLConfigured bool // URL comes from urlConfigKey
}

// IsConfigured reports whether policy or the git configuration of repo enables a forge.
// If neither does, Sentinel sends no request to the forge, whatever the remote's URL is.
func IsConfigured(repo *git.Repo, policy *policies.Policy) bool {
	return policy.Approval.Forge || policy.Forge.Kind != "" || repo.Config.Get(kindConfigKey) != ""
}

// Connect returns a client for the forge that hosts remote, which is a name or a URL. It sends no request.
func Connect(ctx context.Context, repo *git.Repo, remote string, policy *policies.Policy) (Forge, error) {
	if remote == "" {
		return nil, problem.Blockedf("this repository has no remote, and so no forge").WithNextStep("git remote add origin URL")
	}
	address, err := repo.ResolveRemoteURL(ctx, remote)
	if err != nil {
		return nil, err
	}
	site, err := ResolveSite(address, repo.Config, policy.Forge.Kind)
	if err != nil {
		return nil, err
	}
	token, err := site.FindToken(ctx)
	if err != nil {
		return nil, err
	}
	return site.NewClient(token)
}

// ResolveSite determines the site from a remote's address. policyKind is forge.kind, and may be empty.
func ResolveSite(address string, config git.Config, policyKind policies.ForgeKind) (Site, error) {
	remoteURL := parseRemoteURL(address)
	if remoteURL == nil {
		return Site{}, problem.Blockedf("the remote is not on a forge: its address has no host").WithNextStep("git remote -v")
	}
	site := Site{Kind: cmp.Or(policies.ForgeKind(config.Get(kindConfigKey)), policyKind), URL: deriveBaseURL(remoteURL)}
	if site.Kind != "" && !slices.Contains(site.Kind.Values(), string(site.Kind)) {
		return site, problem.Usagef("%s is %q, which is not one of %s", kindConfigKey, site.Kind, strings.Join(site.Kind.Values(), ", ")).
			WithNextStep("git config " + kindConfigKey + " KIND")
	}
	if configuredURL := config.Get(urlConfigKey); configuredURL != "" {
		site.URL = parseBaseURL(configuredURL)
		site.isURLConfigured = true
		if site.URL == nil || (isHTTP(remoteURL) && !isSameOrigin(site.URL, remoteURL)) {
			return site, problem.Usagef("%s must be the base URL of the remote's forge, such as https://git.example.com", urlConfigKey).
				WithNextStep("git config " + urlConfigKey + " URL")
		}
	}
	site.matchKnownHosts(remoteURL)
	if site.Kind == "" {
		return site, problem.Usagef("cannot determine the forge kind of %s", site.URL.Host).
			WithNextStep("set forge.kind in " + policies.File + " to github, gitlab or gitea")
	}
	err := site.setProject(remoteURL)
	return site, err
}

// matchKnownHosts sets Kind, and URL unless it is configured, if the site is a provider's
// public host or is named in one of its host variables. For an SSH remote, only the host name must match.
func (s *Site) matchKnownHosts(remoteURL *url.URL) {
	matchesByHostname := !isHTTP(remoteURL) && !s.isURLConfigured
	for _, provider := range listProviders() {
		if s.Kind != "" && s.Kind != provider.kind {
			continue
		}
		for _, knownURL := range provider.listKnownURLs() {
			if isSameOrigin(knownURL, s.URL) || (matchesByHostname && strings.EqualFold(knownURL.Hostname(), s.URL.Hostname())) {
				s.Kind = provider.kind
				if !s.isURLConfigured {
					s.URL = knownURL
				}
			}
		}
	}
}

// setProject sets Project from the path of remoteURL. For a Gitea that is served under a path prefix, it appends the prefix to URL.
func (s *Site) setProject(remoteURL *url.URL) error {
	path := remoteURL.Path
	if isHTTP(remoteURL) {
		path = strings.TrimPrefix(path, s.URL.Path+"/")
	}
	segments := strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	if prefixLength := len(segments) - 2; s.Kind == policies.Gitea && isHTTP(remoteURL) && prefixLength > 0 {
		s.URL = s.URL.JoinPath(segments[:prefixLength]...)
		segments = segments[prefixLength:]
	}
	hasValidDepth := len(segments) == 2 || (len(segments) > 2 && s.Kind == policies.GitLab)
	if !hasValidDepth || slices.Contains(segments, "") || slices.Contains(segments, "..") {
		return problem.Usagef("the remote's path %q does not name a repository on %s", path, s.Kind).WithNextStep("git remote -v")
	}
	s.Project = strings.Join(segments, "/")
	return nil
}

// CommitURL returns the URL of the web page for commit.
func (s Site) CommitURL(commit git.ID) string {
	if s.Kind == policies.GitLab {
		return s.URL.JoinPath(s.Project, "-", "commit", string(commit)).String()
	}
	return s.URL.JoinPath(s.Project, "commit", string(commit)).String()
}

// NewClient returns a client for the site. It sends token only to the origin of the site's API.
func (s Site) NewClient(token string) (Forge, error) {
	return s.newClientWithTransport(&transport{token: token, timeout: attemptTimeout, sleep: Sleep})
}

func (s Site) newClientWithTransport(t *transport) (Forge, error) {
	t.origin = s.URL
	t.authScheme = "Bearer"
	switch s.Kind {
	case policies.GitHub:
		return newGitHubClient(s, t)
	case policies.GitLab:
		return newGitLabClient(s, t)
	}
	return newGiteaClient(s, t), nil
}
