package audit

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// Filter selects events. An empty field matches every event.
type Filter struct {
	Kinds          []Kind
	Severity       Severity
	Actor, Branch  string
	Change, Commit string // matched as prefixes
	Since          time.Time
	Limit          int // the maximum number of events; the newest are returned
}

// ListEvents returns the events that match filter, oldest first.
func ListEvents(ctx context.Context, repo *git.Repo, filter Filter) ([]Event, error) {
	events := []Event{}
	if _, err := os.Stat(Path(repo)); errors.Is(err, fs.ErrNotExist) {
		return events, nil
	}
	readEvents := func(tx *sql.Tx) (err error) {
		events, err = queryEvents(ctx, tx, filter)
		return err
	}
	var err error
	if proc.IsWritable(repo.StateDir()) {
		err = runWriteTransaction(ctx, repo, readEvents)
	} else {
		err = runTransaction(ctx, repo, readOnlyOption, readEvents)
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(events)
	return events, nil
}

// queryEvents returns the events that match filter, newest first.
func queryEvents(ctx context.Context, tx *sql.Tx, filter Filter) ([]Event, error) {
	const noLimit = -1
	kindsJSON, err := json.Marshal(append([]Kind{}, filter.Kinds...))
	if err != nil {
		return nil, err
	}
	rows, err := tx.QueryContext(ctx, `SELECT time, kind, severity, actor, branch, change_id, commit_id, message, rules FROM events
		WHERE (?1 = '[]' OR kind IN (SELECT value FROM json_each(?1))) AND ?2 IN ('', severity)
		AND lower(?3) IN ('', lower(actor)) AND ?4 IN ('', branch)
		AND substr(change_id, 1, length(?5)) = ?5 AND substr(commit_id, 1, length(?6)) = ?6 AND time >= ?7
		ORDER BY time DESC, id DESC LIMIT ?8`,
		string(kindsJSON), filter.Severity, filter.Actor, filter.Branch, filter.Change, filter.Commit,
		filter.Since.UTC().Format(timeLayout), cmp.Or(filter.Limit, noLimit))
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	events := []Event{}
	for rows.Next() {
		event, err := scanEvent(rows)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			return nil, errCorrupt
		}
		events = append(events, event)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return events, nil
}

func scanEvent(rows *sql.Rows) (Event, error) {
	var event Event
	var timestamp, rulesJSON string
	err := rows.Scan(&timestamp, &event.Kind, &event.Severity, &event.Actor, &event.Branch, &event.Change, &event.Commit,
		&event.Message, &rulesJSON)
	if err != nil {
		return Event{}, err
	}
	event.Time, err = time.Parse(timeLayout, timestamp)
	if err != nil {
		return Event{}, err
	}
	if err := json.Unmarshal([]byte(rulesJSON), &event.Rules); err != nil {
		return Event{}, err
	}
	return event, nil
}
