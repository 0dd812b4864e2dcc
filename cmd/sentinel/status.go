package main

import (
	"time"

	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/review"
)

type statusCmd struct {
	selectorFlags
	Online  bool          `help:"Query the remote and the forge first."`
	Wait    bool          `help:"Poll until the change may be merged. Exit with 1 if it needs work instead, or time runs out."`
	Timeout time.Duration `placeholder:"DURATION" help:"How long to wait, such as 30m. Default: no limit."`
	formatFlag
}

func (*statusCmd) Help() string {
	return "It runs no check and works offline; sentinel sync fetches other people's reviews.\n\nExamples:\n\n  sentinel status fix/login --format json\n  sentinel status --wait --timeout 1h"
}

func (c *statusCmd) Run(a *app) error {
	change, err := c.loadChange(a)
	if err != nil {
		return c.reportFailure(a, err)
	}
	statusReport, err := status.NewReport(change)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if behindNotice := status.FormatBehindNotice(a.ctx, change); behindNotice != "" {
		statusReport.Notices = append(statusReport.Notices, behindNotice)
	}
	if installed := hooks.Inspect(change.Session.Repo); installed.State != hooks.Installed {
		notice := installed.Detail + "; run " + installed.NextCommand
		if installed.State == hooks.Displaced {
			notice = "the hooks are displaced: " + notice
		}
		statusReport.Notices = append(statusReport.Notices, notice)
	}
	if c.isJSON() {
		err = report.WriteJSON(a.stdout, statusReport)
	} else {
		report.WriteStatus(a.stdout, statusReport)
	}
	switch {
	case change.Status.ForgeError != nil:
		return exitStatusError(problem.Blocked)
	case c.Wait && !statusReport.IsMergeUnlocked && statusReport.State != review.StateMerged:
		return exitStatusError(problem.Refused)
	}
	return err
}

func (c *statusCmd) loadChange(a *app) (*session.Change, error) {
	switch {
	case c.Timeout < 0 || (c.Timeout > 0 && !c.Wait):
		return nil, problem.Usagef("--timeout needs --wait, and a time above zero").WithNextStep("sentinel status --wait --timeout 30m")
	case c.Wait:
		env, err := a.openEnv()
		if err != nil {
			return nil, err
		}
		return status.Wait(a.ctx, env, session.Selector(c.selectorFlags), c.Timeout)
	case c.Online:
		return c.findChange(a, session.OnlineNewest)
	}
	return c.findChange(a, session.Offline)
}
