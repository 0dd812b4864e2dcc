package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// leaseMargin is added to the longest timeout of the running steps to give the lease duration.
const leaseMargin = 5 * time.Minute

// summarizeRun derives the run's State, Reason, NextCommand, Cost and Lease from its steps.
func (s *Scheduler) summarizeRun(run *state.Run, tick Tick) {
	run.Lease = state.Lease{}
	run.Cost = 0
	var longestTimeout time.Duration
	for i, step := range run.Steps {
		run.Cost += step.Cost
		if step.State == state.Running {
			longestTimeout = max(longestTimeout, time.Duration(s.workflow.Steps[i].Timeout))
		}
	}
	failedIndex := slices.IndexFunc(run.Steps, s.failsRun)
	deadLetter := findFirstStep(run, state.DeadLetter)
	sentBack := findFirstStep(run, state.SentBack)
	waiting := findFirstStep(run, state.Waiting)
	resumeCommand := run.FormatCommand("resume")
	switch {
	case run.HasStepInState(state.Running):
		setStatus(run, state.Running, "", resumeCommand)
		run.Lease = state.Lease{CloneID: tick.CloneID, ExpiresAt: tick.Now.Add(longestTimeout + leaseMargin)}
	case failedIndex >= 0:
		setStatus(run, state.Failed, formatReason(&run.Steps[failedIndex]), "")
	case deadLetter != nil:
		setStatus(run, state.DeadLetter, formatReason(deadLetter), deadLetter.NextCommand)
	case sentBack != nil && run.Author == workflows.Person:
		setStatus(run, state.Waiting, formatReason(sentBack), sentBack.NextCommand)
	case waiting != nil && sentBack == nil:
		setStatus(run, state.Waiting, formatReason(waiting), cmp.Or(waiting.NextCommand, resumeCommand))
	case tick.Interrupted || sentBack != nil || run.HasStepInState(state.Pending):
		setStatus(run, state.Waiting, "the run is ready to resume", resumeCommand)
	default:
		lastPassed := findLastPassedStep(run)
		setStatus(run, state.Passed, formatReason(lastPassed), lastPassed.NextCommand)
	}
}

func setStatus(run *state.Run, status state.Status, reason, nextCommand string) {
	run.State = status
	run.Reason = reason
	run.NextCommand = nextCommand
}

func formatReason(step *state.Step) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", step.Name, step.Summary), ": ")
}

func findFirstStep(run *state.Run, status state.Status) *state.Step {
	for i := range run.Steps {
		if run.Steps[i].State == status {
			return &run.Steps[i]
		}
	}
	return nil
}

// findLastPassedStep returns the last step in state Passed, or the first step if none has passed.
func findLastPassedStep(run *state.Run) *state.Step {
	for i, step := range slices.Backward(run.Steps) {
		if step.State == state.Passed {
			return &run.Steps[i]
		}
	}
	return &run.Steps[0]
}
