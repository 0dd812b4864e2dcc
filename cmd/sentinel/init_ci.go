package main

import (
	"golang.org/x/term"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/setup"
)

// pipelineFlags are the flags of init that select a CI pipeline.
type pipelineFlags struct {
	CI             *string `name:"ci" enum:"github,gitlab,gitea" placeholder:"FORGE" help:"Also write a pipeline for github, gitlab or gitea."`
	Source         string  `placeholder:"URL" help:"The git URL that the pipeline builds Sentinel from."`
	ForgeApprovals *bool   `negatable:"" help:"Count reviews on the forge as approvals. On a terminal, --ci asks."`
}

// resolvePipeline returns the pipeline that the flags select. Without --ci it is the zero value.
func (f pipelineFlags) resolvePipeline(a *app) (setup.Pipeline, error) {
	if f.CI == nil {
		if f.Source != "" || f.ForgeApprovals != nil {
			return setup.Pipeline{}, problem.Usagef("--source and --forge-approvals go with --ci").WithNextStep("sentinel init --ci github|gitlab|gitea")
		}
		return setup.Pipeline{}, nil
	}
	pipeline := setup.Pipeline{Forge: *f.CI, Source: f.Source}
	if f.ForgeApprovals != nil {
		pipeline.ForgeApprovals = *f.ForgeApprovals
	} else if term.IsTerminal(int(a.stdin.Fd())) {
		isConfirmed, err := a.promptYesNo("Count reviews on " + pipeline.Forge + " as approvals, so that people and bots need neither a key nor the hooks?")
		if err != nil {
			return setup.Pipeline{}, err
		}
		pipeline.ForgeApprovals = isConfirmed
	}
	return pipeline, nil
}

func (a *app) writePipeline(pipeline setup.Pipeline) error {
	if pipeline.Forge == "" {
		return nil
	}
	messages, err := setup.WritePipeline(a.ctx, a.repo, pipeline)
	for _, message := range messages { // files can have been written before an error
		a.printLine("%s", message)
	}
	return err
}
