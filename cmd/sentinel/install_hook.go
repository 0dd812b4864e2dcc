package main

import (
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/doctor"
	"github.com/sentinel-gate/sentinel/internal/text"
)

type installHookCmd struct {
	Server bool `help:"Install the pre-receive hook of a bare repository."`
}

func (installHookCmd) Help() string {
	return "Existing hooks continue to run. It is safe to repeat.\n\nExample:\n\n  sentinel install-hook"
}

func (c *installHookCmd) Run(a *app) error {
	repo, err := a.getRepo()
	if err != nil {
		return err
	}
	options := hooks.Options{Server: c.Server}
	if err := hooks.Install(a.ctx, repo, options); err != nil {
		return err
	}
	events := options.Events()
	if !c.Server {
		workingTreeEvents, err := a.installWorkingTreeHooks()
		if err != nil {
			return err
		}
		events = append(events, workingTreeEvents...)
	}
	a.printLine("Installed Sentinel's hooks: %s.", strings.Join(events, ", "))
	for _, result := range doctor.ExamineTools(a.ctx, repo) {
		summary, nextStep := text.SanitizeLine(result.Summary), text.SanitizeLine(result.Next)
		switch {
		case !result.Status.OK():
			fmt.Fprintf(a.stderr, "Changes that need %s will be blocked: %s.\nNext: %s\n", result.Name, summary, nextStep)
		case result.Name == doctor.LanguagesResultName:
			for line := range strings.SplitSeq(result.Summary, "\n") {
				a.printLine("%s.", line)
			}
		case nextStep != "":
			a.printLine("%s. To install it: %s", summary, nextStep)
		}
	}
	return nil
}
