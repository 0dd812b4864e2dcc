// Package steps executes one attempt at a workflow step and returns its outcome. It never modifies the run.
package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// Environment is the configuration that all steps of a run share. Workflow and Rules come from the target branch, never
// from the run's state.
type Environment struct {
	handlers.Client
	Workflow    *workflows.Workflow
	Rules       *handlers.Rules
	Store       *store.Store
	Redact      func(string) string
	NetworkMode handlers.NetworkMode // Online for a shared run
	// StartedLocally is set if this clone started the run.
	StartedLocally bool
}

// ConnectForge connects to the forge of the clone's remote.
func (e Environment) ConnectForge(ctx context.Context) (forge.Forge, error) {
	return forge.Connect(ctx, e.Repo, remote.DefaultName(e.Repo), e.Rules.Policy)
}

// HasForge reports whether the clone has a remote and the policy or the git configuration enables a forge.
func (e Environment) HasForge() bool {
	return forge.IsConfigured(e.Repo, e.Rules.Policy) && remote.DefaultName(e.Repo) != ""
}

// Candidate is the read-only data that concurrent steps on one commit share.
type Candidate struct {
	change    *handlers.Change
	paths     []string
	readPatch func() (string, error) // returns the redacted diff
}

// LoadCandidate resolves the run's current commit against its target.
func LoadCandidate(ctx context.Context, env Environment, run *state.Run) (*Candidate, error) {
	change, err := env.ResolveChange(ctx, handlers.NewCurrentSpec(run), env.NetworkMode)
	if err != nil {
		return nil, err
	}
	paths, err := change.ListPaths(ctx)
	if err != nil {
		return nil, err
	}
	readPatch := sync.OnceValues(func() (string, error) {
		patch, err := env.Repo.FormatPatch(ctx, change.Base.Tree, change.Head.Tree)
		if err != nil {
			return "", err
		}
		return env.Redact(patch), nil
	})
	return &Candidate{change: change, paths: paths, readPatch: readPatch}, nil
}

// Input identifies the step to execute.
type Input struct {
	Run           state.Run // a clone that no other goroutine modifies
	StepIndex     int
	LoadCandidate func() (*Candidate, error)
	// WasInterrupted is set if the process was killed during the previous attempt.
	WasInterrupted bool
}

// attempt is one execution of a step. Its methods may return a partial outcome, such as a cost, together with an error.
type attempt struct {
	Environment
	Candidate
	definition     workflows.Step
	run            *state.Run
	previous       state.Step // the step's state after its previous attempt
	waivers        []state.Waiver
	wasInterrupted bool
}

// Execute runs one attempt and returns a redacted outcome. An error or a timeout becomes an outcome that does not pass.
func Execute(ctx context.Context, env Environment, input Input) state.Outcome {
	a := &attempt{
		Environment:    env,
		definition:     env.Workflow.Steps[input.StepIndex],
		run:            &input.Run,
		previous:       input.Run.Steps[input.StepIndex],
		wasInterrupted: input.WasInterrupted,
	}
	timeoutErr := fmt.Errorf("the step timed out after %s", a.definition.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(a.definition.Timeout), timeoutErr)
	defer cancel()
	outcome, err := a.executeStep(ctx, input.LoadCandidate)
	if err != nil && errors.Is(context.Cause(ctx), timeoutErr) {
		a.recordError(&outcome, timeoutErr)
		outcome.Status = checks.Inconclusive
	} else if err != nil {
		a.recordError(&outcome, err)
	}
	if outcome.Status == checks.Failed && !state.HasBlocking(outcome.Findings) {
		outcome.Findings = append(outcome.Findings, a.newFinding(state.RuleFailed, policies.High, "", cmp.Or(outcome.Summary, noReasonMessage)))
	}
	return sanitizeOutcome(outcome, a.Redact)
}

// recordError makes outcome failed if err is a refusal, and blocked otherwise.
func (a *attempt) recordError(outcome *state.Outcome, err error) {
	cause := problem.Classify(err)
	outcome.Status = checks.Blocked
	outcome.WaitReason = ""
	outcome.Summary = cause.Error()
	outcome.NextCommand = cause.Next
	if cause.Kind == problem.Refused {
		outcome.Status = checks.Failed
	}
	// On a human gate, on_failure applies only to an approver's request for changes.
	if cause.Kind == problem.Refused || a.definition.Type == workflows.Human {
		outcome.Route = state.RouteDeadLetter
	}
}

func (a *attempt) executeStep(ctx context.Context, loadCandidate func() (*Candidate, error)) (state.Outcome, error) {
	candidate, err := loadCandidate()
	if err != nil {
		return state.Outcome{}, err
	}
	a.Candidate = *candidate
	a.waivers = a.change.ListWaivers()
	if globs := a.definition.When.Paths; len(globs) > 0 && !slices.ContainsFunc(a.paths, globs.MatchPath) {
		return state.Outcome{Status: checks.Skipped, Summary: "no changed file matches when.paths"}, nil
	}
	outcome, err := a.selectOperation()(ctx)
	if !a.run.IsMerged() && !a.change.IsEmpty() {
		outcome.RunUpdate.Base = cmp.Or(outcome.RunUpdate.Base, a.change.Base.Commit)
	}
	if err != nil || outcome.Status == "" {
		return outcome, err
	}
	return a.applyStopRules(outcome)
}

type operation func(context.Context) (state.Outcome, error)

// selectOperation returns the implementation of the step's type or, for an automatic step, of its do key.
func (a *attempt) selectOperation() operation {
	if a.definition.Type != workflows.Automatic {
		return map[workflows.Type]operation{
			workflows.Role:      a.runRole,
			workflows.Command:   a.runCommand,
			workflows.Human:     a.awaitApproval,
			workflows.Promotion: a.promoteVersion,
		}[a.definition.Type]
	}
	return map[workflows.Operation]operation{
		workflows.SignOff:  a.checkSignOff,
		workflows.Check:    a.runCheckStep,
		workflows.Lint:     a.runLintStep,
		workflows.Outdated: a.findOutdatedDependencies,
		workflows.Update:   a.mergeTargetIntoCandidate,
		workflows.CI:       a.runCIStep,
		workflows.Review:   a.runReviewStep,
		workflows.Version:  a.classifyVersionBump,
		workflows.Merge:    a.mergeChange,
		workflows.Close:    a.prepareBranchForPush,
	}[a.definition.Do]
}

// applyStopRules dead-letters the step if the change edits an unwaived stop_paths file or an open finding has a stop_on rule.
func (a *attempt) applyStopRules(outcome state.Outcome) (state.Outcome, error) {
	var reasons []string
	for _, path := range a.paths {
		if !a.definition.StopPaths.MatchPath(path) {
			continue
		}
		entry, err := a.Repo.Files(a.change.Head.Tree).FindEntry(path)
		if err != nil {
			return outcome, err
		}
		// The finding id is derived from the message, so the blob id limits a waiver to this content.
		message := "a person must look at any edit to this file, which is now " + cmp.Or(string(entry.ID), "deleted")
		finding := a.newFinding("stop-path", policies.High, path, message)
		finding.Blocking = finding.Status != review.ThreadWaived // regardless of review.block_at
		if finding.Blocking {
			reasons = append(reasons, "an edit to "+path)
		}
		outcome.Findings = append(outcome.Findings, finding)
	}
	for i, finding := range outcome.Findings {
		if finding.Status == review.ThreadOpen && a.isStopRule(finding.Rule) {
			outcome.Findings[i].Blocking = true
			reasons = append(reasons, finding.Rule)
		}
	}
	if len(reasons) > 0 {
		outcome.Status = checks.Failed
		outcome.Route = state.RouteDeadLetter
		outcome.Summary = strings.TrimSuffix("stopped for "+strings.Join(slices.Compact(reasons), ", ")+": "+outcome.Summary, ": ")
	}
	return outcome, nil
}

func (a *attempt) isStopRule(rule string) bool {
	return slices.Contains(a.definition.StopOn, strings.ToLower(rule))
}

// resolveCandidate resolves the candidate again, with the current target tip and records, for this attempt's exclusive use.
func (a *attempt) resolveCandidate(ctx context.Context, mode handlers.NetworkMode) (*handlers.Change, error) {
	return a.ResolveChange(ctx, handlers.NewCandidateSpec(a.run), mode)
}
