package main

import (
	"fmt"

	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
)

type reviewCmd struct {
	selectorFlags
	messageFlags
	formatFlag
}

func (*reviewCmd) Help() string {
	return "After an approval, the reviewer reads only what is new. Nothing runs if neither the content nor the description has changed.\n\n" +
		"Examples:\n\n  sentinel review -m 'Retry uploads that time out'\n  sentinel review fix/login --format json"
}

func (c *reviewCmd) Run(a *app) error {
	result, err := c.runReview(a)
	switch {
	case err != nil:
		return c.reportFailure(a, err)
	case c.isJSON():
		err = report.WriteJSON(a.stdout, result)
	default:
		report.WriteReviewRound(a.stdout, result)
	}
	if !result.Passed() {
		return exitStatusError(result.ExitStatus())
	}
	return err
}

func (c *reviewCmd) runReview(a *app) (marker.ReviewReport, error) {
	description, err := c.readMessage(a)
	if err != nil {
		return marker.ReviewReport{}, err
	}
	env, err := a.openEnv()
	if err != nil {
		return marker.ReviewReport{}, err
	}
	change, err := marker.FindChange(a.ctx, env, session.Selector(c.selectorFlags))
	if err != nil {
		return marker.ReviewReport{}, err
	}
	return marker.Review(a.ctx, change, description, func(reviewer string, d diff.Diff) {
		fmt.Fprintf(a.stderr, "%s is reading %s (+%d -%d)\n", text.SanitizeLine(reviewer), text.FormatCount(d.FileCount, "file"), d.AddedLines, d.RemovedLines)
	})
}
