package main

import (
	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
)

type requestChangesCmd struct {
	selectorFlags
	Message string `short:"m" required:"" placeholder:"TEXT" help:"What must change."`
	findingsFlag
	signedFlags
}

func (*requestChangesCmd) Help() string {
	return "The request stands until you approve the change, or it is dismissed.\n\nExample:\n\n  sentinel request-changes fix/login -m 'Test the time-out'"
}

func (c *requestChangesCmd) Run(a *app) error {
	findings, err := c.readFindings(a)
	if err != nil {
		return c.reportFailure(a, err)
	}
	return c.runAsApprover(a, c.selectorFlags, "Asked for changes to", func(change *session.Change, approver session.Approver) error {
		return approve.RequestChanges(a.ctx, change, approver, c.Message, findings.Comments)
	})
}

type reasonFlag struct {
	Reason string `short:"m" aliases:"message" required:"" placeholder:"TEXT" help:"Why. It goes on record."`
}

type dismissCmd struct {
	selectorFlags
	By string `placeholder:"EMAIL" help:"Dismiss only this person's request. Default: all."`
	reasonFlag
	signedFlags
}

func (*dismissCmd) Help() string {
	return "Example:\n\n  sentinel dismiss fix/login --by ada@example.com -m 'Done as asked; Ada is away'"
}

func (c *dismissCmd) Run(a *app) error {
	return c.runAsApprover(a, c.selectorFlags, "Dismissed the request for changes to", func(change *session.Change, approver session.Approver) error {
		return approve.Dismiss(a.ctx, change, approver, c.By, c.Reason)
	})
}
