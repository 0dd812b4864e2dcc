package main

import (
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/ci"
	"github.com/sentinel-gate/sentinel/internal/report"
)

type ciCmd struct {
	Base string `placeholder:"REF" help:"The branch that the change is to land on. After a push to a protected branch: the commit that it was at before."`
	Head string `placeholder:"REF" help:"The branch or commit that was pushed. Default: the job's, or else HEAD."`
	Part string `enum:"checks,approval,all" default:"all" help:"Evaluate the checks, the approval (which runs none of the change's code), or all."`
	coverageFlags
	reportFlags
}

func (*ciCmd) Help() string {
	return "It needs no flags on GitHub Actions, GitLab CI and Gitea Actions. It reads the rules and the review records " +
		"from the remote, and trusts no cached result.\n\nExamples:\n\n" +
		"  sentinel ci --part checks --format github --output sarif=sentinel.sarif\n  sentinel ci --base \"$BEFORE\" --head main"
}

func (c *ciCmd) Run(a *app) error {
	verdict, err := c.evaluateJob(a)
	action := map[string]string{"checks": "ci checks", "approval": "ci approval", "all": "ci"}[c.Part]
	return c.writeReports(a, report.Text{Action: action}, verdict, err)
}

func (c *ciCmd) evaluateJob(a *app) (gate.Verdict, error) {
	env, err := a.openEnv()
	if err != nil {
		return gate.Verdict{}, err
	}
	requirementByPart := map[string]gate.Requirement{"checks": gate.RequireChecks, "approval": gate.RequireRecords, "all": gate.RequireForLanding}
	return ci.Run(a.ctx, env, ci.Options{Head: c.Head, Base: c.Base, Requirement: requirementByPart[c.Part], ExternalReports: c.buildExternalReports()})
}
