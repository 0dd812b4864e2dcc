// Package hooks installs Sentinel's git hooks and reads what git passes to them.
//
// The shims are normally written to the repository's hooks directory. If core.hooksPath names another directory,
// which may be tracked or shared, they are written to a redirect directory and forward every event to the user's hooks.
package hooks

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

var (
	// alwaysForwardedEvents get a shim even if the user has no hook for them, since a pull can add one.
	alwaysForwardedEvents = []string{
		"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
		"commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "post-rewrite", "pre-auto-gc",
		"pre-receive", "update", "post-receive", "post-update", "sendemail-validate",
	}
	// onDemandEvents get a shim only if the user has a hook for them: git fires them many times
	// in one command, or behaves differently when a hook exists.
	onDemandEvents = []string{
		"reference-transaction", "post-index-change", "push-to-checkout", "proc-receive",
		"p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit",
	}
)

func listAllEvents() []string { return slices.Concat(alwaysForwardedEvents, onDemandEvents) }

// Options selects the hooks to install.
type Options struct {
	Server bool // the hook of a bare repository that receives pushes
}

// Events returns the hook events at which Sentinel evaluates the change.
func (o Options) Events() []string {
	shims := clientShims
	if o.Server {
		shims = serverShims
	}
	var events []string
	for _, s := range shims {
		events = append(events, s.event)
	}
	return events
}

// Install makes git run Sentinel in repo and all its worktrees. Other tools' hooks continue to run.
// It is idempotent, also after an interrupted run.
func Install(ctx context.Context, repo *git.Repo, options Options) error {
	isBare := repo.Config.Get("core.bare") == "true"
	if options.Server && !isBare {
		return problem.Usagef("--server is for a bare repository, and this is a clone").WithNextStep("sentinel install-hook")
	}
	if !options.Server && isServer(repo) {
		return problem.Usagef("this repository is bare, so nothing is committed in it").WithNextStep("sentinel install-hook --server")
	}
	binary, err := findCurrentBinary()
	if err != nil {
		return err
	}
	unlock, err := acquireInstallLock()
	if err != nil {
		return err
	}
	defer unlock()

	// A bare repository with linked worktrees can have both sets.
	var guardedShims, shims []shim
	if !options.Server || hasAnyShim(repo, clientShims) {
		guardedShims, shims = clientShims, slices.Concat(clientShims, listOptionalShims(repo))
	}
	if options.Server || hasAnyShim(repo, serverShims) {
		shims = slices.Concat(shims, serverShims)
	}
	dir, unusedDir := defaultDir(repo), redirectDir(repo)
	_, userDir := resolveHookDirs(repo)
	redirect := userDir != string(dir) && !isSameFile(userDir, string(dir)) || !dir.canInstallShims(shims)
	if redirect {
		dir, unusedDir = unusedDir, dir
		shims = addForwarders(shims, userDir)
	}
	for _, s := range shims {
		if err := dir.installShim(s, binary); err != nil {
			return err
		}
	}
	if err := errors.Join(dir.removeUnusedShims(shims), dir.linkSiblings(), writeGitConfig(ctx, repo, binary, guardedShims, redirect)); err != nil {
		return err
	}
	if err := unusedDir.removeShims(); err != nil {
		return err
	}
	if status := Inspect(repo); status.State != Installed {
		return problem.Blockedf("git would not run the hooks: %s", status.Detail).WithNextStep("git config --show-origin --get-all core.hooksPath")
	}
	return nil
}

// Uninstall removes the files that Install wrote and restores other tools' hooks. Review
// records and the audit log are retained. It reports whether any hook was installed.
func Uninstall(ctx context.Context, repo *git.Repo) (bool, error) {
	unlock, err := acquireInstallLock()
	if err != nil {
		return false, err
	}
	defer unlock()
	hadHooks := wasInstalled(repo)
	if err := errors.Join(defaultDir(repo).removeShims(), removeGitConfig(ctx, repo), redirectDir(repo).removeShims()); err != nil {
		return hadHooks, err
	}
	for _, dir := range []string{string(redirectDir(repo)), filepath.Dir(string(redirectDir(repo))), repo.StateDir()} {
		_ = os.Remove(dir) // fails, as intended, unless dir is empty
	}
	return hadHooks, nil
}

func addForwarders(shims []shim, userDir string) []shim {
	shims = slices.Clone(shims)
	for _, event := range listAllEvents() {
		shouldForward := slices.Contains(alwaysForwardedEvents, event) || pathExists(filepath.Join(userDir, event))
		if shouldForward && !slices.ContainsFunc(shims, func(s shim) bool { return s.event == event }) {
			shims = append(shims, shim{event, forwardOnly})
		}
	}
	return shims
}

// acquireInstallLock serializes installations, so that one does not back up another's new shim as the user's hook.
func acquireInstallLock() (unlock func(), err error) {
	if err := os.MkdirAll(cache.Dir(), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(cache.Dir(), "install-hook.lock"))
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}
