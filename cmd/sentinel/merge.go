package main

import (
	"github.com/sentinel-gate/sentinel/internal/handler/merge"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/report"
)

type mergeCmd struct {
	selectorFlags
	messageFlags
	formatFlag
}

func (*mergeCmd) Help() string {
	return "It runs the checks on the merged result, and lands one commit on the remote. Without a message it takes the request's description.\n\n" +
		"Example:\n\n  sentinel merge fix/login -m 'Retry logins that time out'"
}

func (c *mergeCmd) Run(a *app) error {
	summary, err := c.readMessage(a)
	if err != nil {
		return c.reportFailure(a, err)
	}
	change, err := c.findChange(a, session.OnlineNewest)
	if err != nil {
		return c.reportFailure(a, err)
	}
	verdict, err := merge.Run(a.ctx, change, summary)
	return c.printVerdict(a, report.Text{Action: "merge", Headline: verdict.Passed(), Brief: true}, verdict, err)
}
