package evaluation

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/commands"
	"github.com/sentinel-gate/sentinel/checks/complexity"
	"github.com/sentinel-gate/sentinel/checks/coverage"
	"github.com/sentinel-gate/sentinel/checks/dependencies"
	"github.com/sentinel-gate/sentinel/checks/integrity"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/checks/paths"
	"github.com/sentinel-gate/sentinel/checks/patterns"
	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/checks/secrets"
	"github.com/sentinel-gate/sentinel/checks/vulnerabilities"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/policies"
)

// listChecks returns the checks under policy, in the order of a report.
func listChecks(policy *policies.Policy) []checks.Check {
	builtInChecks := []checks.Check{
		patterns.Check,
		secrets.Check,
		paths.Check,
		dependencies.BannedCheck,
		dependencies.LicensesCheck,
		vulnerabilities.Check,
		lint.Check,
		coverage.Check,
		integrity.Check,
		complexity.Check,
		precommit.Check,
	}
	return append(builtInChecks, commands.Checks(policy)...)
}

// ListCheckNames returns the names of the checks under policy.
func ListCheckNames(policy *policies.Policy) []string {
	var names []string
	for _, check := range listChecks(policy) {
		names = append(names, check.Name)
	}
	return names
}

// FilterEnabledChecks returns those of names that policy runs at some stage.
func FilterEnabledChecks(policy *policies.Policy, names []string) []string {
	var enabledNames []string
	for _, check := range listChecks(policy) {
		if slices.Contains(names, check.Name) && len(check.Stages(policy)) > 0 {
			enabledNames = append(enabledNames, check.Name)
		}
	}
	return enabledNames
}

// RunChecks runs the checks in scope on delta.
func (e *Evaluator) RunChecks(ctx context.Context, delta *checks.Change, effective *rules.Rules, scope gate.Scope) ([]checks.Result, error) {
	if scope == gate.NoChecks {
		return nil, nil
	}
	names := ListCheckNames(effective.Policy)
	for _, name := range slices.Concat(e.options.Only, e.options.Skip) {
		if !slices.Contains(names, name) {
			return nil, problem.Usagef("there is no check %q; the nearest is %q, of %s", name, policies.FindNearestWord(name, names), strings.Join(names, ", "))
		}
	}
	input := e.NewCheckInput(delta, effective)
	selected := slices.DeleteFunc(listChecks(effective.Policy), func(check checks.Check) bool {
		isRequested := slices.Contains(check.Stages(effective.Policy), delta.Stage)
		if len(e.options.Only) > 0 {
			isRequested = slices.Contains(e.options.Only, check.Name)
		}
		return !isRequested || !e.isInScope(check, scope) || (check.IsApplicable != nil && !check.IsApplicable(&input))
	})
	replaceSkippedChecks(selected, e.options.Skip)
	return checks.Run(ctx, selected, input, e.options.Observer)
}

func (e *Evaluator) isInScope(check checks.Check, scope gate.Scope) bool {
	switch {
	case scope == gate.SecretsOnly:
		return check.Name == secrets.Check.Name
	case scope == gate.ScansOnly || e.options.ScansOnly:
		return check.IsScan
	}
	return true
}

// NewCheckInput returns what a check or a fix receives for delta.
func (e *Evaluator) NewCheckInput(delta *checks.Change, effective *rules.Rules) checks.Input {
	delta.Rules = effective.Files
	delta.IsBootstrap = effective.IsBootstrap
	return checks.Input{
		Change:            delta,
		Policy:            effective.Policy,
		Cache:             e.cache,
		Memo:              e.memo,
		ExternalReports:   e.options.ExternalReports,
		DelegatedHookType: e.options.DelegatedHookType,
		RunsEveryTest:     e.options.RunsEveryTest,
		Redact:            secrets.NewRedactor(delta),
		Progress:          func(string) {},
	}
}

// Redact removes secrets from content, by the secret rules of subject.
func (e *Evaluator) Redact(subject *change.Change, content string) string {
	if content == "" {
		return ""
	}
	return e.NewCheckInput(subject.Delta, subject.Rules).Redact(content)
}
