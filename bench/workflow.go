package main

import (
	"fmt"
	"strings"
)

// extraWorkflowSteps is the number of steps that the long workflows have in addition to the first.
const extraWorkflowSteps = 20

// setUpWorkflows times workflows of no-op steps. The difference from the one-step workflow is the engine's
// overhead.
func setUpWorkflows(b *benchmarkRun) []*benchmarkCase {
	generateWorkflow := func(isShared bool, stepCount int) string {
		var builder strings.Builder
		fmt.Fprintf(&builder, "shared: %t\nsteps:\n", isShared)
		for i := range stepCount {
			fmt.Fprintf(&builder, "  - {name: s%d, type: command, run: 'true'}\n", i)
		}
		return builder.String()
	}
	benchCase := b.newSentinelCase(b.createSourceRepository(func(generator *historyGenerator) {
		tree := generator.commitTree(700, 5)
		generator.addFile(".sentinel/workflows/one.yml", generateWorkflow(false, 1))
		generator.addFile(".sentinel/workflows/local.yml", generateWorkflow(false, 1+extraWorkflowSteps))
		generator.addFile(".sentinel/workflows/shared.yml", generateWorkflow(true, 1+extraWorkflowSteps))
		generator.commitEdits(tree, 1)
	}))
	benchCase.writeFile("ticket.md", "# Do nothing\n")
	newWorkflowRun := func(title, name string, stepCount int) *benchmarkCase {
		run := benchCase.newTimedCommand(title, nil, b.sentinel, "run", "start", name, "--ticket", "ticket.md")
		run.extraStepCount = stepCount
		return run
	}
	return []*benchmarkCase{
		newWorkflowRun("1 step", "one", 0),
		newWorkflowRun("21 steps", "local", extraWorkflowSteps),
		newWorkflowRun("21 steps, each pushed", "shared", extraWorkflowSteps),
	}
}
