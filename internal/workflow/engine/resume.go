package engine

import (
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// ExternalCommit is a tip of the run's branch that no step created.
type ExternalCommit struct {
	ID git.ID
	// ContainsHead and ContainsBuild are set if the candidate and the build step's commit, respectively, are ancestors of ID.
	ContainsHead  bool
	ContainsBuild bool
}

// AdoptCommit makes an external commit the candidate, and resets the steps whose results it invalidates.
func (s *Scheduler) AdoptCommit(run state.Run, commit ExternalCommit) state.Run {
	run = run.Clone()
	if !commit.ContainsHead || run.HasStepInState(state.SentBack) {
		s.resetStepsAfterBuild(&run) // the steps' commits were dropped, or the author has responded to their findings
	}
	for i, definition := range s.workflow.Steps {
		isBuildDropped := definition.Builds && !commit.ContainsHead && !commit.ContainsBuild
		mayChangeBump := definition.Do == workflows.Version
		if run.Steps[i].State == state.Passed && (isBuildDropped || mayChangeBump) {
			run.Steps[i].Reset()
		}
	}
	s.replaceCandidate(&run, commit.ID)
	return run
}

// RequeueSteps makes running and waiting steps pending. It also requeues finished human gates and merges, because the
// stored state is not evidence of an approval.
func (s *Scheduler) RequeueSteps(run state.Run) state.Run {
	run = run.Clone()
	for i, definition := range s.workflow.Steps {
		step := &run.Steps[i]
		switch {
		case step.State == state.Running, step.State == state.Waiting:
			step.State = state.Pending
		case step.IsDone() && requiresSignature(definition) && definition.Type != workflows.Promotion:
			step.State = state.Pending
			step.Attempts = 0
			step.TotalAttempts = max(step.TotalAttempts-1, 0)
		}
	}
	return run
}

// requiresSignature reports whether the step can pass only with a signature that the gate has verified.
func requiresSignature(definition workflows.Step) bool {
	return definition.Type == workflows.Human || definition.Do == workflows.Merge || definition.Approval
}

// Signatures summarizes the verified signed records of the run's change.
type Signatures struct {
	AcceptedGaps     []string
	WaivedFindingIDs []string
	ReleasedZones    []string
	// Consumed is set once the branch has landed, after which its records are no longer visible.
	Consumed bool
}

// FormatGapSubject returns the subject that identifies a step in a signed acceptance.
func FormatGapSubject(name workflows.Name) string { return "step:" + string(name) }

// NeedsSignatures reports whether the run has an accepted or released step for ResetUnsignedSteps to verify.
func (s *Scheduler) NeedsSignatures(run *state.Run) bool {
	for i, definition := range s.workflow.Steps {
		if run.Steps[i].State == state.Accepted || (definition.Approval && run.Steps[i].IsDone()) {
			return true
		}
	}
	return false
}

// ResetUnsignedSteps resets the steps that the run marks as accepted or released without a matching signature.
func (s *Scheduler) ResetUnsignedSteps(run state.Run, signatures Signatures) state.Run {
	run = run.Clone()
	isWaived := func(finding review.Thread) bool { return slices.Contains(signatures.WaivedFindingIDs, finding.ID) }
	for i, definition := range s.workflow.Steps {
		step := &run.Steps[i]
		isDeferred := definition.Deferrable && run.FindDeferral(step.Name) != nil
		switch {
		case definition.Approval && step.IsDone():
			if !slices.Contains(signatures.ReleasedZones, string(definition.Zone)) {
				step.Reset()
			}
		case step.State != state.Accepted, signatures.Consumed, run.IsMerged() && s.precedesMerge(step.Name):
		case slices.Contains(signatures.AcceptedGaps, FormatGapSubject(step.Name)):
		case step.Result == checks.Failed && (isDeferred || slices.ContainsFunc(step.Findings, isWaived)):
		default:
			run.Notices = append(run.Notices, "no approver has signed for "+string(step.Name)+", so it has run again")
			step.Reset()
		}
	}
	return run
}
