package evaluation

import (
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remediation"
)

// ScanRef runs the checks in scope on what update adds to published. It applies no review requirement.
func (e *Evaluator) ScanRef(
	ctx context.Context, resolver *change.Resolver, update change.Update, published *change.PublishedSet, scope gate.Scope,
) (gate.Verdict, error) {
	verdict := gate.Verdict{Branch: strings.TrimPrefix(update.Ref, git.BranchPrefix), Head: update.New}
	delta, effective, err := resolver.ResolveUnpublished(ctx, update.New, published)
	if err != nil {
		return gate.Verdict{}, err
	}
	if delta == nil {
		return gate.Finalize(verdict), nil
	}
	verdict.Checks, err = e.RunChecks(ctx, delta, effective, scope)
	if err != nil {
		return gate.Verdict{}, err
	}
	return remediation.SetNext(gate.Finalize(verdict), "git push"), nil
}

// ScanBaseline returns the verdict on the default branch of a first push: its rule files must be valid, and it must hold no secret.
func (e *Evaluator) ScanBaseline(ctx context.Context, resolver *change.Resolver, update change.Update, published *change.PublishedSet) (gate.Verdict, error) {
	effective, err := resolver.LoadRules(ctx, update.New, "")
	if err != nil {
		return gate.Verdict{}, err
	}
	repo := resolver.Repo
	if err := resolver.ValidateRuleEdits(effective, repo.Files(repo.EmptyTree()), repo.Files(update.New)); err != nil {
		return gate.Verdict{}, err
	}
	verdict, err := e.ScanRef(ctx, resolver, update, published, gate.SecretsOnly)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict.Summary = "the remote is empty, so this push becomes the baseline"
	return verdict, nil
}

// EvaluateTree runs the checks on every file of the commit spec.Head, pre-existing or new.
func (e *Evaluator) EvaluateTree(ctx context.Context, resolver *change.Resolver, spec change.Spec) (gate.Verdict, error) {
	effective, err := resolver.LoadRules(ctx, spec.Head, "")
	if err != nil {
		return gate.Verdict{}, err
	}
	delta := checks.NewCommittedChange(ctx, resolver.Repo, resolver.Repo.EmptyTree(), git.Range{Head: spec.Head, Exclude: []git.ID{spec.Head}})
	delta.IsWholeTree = true
	results, err := e.RunChecks(ctx, delta, effective, gate.AllChecks)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict := gate.Verdict{Branch: spec.Branch(), Target: effective.DefaultTarget, Head: spec.Head, Checks: results, Notices: effective.Notices}
	return remediation.SetNext(gate.Finalize(verdict), "sentinel check --all"), nil
}
