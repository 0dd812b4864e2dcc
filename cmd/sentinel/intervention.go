package main

import (
	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
)

type acceptCmd struct {
	Check string `arg:"" help:"The check that is blocked or inconclusive, or review."`
	selectorFlags
	reasonFlag
	signedFlags
}

func (*acceptCmd) Help() string {
	return "It holds for this content only, and never for a check that fails.\n\nExample:\n\n  sentinel accept coverage fix/login -m 'The tests need hardware; I ran them'"
}

func (c *acceptCmd) Run(a *app) error {
	return c.runAsApprover(a, c.selectorFlags, "Accepted a gap in", func(change *session.Change, approver session.Approver) error {
		return approve.AcceptCheck(a.ctx, change, approver, c.Check, c.Reason)
	})
}

type grantCmd struct {
	selectorFlags
	Rounds int     `placeholder:"N" help:"How many more rounds. Default: what one more review needs."`
	Budget float64 `placeholder:"USD" help:"How much more budget."`
	Reason string  `short:"m" aliases:"message" default:"more review" placeholder:"TEXT" help:"Why. It goes on record."`
	signedFlags
}

func (*grantCmd) Help() string { return "Example:\n\n  sentinel grant fix/login --rounds 2" }

func (c *grantCmd) Run(a *app) error {
	return c.runAsApprover(a, c.selectorFlags, "Granted more review of", func(change *session.Change, approver session.Approver) error {
		return approve.Grant(a.ctx, change, approver, c.Rounds, c.Budget, c.Reason)
	})
}

type handOverCmd struct {
	selectorFlags
	reasonFlag
	formatFlag
}

func (*handOverCmd) Help() string {
	return "An agent that cannot make the checks pass says so with this, and may then stop. No refusal is lifted.\n\n" +
		"Example:\n\n  sentinel hand-over -m 'TestUpload needs credentials that I do not have'"
}

func (c *handOverCmd) Run(a *app) error {
	change, err := c.findChange(a, session.Offline)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if err := marker.HandOver(a.ctx, change, c.Reason); err != nil {
		return c.reportFailure(a, err)
	}
	return c.printOutcome(a, change, "%s is left to a person.", change.Name())
}
