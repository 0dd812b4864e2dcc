package guard

import (
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// commonPrograms are often stored in a variable of the same name, as in $CC or $DOCKER_BIN.
const commonPrograms = "git sentinel gh glab tea sh bash zsh sudo " +
	"cc cxx cpp fc ld ar gcc clang make cmake ninja go cargo rustc java javac mvn gradle dotnet python pip pytest uv poetry ruby perl php " +
	"node npm npx pnpm yarn bun deno docker podman compose kubectl helm terraform aws gcloud openssl psql mysql " +
	"curl wget jq yq grep sed awk tar rm cp mv ln install rsync ssh editor pager"

// inferProgram returns the program that variable is named after, or "".
func inferProgram(variable string) string {
	name, suffix, _ := strings.Cut(strings.ToLower(variable), "_")
	name = strings.TrimRight(name, "0123456789")
	if text.IsOneOf(name, commonPrograms) && (suffix == "" || text.IsOneOf(suffix, "bin exe")) {
		return name
	}
	return ""
}

// runSpeculatively calls analyze, which assumes that an unknown program is a particular one. Unless isLikely is true,
// the rule Undecided is ignored meanwhile: every command with a variable would otherwise be denied.
func (a *analyzer) runSpeculatively(isLikely bool, analyze func()) {
	wasSpeculative := a.isSpeculative
	a.isSpeculative = wasSpeculative || (!isLikely && !a.distrustsVariables)
	analyze()
	a.isSpeculative = wasSpeculative
}

// analyzeUnknownProgram analyses a command whose words[0] is unknown as each guarded program in turn.
func (a *analyzer) analyzeUnknownProgram(words []string, stdin string) {
	args := words[1:]
	variable, hasMarker := strings.CutPrefix(words[0], programVariableMarker)
	inferredProgram := inferProgram(variable)
	isInferred := hasMarker && inferredProgram != ""
	if isInferred && (len(args) > 0 || text.IsOneOf(inferredProgram, "make ninja pytest pager jq")) {
		a.RunCommand(append([]string{inferredProgram}, args...), stdin)
	} else if len(args) == 0 && shell.MayBeAnyOption(words[0]) && (isInferred || strings.Trim(words[0], shell.UnknownMarkers) == "") {
		a.recordDenial(Undecided, "a command that is held in a variable or printed by another")
	}
	if shell.MayBeAnyOption(wordAt(args, 0)) && !a.distrustsVariables {
		return
	}
	// A variable that is named after another program, or a path inside the project, is unlikely to be git or a shell.
	mayBeAnyProgram := !isInferred && !strings.HasPrefix(words[0], "./")
	gitCommand := findGitCommand(args)
	isBuiltInGitCommand := text.IsOneOf(gitCommand, gitCommands)
	if isBuiltInGitCommand || (gitCommand != "" && text.IsOneOf(wordAt(args, 0), "-c -C")) || a.distrustsVariables {
		a.runSpeculatively(mayBeAnyProgram && isBuiltInGitCommand, func() { a.shell.RunSubprocess(func() { a.analyzeGit(args, stdin) }) })
	}
	if wordAt(args, 0) == "-c" {
		a.runSpeculatively(mayBeAnyProgram, func() { a.shell.RunScript(wordAt(args, 1), stdin) })
	}
	parsed := parseArguments(args, sentinelValueOptions)
	sentinelCommand := wordAt(parsed.allOperands(), 0)
	if !parsed.hasOption("--key") || text.IsOneOf(sentinelCommand, keyCommands) || a.distrustsVariables {
		a.runSpeculatively(mayBeAnyProgram && shell.IsKnown(sentinelCommand), func() { a.analyzeSentinel(args) })
	}
	hasForgeCommand := containsAnyWord(args, "pr mr pull pulls api alias")
	a.runSpeculatively(mayBeAnyProgram && hasForgeCommand, func() { a.analyzeForgeClient("gh", args, stdin) })
	a.WriteFiles(args...)
	if shell.NormalizeProgram(wordAt(args, 0)) == "git" {
		a.RunCommand(args, stdin)
	}
}

// keyCommands are Sentinel's commands that take --key, an option that many other programs also have.
const keyCommands = "approve request-changes dismiss waive accept grant approver mark init run"

// findGitCommand returns the word of args that git would parse as its command.
func findGitCommand(args []string) string {
	for shell.IsOption(wordAt(args, 0)) {
		if text.IsOneOf(args[0], gitValueOptions) {
			args = args[1:]
		}
		args = wordsFrom(args, 1)
	}
	return wordAt(args, 0)
}
