package workflow

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sentinel-gate/sentinel/internal/workflow/engine"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/steps"
)

type stepResult struct {
	index   int
	outcome state.Outcome
}

// executeSteps is the event loop: it schedules, saves and starts steps until none is running and none can start.
func (e *execution) executeSteps(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	results := make(chan stepResult)
	runningCount := 0
	for {
		tick := engine.Tick{Now: readClock(), CloneID: e.lock.CloneID(), Interrupted: ctx.Err() != nil}
		run, startedIndexes := e.scheduler.Schedule(e.run, tick)
		e.run = run
		// One write records both the last result and the next steps. Cancellation does not interrupt it.
		if err := e.saveRun(context.WithoutCancel(ctx)); err != nil {
			cancel(err)
			for range runningCount {
				<-results
			}
			return err
		}
		for _, index := range startedIndexes {
			input := e.buildStepInput(ctx, index)
			e.reportProgress(index)
			runningCount++
			go func() { results <- stepResult{index: index, outcome: steps.Execute(ctx, e.Environment, input)} }()
		}
		if runningCount == 0 {
			return context.Cause(ctx)
		}
		e.recordResult(ctx, <-results)
		runningCount--
	}
}

func (e *execution) buildStepInput(ctx context.Context, index int) steps.Input {
	if e.loadCandidate == nil {
		run := e.run.Clone()
		e.loadCandidate = sync.OnceValues(func() (*steps.Candidate, error) { return steps.LoadCandidate(ctx, e.Environment, &run) })
	}
	input := steps.Input{Run: e.run.Clone(), StepIndex: index, LoadCandidate: e.loadCandidate}
	if position := slices.Index(e.interruptedSteps, e.run.Steps[index].Name); position >= 0 {
		input.WasInterrupted = true
		e.interruptedSteps = slices.Delete(e.interruptedSteps, position, position+1)
	}
	return input
}

func (e *execution) recordResult(ctx context.Context, result stepResult) {
	if ctx.Err() != nil && !result.outcome.Status.OK() { // a cancelled attempt does not count
		e.run.Steps[result.index].State = state.Pending
		return
	}
	previousCommit := e.run.CurrentCommit()
	e.run = e.scheduler.ApplyOutcome(e.run, result.index, result.outcome, time.Now())
	if e.run.CurrentCommit() != previousCommit || result.outcome.RunUpdate.MergedCommit != "" {
		e.loadCandidate = nil
	}
	if step := &e.run.Steps[result.index]; step.State == state.Accepted {
		e.reportDeferral(ctx, step)
	}
	e.reportProgress(result.index)
}

func (e *execution) reportProgress(index int) {
	if e.onProgress != nil {
		e.onProgress(e.run.Steps[index])
	}
}
