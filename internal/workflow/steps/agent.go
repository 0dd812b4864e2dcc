package steps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/reviewer"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
)

// runRole implements a step of type role.
func (a *attempt) runRole(ctx context.Context) (state.Outcome, error) {
	return a.runAgentAndCommit(ctx, a.listFindingsToFix())
}

// listFindingsToFix returns the findings that were sent back to a build step, and the blocking findings of the previous attempt.
func (a *attempt) listFindingsToFix() []review.Thread {
	findings := state.FilterBlocking(a.previous.Findings)
	if a.definition.Builds {
		return slices.Concat(a.run.FindingsToFix, findings)
	}
	return findings
}

// hasAgent reports whether the step has a prompt and the policy names an agent to run it.
func (a *attempt) hasAgent() bool {
	return a.definition.Prompt != "" && len(a.Rules.Policy.Review.Reviewers) > 0
}

func (a *attempt) runAgentAndCommit(ctx context.Context, findings []review.Thread) (state.Outcome, error) {
	outcome, tree, err := a.runAgent(ctx, a.change.Head.Tree, findings)
	if err != nil {
		return outcome, err
	}
	return a.commitIfPassed(ctx, outcome, tree)
}

// runAgent runs the change's reviewer on tree with the step's prompt and findings. It returns the resulting tree.
func (a *attempt) runAgent(ctx context.Context, tree git.ID, findings []review.Thread) (state.Outcome, git.ID, error) {
	if !a.hasAgent() {
		summary := "the step needs an agent, and the policy names none under review.reviewers"
		return state.Outcome{Status: checks.Blocked, Summary: summary}, tree, nil
	}
	request, err := a.buildRequest(findings)
	if err != nil {
		return state.Outcome{}, "", err
	}
	request.Prompt = strings.TrimSpace(a.definition.Prompt + "\n" + a.definition.Instructions)
	if a.definition.Tools != "" && request.Tools != reviewer.ReadOnly {
		request.Prompt += "\nProofs go in the directory " + proofsDirectory + "."
	}
	agent := reviewer.Agent{Reviewer: reviewer.SelectReviewer(a.Rules.Policy, a.paths), Repo: a.Repo, Policy: a.Rules.Policy, TargetFiles: a.Rules.Files}
	agent.Timeout = a.definition.Timeout
	agent.Instructions = "" // the policy's instructions apply only to reviews
	return a.runInCheckout(ctx, tree, a.definition.Commits, func(checkout *snapshot.Snapshot) (state.Outcome, error) {
		agent.Env = a.buildRestrictedEnv(checkout)
		response, err := agent.RunInSnapshot(ctx, checkout, request)
		if err != nil {
			return state.Outcome{}, err
		}
		outcome := a.newReportedOutcome(response.Status, response.Summary, response.Findings...)
		outcome.Cost = response.Cost
		return outcome, nil
	})
}

// buildRequest returns the JSON input of an agent or a command. It adds a waived finding for each accepted step.
func (a *attempt) buildRequest(findings []review.Thread) (reviewer.Request, error) {
	patch, err := a.readPatch()
	if err != nil {
		return reviewer.Request{}, err
	}
	findings = append([]review.Thread{}, findings...)
	for _, step := range a.run.Steps {
		if step.State == state.Accepted {
			message := fmt.Sprintf("the step %s did not pass: %s", step.Name, step.Summary)
			comment := review.Comment{Rule: "accepted-gap", Severity: policies.Info, Message: message}
			findings = append(findings, review.Thread{Comment: comment, Author: string(step.Name), Status: review.ThreadWaived,
				Reply: step.Acceptance})
		}
	}
	return reviewer.Request{
		Version:     reviewer.ProtocolVersion,
		Step:        string(a.definition.Name),
		Tools:       reviewer.Tools(a.definition.Tools),
		Branch:      a.run.Branch,
		Target:      a.run.Target,
		Base:        a.change.Base.Commit,
		Head:        a.change.Head.Commit,
		Description: a.run.Ticket.Text,
		Paths:       append([]string{}, a.paths...),
		Diff:        patch,
		Findings:    findings,
	}, nil
}
