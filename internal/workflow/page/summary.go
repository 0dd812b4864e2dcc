package page

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// actionPanel is the panel at the top of the page that lists the reader's next commands.
type actionPanel struct {
	Title        string
	ApprovalStep *state.Step // the step that waits for an approval or a release, or nil
	Actions      []action
}

type action struct{ Label, Command string }

// buildActionPanel generates the commands for an approval instead of using the run's NextCommand, which is untrusted.
func buildActionPanel(source Source) actionPanel {
	run := source.Run
	step := FindApprovalStep(run)
	if step == nil {
		panel := actionPanel{Title: map[state.Status]string{
			state.Running: "The run is in progress", state.Waiting: "The run is waiting", state.DeadLetter: "A step needs a person",
			state.Passed: "The run has passed", state.Failed: "The run has failed", state.Cancelled: "The run was cancelled",
		}[run.State]}
		if run.NextCommand != "" {
			panel.Actions = []action{{"Next", run.NextCommand}}
		}
		return panel
	}
	runID := text.QuoteShellWord(string(run.ID))
	resume := action{"Then resume the run", "sentinel run resume " + runID}
	if step.WaitReason == state.WaitForRelease {
		release := action{"To release it", "sentinel run release " + runID}
		return actionPanel{Title: "Your approval of the release is needed", ApprovalStep: step, Actions: []action{release, resume}}
	}
	branch := text.QuoteShellWord(run.Branch)
	approve := action{"To approve", "sentinel approve " + branch}
	if source.Change != nil && source.Change.Rules.Policy.Approval.Forge {
		approve.Label = "Approve the pull request on the forge, or sign with"
	}
	refuse := action{"To refuse", "sentinel request-changes " + branch + " -m REASON"}
	return actionPanel{Title: "Your approval is needed", ApprovalStep: step, Actions: []action{approve, refuse, resume}}
}

// FindApprovalStep returns the step at which run is waiting for an approval or a release, or nil.
func FindApprovalStep(run *state.Run) *state.Step {
	index := slices.IndexFunc(run.Steps, func(step state.Step) bool {
		return step.State == state.Waiting && (step.WaitReason == state.WaitForApproval || step.WaitReason == state.WaitForRelease)
	})
	if index < 0 || run.State != state.Waiting {
		return nil
	}
	return &run.Steps[index]
}

// warning is an entry of the list "Look at these first". Anchor is the id of the element that it links to.
type warning struct{ Text, Anchor string }

func listWarnings(data *templateData, findings []finding) []warning {
	var warnings []warning
	addWarning := func(anchor, format string, args ...any) {
		warnings = append(warnings, warning{Text: fmt.Sprintf(format, args...), Anchor: anchor})
	}
	if data.NewerTip != "" {
		addWarning("ask", "The branch has moved on to %s, which this page does not show", data.NewerTip.Short())
	}
	if data.ChangeError != nil {
		addWarning("diff", "The diff is missing from this page")
	} else if data.Diff.Truncated {
		addWarning("diff", "The diff is too large to show in full")
	}
	if editCount := len(data.GateEdits) + data.OmittedGateEdits; editCount > 0 {
		addWarning("gate", "%s to the gate itself", text.FormatCount(editCount, "edit"))
	}
	if blocking, _ := partitionBlocking(findings); len(blocking) > 0 {
		addWarning(blocking[0].Anchor, "%s open", text.FormatCount(len(blocking), "blocking finding"))
	}
	staleCount := 0
	for i, step := range data.Steps {
		anchor := fmt.Sprint("step-", i)
		switch {
		case step.State == state.Accepted:
			addWarning(anchor, "%s did not pass, and was accepted", step.Name)
		case step.State == state.Failed, step.State == state.DeadLetter, step.State == state.SentBack:
			addWarning(anchor, "%s did not pass", step.Name)
		case step.State == state.Passed && step.Stale:
			staleCount++
		}
	}
	if len(data.Deferrals) > 0 {
		addWarning("steps", "Findings were deferred, and block the release until they are closed")
	}
	if staleCount > 0 {
		addWarning("steps", "%s passed on an earlier commit only", text.FormatCount(staleCount, "step"))
	}
	if data.Coverage != nil && data.Coverage.UncoveredLineCount > 0 {
		addWarning("diff", "%s that no test reached", text.FormatCount(data.Coverage.UncoveredLineCount, "changed line"))
	}
	return warnings
}
