package main

import (
	"github.com/sentinel-gate/sentinel/internal/handler/recordsync"
	"github.com/sentinel-gate/sentinel/internal/report"
)

type syncCmd struct {
	Branch string `arg:"" optional:"" help:"A branch whose records are sent even if it is not pushed. Default: the current one."`
	formatFlag
}

func (*syncCmd) Help() string {
	return "It fetches the remote's records, and sends those of one branch and of the changes that the remote already has.\n\n" +
		"Examples:\n\n  sentinel sync && sentinel status\n  sentinel sync fix/login"
}

func (c *syncCmd) Run(a *app) error {
	env, err := a.openEnv()
	if err != nil {
		return c.reportFailure(a, err)
	}
	result, err := recordsync.Run(a.ctx, env, c.Branch)
	switch {
	case err != nil:
		return c.reportFailure(a, err)
	case c.isJSON():
		return report.WriteJSON(a.stdout, result)
	case result.Remote == "":
		a.printLine("There is no remote, so the records stay here.")
	case result.Sent:
		a.printLine("Sent review records to %s, and fetched any that this clone was missing.", result.Remote)
	default:
		a.printLine("This clone has all review records of %s, and had none to send.", result.Remote)
	}
	return nil
}
