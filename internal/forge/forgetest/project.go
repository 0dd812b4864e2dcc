// Package forgetest gives tests a repository on a forge on loopback: real Gitea, or a
// fake of GitHub or GitLab that follows the published description of its API.
package forgetest

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/policies"
)

// pageSize is small, so that every list in a test has several pages.
const pageSize = 3

// The accounts with a special role. Every other account has write access.
const (
	adminLogin    = "owner"
	readOnlyLogin = "eve"
	botLogin      = "robot" // a bot on the fakes only
)

// logins are the accounts on every test forge, each with the address LOGIN@example.com.
var logins = []string{adminLogin, "dev", "ada", "bob", botLogin, readOnlyLogin}

// T is the subset of testing.TB that this package needs.
type T interface {
	Fatalf(format string, args ...any)
	Skip(args ...any)
	Cleanup(func())
}

// Driver performs the operations that users and CI perform on a forge, and that forge.Forge lacks.
type Driver interface {
	Token(login string) string
	// SubmitReview approves the pull request's head, or requests changes to it.
	SubmitReview(login string, pullNumber int, state forge.ReviewState, body string)
	// ResolveAllThreads resolves every thread of a pull request.
	ResolveAllThreads(login string, pullNumber int)
	// SetCommitStatus sets the state of a job on commit to pending, success or failure.
	SetCommitStatus(commit, jobName, state string)
	// ListRequestedReviewers returns the logins from which a review has been requested.
	ListRequestedReviewers(pullNumber int) []string
}

// Project is one private, initially empty repository on its own HTTP server.
type Project struct {
	Driver
	Site forge.Site
	// IsUnavailable makes the API return HTTP 503, while git requests still succeed.
	IsUnavailable atomic.Bool
	// RequestCount is the number of API requests.
	RequestCount atomic.Int64

	t T
}

// New creates a project that is removed when the test ends. If kind is Gitea and
// gitea is not on PATH, the test is skipped, or fails if CI is set.
func New(t T, kind policies.ForgeKind) *Project {
	project := &Project{Site: forge.Site{Kind: kind}, t: t}
	var handler http.Handler
	if kind == policies.Gitea {
		repo := newGiteaRepo(t)
		project.Driver = repo
		project.Site.Project = repo.projectPath
		handler = repo.newProxy()
	} else {
		fake := newFakeForge(t, kind)
		project.Driver = fake
		project.Site.Project = fake.projectPath
		handler = fake
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/") {
			project.RequestCount.Add(1)
			if project.IsUnavailable.Load() {
				w.Header().Set("Retry-After", "0")
				http.Error(w, "down for maintenance", http.StatusServiceUnavailable)
				return
			}
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	project.Site.URL = must(url.Parse(server.URL))(t)
	return project
}

// RemoteURL returns the git URL of the project, with the credentials of login.
func (p *Project) RemoteURL(login string) string {
	address := p.Site.URL.JoinPath(p.Site.Project + ".git")
	address.User = url.UserPassword(login, p.Token(login))
	return address.String()
}

// Environ returns the NAME=value entries that give Sentinel the token of login.
func (p *Project) Environ(login string) []string {
	variables := map[policies.ForgeKind]struct{ host, token string }{
		policies.GitHub: {"GH_HOST", "GH_ENTERPRISE_TOKEN"},
		policies.GitLab: {"GITLAB_HOST", "GITLAB_TOKEN"},
		policies.Gitea:  {"GITEA_URL", "GITEA_TOKEN"},
	}[p.Site.Kind]
	return []string{variables.host + "=" + p.Site.URL.String(), variables.token + "=" + p.Token(login)}
}

// NewClient returns a client that is authenticated as login.
func (p *Project) NewClient(login string) forge.Forge {
	return must(p.Site.NewClient(p.Token(login)))(p.t)
}

func requireNoError(t T, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// must returns a function that fails the test if err is not nil, and otherwise returns value.
func must[V any](value V, err error) func(T) V {
	return func(t T) V {
		requireNoError(t, err)
		return value
	}
}
