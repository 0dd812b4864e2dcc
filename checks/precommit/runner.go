package precommit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	// InstallCommand installs a runner.
	InstallCommand = "pipx install prek"
	// snapshotConfigPath is outside the snapshot's tree, so that hooks see the change's own files unmodified.
	snapshotConfigPath = ".git/pre-commit-config.yaml"
)

// errNotInstalled is wrapped by the error of a run whose runner is missing or could not install the hooks.
var errNotInstalled = errors.New("the hooks could not be installed")

func newMissingRunnerError() error {
	return problem.Blockedf("%w: neither prek nor pre-commit is on PATH", errNotInstalled).WithNextStep(InstallCommand)
}

// FindRunner returns the path of prek, else of pre-commit, else "".
func FindRunner(repo *git.Repo) string {
	dirs := toolchain.ListSearchDirectories()
	if repo.WorkTree != "" {
		for _, dir := range []string{".venv/bin", "venv/bin", "node_modules/.bin"} {
			if !isTracked(repo, dir) {
				dirs = append(dirs, filepath.Join(repo.WorkTree, dir))
			}
		}
	}
	for _, name := range []string{"prek", "pre-commit"} {
		if program := toolchain.FindInDirectories(dirs, name); program != "" {
			return program
		}
	}
	return ""
}

// isTracked reports whether HEAD contains the first component of name. A branch could then supply a program in it.
func isTracked(repo *git.Repo, name string) bool {
	topDirectory, _, _ := strings.Cut(name, "/")
	if _, err := os.Lstat(filepath.Join(repo.WorkTree, topDirectory)); err != nil {
		return false
	}
	id, err := repo.Lookup("HEAD:" + topDirectory)
	return err != nil || id != ""
}

// findMissingProgram returns the program of hook if the framework expects it on PATH and it is not there, or "".
func findMissingProgram(in *checks.Input, hook Hook) string {
	program, _, _ := strings.Cut(strings.TrimSpace(hook.Entry), " ")
	if !text.IsOneOf(hook.Language, "system unsupported") || program == "" || strings.ContainsAny(program, "/'\"\n") {
		return ""
	}
	script, err := toolchain.NewScript(in.Policy, policies.Command{Run: policies.Script(program)})
	if err != nil || toolchain.FindInDirectories(script.ListSearchPath(in.Repo.WorkTree), program) != "" {
		return ""
	}
	return program
}

// runner runs the framework in one snapshot, which it opens on first use.
type runner struct {
	in      *checks.Input
	program string
	snap    *snapshot.Snapshot
	// awaitPackedRefs returns formatPackedRefs, which runs concurrently with the first checkout.
	awaitPackedRefs func() (string, error)
}

func newRunner(in *checks.Input) *runner { return &runner{in: in, program: FindRunner(in.Repo)} }

func (r *runner) close() {
	if r.snap != nil {
		_, _ = r.awaitPackedRefs() // its git process must not outlive the check
		r.snap.Close()
	}
}

// invocation is one run of the framework.
type invocation struct {
	config   *Config
	hookType string
	hooks    []Hook
	tree     git.ID
	files    []string
	// overlay maps paths to content that replaces the tree's.
	overlay map[string]string
}

// checkout prepares the snapshot for run.
func (r *runner) checkout(ctx context.Context, run invocation) error {
	if r.snap == nil {
		snap, err := snapshot.Open(ctx, r.in.Repo, snapshot.Options{Purpose: Name, Policy: r.in.Policy, Progress: r.in.Progress})
		if err != nil {
			return err
		}
		r.snap = snap
		r.awaitPackedRefs = sync.OnceValues(func() (string, error) { return formatPackedRefs(ctx, r.in.Repo) })
		go r.awaitPackedRefs() //nolint:errcheck // copyRefs returns the error
	}
	if err := r.snap.Checkout(ctx, run.tree); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(run.overlay)) {
		if err := os.WriteFile(r.snap.Path(name), []byte(run.overlay[name]), 0o600); err != nil {
			return err
		}
	}
	return r.snap.WriteFile(snapshotConfigPath, run.config.Content)
}

// newScript returns the shell command line as a script whose PATH also has the programs of hooks.
func (r *runner) newScript(line string, hooks []Hook) (toolchain.Script, error) {
	script, err := toolchain.NewScript(r.in.Policy, policies.Command{Run: policies.Script(line), Timeout: r.in.Policy.PreCommit.Timeout})
	if err != nil {
		return toolchain.Script{}, err
	}
	script.TimeoutKey = "pre_commit.timeout"
	for _, hook := range hooks {
		if text.IsOneOf(hook.Language, "system unsupported") {
			script.Words = append(script.Words, strings.Fields(hook.Entry)...)
		}
	}
	return script, nil
}

// execute runs the hooks in the prepared snapshot, and returns those that failed. prelude is shell text that precedes the command.
func (r *runner) execute(ctx context.Context, run invocation, prelude string) ([]hookFailure, error) {
	line := prelude + run.config.FormatRunCommand(r.program, snapshotConfigPath, run.hookType, run.hooks)
	if run.hookType == messageHookType {
		line += " --commit-msg-filename " + messagePath
	} else {
		line += " --files " + policies.FilesPlaceholder
	}
	script, err := r.newScript(line, run.hooks)
	if err != nil {
		return nil, err
	}
	outputs, err := script.Run(ctx, r.snap, script.FormatArguments(run.files), "")
	if err != nil {
		return nil, err
	}
	var failures []hookFailure
	for _, output := range outputs {
		if output.ExitStatus == 0 {
			continue
		}
		batchFailures := parseFailures(output.Stdout)
		if output.ExitStatus != 1 || len(batchFailures) == 0 {
			return nil, r.diagnoseError(ctx, output)
		}
		failures = append(failures, batchFailures...)
	}
	cache.Put(r.in.Cache, newInstalledKey(r.program, run.config), true)
	return failures, nil
}

// newInstalledKey returns the cache key of the fact that program has installed the hooks of config.
func newInstalledKey(program string, config *Config) cache.Key {
	return cache.NewKey(Name, "installed", program, string(config.Content))
}

// diagnoseError returns the error for output, in which the runner itself failed. It wraps
// errNotInstalled only if installing the hooks, which runs none of them, fails too.
func (r *runner) diagnoseError(ctx context.Context, output toolchain.Output) error {
	name := filepath.Base(r.program)
	excerpt := output.FormatExcerpt(r.snap, r.in.Redact)
	script, err := r.newScript(text.QuoteShellWord(r.program)+" install-hooks --config "+snapshotConfigPath, nil)
	if err != nil {
		return err
	}
	outputs, err := script.Run(ctx, r.snap, nil, "")
	if err != nil {
		return err
	}
	if outputs[0].ExitStatus != 0 {
		return problem.Blockedf("%w by %s\n%s", errNotInstalled, name, excerpt).WithNextStep(name + " install-hooks")
	}
	return problem.Blockedf("%s ended with status %d\n%s", name, output.ExitStatus, excerpt).
		WithNextStep(fmt.Sprintf("install the hook's program, or correct its entry in %s", policies.PreCommitConfigFile))
}
