// Package evaluation is the part that all handlers share: for a resolved change it collects
// the check results and the review status, calls the gate, and adds the next command.
package evaluation

import (
	"context"
	"fmt"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/correction"
	"github.com/sentinel-gate/sentinel/internal/forgereview"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Options configure an Evaluator.
type Options struct {
	Observer checks.Observer
	// Only names the checks to run, whatever their stages. By default the policy decides.
	Only []string
	// Skip names the checks that the user omits from one local run. See ReadSkippedChecks.
	Skip []string
	// DelegatedHookType is passed to the checks in checks.Input.
	DelegatedHookType string
	// ExternalReports are coverage reports that replace running the tests.
	ExternalReports checks.ExternalReports
	// RunsEveryTest is passed to checks.Input.
	RunsEveryTest bool
	// ScansOnly is set where the repository's code must not run.
	ScansOnly bool
}

// Evaluator evaluates changes for one command.
type Evaluator struct {
	Forge *forgereview.Client

	options Options
	cache   *cache.Store
	memo    *checks.Memo
	owners  *review.OwnersCache
}

// NewEvaluator returns an Evaluator that caches check results in store.
func NewEvaluator(forge *forgereview.Client, store *cache.Store, options Options) *Evaluator {
	return &Evaluator{Forge: forge, options: options, cache: store, memo: &checks.Memo{}, owners: &review.OwnersCache{}}
}

// WithOnly returns an Evaluator that runs only the checks in names.
func (e *Evaluator) WithOnly(names []string) *Evaluator {
	derived := *e
	derived.options.Only = names
	return &derived
}

// WithEveryTest returns an Evaluator with Options.RunsEveryTest.
func (e *Evaluator) WithEveryTest() *Evaluator {
	derived := *e
	derived.options.RunsEveryTest = true
	return &derived
}

// Request says what a change must have, and whether it is being pushed.
type Request struct {
	Requirement gate.Requirement
	IsPush      bool
}

// Evaluate loads the review status of subject and returns the verdict on it.
func (e *Evaluator) Evaluate(ctx context.Context, subject *change.Change, request Request) (gate.Verdict, error) {
	status, err := e.loadStatus(ctx, subject, statusQuery{
		readsForge: gate.DependsOnReviews(subject.Rules, subject.Branch(), request.Requirement),
		isPush:     request.IsPush,
	})
	if err != nil {
		return gate.Verdict{}, err
	}
	return e.EvaluateWithStatus(ctx, subject, status, request)
}

// EvaluateWithStatus returns the verdict on subject, whose review status the caller has loaded.
func (e *Evaluator) EvaluateWithStatus(ctx context.Context, subject *change.Change, status review.Status, request Request) (gate.Verdict, error) {
	input, err := newInput(subject, status, request)
	if err != nil {
		return gate.Verdict{}, err
	}
	input.Results, err = e.RunChecks(ctx, subject.Delta, subject.Rules, gate.SelectScope(subject.Rules, subject.Branch(), request.Requirement))
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict := gate.Evaluate(input)
	advisor := newVerdictAdvisor(ctx, subject, verdict, request.IsPush)
	verdict.Next = advisor.AdviseState(status, gate.EvaluateReview(input, false))
	return advisor.Advise(verdict, status, request.Requirement.IsLanding()), nil
}

// EvaluateStatus returns the verdict from status and the last failed run of the checks. It runs no check.
func EvaluateStatus(subject *change.Change, status review.Status) (gate.Verdict, error) {
	request := Request{Requirement: gate.RequireForPush}
	if subject.Rules.HasApprovers() {
		request.Requirement = gate.RequireRecords
	}
	input, err := newInput(subject, status, request)
	if err != nil {
		return gate.Verdict{}, err
	}
	lastRun := correction.Load(subject.Resolver.Repo, subject.Branch())
	if lastRun != nil {
		input.Results = lastRun.Checks
	}
	advisor := NewAdvisor(subject)
	verdict := advisor.Advise(gate.EvaluateStatus(input), status, false)
	if verdict.State != review.StateCorrection {
		verdict.Next = advisor.AdviseState(status, gate.EvaluateReview(input, false))
	}
	if lastRun != nil && lastRun.Head != verdict.Head && len(verdict.Checks) > 0 {
		verdict.Notices = append(verdict.Notices, fmt.Sprintf("the checks failed on %s, and have not run since", lastRun.Head.Short()))
	}
	return verdict, nil
}

// EvaluateReview returns the review result of a push or, if isLanding is set, a landing of subject, with its next command.
func EvaluateReview(subject *change.Change, status review.Status, isLanding bool) checks.Result {
	result := gate.EvaluateReview(newBaseInput(subject, status), isLanding)
	if result.Status == checks.Failed {
		result.Next = NewAdvisor(subject).AdviseReview(result, status, isLanding)
	}
	return result
}

// AdviseState returns the command that advances subject from its state.
func AdviseState(subject *change.Change, status review.Status) string {
	return NewAdvisor(subject).AdviseState(status, gate.EvaluateReview(newBaseInput(subject, status), false))
}

func newBaseInput(subject *change.Change, status review.Status) gate.Input {
	input := gate.Input{Rules: subject.Rules, Subject: subject.Subject, Status: status, HasTwoBases: subject.HasTwoBases}
	if subject.IsEmpty() {
		input.EmptyReason = subject.DescribeEmpty()
	}
	return input
}

// newInput returns the gate's input without the check results.
func newInput(subject *change.Change, status review.Status, request Request) (gate.Input, error) {
	input := newBaseInput(subject, status)
	input.Requirement = request.Requirement
	if !request.Requirement.IsLanding() || subject.Rules.RequiresApproval { // the commits are read only if the gate needs them
		return input, nil
	}
	commits, err := subject.Delta.Commits()
	if err != nil {
		return gate.Input{}, err
	}
	isAgentPush := request.IsPush && !subject.Resolver.Options.IsEnforcing && proc.IsAgentSession()
	input.AgentEvidence = gate.FindAgentEvidence(commits, isAgentPush)
	return input, nil
}
