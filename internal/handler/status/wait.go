package status

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

const (
	initialPollInterval = time.Second
	// maxPollInterval stays within the hourly rate limit of a workflow's token.
	maxPollInterval        = 30 * time.Second
	maxConsecutiveFailures = 5
)

// Wait polls until the change may be merged, has been merged or needs its author, or until timeout if that is not zero.
func Wait(ctx context.Context, env session.Env, selector session.Selector, timeout time.Duration) (*session.Change, error) {
	start := time.Now()
	failureCount := 0
	for interval := initialPollInterval; ; interval = min(interval*3/2, maxPollInterval) {
		subject, pollErr := env.FindChange(ctx, selector, session.OnlineNewest)
		if pollErr == nil {
			pollErr = subject.Status.ForgeError
		}
		if pollErr == nil {
			failureCount = 0
			isFinal, err := isWaitOver(subject)
			if err != nil || isFinal {
				return subject, err
			}
		} else {
			failureCount++
			if failureCount == maxConsecutiveFailures || !isTransient(pollErr) {
				return nil, pollErr
			}
		}
		if timeout > 0 {
			remaining := timeout - time.Since(start)
			if remaining <= 0 {
				return subject, pollErr
			}
			interval = min(interval, remaining)
		}
		if err := forge.Sleep(ctx, interval); err != nil {
			return nil, err
		}
	}
}

func isTransient(err error) bool {
	return problem.Classify(err).Kind == problem.Blocked && !errors.Is(err, forge.ErrNoToken) && forge.HTTPStatus(err)/100 != 4
}

// isWaitOver reports whether further polling is pointless. A request for changes to
// previous content does not end the wait, since its reviewer has yet to look again.
func isWaitOver(subject *session.Change) (bool, error) {
	reviewStatus := subject.Status
	if reviewStatus.State != review.StateMerged {
		if err := subject.RequireOpen(); err != nil {
			return false, err
		}
		if !subject.Rules.HasApprovers() {
			return false, problem.Usagef("nobody can approve a change to %s, so there is nothing to wait for", subject.Target).
				WithNextStep("sentinel approver add --key ~/.ssh/id_ed25519.pub")
		}
	}
	report, err := NewReport(subject)
	if err != nil {
		return false, err
	}
	finalStates := []review.State{review.StateApproved, review.StateMerged, review.StateCorrection, review.StateNeedsHuman}
	needsAuthor := len(reviewStatus.BlockingThreads()) > 0 || slices.ContainsFunc(reviewStatus.Objections, review.Entry.HasSameContent)
	return needsAuthor || slices.Contains(finalStates, report.State), nil
}
