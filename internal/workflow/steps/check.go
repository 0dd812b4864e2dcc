package steps

import (
	"context"
	"os"
	"path"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/dependencies"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/internal/fix"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
)

// runChecks runs the named checks on head, or all checks of the push stage if names is empty.
func (a *attempt) runChecks(ctx context.Context, head git.ID, names []string) (state.Outcome, error) {
	spec := handlers.ChangeSpec{Branch: a.change.Branch, Head: head, Target: a.change.Target, TargetTip: a.change.TargetTip}
	change, err := a.ResolveChange(ctx, spec, a.NetworkMode)
	if err != nil {
		return state.Outcome{}, err
	}
	verdict, err := change.RunChecks(ctx, names)
	if err != nil {
		return state.Outcome{}, err
	}
	return convertVerdict(verdict), nil
}

// runCheckStep implements `do: check`. The agent assesses only the warnings of a pass, and cannot override a failure.
func (a *attempt) runCheckStep(ctx context.Context) (state.Outcome, error) {
	outcome, err := a.runChecks(ctx, a.change.Head.Commit, a.definition.Checks)
	if err != nil || outcome.Status != checks.Passed || len(outcome.Findings) == 0 || !a.hasAgent() {
		return outcome, err
	}
	assessment, _, err := a.runAgent(ctx, a.change.Head.Tree, outcome.Findings)
	return combineOutcomes(outcome, assessment), err
}

// runLintStep implements `do: lint`. It applies the automatic fixes, then passes the remaining findings to the agent.
// The outcome is always that of the linters.
func (a *attempt) runLintStep(ctx context.Context) (state.Outcome, error) {
	outcome, err := a.runChecks(ctx, a.change.Head.Commit, a.listLintChecks())
	if err != nil || outcome.Status != checks.Failed || !a.definition.Commits {
		return outcome, err
	}
	tree, err := a.applyAutofixes(ctx)
	if err != nil {
		return outcome, err
	}
	outcome, err = a.commitAndRelint(ctx, tree, outcome)
	if err != nil || outcome.Status != checks.Failed || !a.hasAgent() {
		return outcome, err
	}
	agentOutcome, tree, err := a.runAgent(ctx, tree, state.FilterBlocking(outcome.Findings))
	if err == nil && agentOutcome.Status == checks.Passed {
		outcome, err = a.commitAndRelint(ctx, tree, outcome)
	}
	outcome.Cost = agentOutcome.Cost
	return outcome, err
}

// listLintChecks returns the step's checks or, by default, lint and the policy's commands that have a fix.
func (a *attempt) listLintChecks() []string {
	if len(a.definition.Checks) > 0 {
		return a.definition.Checks
	}
	names := []string{lint.Check.Name}
	for _, command := range a.Rules.Policy.Commands {
		if command.Fix != "" {
			names = append(names, command.Name)
		}
	}
	return names
}

// commitAndRelint commits tree, whether or not it passes, and lints that commit. It returns previous if tree is unchanged.
func (a *attempt) commitAndRelint(ctx context.Context, tree git.ID, previous state.Outcome) (state.Outcome, error) {
	commit, err := a.createCommit(ctx, tree)
	if err != nil || commit == "" {
		return previous, err
	}
	outcome, err := a.runChecks(ctx, commit, a.listLintChecks())
	outcome.NewHead = commit
	return outcome, err
}

// applyAutofixes returns the candidate's tree after `sentinel fix`. It may use the shared change because a step that
// commits runs exclusively.
func (a *attempt) applyAutofixes(ctx context.Context) (git.ID, error) {
	fixedFiles, err := fix.FixCommittedChange(ctx, a.change.BuildCheckInput())
	if err != nil {
		return "", err
	}
	if len(fixedFiles) == 0 {
		return a.change.Head.Tree, nil
	}
	_, tree, err := a.runInCheckout(ctx, a.change.Head.Tree, true, func(checkout *snapshot.Snapshot) (state.Outcome, error) {
		for _, file := range fixedFiles {
			if err := os.WriteFile(checkout.Path(file.Path), file.Data, 0o600); err != nil { // an existing file keeps its mode
				return state.Outcome{}, err
			}
		}
		return state.Outcome{}, nil
	})
	return tree, err
}

// unsupportedManifests are the dependency manifests that dependencies.Outdated cannot read.
var unsupportedManifests = []string{
	"package.json", "Cargo.toml", "pyproject.toml", "requirements.txt", "Gemfile", "pom.xml", "build.gradle", "build.gradle.kts",
	"composer.json",
}

// findOutdatedDependencies implements `do: outdated`. It checks Go modules, and passes other changed manifests to the agent.
func (a *attempt) findOutdatedDependencies(ctx context.Context) (state.Outcome, error) {
	change, err := a.ResolveChange(ctx, handlers.NewCurrentSpec(a.run), handlers.Offline)
	if err != nil {
		return state.Outcome{}, err
	}
	outdated, moduleCount, err := dependencies.FindOutdated(ctx, change.BuildCheckInput())
	if err != nil {
		return state.Outcome{}, err
	}
	outcome := newPassedOutcome("%d of %s outdated", len(outdated), text.FormatCount(moduleCount, "changed Go module"))
	for _, finding := range outdated {
		comment := review.Comment{Rule: finding.Rule, Severity: finding.Severity, Path: finding.Path, Line: finding.Line,
			Message: finding.Message}
		outcome.Findings = append(outcome.Findings, a.convertComments(comment)...)
	}
	var manifests []review.Thread
	for _, changedPath := range a.paths {
		if slices.Contains(unsupportedManifests, path.Base(changedPath)) && !checks.IsVendored(changedPath) {
			manifests = append(manifests, a.newFinding("manifest", policies.Info, changedPath, "its dependencies have not been looked up"))
		}
	}
	if len(manifests) == 0 {
		return outcome, nil
	}
	agentOutcome, _, err := a.runAgent(ctx, a.change.Head.Tree, manifests)
	return combineOutcomes(outcome, agentOutcome), err
}
