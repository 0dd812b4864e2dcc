package audit

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// migrations[i] upgrades the schema from version i to version i+1.
var migrations = []string{`
CREATE TABLE events (
	id INTEGER PRIMARY KEY,
	time TEXT NOT NULL,
	kind TEXT NOT NULL,
	severity TEXT NOT NULL,
	actor TEXT NOT NULL,
	branch TEXT NOT NULL,
	change_id TEXT NOT NULL,
	commit_id TEXT NOT NULL,
	message TEXT NOT NULL,
	rules TEXT NOT NULL,
	once TEXT UNIQUE
);
CREATE INDEX events_by_time ON events (time);
CREATE TABLE imported (records TEXT NOT NULL);`,
}

const (
	maxEvents        = 1_000_000 // older events are deleted
	maxCorruptFiles  = 3         // older copies of corrupt databases are deleted
	maxSchemaVersion = 1000      // a higher version indicates corruption, not a newer release
	lockTimeout      = 20 * time.Second
	lockRetryDelay   = 5 * time.Millisecond
)

// The SQLite connection options of a transaction.
const (
	readOnlyOption  = "mode=ro"
	readWriteOption = "_txlock=immediate"
)

// timeLayout has a fixed width, so that lexical order equals chronological order.
const timeLayout = "2006-01-02T15:04:05.000Z"

var errCorrupt = errors.New("the audit log is corrupt")

// Path returns the path of the database file, which linked worktrees share.
func Path(repo *git.Repo) string { return filepath.Join(repo.StateDir(), "audit.db") }

// runTransaction migrates the schema and calls action, in one transaction.
func runTransaction(ctx context.Context, repo *git.Repo, option string, action func(*sql.Tx) error) error {
	query := fmt.Sprintf("_pragma=busy_timeout(%d)&%s", lockTimeout.Milliseconds(), option)
	dataSource := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(Path(repo)), RawQuery: query}
	db, err := sql.Open("sqlite", dataSource.String())
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := migrateSchema(ctx, tx); err != nil {
		return err
	}
	if err := action(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func migrateSchema(ctx context.Context, tx *sql.Tx) error {
	var version int
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version < 0 || version > maxSchemaVersion {
		return errCorrupt
	}
	if version > len(migrations) {
		return problem.Blockedf("the audit log has schema version %d; this binary reads up to %d: upgrade Sentinel", version, len(migrations)).
			WithNextStep(problem.UpgradeStep)
	}
	for ; version < len(migrations); version++ {
		if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s; PRAGMA user_version = %d", migrations[version], version+1)); err != nil {
			return err
		}
	}
	return nil
}

// runWriteTransaction is runTransaction under a file lock. If the database is corrupt, it renames the file for later
// recovery and calls action again on a new database.
func runWriteTransaction(ctx context.Context, repo *git.Repo, action func(*sql.Tx) error) error {
	path := Path(repo)
	lock := flock.New(path + ".lock") // SQLite's locks do not cover a rename of the file
	if err := ensureSharedFile(repo, lock.Path()); err != nil {
		return err
	}
	lockCtx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	if _, err := lock.TryLockContext(lockCtx, lockRetryDelay); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()
	if err := ensureSharedFile(repo, path); err != nil {
		return err
	}
	if err := runTransaction(ctx, repo, readWriteOption, action); !isCorruptionError(err) {
		return err
	}
	backupPath := fmt.Sprintf("%s.damaged-%d", path, time.Now().UnixNano())
	if err := os.Rename(path, backupPath); err != nil {
		return err
	}
	if err := ensureSharedFile(repo, path); err != nil {
		return err
	}
	cache.PruneOldEntries(repo.StateDir(), filepath.Base(path)+".damaged-", maxCorruptFiles)
	return runTransaction(ctx, repo, readWriteOption, func(tx *sql.Tx) error {
		message := "the previous log is corrupt, and was renamed to " + filepath.Base(backupPath)
		if err := insertEvents(ctx, tx, repo, []Event{{Kind: "log-damaged", Severity: Warning, Message: message}}); err != nil {
			return err
		}
		return action(tx)
	})
}

// ensureSharedFile creates path, if it is missing, with the permissions of the git directory, which several accounts may push to.
func ensureSharedFile(repo *git.Repo, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	info, err := os.Stat(repo.CommonDir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(repo.StateDir(), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return err
	}
	// Chmod fails only for a file that another account owns, and that account has already set the mode.
	_ = os.Chmod(repo.StateDir(), info.Mode())
	_ = file.Chmod(info.Mode().Perm() & 0o666)
	return file.Close()
}

func isCorruptionError(err error) bool {
	// The SQL statements are constants, so SQLITE_ERROR and SQLITE_CONSTRAINT imply an unexpected schema.
	corruptionCodes := []int{codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB, codes.SQLITE_ERROR, codes.SQLITE_CONSTRAINT}
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	return errors.Is(err, errCorrupt) || (ok && slices.Contains(corruptionCodes, sqliteErr.Code()&0xff))
}

func insertEvents(ctx context.Context, tx *sql.Tx, repo *git.Repo, events []Event) error {
	statement, err := tx.PrepareContext(ctx, `INSERT OR IGNORE INTO events
		(time, kind, severity, actor, branch, change_id, commit_id, message, rules, once)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULLIF(?, ''))`)
	if err != nil {
		return err
	}
	defer func() { _ = statement.Close() }()
	for _, event := range events {
		rulesJSON, err := json.Marshal(append([]string{}, event.Rules...))
		if err != nil {
			return err
		}
		if event.Time.IsZero() {
			event.Time = time.Now()
		}
		actor := cmp.Or(event.Actor, repo.Config.Get("user.email"))
		_, err = statement.ExecContext(ctx, event.Time.UTC().Format(timeLayout), event.Kind, cmp.Or(event.Severity, Info),
			actor, event.Branch, event.Change, event.Commit, event.Message, string(rulesJSON), event.DeduplicationKey)
		if err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, "DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", maxEvents)
	return err
}
