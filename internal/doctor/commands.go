package doctor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/coverage"
	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// commandLine is a script of the policy.
type commandLine struct {
	description string
	script      policies.Script
	dir         string
}

// examineCommands verifies that the programs which the policy's commands and suites run are installed.
func (s *setup) examineCommands(ctx context.Context) []checks.Result {
	lines := s.listCommandLines()
	if len(lines) == 0 || hooks.Inspect(s.repo).IsServer {
		return nil
	}
	var missingPrograms []string
	var errs []error
	for _, line := range lines {
		programs, err := s.findMissingPrograms(ctx, line)
		if err != nil {
			return []checks.Result{newResult("commands", "", err)}
		}
		for _, program := range programs {
			missingPrograms = append(missingPrograms, program)
			errs = append(errs, fmt.Errorf("%s is not installed, and %s starts it", program, line.description))
		}
	}
	if len(missingPrograms) == 0 {
		return []checks.Result{newResult("commands", "no program is known to be missing", nil)}
	}
	slices.Sort(missingPrograms)
	nextStep := "install " + strings.Join(slices.Compact(missingPrograms), ", ") + ", then run: sentinel doctor"
	return []checks.Result{newResult("commands", "", problem.Blockedf("%w", errors.Join(errs...)).WithNextStep(nextStep))}
}

// listCommandLines returns the scripts of the enabled commands and suites.
func (s *setup) listCommandLines() []commandLine {
	var lines []commandLine
	for _, command := range s.policy.Commands {
		if len(command.EffectiveStages()) == 0 {
			continue
		}
		lines = append(lines, commandLine{"the command " + command.Name, command.Run, command.Dir})
		lines = append(lines, commandLine{"the fix of " + command.Name, command.Fix, command.Dir})
	}
	if len(s.listEnabledChecks(coverage.Check)) > 0 {
		for _, suite := range s.policy.Coverage.Suites {
			lines = append(lines, commandLine{"the suite for " + suite.ReportPath(), suite.Run, suite.Dir})
		}
	}
	return lines
}

// findMissingPrograms returns the programs that line requires and that sh does not find. It runs none of them.
func (s *setup) findMissingPrograms(ctx context.Context, line commandLine) ([]string, error) {
	if line.script == "" {
		return nil, nil
	}
	shellPath := toolchain.FindProgram("sh")
	if shellPath == "" {
		return []string{"sh"}, nil
	}
	script, err := toolchain.NewScript(s.policy, policies.Command{Run: line.script, Dir: line.dir})
	if err != nil {
		return nil, err
	}
	const printMissing = `for name; do command -v -- "$name" >/dev/null || echo "$name"; done`
	var output strings.Builder
	lookup := proc.Tool{
		Path:   shellPath,
		Args:   append([]string{"-c", printMissing, "sh"}, shell.ListRequiredPrograms(script.Line)...),
		Env:    []string{"PATH=" + strings.Join(script.ListSearchPath(s.repo.WorkTree), string(filepath.ListSeparator))},
		Dir:    s.repo.WorkTree,
		Stdout: &output,
	}
	if _, err := lookup.Run(ctx); err != nil {
		return nil, err
	}
	return strings.Fields(output.String()), nil
}
