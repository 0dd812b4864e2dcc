package main

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/review"
)

type findingsCmd struct {
	selectorFlags
	All bool `help:"List those that are resolved or waived too."`
	formatFlag
}

func (*findingsCmd) Help() string {
	return "It lists the reviewers' findings, and those of the checks' last run.\n\nExample:\n\n  sentinel findings --all"
}

func (c *findingsCmd) Run(a *app) error {
	change, err := c.findChange(a, session.Offline)
	if err != nil {
		return c.reportFailure(a, err)
	}
	statusReport, err := status.NewReport(change)
	if err != nil {
		return c.reportFailure(a, err)
	}
	threads := slices.DeleteFunc(statusReport.Threads, func(t review.Thread) bool { return !c.All && t.Status != review.ThreadOpen })
	if c.isJSON() {
		return report.WriteJSON(a.stdout, struct {
			Version  int             `json:"version"`
			Findings []review.Thread `json:"findings"`
		}{1, threads})
	}
	report.WriteThreads(a.stdout, report.DetectStyle(a.stdout), threads)
	if len(threads) == 0 {
		a.printLine("%s has no open finding.", change.Name())
	}
	return nil
}

type resolveCmd struct {
	ID string `arg:"" help:"The finding."`
	selectorFlags
	Message string `short:"m" placeholder:"TEXT" help:"How it was fixed."`
	formatFlag
}

func (*resolveCmd) Help() string {
	return "A critical or high finding can be resolved only after the change has changed.\n\nExample:\n\n  sentinel resolve 3f9a1c07be -m 'The error is returned now'"
}

func (c *resolveCmd) Run(a *app) error {
	change, err := c.findChange(a, session.OnlineIfRemote)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if err := marker.ResolveFinding(a.ctx, change, c.ID, c.Message); err != nil {
		return c.reportFailure(a, err)
	}
	return c.printOutcome(a, change, "Finding %s is closed.", c.ID)
}

type waiveCmd struct {
	ID string `arg:"" help:"The finding."`
	selectorFlags
	reasonFlag
	Unseen bool `help:"The finding is from a check that ran elsewhere, such as in CI."`
	signedFlags
}

func (*waiveCmd) Help() string {
	return "Example:\n\n  sentinel waive 3f9a1c07be fix/login -m 'The input is a constant'"
}

func (c *waiveCmd) Run(a *app) error {
	return c.runAsApprover(a, c.selectorFlags, "Waived a finding of", func(change *session.Change, approver session.Approver) error {
		return approve.Waive(a.ctx, change, approver, c.ID, c.Reason, c.Unseen)
	})
}
