package precommit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// ListTools returns the names of the tools that the check runs for in, so that no other check runs them again.
// It reads only the target's configuration, since a change must not replace a linter. It starts no process.
func ListTools(in *checks.Input) []string {
	if !slices.Contains(in.Policy.PreCommit.Stages, in.Stage) {
		return nil
	}
	config, err := ReadConfig(in.Rules)
	if err != nil || config == nil || isRunByCommand(in) {
		return nil // the check itself reports err
	}
	program := FindRunner(in.Repo)
	if program == "" {
		return nil
	}
	// A hook that fails to install is only reported as unchecked, unless the policy requires it. It replaces no tool until it has run.
	_, isInstalled := cache.Get[bool](cmp.Or(in.Cache, cache.Open()), newInstalledKey(program, config))
	needsInstallation := func(hook Hook) bool {
		return !hook.isLocal || !text.IsOneOf(hook.Language, "system unsupported script unsupported_script pygrep fail")
	}
	if !isInstalled && !in.Policy.PreCommit.Required && slices.ContainsFunc(config.Hooks, needsInstallation) {
		return nil
	}
	var names []string
	for _, hookType := range listHookTypes(in.Stage) {
		for _, hook := range config.SelectHooks(hookType, in.Policy, in.IsBootstrap) {
			if config.isDeclaredFor(hook, hookType) && findMissingProgram(in, hook) == "" {
				names = append(names, identifyTool(hook))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// listHookTypes returns the hook types whose hooks receive the changed files at stage.
func listHookTypes(stage policies.Stage) []string {
	switch stage {
	case policies.Commit:
		return []string{commitHookType}
	case policies.Push:
		return []string{commitHookType, pushHookType}
	}
	return nil
}

// identifyTool returns the name of the tool that hook runs: the program of its entry, or else its id.
func identifyTool(hook Hook) string {
	name := hook.ID
	if hook.Entry != "" {
		words := shell.Command(strings.Fields(hook.Entry))
		program, argsIndex := words.FindProgram()
		name = program
		if text.IsOneOf(program, "cargo ruff golangci-lint") && argsIndex < len(words) {
			name += "-" + words[argsIndex]
		}
	}
	switch name {
	case "ruff-check":
		return "ruff"
	case "cargo-clippy":
		return "clippy"
	case "cargo-fmt", "fmt":
		return "rustfmt"
	case "black-jupyter":
		return "black"
	case "golangci-lint-run", "golangci-lint-full":
		return "golangci-lint"
	}
	return strings.TrimSuffix(strings.TrimSuffix(name, "-docker"), "-system")
}
