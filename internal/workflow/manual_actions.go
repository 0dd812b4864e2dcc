package workflow

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/workflow/engine"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// Retry reloads the ticket, resets the dead-lettered steps and stepName if it is set, and resumes the run.
func (r Runner) Retry(ctx context.Context, id string, stepName workflows.Name) (*state.Run, error) {
	if err := handlers.RequirePerson(); err != nil {
		return nil, err
	}
	return r.updateRun(ctx, id, func(e *execution) error {
		if err := e.requireActive(); err != nil {
			return err
		}
		if err := e.scheduler.ValidateRetry(&e.run, stepName); err != nil {
			return err
		}
		previousText := e.run.Ticket.Text
		err := e.readTicket(ctx, e.lock.TicketPath())
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // the stored text replaces a deleted file
			return err
		}
		e.run = e.scheduler.RetrySteps(e.run, stepName, e.run.Ticket.Text != previousText)
		e.logEvent(ctx, audit.Info, "retried at "+readClock().String())
		return e.resumeSteps(ctx)
	})
}

// Cancel ends a run. It does not delete the branch, or revert a merge or a tag.
func (r Runner) Cancel(ctx context.Context, id, reason string) (*state.Run, error) {
	return r.updateRun(ctx, id, func(e *execution) error {
		if e.run.State == state.Cancelled { // the previous cancellation may not have reached the remote
			return e.saveEndedRun(ctx)
		}
		if e.run.HasEnded() {
			return e.requireActive()
		}
		e.run.State = state.Cancelled
		e.run.Reason = e.Redact("by " + e.Repo.ResolveUser(ctx).Email + ": " + cmp.Or(reason, "no reason given"))
		e.run.NextCommand = ""
		e.run.Lease = state.Lease{}
		return e.saveEndedRun(ctx)
	})
}

// Accept signs that the run may continue with its current content although the named step was blocked or inconclusive.
func (r Runner) Accept(ctx context.Context, id string, stepName workflows.Name, reason, keyFile string) (*state.Run, error) {
	return r.signRecord(ctx, id, keyFile, func(e *execution, _ *handlers.Change, signer *handlers.Signer) error {
		if err := e.scheduler.ValidateAcceptance(&e.run, stepName); err != nil {
			return err
		}
		subjects := append([]string{engine.FormatGapSubject(stepName)}, e.run.FindStep(stepName).Gaps...)
		if err := signer.AcceptGaps(ctx, subjects, reason); err != nil {
			return err
		}
		e.run = e.scheduler.AcceptStep(e.run, stepName, signer.Name(), e.Redact(reason))
		return nil
	})
}

// Waive signs a waiver of one of the run's findings.
func (r Runner) Waive(ctx context.Context, id, findingID, reason, keyFile string) (*state.Run, error) {
	return r.signRecord(ctx, id, keyFile, func(e *execution, change *handlers.Change, signer *handlers.Signer) error {
		if err := engine.ValidateWaiver(&e.run, findingID); err != nil {
			return err
		}
		if err := signer.WaiveFinding(ctx, findingID, e.Redact(reason)); err != nil {
			return err
		}
		e.run = engine.ApplyWaivers(e.run, change.ListWaivers())
		return nil
	})
}

// Release signs the release of the merged commit to the zone whose promotion is waiting for it.
func (r Runner) Release(ctx context.Context, id, keyFile string, confirm handlers.ConfirmFunc) (*state.Run, error) {
	return r.signRecord(ctx, id, keyFile, func(e *execution, _ *handlers.Change, signer *handlers.Signer) error {
		run, zone, err := e.scheduler.RequeueRelease(e.run)
		if err != nil {
			return err
		}
		if err := signer.SignRelease(ctx, string(zone), confirm); err != nil {
			return err
		}
		e.run = run
		return nil
	})
}

type signingAction func(*execution, *handlers.Change, *handlers.Signer) error

// signRecord calls action with the run's change and the approver who owns keyFile, then saves the run. It starts no step.
func (r Runner) signRecord(ctx context.Context, id, keyFile string, action signingAction) (*state.Run, error) {
	if err := handlers.RequirePerson(); err != nil {
		return nil, err
	}
	return r.updateRun(ctx, id, func(e *execution) error {
		if err := e.requireActive(); err != nil {
			return err
		}
		if err := e.Store.RequireCandidate(&e.run); err != nil {
			return err
		}
		// An interrupted earlier call may have saved its result only locally, in which case action returns an error.
		if e.isShared && !e.lock.IsPublished(&e.run) {
			if err := e.saveRun(ctx); err != nil {
				return err
			}
		}
		change, err := e.ResolveChange(ctx, handlers.NewCurrentSpec(&e.run), e.NetworkMode)
		if err != nil {
			return err
		}
		signer, err := change.FindSigner(ctx, keyFile)
		if err != nil {
			return err
		}
		if err := action(e, change, signer); err != nil {
			return err
		}
		e.run = e.scheduler.SuspendRun(e.run)
		return e.saveRun(ctx)
	})
}
