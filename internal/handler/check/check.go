// Package check handles `sentinel check`, `sentinel fix` and the commit hooks. All of them work offline.
package check

import (
	"context"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/correction"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/policies"
)

// Options select what is checked, and how.
type Options struct {
	session.Selector
	Staged bool
	All    bool
	Only   []string
	// Skip is that of evaluation.Options.
	Skip []string
	// Policy, if not nil, replaces the target's.
	Policy          *policies.Policy
	ExternalReports checks.ExternalReports
}

// hasOverrides reports whether the result can differ from that of a push.
func (o Options) hasOverrides() bool {
	return o.Base != "" || len(o.Only)+len(o.Skip) > 0 || o.Policy != nil || len(o.ExternalReports.Head)+len(o.ExternalReports.Base) > 0
}

// Run runs the checks. Without overrides, it moves the branch into or out of CORRECTION.
func Run(ctx context.Context, env session.Env, options Options) (gate.Verdict, error) {
	verdict, err := evaluateSelection(ctx, env, options)
	if err != nil {
		return gate.Verdict{}, err
	}
	skippedNames := evaluation.NoteSkippedChecks(&verdict)
	auditlog.WriteSkip(ctx, env.Repo, "check", verdict, skippedNames)
	return verdict, nil
}

func evaluateSelection(ctx context.Context, env session.Env, options Options) (gate.Verdict, error) {
	sessionOptions := session.Options{
		Resolution: change.Options{PolicyOverride: options.Policy},
		Evaluation: evaluation.Options{Only: options.Only, Skip: options.Skip, ExternalReports: options.ExternalReports},
	}
	if options.Staged {
		result, err := evaluateStaged(ctx, env, sessionOptions)
		return result.Verdict, err
	}
	opened, spec, err := env.OpenSelected(ctx, options.Selector, sessionOptions)
	if err != nil {
		return gate.Verdict{}, err
	}
	if options.All {
		return opened.Evaluator.EvaluateTree(ctx, opened.Resolver, spec)
	}
	subject, err := opened.Resolver.Resolve(ctx, spec)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict, err := opened.Evaluator.Evaluate(ctx, subject, evaluation.Request{Requirement: gate.RequireChecks})
	if err != nil {
		return gate.Verdict{}, err
	}
	if !options.hasOverrides() && (verdict.Branch != "" || options.Branch == "") {
		correction.Update(env.Repo, verdict.Branch, verdict)
	}
	return verdict, nil
}
