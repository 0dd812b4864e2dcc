package main

// command is an entry in the help. flags points to a kong struct, which has a
// Run(*app) method and a Help method that gives an example.
type command struct {
	name  string
	group string // empty for a command that only other programs call
	help  string
	flags any
}

func listCommands() []command {
	return []command{
		{"install-hook", "Set up", "Install the git hooks in this clone.", &installHookCmd{}},
		{"uninstall-hook", "Set up", "Remove the git hooks from this clone.", &uninstallHookCmd{}},
		{"init", "Set up", "Write a short policy.", &initCmd{}},
		{"policy", "Set up", "Show the effective policy, or its JSON Schema.", &policyCmd{}},
		{"approver", "Set up", "Add or list the people who can approve.", &approverCmd{}},
		{"agent", "Set up", "Set up coding agents: a guard, the MCP server and a skill.", &agentCmd{}},
		{"doctor", "Set up", "Verify the hooks, tools and policy, and repair what is missing.", &doctorCmd{}},
		{"completion", "Set up", "Print a script that completes commands in a shell.", &completionCmd{}},
		{"check", "Check", "Run the checks on this branch, or on what is staged.", &checkCmd{}},
		{"fix", "Check", "Run the formatters and safe lint fixes.", &fixCmd{}},
		{"ci", "Check", "Run the whole gate in CI.", &ciCmd{}},
		{"publish", "Check", "Post a verdict's findings on the pull request.", &publishCmd{}},
		{"status", "Review", "Show the state of a change, and the next step.", &statusCmd{}},
		{"review", "Review", "Run the policy's reviewer, and record its verdict.", &reviewCmd{}},
		{"mark", "Review", "Record that a change has been reviewed.", &markCmd{}},
		{"request-review", "Review", "Run every check, then push the branch and ask for approval.", &requestReviewCmd{}},
		{"diff", "Review", "Show what has not been reviewed yet.", &diffCmd{}},
		{"findings", "Review", "List a change's findings.", &findingsCmd{}},
		{"resolve", "Review", "Close a finding that has been fixed.", &resolveCmd{}},
		{"hand-over", "Review", "Leave a change to a person.", &handOverCmd{}},
		{"merge", "Review", "Squash an approved change into its target.", &mergeCmd{}},
		{"sync", "Review", "Exchange review records with the remote.", &syncCmd{}},
		{"run", "Review", "Take a change through a workflow, from a ticket to a reviewed branch or a release.", &runCmd{}},
		{"approve", "Sign", "Read a change and approve it.", &approveCmd{}},
		{"request-changes", "Sign", "Keep a change from landing until it is changed.", &requestChangesCmd{}},
		{"dismiss", "Sign", "Dismiss a request for changes.", &dismissCmd{}},
		{"waive", "Sign", "Waive a finding without a fix.", &waiveCmd{}},
		{"accept", "Sign", "Let a change proceed although a check gives no verdict.", &acceptCmd{}},
		{"grant", "Sign", "Allow more rounds of review, or more budget.", &grantCmd{}},
		{"audit", "Audit", "Show the log, or prove that history was approved.", &auditCmd{}},
		{"stats", "Audit", "Show statistics on reviews, their cost, and refusals.", &statsCmd{}},
		{"mcp", "Set up", "Serve the gate to a coding agent, over the Model Context Protocol.", &mcpCmd{}},
		{"complete", "", "Complete a command line.", &completeCmd{}},
		{"hook", "", "Run a git hook.", &hookCmd{}},
	}
}
