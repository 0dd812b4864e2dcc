package ticket

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

const maxCellBytes = 500

// FormatChecklist returns the generated block for run: a checklist, a table of steps and the commits. It returns "" if no
// step of workflow has a checklist key.
func FormatChecklist(run *state.Run, workflow *workflows.Workflow) string {
	items := slices.DeleteFunc(slices.Clone(workflow.Steps), func(definition workflows.Step) bool {
		return definition.Checklist == "" || run.FindStep(definition.Name) == nil
	})
	if len(items) == 0 {
		return ""
	}
	slices.SortStableFunc(items, func(a, b workflows.Step) int { return strings.Compare(a.Checklist, b.Checklist) })
	var block strings.Builder
	fmt.Fprintf(&block, "## Run %s: %s\n\n", run.ID, run.State)
	for _, item := range items {
		checkMark := " "
		if step := run.FindStep(item.Name); !step.Stale && (step.State == state.Passed || step.State == state.Accepted) {
			checkMark = "x"
		}
		fmt.Fprintf(&block, "- [%s] %s\n", checkMark, escapeCell(item.Checklist))
	}
	block.WriteString("\n| Step | State | Commit | Evidence |\n|---|---|---|---|\n")
	for _, step := range run.Steps {
		evidence := escapeCell(cmp.Or(step.Acceptance, step.Summary))
		fmt.Fprintf(&block, "| %s | %s | %s | %s |\n", escapeCell(string(step.Name)), escapeCell(step.Label()), step.Commit.Short(), evidence)
	}
	if len(run.Commits) > 0 {
		block.WriteString("\n")
	}
	for _, commit := range run.Commits {
		switch {
		case commit.URL != "":
			fmt.Fprintf(&block, "- [%s](<%s>) %s\n", commit.ID.Short(), commit.URL, escapeCell(commit.Subject))
		case commit.Pushed:
			fmt.Fprintf(&block, "- %s %s\n", commit.ID.Short(), escapeCell(commit.Subject))
		default:
			fmt.Fprintf(&block, "- %s %s (not pushed)\n", commit.ID.Short(), escapeCell(commit.Subject))
		}
	}
	return block.String()
}

func escapeCell(value string) string {
	return text.EscapeMarkdown(text.Truncate(strings.Join(strings.Fields(value), " "), maxCellBytes))
}
