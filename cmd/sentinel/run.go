package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

type runCmd struct {
	Start   runStartCmd   `cmd:"" help:"Start a run, and execute steps until none can start."`
	List    runListCmd    `cmd:"" help:"List the runs."`
	Show    runShowCmd    `cmd:"" help:"Show a run's steps, with their evidence."`
	Page    runPageCmd    `cmd:"" help:"Write a run's HTML page for its approver."`
	Resume  runResumeCmd  `cmd:"" help:"Continue a run, and escalate overdue approvals."`
	Retry   runRetryCmd   `cmd:"" help:"Run a dead-lettered step again."`
	Accept  runAcceptCmd  `cmd:"" help:"Sign that a run may continue past a blocked or inconclusive step."`
	Waive   runWaiveCmd   `cmd:"" help:"Sign that a run may continue with a finding."`
	Release runReleaseCmd `cmd:"" help:"Read a merged change and approve its release."`
	Cancel  runCancelCmd  `cmd:"" help:"End a run."`
}

func (*runCmd) Help() string {
	return "A run that waits exits with status 3, and one that has failed or needs a person with 1.\n\n" +
		"Examples:\n\n  sentinel run start build-test-review --ticket ticket.md\n  sentinel run resume --all"
}

type runArg struct {
	ID string `arg:"" name:"run" help:"The run's id."`
}

// applyRunAction calls action, prints the resulting run, and writes its page if it awaits an approval.
func (f formatFlag) applyRunAction(a *app, action func(workflow.Runner) (*state.Run, error)) (*state.Run, error) {
	runner, err := a.newRunner()
	if err != nil {
		return nil, f.reportFailure(a, err)
	}
	run, err := action(runner)
	if err != nil {
		return nil, f.reportFailure(a, err)
	}
	defer a.writeApprovalPage(runner, run)
	if err := f.printRun(a, run, nil); err != nil {
		return nil, err
	}
	return run, nil
}

func (a *app) newRunner() (workflow.Runner, error) {
	env, err := a.openEnv()
	if err != nil {
		return workflow.Runner{}, err
	}
	printProgress := func(step state.Step) { fmt.Fprintln(a.stderr, text.SanitizeLine(string(step.Name)+": "+step.Label())) }
	return workflow.Runner{Client: handlers.Client{Repo: env.Repo, Observer: env.Observer}, OnProgress: printProgress}, nil
}

// convertRunState returns the error that sets the exit status of a command that has executed steps.
func convertRunState(run *state.Run, err error) error {
	switch {
	case err != nil || run.State == state.Passed:
		return err
	case run.State == state.Waiting:
		return exitStatusError(problem.Blocked)
	}
	return exitStatusError(problem.Refused)
}

type runStartCmd struct {
	Workflow   string           `arg:"" help:"build-test-review, change, or the name of a file in the target's .sentinel/workflows. With --dry-run, also the path of a file."`
	Ticket     string           `placeholder:"FILE" help:"The ticket, in Markdown."`
	Issue      int              `placeholder:"NUMBER" help:"The ticket, as an issue on the forge."`
	Branch     string           `placeholder:"NAME" help:"The branch that contains the change, or one to create. Default: sentinel/RUN."`
	Base       string           `placeholder:"BRANCH" help:"The target branch, if not the usual one."`
	Author     workflows.Author `enum:",agent,person" default:"" help:"agent or person. Default: detected from the branch's commits."`
	Greenfield bool             `help:"Defer the reviews' blocking findings to an issue that blocks the release."`
	DryRun     bool             `help:"Validate the workflow and print the plan."`
	formatFlag
}

func (*runStartCmd) Help() string {
	return "Examples:\n\n  sentinel run start change --ticket ticket.md --dry-run\n  sentinel run start change --issue 12 --branch fix/login"
}

func (c *runStartCmd) Run(a *app) error {
	options := workflow.StartOptions{
		Workflow: c.Workflow, TicketFile: c.Ticket, Issue: c.Issue, Branch: c.Branch, Target: c.Base, Author: c.Author, Greenfield: c.Greenfield,
	}
	if !c.DryRun {
		return convertRunState(c.applyRunAction(a, func(r workflow.Runner) (*state.Run, error) { return r.Start(a.ctx, options) }))
	}
	if filepath.Ext(c.Workflow) != "" {
		options.WorkflowFile = c.Workflow
	}
	runner, err := a.newRunner()
	if err != nil {
		return c.reportFailure(a, err)
	}
	run, definition, err := runner.Plan(a.ctx, options)
	if err != nil {
		return c.reportFailure(a, err)
	}
	return c.printPlan(a, run, definition)
}

type runResumeCmd struct {
	ID  string `arg:"" optional:"" name:"run" help:"The run's id."`
	All bool   `help:"Every run that has not ended, as for a scheduled job. It fails only if one could not be resumed."`
	formatFlag
}

func (*runResumeCmd) Help() string { return "Example:\n\n  sentinel run resume --all" }

func (c *runResumeCmd) Run(a *app) error {
	if (c.ID == "") != c.All {
		return c.reportFailure(a, problem.Usagef("name a run, or give --all").WithNextStep("sentinel run list"))
	}
	if !c.All {
		return convertRunState(c.applyRunAction(a, func(r workflow.Runner) (*state.Run, error) { return r.Resume(a.ctx, c.ID) }))
	}
	return c.visitRuns(a, false, func(r workflow.Runner, run *state.Run) (*state.Run, error) {
		resumed, err := r.Resume(a.ctx, string(run.ID))
		if workflow.IsHandledElsewhere(err) {
			return run, nil
		}
		a.writeApprovalPage(r, resumed)
		return cmp.Or(resumed, run), err
	})
}

type runRetryCmd struct {
	runArg
	Step workflows.Name `arg:"" optional:"" help:"Another step to run again too."`
	formatFlag
}

func (*runRetryCmd) Help() string {
	return "It reads the ticket again, and starts over if that has changed. At the limit of send-backs it allows one more.\n\nExample:\n\n  sentinel run retry 20270104-k3v7qa"
}

func (c *runRetryCmd) Run(a *app) error {
	return convertRunState(c.applyRunAction(a, func(r workflow.Runner) (*state.Run, error) { return r.Retry(a.ctx, c.ID, c.Step) }))
}

type runAcceptCmd struct {
	runArg
	Step workflows.Name `arg:"" help:"The step."`
	reasonFlag
	signedFlags
}

func (*runAcceptCmd) Help() string {
	return "Example:\n\n  sentinel run accept 20270104-k3v7qa e2e-verify -m 'It needs hardware; I ran it'"
}

func (c *runAcceptCmd) Run(a *app) error {
	_, err := c.applyRunAction(a, func(r workflow.Runner) (*state.Run, error) {
		return r.Accept(a.ctx, c.ID, c.Step, c.Reason, c.Key)
	})
	return err
}

type runWaiveCmd struct {
	runArg
	Finding string `arg:"" help:"The finding's id."`
	reasonFlag
	signedFlags
}

func (*runWaiveCmd) Help() string {
	return "Example:\n\n  sentinel run waive 20270104-k3v7qa 5d0c2c1e9b -m 'The pipeline edit is as agreed'"
}

func (c *runWaiveCmd) Run(a *app) error {
	_, err := c.applyRunAction(a, func(r workflow.Runner) (*state.Run, error) {
		return r.Waive(a.ctx, c.ID, c.Finding, c.Reason, c.Key)
	})
	return err
}

type runReleaseCmd struct {
	runArg
	Yes bool `short:"y" help:"Sign without asking."`
	signedFlags
}

func (*runReleaseCmd) Help() string { return "Example:\n\n  sentinel run release 20270104-k3v7qa" }

func (c *runReleaseCmd) Run(a *app) error {
	approval := approveCmd{Yes: c.Yes, signedFlags: c.signedFlags}
	_, err := c.applyRunAction(a, func(r workflow.Runner) (*state.Run, error) {
		return r.Release(a.ctx, c.ID, c.Key, func(summary approve.Summary) (bool, error) { return approval.confirm(a, summary) })
	})
	return err
}

type runCancelCmd struct {
	runArg
	Reason string `short:"m" aliases:"message" placeholder:"TEXT" help:"The reason."`
	formatFlag
}

func (*runCancelCmd) Help() string {
	return "Its branch is not deleted.\n\nExample:\n\n  sentinel run cancel 20270104-k3v7qa -m 'No longer needed'"
}

func (c *runCancelCmd) Run(a *app) error {
	_, err := c.applyRunAction(a, func(r workflow.Runner) (*state.Run, error) { return r.Cancel(a.ctx, c.ID, c.Reason) })
	return err
}
