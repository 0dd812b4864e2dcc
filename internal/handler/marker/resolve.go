package marker

import (
	"context"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/correction"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// ResolveFinding closes the fixed finding with id. For a finding of a check it runs the checks, since only they can close it.
func ResolveFinding(ctx context.Context, subject *session.Change, id, reply string) error {
	thread := status.FindThread(subject.Status.Threads, id)
	switch {
	case thread == nil:
		return resolveCheckFinding(ctx, subject, id)
	case thread.Status != review.ThreadOpen:
		return nil
	case thread.Unfixed:
		return problem.Refusedf("finding %s is %s, and the change is as it was when %s raised it", id, thread.Severity, thread.Author).
			WithNextStep("fix it and commit, then: sentinel resolve " + id + " (if it is mistaken, an approver can waive it)")
	}
	_, err := subject.AddRecord(ctx, review.Record{Kind: review.Resolution, Subjects: []string{id}, Text: reply}, nil)
	return err
}

func resolveCheckFinding(ctx context.Context, subject *session.Change, id string) error {
	wasReported := status.FindThread(status.ListKnownThreads(subject), id) != nil
	verdict, err := subject.Evaluate(ctx, gate.RequireChecks)
	if err != nil {
		return err
	}
	correction.Update(subject.Session.Repo, subject.Branch(), verdict)
	if thread := status.FindThread(status.ListThreads(subject.Status, verdict), id); thread != nil {
		return problem.Refusedf("%s still finds this at %s:%d: %s", thread.Author, thread.Path, thread.Line, thread.Message).
			WithNextStep("fix it and commit, then: sentinel check")
	}
	if !wasReported {
		return status.NewUnknownFindingError(subject, id)
	}
	for _, result := range verdict.Checks {
		if !result.Status.OK() && result.Status != checks.Failed {
			return problem.Blockedf("%s gave no verdict, so the finding may still be there: %s", result.Name, result.Summary).WithNextStep(verdict.Next)
		}
	}
	return nil
}
