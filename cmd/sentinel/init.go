package main

import (
	"strings"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/setup"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

type initCmd struct {
	Strict bool   `help:"Require the exact commit in a marker, no lint finding, no open comment, and only signed squashes."`
	Force  bool   `help:"Replace an existing policy."`
	Key    string `placeholder:"FILE" help:"List this SSH key as yours, among the approvers."`
	pipelineFlags
}

func (*initCmd) Help() string {
	return "Sentinel works without a policy; this gives you one to edit, with the tools that it finds and the jobs of " +
		"lefthook, husky, lint-staged or pre-commit.\n\nExample:\n\n  sentinel init --strict --key ~/.ssh/id_ed25519.pub"
}

func (c *initCmd) Run(a *app) error {
	repo, err := a.getRepo()
	if err != nil {
		return err
	}
	pipeline, err := c.resolvePipeline(a)
	if err != nil {
		return err
	}
	survey, err := setup.WritePolicy(a.ctx, repo, setup.Options{Strict: c.Strict, Force: c.Force, Pipeline: pipeline})
	switch {
	case err != nil:
		return err
	case survey != nil:
		a.printSurvey(survey)
		a.printLine("Wrote %s.", policies.File)
	case c.Strict:
		return problem.Usagef("%s is there already", policies.File).WithNextStep("sentinel init --strict --force, to replace it")
	default:
		a.printLine("%s is there already, and is valid.", policies.File)
	}
	if err := a.writePipeline(pipeline); err != nil {
		return err
	}
	if c.Key != "" {
		return (&approverAddCmd{keyFlag: keyFlag{c.Key}, NoCommit: true}).Run(a)
	}
	a.printLine("Next: commit it. It is in force once it has landed on the target branch.")
	return nil
}

func (a *app) printSurvey(survey *setup.DetectionResult) {
	if len(survey.Detected) > 0 {
		a.printLine("Found %s.", strings.Join(survey.Detected, ", "))
	}
	printOutcomes := func(heading string, outcomes []setup.ImportOutcome) {
		for i, outcome := range outcomes {
			if i == 0 || outcome.File != outcomes[i-1].File {
				a.printLine("%s from %s:", heading, outcome.File)
			}
			a.printLine("  %s: %s", text.Truncate(strings.Join(strings.Fields(outcome.Job), " "), 80), outcome.Result)
		}
	}
	printOutcomes("Imported", survey.Imported)
	printOutcomes("Not imported", survey.Skipped)
	if len(survey.Imported) > 0 {
		a.printLine("The old hooks are untouched. Run sentinel install-hook in each clone before you remove them.")
	}
}
