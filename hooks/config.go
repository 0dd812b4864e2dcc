package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// Sentinel's git settings are in separate files, which the last section of the repository's configuration includes.
// Git edits a section in place, so a tool that sets core.hooksPath later cannot override them.
// The includeIf condition is always true; it only separates the section from the user's includes.
const (
	includeKey           = "includeIf.gitdir:**.path"
	settingsFile         = "hooks.config"
	absoluteSettingsFile = "hooks.absolute.config"
	guardFile            = "hooks.guard"
	hooksPathCacheFile   = "hooks.memo"
	redirectDirName      = "sentinel/redirect/hooks"
	// configHooksMinGitVersion is the first git version that runs hooks defined in its configuration.
	configHooksMinGitVersion = "2.54"
)

func statePath(repo *git.Repo, name string) string { return filepath.Join(repo.StateDir(), name) }
func defaultDir(repo *git.Repo) hookDir            { return hookDir(filepath.Join(repo.CommonDir, "hooks")) }
func redirectDir(repo *git.Repo) hookDir {
	return hookDir(filepath.Join(repo.CommonDir, redirectDirName))
}

// resolveHookDirs returns the directory whose hooks git runs, and the one that it would use without Sentinel.
func resolveHookDirs(repo *git.Repo) (activeDir, userDir string) {
	activeDir, userDir = string(defaultDir(repo)), string(defaultDir(repo))
	for _, setting := range repo.Config {
		if setting.Key != "core.hookspath" {
			continue
		}
		activeDir = resolveHooksPath(repo, setting.Value)
		if !strings.HasSuffix(setting.Value, redirectDirName) {
			userDir = activeDir
		}
	}
	return activeDir, userDir
}

// resolveHooksPath resolves a value of core.hooksPath to an absolute path, as git does.
func resolveHooksPath(repo *git.Repo, value string) string {
	switch relativePath, inHome := strings.CutPrefix(value, "~/"); {
	case inHome:
		home, _ := os.UserHomeDir() // without a home directory git cannot resolve the path either
		return filepath.Join(home, relativePath)
	case value == "":
		return string(filepath.Separator)
	case filepath.IsAbs(value):
		return filepath.Clean(value)
	case repo.WorkTree == "" && filepath.Base(repo.GitDir) == ".git":
		return filepath.Join(filepath.Dir(repo.GitDir), value)
	case repo.WorkTree == "":
		return filepath.Join(repo.GitDir, value)
	}
	return filepath.Join(repo.WorkTree, value)
}

func formatGuardKey(event string) string { return "hook.sentinel-" + event }

// formatGuardSettings returns the git configuration that defines a config hook for each of shims. Git before 2.54 ignores it.
func formatGuardSettings(shims []shim) string {
	var b strings.Builder
	for _, s := range shims {
		command := "event=" + s.event + ` common=${GIT_DIR:-.git}/; [ ! -f "${common}commondir" ] || common=$common../../; ` +
			`. "${common}sentinel/` + guardFile + `"`
		fmt.Fprintf(&b, "[hook \"sentinel-%s\"]\n\tevent = %[1]s\n\tcommand = %s\n", s.event, quoteConfigValue(command))
	}
	return b.String()
}

// formatRedirectSettings returns the git configuration that sets core.hooksPath to redirectDir. The absolute path
// applies to every worktree; the relative path applies after the clone has been moved or copied.
func formatRedirectSettings(repo *git.Repo) string {
	relative := ".git"
	if repo.GitDir == repo.CommonDir {
		if rel, err := filepath.Rel(resolveHooksPath(repo, "."), repo.CommonDir); err == nil {
			relative = rel
		}
	}
	pattern := "gitdir:" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(filepath.ToSlash(repo.CommonDir))
	return formatHooksPathSetting(filepath.Join(relative, redirectDirName)) +
		fmt.Sprintf("[includeIf %s]\n\tpath = %s\n[includeIf %s]\n\tpath = %[2]s\n",
			quoteConfigValue(pattern), absoluteSettingsFile, quoteConfigValue(pattern+"/"))
}

func formatHooksPathSetting(dir string) string {
	return "[core]\n\thooksPath = " + quoteConfigValue(filepath.ToSlash(dir)) + "\n"
}

func quoteConfigValue(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
}

// writeGitConfig writes Sentinel's git settings, and includes them after any other value of core.hooksPath.
func writeGitConfig(ctx context.Context, repo *git.Repo, binary string, guardedShims []shim, redirect bool) error {
	settings := formatGuardSettings(guardedShims)
	if redirect {
		settings += formatRedirectSettings(repo)
	}
	if settings == "" {
		return removeGitConfig(ctx, repo)
	}
	if err := errors.Join(
		replaceFile(statePath(repo, guardFile), renderGuardScript(binary), 0o644),
		replaceFile(statePath(repo, absoluteSettingsFile), formatHooksPathSetting(string(redirectDir(repo))), 0o644),
		replaceFile(statePath(repo, settingsFile), settings, 0o644),
		removeFile(statePath(repo, hooksPathCacheFile)),
		repo.ReloadConfig(ctx),
	); err != nil {
		return err
	}
	// A worktree's own configuration is read after the shared one.
	for _, file := range []string{filepath.Join(repo.CommonDir, "config"), filepath.Join(repo.GitDir, "config.worktree")} {
		activeDir, _ := resolveHookDirs(repo)
		isEffective := isIncluded(repo) && (!redirect || isSameFile(activeDir, string(redirectDir(repo))))
		if isEffective || !pathExists(file) {
			break
		}
		includePath := resolveIncludePath(repo, file)
		if err := errors.Join(
			repo.RemoveSetting(ctx, file, includeKey, includePath),
			repo.AddSetting(ctx, file, includeKey, includePath),
			repo.ReloadConfig(ctx),
		); err != nil {
			return err
		}
	}
	return nil
}

func isIncluded(repo *git.Repo) bool {
	return slices.Contains(repo.Config, git.Setting{Key: strings.ToLower(includeKey), Value: "sentinel/" + settingsFile})
}

// resolveIncludePath returns the path of settingsFile relative to configFile.
func resolveIncludePath(repo *git.Repo, configFile string) string {
	if filepath.Dir(configFile) == filepath.Clean(repo.CommonDir) {
		return "sentinel/" + settingsFile
	}
	return "../../sentinel/" + settingsFile
}

func removeGitConfig(ctx context.Context, repo *git.Repo) error {
	files := []string{filepath.Join(repo.CommonDir, "config"), filepath.Join(repo.CommonDir, "config.worktree")}
	for _, name := range listFileNames(filepath.Join(repo.CommonDir, "worktrees")) {
		files = append(files, filepath.Join(repo.CommonDir, "worktrees", name, "config.worktree"))
	}
	for _, file := range slices.DeleteFunc(files, func(file string) bool { return !pathExists(file) }) {
		if err := repo.RemoveSetting(ctx, file, includeKey, resolveIncludePath(repo, file)); err != nil {
			return err
		}
	}
	for _, name := range []string{settingsFile, absoluteSettingsFile, guardFile, hooksPathCacheFile, noMessageRulesFile, optionalEventsFile} {
		if err := removeFile(statePath(repo, name)); err != nil {
			return err
		}
	}
	return repo.ReloadConfig(ctx)
}
