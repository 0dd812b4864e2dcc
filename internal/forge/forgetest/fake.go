package forgetest

import (
	"bytes"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/sentinel-gate/sentinel/policies"
)

// fakeForge serves a real bare repository over HTTP, and the GitHub or GitLab API from an in-memory model.
type fakeForge struct {
	sync.Mutex
	kind        policies.ForgeKind
	projectPath string
	gitDir      string
	tokenSuffix string
	mux         *http.ServeMux

	clock    time.Time
	lastID   int64
	pulls    []*pullRequest // includes issues, whose branch is empty
	statuses []commitStatus
}

func newFakeForge(t T, kind policies.ForgeKind) *fakeForge {
	f := &fakeForge{
		kind:        kind,
		gitDir:      must(os.MkdirTemp("", "forge-"))(t),
		tokenSuffix: "-" + rand.Text(),
		mux:         http.NewServeMux(),
		clock:       time.Now().UTC().Truncate(time.Second),
	}
	t.Cleanup(func() { _ = os.RemoveAll(f.gitDir) })
	must(f.runGit("init", "--bare", "--initial-branch=main"))(t)
	must(f.runGit("config", "uploadpack.allowAnySHA1InWant", "true"))(t)
	if kind == policies.GitHub {
		f.registerGitHubRoutes()
	} else {
		f.registerGitLabRoutes()
	}
	return f
}

func (f *fakeForge) Token(login string) string { return login + f.tokenSuffix }

func (f *fakeForge) runGit(args ...string) (string, error) {
	configArgs := []string{"-c", "user.name=Forge", "-c", "user.email=forge@example.com", "-c", "core.fsync=none"}
	cmd := exec.Command("git", append(configArgs, args...)...)
	cmd.Dir = f.gitDir
	cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
	output, err := cmd.Output()
	return strings.TrimSpace(string(output)), err
}

// readGitOutput runs git and ignores its exit status, for a query whose result may be empty.
func (f *fakeForge) readGitOutput(args ...string) string {
	output, _ := f.runGit(args...)
	return output
}

// advanceClock adds one second to the clock and returns it, so that each event has a distinct timestamp.
func (f *fakeForge) advanceClock() time.Time {
	f.clock = f.clock.Add(time.Second)
	return f.clock
}

// authenticateRequest returns the login for the token in r, or "" if the token is invalid.
func (f *fakeForge) authenticateRequest(r *http.Request) string {
	_, token, isBasicAuth := r.BasicAuth()
	if !isBasicAuth {
		token = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	if login, ok := strings.CutSuffix(token, f.tokenSuffix); ok {
		return login
	}
	return ""
}

func (f *fakeForge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	gitPath, isGitRequest := strings.CutPrefix(r.URL.Path, "/"+f.projectPath+".git")
	switch {
	case f.authenticateRequest(r) == "":
		w.Header().Set("WWW-Authenticate", `Basic realm="forge"`)
		http.Error(w, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
	case isGitRequest:
		r.URL.Path = gitPath
		f.serveGit(w, r)
	default:
		f.mux.ServeHTTP(w, r)
	}
}

// serveGit passes r to git http-backend. It buffers the body, since CGI does not support chunked encoding.
func (f *fakeForge) serveGit(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // git rejects a truncated body
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ContentLength = int64(len(body))
	r.TransferEncoding = nil
	gitProgram, _ := exec.LookPath("git") // newFakeForge has already run it
	backend := &cgi.Handler{
		Path:       gitProgram,
		Args:       []string{"http-backend"},
		Dir:        f.gitDir,
		InheritEnv: []string{"PATH"},
		Env:        []string{"GIT_PROJECT_ROOT=" + f.gitDir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=" + f.authenticateRequest(r)},
	}
	backend.ServeHTTP(w, r)
	if strings.HasSuffix(r.URL.Path, "receive-pack") {
		f.recordPushes()
	}
}
