package main

import (
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/handler/verify"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
)

type auditCmd struct {
	Log    auditLogCmd    `cmd:"" default:"withargs" help:"Show this clone's log (the default)."`
	Verify auditVerifyCmd `cmd:"" help:"Prove that each commit on the target was approved."`
}

func (*auditCmd) Help() string {
	return "Examples:\n\n  sentinel audit --severity warning --since 720h\n  sentinel audit verify v1.0..main"
}

type auditLogCmd struct {
	Kind     []audit.Kind   `enum:"refusal,skip,push,marker,request,approval,hasty-approval,revocation,objection,dismissal,resolution,waiver,gap,grant,handover,merge,release,workflow,recovery,log-damaged" placeholder:"KIND" help:"Only these kinds: ${enum}."`
	Severity audit.Severity `enum:",info,warning" default:"" help:"Only info, or only warning."`
	Branch   string         `placeholder:"NAME" help:"Only this branch."`
	Actor    string         `placeholder:"EMAIL" help:"Only this person."`
	Change   string         `placeholder:"ID" help:"Only this change."`
	Commit   string         `placeholder:"ID" help:"Only this commit."`
	Since    string         `placeholder:"WHEN" help:"Only since a date (2027-01-31, in UTC) or for a duration (48h)."`
	Limit    uint16         `placeholder:"N" help:"Only the newest N."`
	formatFlag
}

func (*auditLogCmd) Help() string { return "Example:\n\n  sentinel audit --kind refusal --format json" }

func (c *auditLogCmd) Run(a *app) error {
	filter := audit.Filter{Kinds: c.Kind, Severity: c.Severity, Actor: c.Actor, Branch: c.Branch, Change: c.Change, Commit: c.Commit, Limit: int(c.Limit)}
	since, err := parseSince(c.Since)
	if err != nil {
		return c.reportFailure(a, err)
	}
	filter.Since = since
	env, err := a.openEnv()
	if err != nil {
		return c.reportFailure(a, err)
	}
	events, err := verify.ListEvents(a.ctx, env, filter)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if c.isJSON() {
		return report.WriteJSON(a.stdout, struct {
			Version int           `json:"version"`
			Events  []audit.Event `json:"events"`
		}{1, events})
	}
	for _, e := range events {
		a.printLine("%s  %-7s  %-14s  %s  %s %s  %s", e.Time.Format(time.RFC3339), e.Severity, e.Kind, e.Actor, e.Branch, e.Commit.Short(), e.Message)
	}
	return nil
}

// parseSince parses the value of --since: a date, a duration before now, or "" for the zero time.
func parseSince(value string) (time.Time, error) {
	if value == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(value); err == nil {
		return time.Now().Add(-age), nil
	}
	date, err := time.Parse(time.DateOnly, value)
	if err != nil {
		return time.Time{}, problem.Usagef("--since: %q is neither a date such as 2027-01-31 nor a duration such as 48h", value)
	}
	return date, nil
}

type auditVerifyCmd struct {
	Range string `arg:"" optional:"" help:"FROM..TO, or TO for its whole history. Default: the target."`
	formatFlag
}

func (*auditVerifyCmd) Help() string {
	return "It needs only a clone: the proof is the signed records on the remote.\n\nExample:\n\n  sentinel audit verify v1.0..main"
}

func (c *auditVerifyCmd) Run(a *app) error {
	env, err := a.openEnv()
	if err != nil {
		return c.reportFailure(a, err)
	}
	landings, err := verify.Run(a.ctx, env, c.Range)
	if err != nil {
		return c.reportFailure(a, err)
	}
	unapprovedCount := len(slices.DeleteFunc(slices.Clone(landings), func(l verify.Landing) bool { return l.Approved }))
	verdict := checks.Passed
	var exitErr error
	if unapprovedCount > 0 {
		verdict = checks.Failed
		exitErr = exitStatusError(problem.Refused)
	}
	if c.isJSON() {
		if err := report.WriteJSON(a.stdout, struct {
			Version  int              `json:"version"`
			Verdict  checks.Status    `json:"verdict"`
			Landings []verify.Landing `json:"landings"`
		}{1, verdict, landings}); err != nil {
			return err
		}
		return exitErr
	}
	for _, l := range landings {
		if l.Approved {
			a.printLine("%s  approved      %s (%s)", l.Commit.Short(), l.Subject, strings.Join(l.Approvers, ", "))
		} else {
			a.printLine("%s  NOT APPROVED  %s (%s)", l.Commit.Short(), l.Subject, l.Reason)
		}
	}
	a.printLine("%s approved, %s not.", text.FormatCount(len(landings)-unapprovedCount, "change"), text.FormatCount(unapprovedCount, "commit"))
	return exitErr
}
