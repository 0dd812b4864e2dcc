package push

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/remediation"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// evaluateRefs gives each ref the verdict that it would get if pushed alone, after those before it.
func (p *resolvedPush) evaluateRefs(ctx context.Context) ([]gate.Verdict, error) {
	var verdicts []gate.Verdict
	for _, update := range p.updates {
		verdict, err := p.evaluateRef(ctx, update)
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, verdict)
		p.published.AddTip(update.New)
		switch branch := update.Branch(); {
		case update.Ref == p.baselineRef: // its rules apply to the other refs
			p.session.View.AssumeDefault(branch)
			p.resolver = p.resolver.WithTip(branch, update.New)
		case branch != "" && p.rules.IsProtected(branch):
			p.resolver = p.resolver.WithPendingTip(branch, update.New)
		}
	}
	return verdicts, nil
}

func (p *resolvedPush) evaluateRef(ctx context.Context, update change.Update) (gate.Verdict, error) {
	input, deploymentSource, err := p.collectRefInput(ctx, update)
	if err != nil {
		return gate.Verdict{}, err
	}
	if verdict := gate.EvaluateRef(input); !verdict.Passed() {
		return remediation.AdviseRef(verdict, input), nil
	}
	evaluator := p.session.Evaluator
	switch gate.ClassifyRef(input) {
	case gate.RecordsRef:
		return p.evaluateRecordsRef(ctx, input)
	case gate.BaselineRef:
		return evaluator.ScanBaseline(ctx, p.resolver, update, p.published)
	case gate.DeployedRef:
		return p.evaluateDeployment(ctx, update, deploymentSource)
	case gate.ProtectedRef:
		return evaluator.EvaluateLanding(ctx, p.resolver, update, gate.RequireForLanding)
	case gate.BranchRef:
		return p.evaluateBranch(ctx, update)
	case gate.ReviewRef:
		return p.evaluateReviewRef(ctx, update)
	default:
		return evaluator.ScanRef(ctx, p.resolver, update, p.published, gate.ScansOnly)
	}
}

func (p *resolvedPush) collectRefInput(ctx context.Context, update change.Update) (input gate.RefInput, deploymentSource string, err error) {
	input = gate.RefInput{Rules: p.rules, Update: update.RefUpdate, IsFirstPush: p.isFirstPush, IsBaseline: update.Ref == p.baselineRef}
	if p.isFirstPush {
		return input, "", nil
	}
	input.ReplacedDefault, err = p.resolver.FindReplacedDefault(ctx, p.rules, update)
	if err != nil {
		return input, "", err
	}
	input.IsUnlandedRelease, err = p.resolver.IsUnlandedRelease(ctx, p.rules, update)
	if err != nil {
		return input, "", err
	}
	deploymentSource, err = p.resolver.FindDeploymentSource(ctx, p.rules, update)
	input.IsDeployment = deploymentSource != ""
	return input, deploymentSource, err
}

// evaluateRecordsRef makes the pushed records available to the other refs, if the update removes none.
func (p *resolvedPush) evaluateRecordsRef(ctx context.Context, input gate.RefInput) (gate.Verdict, error) {
	records, err := p.resolver.OpenRecords(ctx, p.rules)
	if err != nil {
		return gate.Verdict{}, err
	}
	isAppendOnly, err := review.IsAppendOnly(ctx, p.session.Repo, input.Update)
	if err != nil {
		return gate.Verdict{}, err
	}
	if isAppendOnly {
		records.Notes.IncludeCommits(input.Update.New)
	}
	return remediation.AdviseRef(gate.EvaluateRecordsUpdate(input.Update, isAppendOnly), input), nil
}

func (p *resolvedPush) evaluateDeployment(ctx context.Context, update change.Update, source string) (gate.Verdict, error) {
	verdict, err := p.session.Evaluator.ScanRef(ctx, p.resolver, update, p.published, gate.SecretsOnly)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict.Summary = "it has landed on " + source
	if verdict.Passed() {
		verdict.State = review.StateMerged
	}
	return verdict, nil
}

func (p *resolvedPush) evaluateBranch(ctx context.Context, update change.Update) (gate.Verdict, error) {
	subject, err := p.resolver.Resolve(ctx, update.Spec())
	if err != nil {
		return gate.Verdict{}, err
	}
	if subject.IsEmpty() {
		return gate.PassEmpty(gate.Input{Rules: subject.Rules, Subject: subject.Subject}), nil
	}
	verdict, err := p.session.Evaluator.Evaluate(ctx, subject, evaluation.Request{Requirement: gate.RequireForPush, IsPush: true})
	if err != nil || verdict.Passed() || verdict.HasReason(gate.ChangedAfterApproval) {
		return verdict, err
	}
	return p.reevaluateAsMerge(ctx, update, verdict)
}

// reevaluateAsMerge replaces refusal with a pass if update adds one commit that lands a change approved for this branch.
func (p *resolvedPush) reevaluateAsMerge(ctx context.Context, update change.Update, refusal gate.Verdict) (gate.Verdict, error) {
	commit, err := p.session.Repo.ReadCommit(update.New)
	if err != nil {
		return gate.Verdict{}, err
	}
	if update.Old == "" || commit.FirstParent() != update.Old || len(commit.ListTrailers(review.ChangeTrailer)) == 0 {
		return refusal, nil
	}
	landing, err := p.session.Evaluator.EvaluateLanding(ctx, p.resolver, update, gate.RequireForLanding)
	if err != nil {
		return gate.Verdict{}, err
	}
	if landing.Passed() && landing.State == review.StateApproved {
		return landing, nil
	}
	return refusal, nil
}

// evaluateReviewRef requires only the checks, since Gerrit does the review, unless the push also submits the change.
func (p *resolvedPush) evaluateReviewRef(ctx context.Context, update change.Update) (gate.Verdict, error) {
	spec, isSubmit, err := p.resolver.ParseReviewRef(update)
	if err != nil {
		return gate.Verdict{}, err
	}
	subject, err := p.resolver.Resolve(ctx, spec)
	if err != nil {
		return gate.Verdict{}, err
	}
	request := evaluation.Request{Requirement: gate.RequireChecks, IsPush: true}
	if isSubmit {
		request.Requirement = gate.RequireForLanding
	}
	return p.session.Evaluator.Evaluate(ctx, subject, request)
}
