// Package commands turns each of the policy's commands into a check that the lint driver runs.
package commands

import (
	"context"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// Checks returns one check for each of policy.Commands that does not run in the working tree.
func Checks(policy *policies.Policy) []checks.Check {
	var list []checks.Check
	for _, command := range policy.Commands {
		if command.RunsInWorkingTree() {
			continue
		}
		list = append(list, checks.Check{
			Name:   command.Name,
			Stages: func(*policies.Policy) policies.Stages { return command.EffectiveStages() },
			Run: func(ctx context.Context, in *checks.Input) (checks.Result, error) {
				if command.ChecksMessages() {
					return checkMessages(ctx, in, command)
				}
				return lint.Run(ctx, in, NewTool(command))
			},
		})
	}
	return list
}

// NewTool returns command as a tool of the lint driver.
func NewTool(command policies.Command) lint.Tool {
	return lint.Tool{Name: command.Name, NewLinter: func(env toolchain.LintEnvironment) toolchain.Linter {
		linter := toolchain.NewCommandLinter(env, command)
		if command.ChecksMessages() {
			return toolchain.MessageLinter{CommandLinter: linter}
		}
		return linter
	}}
}
