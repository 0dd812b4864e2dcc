package workflow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/engine"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

const maxLogMessageBytes = 500

// saveRun writes the run, then updates the refs, notifications, ticket and remote. Each of these is idempotent, so the
// process can be killed between any two.
func (e *execution) saveRun(ctx context.Context) error {
	e.run.UpdatedAt = readClock()
	needsRefUpdate := e.savedHead != e.run.Head && !e.run.IsMerged() && e.Store.RequireCandidate(&e.run) == nil
	checkpoint := e.run
	if needsRefUpdate && checkpoint.HasEnded() { // a resume does not update the refs of a run that is stored as ended
		checkpoint.State = state.Running
	}
	if err := e.lock.Write(&checkpoint); err != nil {
		return err
	}
	if needsRefUpdate {
		if err := e.updateRefs(ctx); err != nil {
			return err
		}
		e.savedHead = e.run.Head
	}
	e.sendNotifications(ctx)
	if err := e.updateTicket(ctx); err != nil {
		e.addNotice("the ticket was not updated: " + err.Error())
	}
	if e.run.HasEnded() {
		e.logEvent(ctx, audit.Info, string(e.run.State))
	}
	if err := e.lock.Write(&e.run); err != nil {
		return err
	}
	if !e.isShared {
		return nil
	}
	return e.lock.Publish(ctx, &e.run)
}

// saveEndedRun is saveRun without the ref updates, so that a deleted branch is not recreated.
func (e *execution) saveEndedRun(ctx context.Context) error {
	e.savedHead = e.run.Head
	return e.saveRun(ctx)
}

func (e *execution) addNotice(notice string) {
	notice = e.Redact(notice)
	if !slices.Contains(e.run.Notices, notice) {
		e.run.Notices = append(e.run.Notices, notice)
	}
}

// updateRefs points the candidate ref to the candidate, on the remote too if the run is shared, and updates the local branch.
func (e *execution) updateRefs(ctx context.Context) error {
	if err := e.Store.UpdateCandidateRef(ctx, &e.run); err != nil {
		return err
	}
	if e.isShared {
		if err := e.lock.PublishCandidate(ctx, &e.run, e.ScanRefUpdate); err != nil {
			e.addNotice("only this clone can continue the run: " + err.Error())
		}
	}
	return e.updateLocalBranch(ctx)
}

// updateLocalBranch moves an agent's branch to the candidate. It never moves a person's branch, a checked-out branch or a
// branch with new commits.
func (e *execution) updateLocalBranch(ctx context.Context) error {
	ref := git.BranchPrefix + e.run.Branch
	tip, err := e.Repo.Lookup(ref)
	if err != nil || tip == e.run.Head {
		return err
	}
	hasNewCommits, err := e.Store.IsNewCommit(ctx, &e.run, tip)
	if err != nil || hasNewCommits {
		return err
	}
	isCheckedOut, err := e.Repo.IsCheckedOut(ctx, ref)
	if err != nil {
		return err
	}
	noticePrefix := e.run.Branch + " lacks the run's commits"
	e.run.Notices = slices.DeleteFunc(e.run.Notices, func(notice string) bool { return strings.HasPrefix(notice, noticePrefix) })
	if e.run.Author == workflows.Agent && !isCheckedOut {
		return e.Repo.CompareAndSwapRef(ctx, ref, tip, e.run.Head)
	}
	if tip != "" {
		e.addNotice(noticePrefix + " in this clone; on it, run: git merge --ff-only " + store.FormatCandidateRef(&e.run))
	}
	return nil
}

// sendNotifications sends the notifications that are due. One that fails is retried on the next save.
func (e *execution) sendNotifications(ctx context.Context) {
	if e.workflowErr != nil {
		return
	}
	for _, notification := range e.scheduler.ListNotifications(&e.run, time.Now()) {
		step := &e.run.Steps[notification.StepIndex]
		e.logEvent(ctx, audit.Warning, fmt.Sprintf("%s at %s (run %d): %s", notification.Event, step.Name, step.TotalAttempts, step.Summary))
		description := fmt.Sprintf("%s: %s", step.Name, step.Summary)
		err := e.NotifyApprovers(ctx, e.Rules, &e.run, notification.Event, notification.Text, description)
		switch {
		case err != nil:
			e.addNotice("the approvers were not notified: " + err.Error())
		case notification.Event == engine.EventEscalated:
			step.Escalated = true
		default:
			step.Notified = true
		}
	}
}

// logEvent writes message to the audit log, at most once for each candidate.
func (e *execution) logEvent(ctx context.Context, severity audit.Severity, message string) {
	message = string(e.run.ID) + " " + text.Truncate(message, maxLogMessageBytes)
	e.LogEvent(ctx, audit.Event{
		Kind: audit.Workflow, Severity: severity, Branch: e.run.Branch, Change: e.run.ChangeID, Commit: e.run.Head,
		Message: message, DeduplicationKey: message + string(e.run.Head),
	})
}
