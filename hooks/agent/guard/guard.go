// Package guard analyses a coding agent's tool call before it runs, and finds actions that would bypass the gate.
// It executes nothing.
package guard

import "github.com/sentinel-gate/sentinel/internal/shell"

// Rule is a kind of action that is denied.
type Rule string

// The rules.
const (
	SkipsHooks   Rule = "skips-hooks"
	EditsHooks   Rule = "edits-hooks"
	EditsGuard   Rule = "edits-guard"
	Signs        Rule = "signs"
	HidesAgent   Rule = "disguises"
	EditsRecords Rule = "edits-records"
	Merges       Rule = "merges"
	Undecided    Rule = "undecided"
)

// Explain returns the reason for a denial under the rule, and the alternative that the agent should take.
func (r Rule) Explain() (reason, alternative string) {
	switch r {
	case SkipsHooks:
		return "it skips the git hooks",
			"commit and push with the hooks enabled. If that is refused, run `sentinel check` and fix its findings"
	case EditsHooks:
		return "it can change or remove the git hooks",
			"if they are broken, run `sentinel doctor`; leave any other change to a person"
	case EditsGuard:
		return "it changes the settings that define a coding agent's hooks",
			"tell a person which change you need, and let them make it"
	case Signs:
		return "only a person may sign or approve",
			"run `sentinel request-review`, and ask a person to do this in their own terminal"
	case HidesAgent:
		return "it changes the environment variables that identify a coding agent",
			"keep the agent's variables; unset any others by name"
	case EditsRecords:
		return "it edits Sentinel's records",
			"read them with `sentinel status`, exchange them with `sentinel sync`, and clear a report with `sentinel check`"
	case Merges:
		return "it merges on the forge, which bypasses the gate",
			"push the branch, run `sentinel request-review`, and once it is approved: `sentinel merge -m SUMMARY`"
	}
	return "the guard cannot determine whether it bypasses the gate",
		"write the program and its options as literal words, in a separate command; put `--` before names that come from variables"
}

// Denial is the first rule violation in a tool call.
type Denial struct {
	Rule    Rule
	Subject string // the command or file that violates Rule
}

// PullRequest is one that the call would open. An empty Head is the current branch, and an empty Base its default target.
type PullRequest struct{ Dir, Head, Base string }

// Task is a switch to another branch or worktree, which is denied while the current branch is in correction.
type Task struct {
	Dir    string
	Branch string // empty if the command names no branch
	// MayBePath is true if Branch can also name a file to restore, as in git checkout.
	MayBePath bool
}

// Analysis lists the effects of a tool call. Whether PullRequests and Tasks are allowed
// depends on the state of the repository.
type Analysis struct {
	Denial       *Denial
	PullRequests []PullRequest
	Tasks        []Task
}

// Guard analyses the tool calls of one agent.
type Guard struct {
	Dir, Home string
	// AgentVariables are the environment variables that identify an agent's session.
	AgentVariables []string
	// LookupAlias returns the git alias name in dir. It is not called for git's built-in commands.
	LookupAlias func(dir, name string) (string, error)
}

// analyzer accumulates the Analysis of one tool call. It implements shell.Handler.
type analyzer struct {
	Guard
	Analysis
	shell         *shell.Interpreter
	currentBranch string // the last branch that the script switched to
	gitAliases    map[string]string
	// distrustsVariables is true if the script has --no-verify as a value or a default, so that any variable can hold it.
	distrustsVariables bool
	// isSpeculative is true while the arguments of an unknown program are analysed as those of a guarded one.
	isSpeculative bool
}

func (g Guard) newAnalyzer() *analyzer {
	a := &analyzer{Guard: g, gitAliases: map[string]string{}}
	a.shell = shell.NewInterpreter(g.Dir, a)
	return a
}

// recordDenial records the first denial. During speculation it ignores the rule Undecided.
func (a *analyzer) recordDenial(rule Rule, subject ...string) {
	if a.Denial == nil && (rule != Undecided || !a.isSpeculative) {
		a.Denial = &Denial{rule, formatWords(subject)}
	}
}

func (a *analyzer) recordTask(branch string, mayBePath bool) {
	a.Tasks = append(a.Tasks, Task{Dir: a.resolveWorkingDir(), Branch: branch, MayBePath: mayBePath})
}

func (a *analyzer) recordPullRequest(head, base string) {
	if !shell.IsKnown(head) { // nearly always a git command that prints the current branch
		head = ""
	}
	if head == "" && shell.IsKnown(a.currentBranch) {
		head = a.currentBranch
	}
	if !shell.IsKnown(base) {
		base = ""
	}
	a.PullRequests = append(a.PullRequests, PullRequest{a.resolveWorkingDir(), head, base})
}

// resolveWorkingDir returns the script's current directory, or the initial one if that is unknown.
func (a *analyzer) resolveWorkingDir() string {
	if shell.IsKnown(a.shell.Dir) {
		return a.shell.Dir
	}
	return a.Dir
}
