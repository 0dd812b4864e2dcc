package main

import (
	"os"
	"time"

	"github.com/sentinel-gate/sentinel/internal/mcpserver"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

type mcpCmd struct {
	Poll time.Duration `default:"5s" placeholder:"TIME" help:"The interval for checking whether merging is unlocked; the remote is queried a sixth as often. 0 turns it off. Default: 5s."`
}

func (*mcpCmd) Help() string {
	return "An agent starts it, and communicates with it on standard input and output. No tool approves or waives.\n\n" +
		"Example, which sentinel agent install puts in the agent's settings:\n\n  sentinel mcp"
}

func (c *mcpCmd) Run(a *app) error {
	if c.Poll < 0 {
		return problem.Usagef("--poll must not be negative")
	}
	// Only the protocol may use stdin and stdout, and git must not prompt on the agent's terminal.
	os.Stdin = nil
	os.Stdout = a.stderr
	if err := os.Setenv("GIT_TERMINAL_PROMPT", "0"); err != nil {
		return err
	}
	return mcpserver.Serve(a.ctx, a.stdin, a.stdout, c.Poll)
}
