package toolchain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
)

// sessionVariables and sessionPrefixes match the variables that identify a shell, a terminal or a git
// command. They differ between `sentinel check` and the push that follows it, and configure no tool.
var (
	sessionVariables = []string{"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "WINDOWID", "GPG_TTY", "STY", "WT_SESSION"}
	sessionPrefixes  = []string{
		"GIT_", "SENTINEL_", "SSH_", "TERM_", "ITERM_", "TMUX", "KITTY_", "WEZTERM_", "VSCODE_", "XDG_SESSION_", "ATUIN_", "STARSHIP_",
	}
)

// packageDirectoryGlobs match, below an installation prefix, the directories whose mtime changes when a package is installed.
var packageDirectoryGlobs = []string{
	"lib/python3*/site-packages", "lib/python3*/dist-packages", "Lib/site-packages", "lib/node_modules", "lib/ruby/gems/*/specifications",
}

// moduleSearchVariables list directories and archives from which an interpreter loads code.
var moduleSearchVariables = []string{"PYTHONPATH", "PERL5LIB", "RUBYLIB", "CLASSPATH"}

// FingerprintVariables returns a cache key part for the values that a tool receives for the variables names.
func FingerprintVariables(names []string) string {
	if len(names) == 0 {
		return ""
	}
	var parts []string
	for _, entry := range listToolVariables() {
		if name, _, _ := strings.Cut(entry, "="); slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }) {
			parts = append(parts, entry)
		}
	}
	return string(cache.NewKey(parts...))
}

// FingerprintEnvironment returns a cache key part for a tool whose use of the machine is not recorded. It covers
// the environment variables, the programs on PATH, and the packages that are installed for their interpreters.
func FingerprintEnvironment(repo *git.Repo) string {
	parts := slices.DeleteFunc(listToolVariables(), isSessionVariable)
	home, _ := os.UserHomeDir() // Without a home directory there are no per-user packages.
	prefixes := []string{filepath.Join(home, ".local")}
	for _, directory := range listProgramDirectories() {
		parts = append(parts, cache.FingerprintFile(directory))
		prefixes = append(prefixes, filepath.Dir(directory))
	}
	slices.Sort(prefixes)
	for _, prefix := range slices.Compact(prefixes) {
		for _, glob := range packageDirectoryGlobs {
			directories, _ := filepath.Glob(filepath.Join(prefix, glob)) // A prefix that is an invalid pattern matches nothing.
			for _, directory := range directories {
				parts = append(parts, cache.FingerprintFile(directory))
			}
		}
	}
	for _, directory := range filepath.SplitList(os.Getenv("NODE_PATH")) {
		parts = append(parts, cache.FingerprintFile(directory), snapshot.FingerprintNodeModules(directory))
	}
	for _, name := range moduleSearchVariables {
		// A relative entry is resolved in the snapshot, so the tree covers it.
		entries := slices.DeleteFunc(filepath.SplitList(os.Getenv(name)), func(entry string) bool { return !filepath.IsAbs(entry) })
		parts = append(parts, snapshot.FingerprintPaths(repo, entries...))
	}
	return string(cache.NewKey(parts...))
}

// listToolVariables returns the sorted environment of a tool, without the differences between a hook and its parent shell.
func listToolVariables() []string {
	entries := proc.RemoveVariables(proc.Environ(), "PATH", "PWD")
	entries = append(entries, "PATH="+strings.Join(listProgramDirectories(), string(filepath.ListSeparator)))
	slices.Sort(entries)
	return entries
}

// listProgramDirectories returns the entries of PATH, except the one that git prepends for a hook.
func listProgramDirectories() []string {
	isGitDirectory := func(directory string) bool { return directory == os.Getenv("GIT_EXEC_PATH") }
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isGitDirectory)
}

// isSessionVariable also matches a name that is not a shell identifier, because the shell of a hook may drop it.
func isSessionVariable(entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	isInvalid := func(character rune) bool {
		return character != '_' && !unicode.IsLetter(character) && !unicode.IsDigit(character)
	}
	return strings.ContainsFunc(name, isInvalid) || slices.Contains(sessionVariables, name) ||
		slices.ContainsFunc(sessionPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
