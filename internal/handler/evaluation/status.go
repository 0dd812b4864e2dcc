package evaluation

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/forgereview"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// statusQuery selects the sources of a review status.
type statusQuery struct {
	readsForge bool
	isPush     bool
}

// LoadStatus returns the review status of subject from its records and, if online, its pull requests.
func (e *Evaluator) LoadStatus(ctx context.Context, subject *change.Change) (review.Status, error) {
	return e.loadStatus(ctx, subject, statusQuery{readsForge: true})
}

func (e *Evaluator) loadStatus(ctx context.Context, subject *change.Change, query statusQuery) (review.Status, error) {
	history, err := subject.Records.LoadHistory(ctx, subject.Subject)
	if err != nil {
		return review.Status{}, err
	}
	if query.readsForge {
		history = e.Forge.AddReviews(ctx, subject, history, forgereview.Request{
			IsPush:        query.isPush,
			Redact:        func(content string) string { return e.Redact(subject, content) },
			OnlineCommand: func() string { return NewAdvisor(subject).FormatCommand("status", "--online") },
		})
	}
	var quorum review.Quorum
	if len(history.Active) > 0 || subject.Rules.RequiresApproval {
		canQueryForge := query.readsForge && history.ForgeError == nil && (!query.isPush || subject.IsLanding)
		quorum, err = e.loadQuorum(ctx, subject, canQueryForge)
		if err != nil {
			return review.Status{}, err
		}
	}
	return forgereview.ComputeStatus(history, subject.Rules, quorum), nil
}

// LoadQuorum returns whose approvals subject needs.
func (e *Evaluator) LoadQuorum(ctx context.Context, subject *change.Change) (review.Quorum, error) {
	return e.loadQuorum(ctx, subject, true)
}

func (e *Evaluator) loadQuorum(ctx context.Context, subject *change.Change, canQueryForge bool) (review.Quorum, error) {
	effective := subject.Rules
	listPaths := func() ([]string, error) { return subject.ListPaths(ctx) }
	canApprove := func(owner string) bool { return e.Forge.CanApprove(ctx, effective.Policy, owner, canQueryForge) }
	return review.NewQuorum(effective.Policy, effective.Signers, effective.Files, e.owners, listPaths, canApprove)
}
