// Package pushargs reads the command line of the `git push` process that runs the current hook.
// git passes no push options to its hooks.
package pushargs

import (
	"os"
	"slices"
	"strings"
)

// maxDepth is the number of ancestor processes that are inspected. Shims and hook managers each add a few.
const maxDepth = 32

// process is one entry of the process table.
type process struct {
	parentID  int
	arguments []string
}

// IsDryRun reports whether the current process runs under `git push --dry-run`.
// It returns false if the command line of that process cannot be read.
func IsDryRun() bool { return hasDryRunOption(findPushArguments(os.Getppid(), readProcess)) }

// findPushArguments returns the arguments after the subcommand of the nearest `git push` process, starting at processID.
// git runs an alias of push as a child process with the expanded arguments. A subcommand that help.autocorrect
// corrected keeps its misspelling, so the nearest git process is the fallback.
func findPushArguments(processID int, read func(processID int) (process, error)) []string {
	var fallback []string
	for range maxDepth {
		ancestor, err := read(processID)
		if err != nil {
			break
		}
		subcommand, arguments := splitGitCommand(ancestor.arguments)
		if subcommand == "push" {
			return arguments
		}
		if fallback == nil && subcommand != "" {
			fallback = arguments
		}
		processID = ancestor.parentID
	}
	return fallback
}

// splitGitCommand returns the subcommand of commandLine and the arguments after it. subcommand is empty for another program.
func splitGitCommand(commandLine []string) (subcommand string, arguments []string) {
	if len(commandLine) == 0 {
		return "", nil
	}
	program := commandLine[0][strings.LastIndexAny(commandLine[0], `/\`)+1:]
	program = strings.TrimSuffix(strings.ToLower(program), ".exe")
	if program == "git-push" {
		return "push", commandLine[1:]
	}
	if program != "git" {
		return "", nil
	}
	valueOptions := []string{
		"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--super-prefix", "--config-env", "--attr-source", "--shallow-file",
	}
	for i := 1; i < len(commandLine); i++ {
		if slices.Contains(valueOptions, commandLine[i]) {
			i++
		} else if !strings.HasPrefix(commandLine[i], "-") {
			return commandLine[i], commandLine[i+1:]
		}
	}
	return "", nil
}

// hasDryRunOption reports whether the arguments of `git push` enable --dry-run. Any prefix of a long option counts as
// that option, because git rejects an ambiguous prefix before it runs a hook.
func hasDryRunOption(arguments []string) bool {
	valueOptions := []string{"--repo", "--receive-pack", "--exec", "--push-option", "--recurse-submodules"}
	isDryRun := false
	for i := 0; i < len(arguments); i++ {
		argument := arguments[i]
		abbreviates := func(option string) bool { return strings.HasPrefix(option, argument) }
		switch {
		case argument == "--" || argument == "--end-of-options":
			return isDryRun
		case len(argument) < 2 || argument[0] != '-':
		case argument[1] != '-':
			flags, value, hasValueOption := strings.Cut(argument[1:], "o") // -o is the only short option with a value
			isDryRun = isDryRun || strings.Contains(flags, "n")
			if hasValueOption && value == "" {
				i++
			}
		case abbreviates("--dry-run"):
			isDryRun = true
		case abbreviates("--no-dry-run"):
			isDryRun = false
		case slices.ContainsFunc(valueOptions, abbreviates):
			i++
		}
	}
	return isDryRun
}
