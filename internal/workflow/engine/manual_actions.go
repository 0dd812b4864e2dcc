package engine

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

func newUnknownStepError(run *state.Run, name workflows.Name) error {
	return problem.Usagef("run %s has no step %q", run.ID, name).WithNextStep(run.FormatCommand("show"))
}

// ValidateRetry returns an error if the run cannot be retried. name is an additional step to run again, or "".
func (s *Scheduler) ValidateRetry(run *state.Run, name workflows.Name) error {
	switch {
	case name != "" && run.FindStep(name) == nil:
		return newUnknownStepError(run, name)
	case run.IsMerged() && s.precedesMerge(name):
		return problem.Refusedf("the change has been merged, so step %s cannot run again", name).WithNextStep(run.FormatCommand("resume"))
	case name == "" && run.State != state.DeadLetter:
		return problem.Usagef("run %s has no dead-lettered step", run.ID).WithNextStep(run.FormatCommand("resume"))
	}
	return nil
}

// RetrySteps resets the dead-lettered steps and the named step, or every step if the ticket changed before the merge.
// It allows one more send-back if none is left.
func (s *Scheduler) RetrySteps(run state.Run, name workflows.Name, ticketChanged bool) state.Run {
	run = run.Clone()
	for i := range run.Steps {
		step := &run.Steps[i]
		if step.State == state.DeadLetter || step.Name == name || (ticketChanged && !run.IsMerged()) {
			step.Reset()
			step.TotalAttempts %= maxTotalAttempts + 1
		}
	}
	run.GrantedRounds = max(run.GrantedRounds, run.Rounds+1-int(s.workflow.SendBacks))
	run.SentFindingIDs = nil
	return run
}

// ValidateAcceptance returns an error unless an approver may accept the named step without a pass.
func (s *Scheduler) ValidateAcceptance(run *state.Run, name workflows.Name) error {
	step := run.FindStep(name)
	switch {
	case step == nil:
		return newUnknownStepError(run, name)
	case step.State != state.DeadLetter || (step.Result != checks.Blocked && step.Result != checks.Inconclusive):
		return problem.Refusedf("only a dead-lettered step that is blocked or inconclusive can be accepted, and %s is not one", name).
			WithNextStep(run.FormatCommand("show"))
	case step.Stale:
		return problem.Refusedf("step %s has not run on the current commit", name).WithNextStep(run.FormatCommand("retry"))
	case requiresSignature(s.workflow.Steps[s.workflow.StepIndex(name)]) && len(step.Gaps) == 0:
		return problem.Refusedf("step %s requires a signature and cannot be bypassed", name).WithNextStep(run.FormatCommand("retry"))
	}
	return nil
}

// AcceptStep records a signed acceptance of the named step, which must satisfy ValidateAcceptance.
func (s *Scheduler) AcceptStep(run state.Run, name workflows.Name, approver, reason string) state.Run {
	run = run.Clone()
	index := s.workflow.StepIndex(name)
	definition := s.workflow.Steps[index]
	step := &run.Steps[index]
	// These steps do more than run checks, so they run again. The gate now accepts the gaps in their checks.
	if requiresSignature(definition) || (definition.Do == workflows.CI && len(step.Gaps) > 0) {
		step.Reset()
		return run
	}
	step.State = state.Accepted
	step.NextCommand = ""
	step.Acceptance = fmt.Sprintf("%s, which %s has accepted: %s", step.Result, approver, reason)
	return run
}

// ValidateWaiver returns an error unless the run has a finding with the given id.
func ValidateWaiver(run *state.Run, findingID string) error {
	isInStep := slices.ContainsFunc(run.Steps, func(step state.Step) bool { return state.HasFinding(step.Findings, findingID) })
	isDeferred := slices.ContainsFunc(run.Deferrals, func(deferral state.Deferral) bool {
		return state.HasFinding(deferral.Findings, findingID)
	})
	if !isInStep && !isDeferred && !state.HasFinding(run.FindingsToFix, findingID) {
		return problem.Usagef("run %s has no finding %q", run.ID, findingID).WithNextStep(run.FormatCommand("show"))
	}
	return nil
}

// ApplyWaivers marks the waived findings, and unblocks each stopped step that has no blocking finding left.
func ApplyWaivers(run state.Run, waivers []state.Waiver) state.Run {
	run = run.Clone()
	state.MarkWaived(run.FindingsToFix, waivers)
	for _, deferral := range run.Deferrals {
		state.MarkWaived(deferral.Findings, waivers)
	}
	for i := range run.Steps {
		step := &run.Steps[i]
		state.MarkWaived(step.Findings, waivers)
		isStopped := step.State == state.DeadLetter || step.State == state.SentBack
		switch {
		case !isStopped || step.Result != checks.Failed || state.HasBlocking(step.Findings):
		case step.Type == workflows.Role && !step.Stale:
			step.State = state.Accepted
			step.NextCommand = ""
			step.Acceptance = "failed, and its findings are waived"
		default:
			step.Reset()
		}
	}
	return run
}

// RequeueRelease makes the step that waits for a release signature pending, and returns its zone.
func (s *Scheduler) RequeueRelease(run state.Run) (state.Run, workflows.Name, error) {
	index := slices.IndexFunc(run.Steps, func(step state.Step) bool {
		return step.State == state.Waiting && step.WaitReason == state.WaitForRelease
	})
	if index < 0 || !run.IsMerged() {
		return run, "", problem.Usagef("run %s has no release that awaits approval", run.ID).WithNextStep(run.FormatCommand("show"))
	}
	run = run.Clone()
	run.Steps[index].State = state.Pending
	return run, s.workflow.Steps[index].Zone, nil
}

// SuspendRun recomputes the run's state after a manual action without starting a step. A step in state Running belonged to
// a process that was killed, and becomes pending.
func (s *Scheduler) SuspendRun(run state.Run) state.Run {
	run = run.Clone()
	for i := range run.Steps {
		if run.Steps[i].State == state.Running {
			run.Steps[i].State = state.Pending
		}
	}
	s.summarizeRun(&run, Tick{Interrupted: true})
	return run
}
