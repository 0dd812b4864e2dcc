// Package engine is the workflow scheduler. Every method is a pure function: it takes a run and observed facts, including
// the time, and returns the next run without modifying its arguments or doing I/O.
package engine

import (
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// Scheduler computes the state transitions of runs of one workflow. Except where noted, its methods require a run that
// AlignSteps has aligned with that workflow.
type Scheduler struct {
	workflow      *workflows.Workflow
	defaultTarget string
	dependencies  [][]int // for each step, the indexes of its transitive dependencies
}

// NewScheduler returns the scheduler of a workflow. Only changes for defaultTarget are promoted.
func NewScheduler(workflow *workflows.Workflow, defaultTarget string) *Scheduler {
	dependencies := make([][]int, len(workflow.Steps))
	for i := range dependencies {
		dependencies[i] = workflow.ListDependencies(i)
	}
	return &Scheduler{workflow: workflow, defaultTarget: defaultTarget, dependencies: dependencies}
}

// AlignSteps makes the run's steps match the workflow's by name and order, since the workflow can change between resumes.
func (s *Scheduler) AlignSteps(run state.Run) state.Run {
	aligned := make([]state.Step, len(s.workflow.Steps))
	for i, definition := range s.workflow.Steps {
		step := state.Step{Name: definition.Name, State: state.Pending}
		if existing := run.FindStep(definition.Name); existing != nil {
			step = *existing
		}
		step.Type = definition.Type
		step.Needs = append([]workflows.Name{}, definition.Needs...)
		step.Required = definition.Required
		aligned[i] = step
	}
	run.Steps = aligned
	return run
}

// Tick contains the inputs of one scheduling decision other than the run.
type Tick struct {
	Now     time.Time
	CloneID string // the holder of the lease
	// Interrupted prevents new steps from starting.
	Interrupted bool
}

// Schedule returns the next state of the run, and the indexes of the steps to start, which that state marks as running.
func (s *Scheduler) Schedule(run state.Run, tick Tick) (state.Run, []int) {
	run = run.Clone()
	var started []int
	if !tick.Interrupted {
		if !run.HasStepInState(state.Running) {
			s.beginFixRound(&run)
		}
		started = s.startReadySteps(&run)
	}
	s.summarizeRun(&run, tick)
	return run, started
}

// startReadySteps marks the steps that may start as running, and returns their indexes. A step that commits runs exclusively.
func (s *Scheduler) startReadySteps(run *state.Run) []int {
	runningCount := 0
	for i, step := range run.Steps {
		if step.State == state.SentBack || s.failsRun(step) || (step.State == state.Running && s.workflow.Steps[i].Commits) {
			return nil
		}
		if step.State == state.Running {
			runningCount++
		}
	}
	var started []int
	for i, definition := range s.workflow.Steps {
		if !s.isReady(run, i) {
			continue
		}
		if reason := s.FindSkipReason(run, definition); reason != "" {
			run.Steps[i].State = state.Skipped
			run.Steps[i].Summary = reason
			return append(started, s.startReadySteps(run)...) // a step with a lower index may depend on the skipped one
		}
		if runningCount >= int(s.workflow.Parallel) || (definition.Commits && runningCount > 0) {
			continue
		}
		run.Steps[i].State = state.Running
		started = append(started, i)
		runningCount++
		if definition.Commits {
			break
		}
	}
	return started
}

func (s *Scheduler) isReady(run *state.Run, index int) bool {
	isUnfinished := func(dependency int) bool { return !run.Steps[dependency].IsDone() }
	return run.Steps[index].State == state.Pending && !slices.ContainsFunc(s.dependencies[index], isUnfinished)
}

// failsRun reports whether step has failed with on_failure set to fail.
func (s *Scheduler) failsRun(step state.Step) bool {
	index := s.workflow.StepIndex(step.Name)
	return step.State == state.Failed && index >= 0 && s.workflow.Steps[index].OnFailure == workflows.Fail
}

// FindSkipReason returns why the step is skipped in this run regardless of the changed paths, or "".
func (s *Scheduler) FindSkipReason(run *state.Run, definition workflows.Step) string {
	isPromotion := definition.Type == workflows.Promotion
	switch {
	case definition.IsDisabled():
		return "the step is disabled"
	case definition.When.Author == workflows.Person && run.Author != workflows.Person:
		return "the author is an agent"
	case definition.When.Author == workflows.Agent && run.Author != workflows.Agent:
		return "the author is a person"
	case definition.When.Zones && len(s.workflow.Zones) == 0:
		return "no zone is configured"
	case isPromotion && s.workflow.FindZone(definition.Zone) == nil:
		return "the zone " + string(definition.Zone) + " is not configured"
	case isPromotion && run.Target != s.defaultTarget: // a backport must not take the next version number
		return "only changes that land on " + s.defaultTarget + " are promoted"
	}
	return ""
}

// beginFixRound passes the findings of all sent-back steps to the build step as one round. It does nothing while a step is
// dead-lettered, or if the author is a person.
func (s *Scheduler) beginFixRound(run *state.Run) {
	if !run.HasStepInState(state.SentBack) || run.HasStepInState(state.DeadLetter) || run.Author == workflows.Person {
		return
	}
	run.Rounds++
	run.FindingsToFix = nil
	for _, step := range run.Steps {
		if step.State != state.SentBack {
			continue
		}
		for _, finding := range state.FilterBlocking(step.Findings) {
			run.FindingsToFix = append(run.FindingsToFix, finding)
			run.SentFindingIDs = append(run.SentFindingIDs, finding.ID)
		}
	}
	s.resetStepsAfterBuild(run)
	if buildIndex := s.workflow.BuildIndex(); buildIndex >= 0 {
		run.Steps[buildIndex].Reset()
	}
}

// resetStepsAfterBuild resets the steps that depend on the build step, or all steps if there is none, except dead-lettered ones.
func (s *Scheduler) resetStepsAfterBuild(run *state.Run) {
	buildIndex := s.workflow.BuildIndex()
	for i := range run.Steps {
		followsBuild := buildIndex < 0 || slices.Contains(s.dependencies[i], buildIndex)
		if followsBuild && run.Steps[i].State != state.DeadLetter {
			run.Steps[i].Reset()
		}
	}
}

// precedesMerge reports whether the merge step depends on the named step.
func (s *Scheduler) precedesMerge(name workflows.Name) bool {
	mergeIndex := s.workflow.MergeIndex()
	return mergeIndex >= 0 && slices.Contains(s.dependencies[mergeIndex], s.workflow.StepIndex(name))
}
