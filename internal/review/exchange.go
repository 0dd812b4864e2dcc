package review

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/policies"
)

// ImportRecords merges remoteTip, a records commit fetched from the remote of view, into the clone's records ref and into
// that remote's tracking ref.
func (n *Notes) ImportRecords(ctx context.Context, view *remote.View, remoteTip git.ID) error {
	trackingRef := formatTrackingRef(n.repo, view.Name)
	key := trackingRef + " " + string(remoteTip)
	if remoteTip == "" || n.importedTips[key] {
		return nil
	}
	if err := createJournal(n.repo); err != nil {
		return err
	}
	// The tracking ref is written first, so that an interrupted import leaves no record without its provenance.
	var previousTip git.ID
	_, err := updateRef(ctx, n.repo, trackingRef, func(oldTip git.ID) (git.ID, error) {
		previousTip = oldTip
		return mergeNotes(ctx, n.repo, oldTip, remoteTip)
	})
	if err != nil {
		return err
	}
	isDefaultRemote := trackingRef == formatTrackingRef(n.repo, remote.DefaultName(n.repo))
	localTip, err := updateRef(ctx, n.repo, localRef, func(oldTip git.ID) (git.ID, error) {
		if isDefaultRemote || previousTip == "" || oldTip == "" {
			return mergeNotes(ctx, n.repo, oldTip, remoteTip)
		}
		// Another remote can differ from the clone by nearly every record, so only its new lines are compared.
		newLines, err := findMissingLines(ctx, n.repo, remoteTip, previousTip)
		if err != nil {
			return "", err
		}
		return newLines.commitOnto(ctx, n.repo, oldTip)
	})
	if err != nil {
		return err
	}
	n.IncludeCommits(localTip)
	n.importedTips[key] = true
	return nil
}

// PublishResult is the outcome of PublishRecords.
type PublishResult struct {
	// Sent is true if the remote's records ref was updated.
	Sent bool
	// WithheldCount is the number of selected records that were not sent because they belong to another remote.
	WithheldCount int
}

// PublishRecords adds to ref, on the remote of view, the records in selection that may go there, and any that were fetched
// from that remote and have since been removed from it. The pushed commit is a child of the remote's tip, so it carries
// no other record. PublishRecords retries when a concurrent push moves ref.
func (s *RecordStore) PublishRecords(ctx context.Context, view *remote.View, ref string, selection Selection) (PublishResult, error) {
	unchangedCount := 0 // consecutive rejections after which ref had not moved
	for attempt := 1; ; attempt++ {
		oldTip, err := view.LookupRef(ctx, ref)
		if err != nil {
			return PublishResult{}, err
		}
		if err := view.FetchObjects(ctx, oldTip); err != nil {
			return PublishResult{}, err
		}
		result, err := s.pushSelection(ctx, view, git.RefUpdate{Ref: ref, Old: oldTip}, selection)
		rejection, isRejected := errors.AsType[*git.PushRejectedError](err)
		if !isRejected {
			return result, err
		}
		if err := WaitWithBackoff(ctx, attempt); err != nil {
			return PublishResult{}, err
		}
		if err := view.RefreshRefs(ctx); err != nil {
			return PublishResult{}, err
		}
		currentTip, err := view.LookupRef(ctx, ref)
		if err != nil {
			return PublishResult{}, err
		}
		unchangedCount++
		if currentTip != oldTip {
			unchangedCount = 0
		}
		isLocked := strings.Contains(rejection.Reason, "cannot lock") || strings.Contains(rejection.Reason, "failed to lock")
		if isLocked && unchangedCount == maxLockedAttempts {
			return PublishResult{}, problem.Blockedf(
				"%s is locked on %s: %s\nIf no push is in progress, someone with shell access there must remove that lock",
				ref, view.Name, rejection.Reason).WithNextStep(selection.formatRetryCommand())
		}
		isRace := currentTip != oldTip || strings.Contains(rejection.Reason, "lock")
		if !isRace || attempt == maxAttempts {
			return PublishResult{}, problem.Blockedf("%s rejected the review records in %s: %s\n"+
				"If it rejects that ref, store them in a branch: set records.ref to refs/heads/sentinel-records in %s",
				view.Name, ref, rejection.Reason, policies.File).WithNextStep(selection.formatRetryCommand())
		}
	}
}

// pushSelection makes one attempt to move update.Ref from update.Old to a commit with the outgoing records.
// It returns a *git.Rejected error if the remote rejects the update.
func (s *RecordStore) pushSelection(
	ctx context.Context, view *remote.View, update git.RefUpdate, selection Selection,
) (PublishResult, error) {
	if err := s.Notes.ImportRecords(ctx, view, update.Old); err != nil {
		return PublishResult{}, wrapSendError(view, selection, err)
	}
	outgoing, err := s.collectOutgoing(ctx, view, update.Old, selection)
	if err != nil {
		return PublishResult{}, err
	}
	update.New, err = outgoing.lines.commitOnto(ctx, s.Repo, update.Old)
	if err != nil {
		return PublishResult{}, wrapSendError(view, selection, err)
	}
	result := PublishResult{Sent: update.New != update.Old, WithheldCount: len(outgoing.withheldIDs)}
	if !result.Sent {
		return result, nil
	}
	if err := view.Connection.PushRecords(ctx, update); err != nil {
		return PublishResult{}, wrapSendError(view, selection, err)
	}
	view.SetRef(update.Ref, update.New)
	return result, s.Notes.ImportRecords(ctx, view, update.New)
}

func wrapSendError(view *remote.View, selection Selection, err error) error {
	return problem.Blockedf("cannot send the review records to %s: %w", view.Name, err).WithNextStep(selection.formatRetryCommand())
}

// WaitWithBackoff waits for a random duration whose upper bound grows with attempt, so that concurrent clones retry at different times.
func WaitWithBackoff(ctx context.Context, attempt int) error {
	select {
	case <-time.After(rand.N(time.Duration(min(attempt, 10)) * 100 * time.Millisecond)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
