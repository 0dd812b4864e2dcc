// Package git reads and writes repositories through git's plumbing commands.
// No other package starts git.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Repo is an open repository. It is safe for concurrent use.
type Repo struct {
	WorkTree  string // empty in a bare repository
	GitDir    string
	CommonDir string // shared by linked worktrees
	Branch    string // empty when HEAD is detached or has no commit yet
	Shallow   bool
	Config    Config

	runner
	objectDir       string
	isSHA256        bool
	originHead      string // the target of origin/HEAD
	objects         objectReader
	diffPool        diffProcessPool
	treeIDs         sync.Map                   // maps the ID of a commit or tree to the tree's ID
	treeEntries     sync.Map                   // maps a tree's ID to its []Entry
	awaitStagedDiff func() ([]FileDiff, error) // set by OpenStaged

	tempMutex sync.Mutex
	tempRoots map[string]*cache.TempDir // by parent directory
}

// Open opens the repository that contains dir. The caller must close it.
func Open(ctx context.Context, dir string) (*Repo, error) {
	return newRepo(dir, os.Environ()).initialize(ctx)
}

// OpenStaged is like Open, and concurrently starts the diff between HEAD and the index, for the pre-commit hook.
func OpenStaged(ctx context.Context, dir string) (*Repo, error) {
	r := newRepo(dir, os.Environ())
	initialRunner := r.runner
	r.awaitStagedDiff = sync.OnceValues(func() ([]FileDiff, error) { return r.collectIndexDiff(ctx, initialRunner, "HEAD") })
	go r.awaitStagedDiff() //nolint:errcheck // DiffIndex returns the result
	runtime.Gosched()      // the diff is the slowest command, so it should start first
	return r.initialize(ctx)
}

// OpenIsolated is like Open, but ignores the variables, such as GIT_DIR, that git sets for a hook of another repository.
func OpenIsolated(ctx context.Context, dir string) (*Repo, error) {
	return newRepo(dir, proc.Environ()).initialize(ctx)
}

func newRepo(dir string, env []string) *Repo {
	initialRunner := runner{dir: dir, env: normalizeEnv(env)}
	return &Repo{runner: initialRunner, objects: objectReader{runner: initialRunner}, tempRoots: map[string]*cache.TempDir{}}
}

// initialize reads the repository's layout and configuration concurrently. It closes r on failure.
func (r *Repo) initialize(ctx context.Context) (*Repo, error) {
	initialRunner := r.runner // readLayout modifies r.runner
	var versionErr, configErr error
	var group sync.WaitGroup
	group.Go(r.objects.prestartProcess)
	group.Go(func() { r.Config, configErr = initialRunner.readConfig(ctx) })
	group.Go(func() { versionErr = requireMinVersion(ctx) })
	layoutErr := r.readLayout(ctx)
	group.Wait()
	for _, err := range []error{versionErr, layoutErr, configErr} {
		if err != nil {
			r.Close()
			return nil, err
		}
	}
	if !proc.IsWritable(r.objectDir) {
		if err := r.redirectObjectWrites(); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// readLayout sets the repository's paths, object format and current branch from one `git rev-parse`.
func (r *Repo) readLayout(ctx context.Context) error {
	const fixedLineCount = 6 // the lines after these are optional
	output, err := r.runGit(ctx, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir",
		"--git-path", "objects", "--show-object-format", "--is-shallow-repository", "--is-inside-work-tree",
		"--show-cdup", "--revs-only", "--symbolic-full-name", "HEAD", "refs/remotes/origin/HEAD")
	if err != nil {
		return explainOpenError(err)
	}
	lines := strings.Split(output, "\n")
	if len(lines) < fixedLineCount || (lines[3] != "sha1" && lines[3] != "sha256") {
		return fmt.Errorf("cannot use a repository whose path contains a line break: %q", output)
	}
	r.GitDir = lines[0]
	r.CommonDir = lines[1]
	r.objectDir = lines[2]
	r.isSHA256 = lines[3] == "sha256"
	r.Shallow = lines[4] == "true"
	optionalLines := lines[fixedLineCount:]
	if lines[5] == "true" {
		pathToRoot := ""
		if len(optionalLines) > 0 {
			pathToRoot = optionalLines[0]
		}
		r.WorkTree, err = resolveWorkTree(r.dir, pathToRoot)
		if err != nil {
			return err
		}
		r.dir = r.WorkTree
	}
	for _, ref := range optionalLines {
		if name, ok := strings.CutPrefix(ref, BranchPrefix); ok {
			r.Branch = name
		} else if strings.HasPrefix(ref, "refs/remotes/origin/") {
			r.originHead = ref
		}
	}
	return nil
}

// explainOpenError adds a next step to err, an error of `git rev-parse`, if its cause is recognised.
func explainOpenError(err error) error {
	gitErr, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	if strings.Contains(gitErr.Stderr, "not a git repository") {
		return problem.Usagef("this is not a git repository").WithNextStep("cd into a clone, or run: git init")
	}
	if strings.Contains(gitErr.Stderr, "bad config") && strings.Contains(gitErr.Stderr, "sentinel/hooks.") {
		_, file, _ := strings.Cut(gitErr.Stderr, " in file ")
		file, _, _ = strings.Cut(file, "\n")
		return problem.Blockedf("one of Sentinel's files is corrupt: %w", err).WithNextStep("rm " + text.QuoteShellWord(file) + " && sentinel install-hook")
	}
	return err
}

// resolveWorkTree joins dir and pathToRoot, a sequence of "../". Like git, it first resolves the links in dir.
func resolveWorkTree(dir, pathToRoot string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, pathToRoot), nil
}

// redirectObjectWrites makes git write new objects to a temporary directory, so
// that the staged tree can be written when the repository is read-only.
func (r *Repo) redirectObjectWrites() error {
	if r.awaitStagedDiff != nil {
		_, _ = r.awaitStagedDiff() // it uses r.objects, whose runner is replaced below
	}
	dir, err := r.CreateTempDir()
	if err != nil {
		return err
	}
	r.env = append(r.env, "GIT_OBJECT_DIRECTORY="+dir, r.formatAlternatesVariable(r.objectDir))
	r.objectDir = dir
	r.objects.stopProcess()
	r.objects.runner = r.runner
	return nil
}

// formatAlternatesVariable returns the environment entry that adds dir to git's alternate object
// directories. It retains those in r.env, which git sets for a pre-receive hook's quarantine.
func (r *Repo) formatAlternatesVariable(dir string) string {
	const prefix = "GIT_ALTERNATE_OBJECT_DIRECTORIES="
	dirList := dir
	if strings.ContainsRune(dir, filepath.ListSeparator) {
		dirList = strconv.Quote(dir)
	}
	for _, entry := range r.env {
		if inherited, ok := strings.CutPrefix(entry, prefix); ok && inherited != "" {
			dirList += string(filepath.ListSeparator) + inherited
		}
	}
	return prefix + dirList
}

// Close stops the object reader and removes the repository's temporary directories.
func (r *Repo) Close() {
	r.objects.stopProcess()
	for _, tempRoot := range r.tempRoots {
		tempRoot.Remove()
	}
}

// StateDir returns the directory of Sentinel's state for this clone, which is outside the working tree.
func (r *Repo) StateDir() string { return filepath.Join(r.CommonDir, "sentinel") }
