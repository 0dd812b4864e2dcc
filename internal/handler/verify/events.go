package verify

import (
	"context"
	"time"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

// VisitHistories calls visit with the records of each change that has gained one since the
// commit since of the clone's records, and with the effective policy. It returns the present commit.
func VisitHistories(ctx context.Context, env session.Env, since git.ID, visit func(review.History, *policies.Policy)) (git.ID, error) {
	opened, err := env.Open(ctx, session.Options{})
	if err != nil {
		return "", err
	}
	effective, err := opened.Resolver.LoadDefaultRules(ctx)
	if err != nil {
		return "", err
	}
	records, err := opened.Resolver.OpenRecords(ctx, effective)
	if err != nil {
		return "", err
	}
	records.Now = time.Time{} // a key must have been valid when it signed
	return records.VisitChangesSince(ctx, since, func(history review.History) { visit(history, effective.Policy) })
}

// ListEvents queries the audit log, after importing the review records of other clones into it.
func ListEvents(ctx context.Context, env session.Env, filter audit.Filter) ([]audit.Event, error) {
	convertNewRecords := func(lastImported git.ID) ([]audit.Event, git.ID, error) {
		var events []audit.Event
		current, err := VisitHistories(ctx, env, lastImported, func(history review.History, policy *policies.Policy) {
			for _, entry := range history.Active {
				events = append(events, auditlog.ConvertRecord(entry, history, policy)...)
			}
		})
		return events, current, err
	}
	if proc.IsWritable(env.Repo.CommonDir) {
		if err := audit.ImportEvents(ctx, env.Repo, convertNewRecords); err != nil {
			return nil, err
		}
	}
	return audit.ListEvents(ctx, env.Repo, filter)
}
