package audit_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

const writerCount = 20

func logConcurrently(t *testing.T, repo *git.Repo) {
	var wg sync.WaitGroup
	for i := range writerCount {
		wg.Go(func() {
			if err := audit.AppendEvents(t.Context(), repo, audit.Event{Kind: audit.Push, Message: fmt.Sprint(i)}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func assertEventCount(t *testing.T, repo *git.Repo, kind audit.Kind, expected int) {
	t.Helper()
	if events, err := audit.ListEvents(t.Context(), repo, audit.Filter{Kinds: []audit.Kind{kind}}); err != nil || len(events) != expected {
		t.Errorf("%d events of the kind %s, with error %v; expected %d", len(events), kind, err, expected)
	}
}

func TestConcurrentWriters(t *testing.T) {
	repo := gittest.New(t).Open()
	logConcurrently(t, repo)
	assertEventCount(t, repo, audit.Push, writerCount)
}

func TestCorruptLogIsRenamedOnce(t *testing.T) {
	for name, corruptData := range map[string]func([]byte) []byte{
		"overwritten": func([]byte) []byte { return []byte(strings.Repeat("not a database\n", 100)) },
		"truncated":   func(data []byte) []byte { return data[:len(data)/2] },
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t).Open()
			if err := audit.AppendEvents(t.Context(), repo, audit.Event{Kind: audit.Merge}); err != nil {
				t.Fatal(err)
			}
			data, err := os.ReadFile(audit.Path(repo))
			if err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(audit.Path(repo), corruptData(data), 0o600); err != nil {
				t.Fatal(err)
			}
			logConcurrently(t, repo)
			assertEventCount(t, repo, audit.Push, writerCount)
			assertEventCount(t, repo, "log-damaged", 1)
			if backupPaths, _ := filepath.Glob(audit.Path(repo) + ".damaged-*"); len(backupPaths) != 1 {
				t.Errorf("backups = %q; expected one file", backupPaths)
			}
		})
	}
}

func TestNewerSchemaIsRejected(t *testing.T) {
	repo := gittest.New(t).Open()
	logConcurrently(t, repo)
	db, err := sql.Open("sqlite", audit.Path(repo))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	if _, err := db.ExecContext(t.Context(), "PRAGMA user_version = 99"); err != nil {
		t.Fatal(err)
	}
	if err := audit.AppendEvents(t.Context(), repo, audit.Event{Kind: audit.Push}); err == nil || !strings.Contains(err.Error(), "upgrade Sentinel") {
		t.Errorf("Log returned %v, expected an upgrade error", err)
	}
}
