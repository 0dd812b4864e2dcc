package hooks

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// optionalEventsFile lists the working-tree events that the landed policy uses. The others get no shim, so git starts nothing for them.
const optionalEventsFile = "hooks.events"

func readOptionalEvents(repo *git.Repo) []string {
	content, _ := os.ReadFile(statePath(repo, optionalEventsFile)) // a missing file lists no event
	return strings.Fields(string(content))
}

// listOptionalShims returns a shim for each event in optionalEventsFile.
func listOptionalShims(repo *git.Repo) []shim {
	events := readOptionalEvents(repo)
	var shims []shim
	for _, stage := range policies.WorkingTreeStages {
		if slices.Contains(events, string(stage)) {
			shims = append(shims, shim{string(stage), runLast})
		}
	}
	return shims
}

// removeUnusedShims removes the shims for working-tree events that are not in shims, and restores the hooks that they replaced.
func (d hookDir) removeUnusedShims(shims []shim) error {
	for _, stage := range policies.WorkingTreeStages {
		event := string(stage)
		if isShim(d.path(event)) && !slices.ContainsFunc(shims, func(s shim) bool { return s.event == event }) {
			if err := d.restoreHook(event); err != nil {
				return err
			}
		}
	}
	return nil
}

// SetOptionalEvents installs the shims for events, which are working-tree stages, and removes those for the
// other such stages. It does nothing if events are unchanged, or if the clone has no hooks of Sentinel.
func SetOptionalEvents(ctx context.Context, repo *git.Repo, events []string) error {
	previousEvents := readOptionalEvents(repo)
	if slices.Equal(events, previousEvents) || !hasAnyShim(repo, clientShims) {
		return nil
	}
	path := statePath(repo, optionalEventsFile)
	if err := replaceFile(path, strings.Join(events, "\n"), 0o644); err != nil {
		return err
	}
	if err := Install(ctx, repo, Options{}); err != nil {
		_ = replaceFile(path, strings.Join(previousEvents, "\n"), 0o644) // the next call then retries
		return err
	}
	return nil
}

// HasPreCommitFrameworkHook reports whether git also runs, for event, a hook that pre-commit or prek
// installed for the default configuration file.
func HasPreCommitFrameworkHook(repo *git.Repo, event string) bool {
	activeDir, userDir := resolveHookDirs(repo)
	candidates := []string{filepath.Join(activeDir, event), hookDir(activeDir).backupPath(event), filepath.Join(userDir, event)}
	return slices.ContainsFunc(candidates, func(path string) bool {
		if detectHookManager(path) != preCommitFramework || !isExecutable(path) {
			return false
		}
		script := readScriptPrefix(path)
		return !strings.Contains(script, "--config") || strings.Contains(script, "--config="+policies.PreCommitConfigFile)
	})
}
