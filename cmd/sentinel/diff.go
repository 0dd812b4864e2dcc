package main

import (
	"fmt"
	"io"

	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/report"
)

type diffCmd struct {
	selectorFlags
	All bool `help:"Show the whole change."`
	formatFlag
}

func (*diffCmd) Help() string {
	return "It starts from the last review by a person, or else from the last marker, also after a rebase. " +
		"For a named branch it fetches first.\n\nExample:\n\n  sentinel diff fix/login"
}

func (c *diffCmd) Run(a *app) error {
	network := session.Offline
	if c.Branch != "" {
		network = session.OnlineNewest
	}
	change, err := c.findChange(a, network)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if err := change.RequireReviewable(); err != nil {
		return c.reportFailure(a, err)
	}
	lastReview := diff.FindLastReview(change.Status)
	if c.All {
		lastReview = nil
	}
	shown, err := diff.Compute(a.ctx, change, lastReview)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if c.isJSON() {
		return report.WriteJSON(a.stdout, shown)
	}
	return a.writeWithPager(a.stdout, true, func(w io.Writer, style report.Style) {
		fmt.Fprintln(w, report.FormatScope(shown))
		report.WritePatch(w, style, shown.Patch)
		if shown.Since != "" && shown.FileCount == 0 {
			fmt.Fprintln(w, "Add --all to see the whole change.")
		}
	})
}
