package session

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// AddRecord stores record and, if the session is online, publishes it. sign is nil for an unsigned record.
func (c *Change) AddRecord(ctx context.Context, record review.Record, sign review.Signer) (review.Entry, error) {
	entry, err := c.StoreRecord(ctx, record, sign)
	if err != nil {
		return review.Entry{}, err
	}
	return entry, c.PublishRecords(ctx)
}

// StoreRecord redacts record, stores it in the clone, logs it and reloads Status.
func (c *Change) StoreRecord(ctx context.Context, record review.Record, sign review.Signer) (review.Entry, error) {
	if err := c.RequireReviewable(); err != nil {
		return review.Entry{}, err
	}
	renamedChanges, err := c.ListRenamedChanges(ctx)
	if err != nil {
		return review.Entry{}, err
	}
	record.Inherits = renamedChanges
	record.Redact(c.Redact) // before the comment ids are derived from the text
	review.AssignCommentIDs(record.Comments, c.Status.Threads)
	c.Records.Redact = c.Redact
	entry, err := c.Records.AppendRecord(ctx, c.Subject, c.Status.History, record, sign)
	if err != nil {
		return review.Entry{}, err
	}
	if err := c.ReloadStatus(ctx); err != nil {
		return review.Entry{}, err
	}
	auditlog.Write(ctx, c.Session.Repo, auditlog.ConvertRecord(entry, c.Status.History, c.Rules.Policy)...)
	return entry, nil
}

// PublishRecords sends the change's records, if the session is online.
func (c *Change) PublishRecords(ctx context.Context) error {
	_, err := c.Session.PublishRecords(ctx, c.Rules, c.SelectRecords())
	return err
}

// SelectRecords selects the records of this change and no other.
func (c *Change) SelectRecords() review.Selection {
	return review.Selection{Branches: c.BranchNames, Entries: c.Status.Active}
}
