package main

import (
	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/hooks/agent"
	"github.com/sentinel-gate/sentinel/hooks/agent/settings"
	"github.com/sentinel-gate/sentinel/internal/git"
)

type agentCmd struct {
	Install   agentInstallCmd   `cmd:"" help:"Add the hooks, the MCP server and a skill to the agents' project settings."`
	Uninstall agentUninstallCmd `cmd:"" help:"Remove what install added."`
	Hook      agentHookCmd      `cmd:"" help:"Handle an agent's hook event. The agent runs this."`
}

func (*agentCmd) Help() string { return "Example:\n\n  sentinel agent install claude codex" }

// settingsEditor is settings.Install or settings.Uninstall.
type settingsEditor func(*git.Repo, []settings.Agent) ([]settings.Edit, error)

type agentsArg struct {
	Agents []string `arg:"" optional:"" name:"agent" help:"claude, codex, cursor, gemini or pi. Default: all of them."`
}

// editSettings applies edit to the selected agents, and prints each changed file.
func (c agentsArg) editSettings(a *app, edit settingsEditor) (agents []settings.Agent, changed bool, err error) {
	agents, err = settings.SelectAgents(c.Agents)
	if err != nil {
		return nil, false, err
	}
	repo, err := a.getRepo()
	if err != nil {
		return nil, false, err
	}
	edits, err := edit(repo, agents)
	if err != nil {
		return nil, false, err
	}
	for _, e := range edits {
		a.printLine("%s %s", e.Verb(), e.Path)
	}
	return agents, len(edits) > 0, nil
}

type agentInstallCmd struct{ agentsArg }

func (*agentInstallCmd) Help() string {
	return "Your own settings stay as they are, and it is safe to repeat.\n\nExample:\n\n  sentinel agent install claude codex"
}

func (c *agentInstallCmd) Run(a *app) error {
	agents, changed, err := c.editSettings(a, settings.Install)
	if err != nil {
		return err
	}
	if changed {
		for _, selected := range agents {
			a.printLine("In %s: %s.", selected.Title, selected.ManualStep)
		}
		a.printLine("Commit these files to share them. Everyone whose agent reads them needs sentinel on PATH.")
	} else {
		a.printLine("Already set up; nothing changed.")
	}
	if hookStatus := hooks.Inspect(a.repo); hookStatus.State != hooks.Installed {
		a.printLine("The git hooks are %s.", hookStatus.State)
		a.printLine("Next: %s", hookStatus.NextCommand)
	}
	return nil
}

type agentUninstallCmd struct{ agentsArg }

func (*agentUninstallCmd) Help() string { return "Example:\n\n  sentinel agent uninstall cursor" }

func (c *agentUninstallCmd) Run(a *app) error {
	_, changed, err := c.editSettings(a, settings.Uninstall)
	if err != nil {
		return err
	}
	if !changed {
		a.printLine("Not set up; nothing changed.")
	}
	return nil
}

type agentHookCmd struct {
	Agent string `arg:"" enum:"claude,codex,cursor,gemini,pi" help:"The agent that sends the event: ${enum}."`
}

func (*agentHookCmd) Help() string {
	return "It reads one event as JSON from standard input.\n\nExample:\n\n  sentinel agent hook claude < event.json"
}

func (c *agentHookCmd) Run(a *app) error { return agent.HandleEvent(a.ctx, c.Agent, a.stdin, a.stdout) }
