package hooks

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// State indicates whether git runs Sentinel in a repository.
type State string

// The states of the hooks.
const (
	Installed State = "installed"
	Missing   State = "missing"
	Displaced State = "displaced" // installed, but since replaced, disabled or overridden
)

// Status is the state of the hooks, with its cause and the command that repairs it.
type Status struct {
	State       State  `json:"state"`
	Detail      string `json:"detail,omitempty"` // a clause, such as "another tool has replaced the pre-commit hook"
	NextCommand string `json:"next,omitempty"`   // empty when there is nothing to repair
	IsServer    bool   `json:"-"`                // the repository is bare
}

// Inspect reads the state of the hooks from files, and starts no process.
func Inspect(repo *git.Repo) Status {
	status := Status{State: Installed, IsServer: isServer(repo)}
	shims, repairCommand := clientShims, "sentinel install-hook"
	if status.IsServer {
		shims, repairCommand = serverShims, repairCommand+" --server"
	}
	activeDir, userDir := resolveHookDirs(repo)
	for _, s := range shims {
		script := filepath.Join(activeDir, s.event)
		cause := s.diagnoseProblem(repo, activeDir)
		switch {
		case cause != "" && !wasInstalled(repo):
			return Status{Missing, "the hooks are not installed", repairCommand, status.IsServer}
		case cause != "" && !isGuarded(repo, s.event):
			return Status{Displaced, cause, repairCommand, status.IsServer}
		case cause != "":
			script = statePath(repo, guardFile)
			status.Detail = cause + "; Sentinel still runs, but ahead of other tools' hooks"
			status.NextCommand = repairCommand
		}
		if binary := readRecordedBinary(script); !isExecutable(binary) {
			return Status{Displaced, fmt.Sprintf("the hooks name %s, which is gone", binary), repairCommand, status.IsServer}
		}
	}
	for _, event := range onDemandEvents {
		if activeDir != userDir && isExecutable(filepath.Join(userDir, event)) && !pathExists(filepath.Join(activeDir, event)) {
			status.Detail = fmt.Sprintf("%s is new, and does not run yet", filepath.Join(userDir, event))
			status.NextCommand = repairCommand
		}
	}
	return status
}

// diagnoseProblem returns the reason that git would not run the shim from activeDir, or "".
func (s shim) diagnoseProblem(repo *git.Repo, activeDir string) string {
	path := filepath.Join(activeDir, s.event)
	isDefaultDir := activeDir == string(defaultDir(repo)) || isSameFile(activeDir, string(defaultDir(repo)))
	switch {
	case s.isInstalledAt(path) && isExecutable(path):
		return ""
	case s.isInstalledAt(path):
		return fmt.Sprintf("the %s hook is not executable", s.event)
	case !isDefaultDir && !isSameFile(activeDir, string(redirectDir(repo))):
		return "core.hooksPath now points to " + activeDir
	case !pathExists(path) || isShim(path):
		return fmt.Sprintf("the %s hook is gone", s.event)
	}
	return fmt.Sprintf("another tool has replaced the %s hook", s.event)
}

// isGuarded reports whether a config hook runs Sentinel for event when the shim is displaced.
func isGuarded(repo *git.Repo, event string) bool {
	if repo.Config.Get(formatGuardKey(event)+".command") == "" || repo.Config.Get(formatGuardKey(event)+".enabled") == "false" {
		return false
	}
	gitVersion, err := git.DetectVersion(context.Background()) // cached since the repository was opened
	return err == nil && git.IsVersionAtLeast(gitVersion, configHooksMinGitVersion)
}

func isServer(repo *git.Repo) bool {
	return repo.WorkTree == "" && repo.Config.Get("core.bare") == "true"
}

func wasInstalled(repo *git.Repo) bool {
	return isIncluded(repo) || hasAnyShim(repo, clientShims) || hasAnyShim(repo, serverShims)
}

// hasAnyShim reports whether any of shims is in the default or the redirect directory.
func hasAnyShim(repo *git.Repo, shims []shim) bool {
	return slices.ContainsFunc(shims, func(s shim) bool {
		return s.isInstalledAt(defaultDir(repo).path(s.event)) || s.isInstalledAt(redirectDir(repo).path(s.event))
	})
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0 && (runtime.GOOS == "windows" || proc.FindExecutable(path) != "")
}
