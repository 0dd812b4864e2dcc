package guard

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// AnalyzeShell analyses a shell command line.
func (g Guard) AnalyzeShell(script string) (analysis Analysis) {
	defer func() { // the interpreter panics on syntax that its expander does not support
		if recover() != nil {
			analysis = Analysis{Denial: &Denial{Undecided, "a command with unusual syntax"}}
		}
	}()
	a := g.newAnalyzer()
	a.distrustsVariables = containsAnySubstring(script, "---no-v =--no-v")
	a.shell.RunTopLevel(script)
	return a.Analysis
}

// IsDone implements shell.Handler: the analysis ends at the first denial.
func (a *analyzer) IsDone() bool { return a.Denial != nil }

// ReportLimit implements shell.Handler. It denies the command even during speculation.
func (a *analyzer) ReportLimit(description string) {
	a.isSpeculative = false
	a.recordDenial(Undecided, description)
}

// guardedKeywords are substrings of which a command that violates a rule must contain at least one.
const guardedKeywords = "git sentinel hook glab .claude .codex .cursor .gemini .pi/ ssh-keygen merge"

// ReportSyntaxError implements shell.Handler. It denies source only if it mentions a guarded program or file.
func (a *analyzer) ReportSyntaxError(source string) {
	unquoted := strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(source)
	if containsAnySubstring(unquoted, guardedKeywords) || containsAnyWord(strings.Fields(unquoted), "gh tea eval unset") {
		a.recordDenial(Undecided, "a command that is not valid shell")
	}
}

// SetVariable implements shell.Handler. It denies the assignments that disable the hooks or hide the agent.
func (a *analyzer) SetVariable(name, value string) {
	switch {
	case slices.Contains(a.AgentVariables, name):
		a.recordDenial(HidesAgent, name+"=")
	case strings.HasPrefix(name, "GIT_CONFIG_KEY_"):
		a.analyzeGitSetting(SkipsHooks, value, shell.Computed)
	case text.IsOneOf(name, "GIT_CONFIG GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM") && value != "/dev/null",
		text.IsOneOf(name, "GIT_CONFIG_PARAMETERS SENTINEL_OUTER_HOOK SENTINEL_SKIP SENTINEL_TOOL_PATH"):
		a.recordDenial(SkipsHooks, name+"=")
	case name == "GIT_NOTES_REF" && matchesRecordsRef(value):
		a.recordDenial(EditsRecords, name+"="+value)
	case text.IsOneOf(name, "GIT_EDITOR GIT_SEQUENCE_EDITOR") && shell.IsKnown(value):
		a.shell.RunScript(value, "")
	}
}

// UnsetVariables implements shell.Handler. It denies the removal of any of AgentVariables.
func (a *analyzer) UnsetVariables(names ...string) {
	for _, name := range names {
		if slices.Contains(a.AgentVariables, name) {
			a.recordDenial(HidesAgent, "unset", name)
		}
	}
}

// LookupInherited implements shell.Handler.
func (a *analyzer) LookupInherited(name string) string {
	switch {
	case name == "HOME":
		return a.Home
	case name == "GIT_DIR":
		return ".git"
	case inferProgram(name) != "":
		return programVariableMarker + name
	}
	return shell.Inherited
}

// PredictOutput implements shell.Handler.
func (*analyzer) PredictOutput(program string, args []string) string {
	switch {
	case text.IsOneOf(program, "which command realpath readlink") && len(args) > 0:
		return args[len(args)-1]
	case program == "find", program == "ls":
		return strings.Join(predictFindOutput(args), "\n")
	case program == "git":
		return predictGitOutput(args)
	case text.IsOneOf(program, "mktemp date whoami hostname uname nproc seq ssh-agent"):
		return shell.NonOption
	case !text.IsOneOf(program, "cat curl wget base64") && containsAnyWord(args, shellSetupSubcommands):
		return shell.NonOption
	}
	return shell.Computed
}

// shellSetupSubcommands print a tool's shell configuration for eval, as in "direnv hook bash".
const shellSetupSubcommands = "init env shellenv hook export activate completion shell.bash"

func predictGitOutput(args []string) string {
	subcommand, joinedArgs := wordAt(args, 0), strings.Join(args, " ")
	switch {
	case containsAnyWord(args, "--git-dir --git-common-dir --absolute-git-dir"):
		return ".git"
	case slices.Contains(args, "--git-path"):
		return ".git/" + args[len(args)-1]
	case containsAnySubstring(joinedArgs, "core.hookspath"):
		return ".git/hooks"
	case slices.Contains(args, "--show-toplevel"):
		return "/" + shell.NonOption
	case text.IsOneOf(subcommand, "branch symbolic-ref describe merge-base remote ls-files"),
		slices.Contains(args, "--name-only"),
		subcommand == "rev-parse" && !containsAnySubstring(joinedArgs, "--no-v"):
		return shell.NonOption
	}
	return shell.Computed
}
