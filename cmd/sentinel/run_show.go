package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

type runShowCmd struct {
	runArg
	formatFlag
}

func (*runShowCmd) Help() string {
	return "Example:\n\n  sentinel run show 20270104-k3v7qa --format json"
}

func (c *runShowCmd) Run(a *app) error {
	repo, err := a.getRepo()
	if err != nil {
		return c.reportFailure(a, err)
	}
	runStore := store.New(repo)
	run, err := a.loadRun(runStore, c.ID)
	if err != nil {
		return c.reportFailure(a, err)
	}
	return c.printRun(a, run, runStore)
}

// loadRun loads a run for display, and adds a notice if the remote is unreachable.
func (a *app) loadRun(runStore *store.Store, id string) (*state.Run, error) {
	run, err := runStore.Load(a.ctx, id)
	if err != nil {
		return nil, err
	}
	if runStore.RemoteError() != nil {
		run.Notices = append(run.Notices, "the remote is unreachable, so this is the last state that the clone has")
	}
	return run, nil
}

type runListCmd struct{ formatFlag }

func (*runListCmd) Help() string { return "Example:\n\n  sentinel run list" }

func (c *runListCmd) Run(a *app) error {
	return c.visitRuns(a, true, func(_ workflow.Runner, run *state.Run) (*state.Run, error) { return run, nil })
}

// visitRuns calls visit on each run and prints the runs that it returns. An error on one run does not stop the others.
func (f formatFlag) visitRuns(a *app, includeEnded bool, visit func(workflow.Runner, *state.Run) (*state.Run, error)) error {
	runner, err := a.newRunner()
	if err != nil {
		return f.reportFailure(a, err)
	}
	runStore := store.New(runner.Repo)
	ids, err := runStore.ListIDs(a.ctx, includeEnded)
	if err != nil {
		return f.reportFailure(a, err)
	}
	runs := []*state.Run{}
	runErrors := []error{runStore.RemoteError()}
	for _, id := range ids {
		run, err := runStore.LoadWithoutProofs(a.ctx, id)
		if err != nil {
			runErrors = append(runErrors, fmt.Errorf("%s: %w", id, err))
			continue
		}
		if !includeEnded && runStore.IsFinished(run) {
			continue
		}
		run, err = visit(runner, run)
		if err != nil {
			runErrors = append(runErrors, fmt.Errorf("%s: %w", id, err))
		}
		runs = append(runs, run)
	}
	if err := f.printRunList(a, runs); err != nil {
		return err
	}
	if err := errors.Join(runErrors...); err != nil {
		return problem.Blockedf("%w", err)
	}
	return nil
}

func (f formatFlag) printRunList(a *app, runs []*state.Run) error {
	if f.isJSON() {
		return report.WriteJSON(a.stdout, struct {
			Version int          `json:"version"`
			Runs    []*state.Run `json:"runs"`
		}{1, runs})
	}
	rows := [][]string{{"RUN", "WORKFLOW", "STATE", "BRANCH", "WHY"}}
	for _, run := range runs {
		rows = append(rows, []string{string(run.ID), run.Workflow, string(run.State), run.Branch, text.Truncate(run.Reason, 100)})
	}
	return a.printTable(rows)
}

func (a *app) printTable(rows [][]string) error {
	writer := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = text.SanitizeLine(strings.Join(strings.Fields(row[i]), " "))
		}
		fmt.Fprintln(writer, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	return writer.Flush()
}

// printRun prints the steps and their blocking findings. If proofStore is not nil, it also prints the other findings and the proofs.
func (f formatFlag) printRun(a *app, run *state.Run, proofStore *store.Store) error {
	if f.isJSON() {
		return report.WriteJSON(a.stdout, run)
	}
	a.printLine("Run %s (%s): %s", run.ID, run.Workflow, run.Ticket.Title)
	a.printLine("%s at %s, for %s %s", run.Branch, run.Head.Short(), run.Target, run.PullRequestURL)
	rows := [][]string{{"STEP", "STATE", "ATTEMPTS", "COMMIT", "COST", "PROOFS", ""}}
	for _, step := range run.Steps {
		rows = append(rows, []string{
			string(step.Name), step.Label(), fmt.Sprint(step.Attempts), step.Commit.Short(), fmt.Sprintf("$%.2f", step.Cost),
			fmt.Sprint(len(step.Proofs)), text.Truncate(cmp.Or(step.Acceptance, step.Summary), 100),
		})
	}
	if err := a.printTable(rows); err != nil {
		return err
	}
	for _, step := range run.Steps {
		a.printStepEvidence(step, proofStore)
	}
	for _, notice := range run.Notices {
		a.printLine("Note: %s", notice)
	}
	a.printLine("State: %s, having cost $%.2f. %s", run.State, run.Cost, run.Reason)
	if run.NextCommand != "" {
		a.printLine("Next: %s", run.NextCommand)
	}
	return nil
}

func (a *app) printStepEvidence(step state.Step, proofStore *store.Store) {
	for _, finding := range step.Findings {
		if proofStore == nil && !finding.Blocking {
			continue
		}
		location := strings.TrimSuffix(fmt.Sprintf("%s:%d", finding.Path, finding.Line), ":0")
		a.printLine("%s: %s %s (%s, %s) %s", step.Name, finding.Severity, cmp.Or(finding.Rule, "finding"), finding.ID, finding.Status, location)
		for line := range strings.SplitSeq(finding.Message, "\n") {
			a.printLine("  | %s", line)
		}
	}
	if proofStore == nil {
		return
	}
	for _, proof := range step.Proofs {
		if proofStore.HasProof(proof) {
			a.printLine("%s: proof %s is %s", step.Name, proof.Name, proofStore.ProofPath(proof))
		} else {
			a.printLine("%s: proof %s is not stored in this clone", step.Name, proof.Name)
		}
	}
}

func (f formatFlag) printPlan(a *app, run *state.Run, definition *workflows.Workflow) error {
	if f.isJSON() {
		return report.WriteJSON(a.stdout, run)
	}
	a.printLine("Plan of %s for %q, from %s to %s. Nothing has run.", run.Workflow, run.Ticket.Title, run.Head.Short(), run.Target)
	rows := [][]string{{"STEP", "TYPE", "NEEDS", "ATTEMPTS", "ON FAILURE", ""}}
	for i, step := range definition.Steps {
		note := ""
		if run.Steps[i].State == state.Skipped {
			note = "skipped: " + run.Steps[i].Summary
		} else if step.Required {
			note = "required"
		}
		rows = append(rows, []string{
			string(step.Name), string(step.Type) + " " + string(step.Do), strings.Trim(fmt.Sprint(step.Needs), "[]"),
			fmt.Sprint(step.Attempts), string(step.OnFailure), note,
		})
	}
	return a.printTable(rows)
}
