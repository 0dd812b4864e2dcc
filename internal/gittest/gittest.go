// Package gittest creates git repositories for tests, with a temporary home directory.
package gittest

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// Main runs a package's tests isolated from the user's git configuration and
// Sentinel cache. Go's caches are shared, for speed.
func Main(runTests func() int) {
	home, err := os.MkdirTemp("", "sentinel-test-")
	if err != nil {
		panic(err)
	}
	env := append(proc.RemoveVariables(proc.Environ(), proc.AgentVariables...), ListToolCacheVariables()...)
	os.Clearenv()
	for _, entry := range append(env, CreateHome(home)...) {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	exitStatus := runTests()
	_ = os.RemoveAll(home)
	os.Exit(exitStatus)
}

// CreateHome creates dir as a home directory and returns the variables that select it.
func CreateHome(dir string) []string {
	config := "[user]\nname = Author\nemail = author@example.com\n[init]\ndefaultBranch = main\n" +
		"[advice]\ndetachedHead = false\n[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n"
	if err := os.MkdirAll(dir, 0o700); err != nil {
		panic(err)
	}
	if err := os.WriteFile(filepath.Join(dir, ".gitconfig"), []byte(config), 0o600); err != nil {
		panic(err)
	}
	return []string{
		"HOME=" + dir, "XDG_CONFIG_HOME=" + filepath.Join(dir, ".config"), "XDG_DATA_HOME=" + filepath.Join(dir, ".data"),
		"SENTINEL_CACHE_DIR=" + filepath.Join(dir, "cache"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
	}
}

// ListToolCacheVariables returns the variables that share the caches of Go and golangci-lint
// with a temporary home directory, and that disable downloads.
func ListToolCacheVariables() []string {
	output, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		panic(err)
	}
	buildCache, moduleCache, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return []string{
		"GOCACHE=" + buildCache, "GOMODCACHE=" + moduleCache, "GOPROXY=off", "GOTOOLCHAIN=local", "GOFLAGS=",
		"GOLANGCI_LINT_CACHE=" + filepath.Join(filepath.Dir(buildCache), "golangci-lint"),
	}
}

// T is the subset of testing.T and rapid.T that Repo uses.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Repo is a repository with a working tree.
type Repo struct {
	Dir string
	t   T
}

// New runs `git init` with the given options in a new temporary directory.
func New(t T, options ...string) *Repo {
	t.Helper()
	dir, err := os.MkdirTemp("", "repo-")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	r := &Repo{Dir: dir, t: t}
	r.RunGit(append([]string{"init", "-q", "--template="}, options...)...)
	return r
}

// TryGit runs git with args and returns its combined output.
func (r *Repo) TryGit(args ...string) (string, error) { return r.executeGit("", args) }

func (r *Repo) executeGit(stdin string, args []string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Dir
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

// RunGit runs git with args and returns its combined output. It fails the test on error.
func (r *Repo) RunGit(args ...string) string {
	r.t.Helper()
	return r.RunGitWithInput("", args...)
}

// RunGitWithInput runs git with args and stdin, and returns its combined output. It fails the test on error.
func (r *Repo) RunGitWithInput(stdin string, args ...string) string {
	r.t.Helper()
	output, err := r.executeGit(stdin, args)
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return output
}

// WriteFile creates or replaces the file name with content.
func (r *Repo) WriteFile(name, content string) {
	r.t.Helper()
	path := filepath.Join(r.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		r.t.Fatalf("%v", err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		r.t.Fatalf("%v", err)
	}
}

// Commit stages and commits all changes in the working tree.
func (r *Repo) Commit(message string) git.ID {
	r.t.Helper()
	r.RunGit("add", "-A")
	r.RunGit("commit", "-q", "--allow-empty", "-m", message)
	return r.ResolveRevision("HEAD")
}

// ResolveRevision returns the object id of revision.
func (r *Repo) ResolveRevision(revision string) git.ID {
	r.t.Helper()
	return git.ID(r.RunGit("rev-parse", revision))
}

// Open opens the repository with git.Open and closes it when the test ends.
func (r *Repo) Open() *git.Repo {
	r.t.Helper()
	repo, err := git.Open(context.Background(), r.Dir)
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	r.t.Cleanup(repo.Close)
	return repo
}

// GenerateToken returns a random string in the format of a GitHub access token.
func GenerateToken() string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789bcdghjkmpqvwxyz"
	body := make([]byte, 36)
	_, _ = rand.Read(body)
	for i, b := range body {
		body[i] = alphabet[int(b)%len(alphabet)]
	}
	return "ghp" + "_" + string(body)
}
