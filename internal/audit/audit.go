// Package audit stores a clone's log of gate decisions and review events in SQLite.
package audit

import (
	"context"
	"database/sql"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// Kind is the type of an event. Every review record kind is also an event kind.
type Kind string

// The event kinds that have no review record.
const (
	Refusal       Kind = "refusal"
	Skip          Kind = "skip" // a person omitted checks from one local run
	Push          Kind = "push"
	Revocation    Kind = "revocation" // an approval became invalid
	HastyApproval Kind = "hasty-approval"
	Merge         Kind = "merge"
	Workflow      Kind = "workflow" // a run started, required a manual action or ended
)

// Severity is the log level of an event.
type Severity string

// The severities.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
)

// Event is one entry in the log. The caller must redact its strings.
type Event struct {
	Time     time.Time `json:"time"`
	Kind     Kind      `json:"kind"`
	Severity Severity  `json:"severity"`
	Actor    string    `json:"actor"`
	Branch   string    `json:"branch"`
	Change   string    `json:"change"`
	Commit   git.ID    `json:"commit"`
	Message  string    `json:"message"`
	// Rules lists the rules that caused a refusal, each as CHECK/RULE.
	Rules []string `json:"rules"`
	// DeduplicationKey is an optional unique key. An event whose key is already in the log is ignored.
	DeduplicationKey string `json:"-"`
}

// AppendEvents appends events to the log in one transaction.
func AppendEvents(ctx context.Context, repo *git.Repo, events ...Event) error {
	if len(events) == 0 {
		return nil
	}
	return runWriteTransaction(ctx, repo, func(tx *sql.Tx) error { return insertEvents(ctx, tx, repo, events) })
}

// ImportEvents appends the events of review records that other clones created. readEvents receives the records commit of the
// previous import, and returns the events since then and the current records commit.
func ImportEvents(ctx context.Context, repo *git.Repo, readEvents func(previousCommit git.ID) ([]Event, git.ID, error)) error {
	return runWriteTransaction(ctx, repo, func(tx *sql.Tx) error {
		var previousCommit git.ID
		if err := tx.QueryRowContext(ctx, "SELECT coalesce(max(records), '') FROM imported").Scan(&previousCommit); err != nil {
			return err
		}
		events, currentCommit, err := readEvents(previousCommit)
		if err != nil || currentCommit == previousCommit {
			return err
		}
		if _, err := tx.ExecContext(ctx, "DELETE FROM imported; INSERT INTO imported VALUES (?)", currentCommit); err != nil {
			return err
		}
		return insertEvents(ctx, tx, repo, events)
	})
}
