package main

import (
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/doctor"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
)

type doctorCmd struct {
	Fix bool `help:"Reinstall the hooks, install a missing golangci-lint and warm the caches."`
	formatFlag
}

func (*doctorCmd) Help() string { return "Examples:\n\n  sentinel doctor\n  sentinel doctor --fix" }

func (c *doctorCmd) Run(a *app) error {
	repo, err := a.getRepo()
	if err != nil {
		return c.reportFailure(a, err)
	}
	var verdict gate.Verdict
	if c.Fix {
		verdict = doctor.Fix(a.ctx, repo, report.NewProgress(a.stderr), a.stderr)
	} else {
		verdict = doctor.Examine(a.ctx, repo)
	}
	if c.isJSON() {
		err = report.WriteJSON(a.stdout, verdict)
	} else {
		printSetupReport(a, verdict)
	}
	switch verdict.Outcome {
	case checks.Failed:
		return exitStatusError(problem.Usage)
	case checks.Blocked:
		return exitStatusError(problem.Blocked)
	}
	return err
}

func printSetupReport(a *app, verdict gate.Verdict) {
	for _, result := range verdict.Checks {
		name, status := result.Name, result.Status
		for line := range strings.SplitSeq(result.Summary, "\n") {
			a.printLine("%-13s %-7s %s", name, status, line)
			name, status = "", ""
		}
		if result.Next != "" && result.Next != verdict.Next {
			a.printLine("%21s to fix: %s", "", result.Next)
		}
	}
	if verdict.Next != "" {
		a.printLine("Next: %s", verdict.Next)
	}
}
