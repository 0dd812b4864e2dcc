package main

import (
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/check"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/policies"
)

type checkCmd struct {
	Staged bool     `xor:"what,head" help:"Check what is staged, as a commit does."`
	All    bool     `xor:"what" help:"Check every file, old or new."`
	Base   string   `xor:"what" placeholder:"REF" help:"Check against this branch or commit, not the target."`
	Head   string   `xor:"head" placeholder:"REF" help:"Check this branch or commit, not HEAD."`
	Only   []string `placeholder:"NAME" help:"Run only these checks."`
	Policy string   `placeholder:"FILE" help:"Try out this policy in place of the target's."`
	coverageFlags
	reportFlags
}

func (*checkCmd) Help() string {
	return "It evaluates commits or the index, never the working tree, and works offline.\n\nExamples:\n\n" +
		"  sentinel check\n  sentinel check --staged --only secrets,patterns\n  sentinel check --base origin/release --format json"
}

func (c *checkCmd) Run(a *app) error {
	verdict, err := c.runChecks(a)
	return c.writeReports(a, report.Text{Action: "check"}, verdict, err)
}

func (c *checkCmd) runChecks(a *app) (gate.Verdict, error) {
	options := check.Options{Selector: session.Selector{Branch: c.Head, Base: c.Base}, Staged: c.Staged, All: c.All, Only: c.Only, ExternalReports: c.buildExternalReports()}
	if c.Policy != "" {
		data, err := a.readFile(c.Policy, git.MaxConfigBytes)
		if err != nil {
			return gate.Verdict{}, problem.Usagef("cannot read the policy: %w", err)
		}
		options.Policy, err = policies.Parse(c.Policy, data)
		if err != nil {
			return gate.Verdict{}, err
		}
	}
	env, err := a.openEnv()
	if err != nil {
		return gate.Verdict{}, err
	}
	options.Skip, err = evaluation.ReadSkippedChecks()
	if err != nil {
		return gate.Verdict{}, err
	}
	return check.Run(a.ctx, env, options)
}
