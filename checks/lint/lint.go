// Package lint is the base-versus-head lint driver. It runs a toolchain.Linter on the units
// that a change affects, and reports the findings that the base does not have.
package lint

import (
	"context"
	"slices"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang"
	"github.com/sentinel-gate/sentinel/internal/toolchain/node"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// Check runs golangci-lint, eslint and each tool definition with a lint section.
var Check = checks.Check{
	Name:   "lint",
	Stages: func(p *policies.Policy) policies.Stages { return p.Lint.Stages },
	Run:    runAllTools,
}

// Tool is a linter as the driver runs it.
type Tool struct {
	Name string
	// SummaryPrefix precedes the count of units in the result's summary.
	SummaryPrefix string
	// Exclude matches the paths whose findings are dropped, except for failures.
	Exclude policies.Globs
	// IsOptional is set for a tool that was only detected. If it cannot run, the change is reported as unchecked, and is not blocked.
	IsOptional bool
	// Warn receives a message for each fix that is not applied. Only Fix needs it.
	Warn func(message string)
	// NewLinter is called once for each source of configuration. It must do no I/O.
	NewLinter func(toolchain.LintEnvironment) toolchain.Linter
}

// ListTools returns the built-in linters, and the defined linters that match one of paths, without those that the policy disables.
// Formatters come last, so that they format the output of the other tools' fixes.
func ListTools(in *checks.Input, paths []string) []Tool {
	exclude := in.Policy.Lint.Exclude
	linters := []Tool{
		{Name: golang.LinterName, Exclude: exclude, NewLinter: golang.NewLinter},
		{Name: node.LinterName, SummaryPrefix: node.LinterName + " on ", Exclude: exclude, NewLinter: node.NewLinter},
	}
	var formatters []Tool
	for _, spec := range tools.ListForFiles("lint", paths) {
		switch {
		case spec.Lint.Builtin:
		case spec.Lint.IsFormatter():
			formatters = append(formatters, newDefinitionTool(in.Policy, spec))
		default:
			linters = append(linters, newDefinitionTool(in.Policy, spec))
		}
	}
	return slices.DeleteFunc(append(linters, formatters...), func(tool Tool) bool { return in.Policy.Tools.IsDisabled(tool.Name) })
}

func newDefinitionTool(policy *policies.Policy, spec *toolchain.Spec) Tool {
	return Tool{
		Name: spec.Name, SummaryPrefix: spec.Name + " on ", Exclude: policy.Lint.Exclude, IsOptional: !policy.Tools.IsRequired(spec.Name),
		NewLinter: func(env toolchain.LintEnvironment) toolchain.Linter {
			linter := toolchain.NewDefinitionLinter(env, spec)
			linter.IsCheckedElsewhere = newOtherCheckMatcher(env.Input, spec)
			if spec.Lint.Project == tools.NodeProject {
				linter.FindExternalPaths = node.NewBuildFinder(env)
			}
			return linter
		},
	}
}

// ListFileCommands returns the commands of policy that check files at a commit or a push.
func ListFileCommands(policy *policies.Policy) []policies.Command {
	return slices.DeleteFunc(slices.Clone(policy.Commands), func(command policies.Command) bool {
		stages := command.EffectiveStages()
		isEnabled := slices.Contains(stages, policies.Commit) || slices.Contains(stages, policies.Push)
		return !isEnabled || command.ChecksMessages() || command.RunsInWorkingTree()
	})
}

// ListCommandsRunning returns the commands of policy that start the tool of spec. It reads package scripts from files.
func ListCommandsRunning(policy *policies.Policy, files git.Files, spec *toolchain.Spec) []policies.Command {
	return slices.DeleteFunc(ListFileCommands(policy), func(command policies.Command) bool {
		return !slices.Contains(tools.ListLintersStartedBy(toolchain.ListCommandWords(command, files)), spec)
	})
}

// newOtherCheckMatcher returns a predicate for the files on which the target's policy or pre-commit configuration runs the tool of spec.
func newOtherCheckMatcher(in *checks.Input, spec *toolchain.Spec) func(name string) bool {
	isRunByPreCommit := sync.OnceValue(func() bool { return slices.Contains(precommit.ListTools(in), spec.Name) })
	listCommands := sync.OnceValue(func() []policies.Command {
		if in.IsBootstrap { // a change's own command must not replace a default
			return nil
		}
		return ListCommandsRunning(in.Policy, in.Rules, spec)
	})
	return func(name string) bool {
		return isRunByPreCommit() || slices.ContainsFunc(listCommands(), func(command policies.Command) bool { return command.MatchesFile(name) })
	}
}

// runAllTools runs the tools concurrently, and joins their results.
func runAllTools(ctx context.Context, in *checks.Input) (checks.Result, error) {
	diff, err := in.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	paths := make([]string, 0, 2*len(diff))
	for _, file := range diff {
		paths = append(paths, file.Path, file.OldPath)
	}
	list := ListTools(in, paths)
	results := make([]checks.Result, len(list))
	errs := make([]error, len(list))
	var group sync.WaitGroup
	for i, tool := range list {
		group.Go(func() { results[i], errs[i] = Run(ctx, in, tool) })
	}
	group.Wait()
	var parts checks.ResultCombiner
	for i := range list {
		parts.Add(results[i], errs[i])
	}
	return parts.Combine()
}
