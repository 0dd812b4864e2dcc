package setup

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// deriveCommandName returns the program of step, followed by its subcommand or task if the tool's definition asks for that.
func deriveCommandName(step shell.Command) string {
	program, argsIndex := step.FindProgram()
	if argsIndex < len(step) && tools.LookupImport(program).NamedByArgument {
		return program + " " + path.Base(step[argsIndex])
	}
	return program
}

// These arguments have the same meaning in most tools.
const (
	checkArguments = "--check --check-only --list-different --diff -check -diff"
	writeArguments = "--fix --write --write-changes --in-place --autocorrect --apply format fmt tidy"
)

// rewritesFiles reports whether step is known to modify files. Imported as a command, it then fails
// if it would modify a file, and sentinel fix applies the modification.
func rewritesFiles(step shell.Command) bool {
	program, argsIndex := step.FindProgram()
	args, definition := step[argsIndex:], tools.LookupImport(program)
	isCheckArgument := func(arg string) bool { return text.IsOneOf(arg, checkArguments) }
	isWriteArgument := func(arg string) bool {
		return text.IsOneOf(arg, writeArguments) || slices.Contains(definition.WriteOptions, arg)
	}
	return !slices.ContainsFunc(args, isCheckArgument) && (definition.RewritesByDefault || slices.ContainsFunc(args, isWriteArgument))
}

// buildFixScript returns script with each fixing linter's exit status for remaining findings treated as success.
// sentinel fix discards the edits of a script that fails.
func buildFixScript(script string) string {
	steps, isSequence := shell.SplitSequence(script)
	if !isSequence {
		return script
	}
	lines := make([]string, len(steps))
	isModified := false
	for i, step := range steps {
		lines[i] = step.String()
		program, _ := step.FindProgram()
		exitStatus := tools.LookupImport(program).FindingsExitStatus
		if exitStatus == 0 || !rewritesFiles(step) {
			continue
		}
		isModified = true
		lines[i] += fmt.Sprintf(" || test $? = %d", exitStatus)
		if len(steps) > 1 {
			lines[i] = "{ " + lines[i] + "; }"
		}
	}
	if !isModified {
		return script
	}
	return strings.Join(lines, " && ")
}

// checkImportable returns the reason that script cannot run as a policy command, or nil.
func checkImportable(script string) error {
	script = regexp.MustCompile(`(?m)^\s*#.*`).ReplaceAllString(script, "")
	switch {
	case needsGitHistory(script):
		return errors.New("it asks git about the change, and commands run in a snapshot without its history")
	case regexp.MustCompile(`\b(lint-staged|nano-staged|lefthook run|pre-commit run|prek run)\b`).MatchString(script):
		return errors.New("it starts another hook manager")
	case strings.Contains(script, "/dev/tty"):
		return errors.New("it needs a terminal")
	}
	return nil
}

// needsGitHistory reports whether script mentions git, a tool that queries git, or an option that selects files through git.
// It matches words rather than parsing, because script can be a file in any language.
func needsGitHistory(script string) bool {
	isGitClient := func(word string) bool {
		word = word[strings.LastIndexAny(word, ";|&(`")+1:]
		return word == "git" || tools.LookupImport(word).NeedsGitHistory
	}
	return slices.ContainsFunc(strings.Fields(script), isGitClient) ||
		regexp.MustCompile(`--(staged|cached|changed|since|onlyChanged|new-from-\w+)\b`).MatchString(script)
}
