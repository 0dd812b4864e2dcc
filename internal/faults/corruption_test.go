//go:build linux

package faults

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// corruptFiles truncates, zero-fills, replaces or flips bits in each file that find(1) lists for findArguments.
func (s *sandbox) corruptFiles(findArguments string) {
	names := strings.FieldsFunc(s.mustRun("find "+findArguments+" -type f"), func(r rune) bool { return r == '\n' })
	if len(names) == 0 {
		s.Fatalf("there is no file to corrupt in %s", findArguments)
	}
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(s.root, "dev", name)
		}
		data, err := os.ReadFile(name)
		if err != nil {
			s.Fatal(err)
		}
		offset := s.rand.IntN(len(data) + 1)
		switch s.rand.IntN(4) {
		case 0:
			data = data[:offset]
		case 1:
			clear(data[offset:])
		case 2:
			data = []byte("not\nwhat\nit was\n")
		default:
			for range min(len(data), 1+len(data)/100) {
				data[s.rand.IntN(len(data))] ^= 1 << s.rand.IntN(8)
			}
		}
		// Replacing the file updates its modification time, as any write would.
		if err := os.Remove(name); err != nil || os.WriteFile(name, data, 0o600) != nil {
			s.Fatalf("cannot replace %s", name)
		}
	}
}

// The cache and the state files can be rebuilt, so their corruption must not change a verdict.
func TestCorruptCacheAndStateChangeNoVerdict(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, `mkdir .sentinel; echo 'commands: [{name: good, stages: [push], run: "grep -qx good state.txt"}]' >.sentinel/policy.yml
echo good >state.txt; git add .; git commit -qm Policy; git push -q; sentinel install-hook;`+markerSetup+`
git switch -qc bad; echo bad >state.txt; git -c core.hooksPath=/dev/null commit -qam Bad; sentinel mark --reviewer bot`)
	for round := range 1 + getRoundCount(3) {
		if round > 0 {
			s.corruptFiles(`"$SENTINEL_CACHE_DIR" .git/sentinel ! -name 'hooks.*config' ! -name hooks.guard`)
		}
		s.mustRun("sentinel status")
		s.expectFailure("git push -q origin bad", "good")
		s.mustRun("git push -q --dry-run origin topic")
		s.expectOutput("sentinel audit", "marker")
	}
	s.mustRun(`[ "$(ls .git/sentinel | grep -c damaged)" -le 3 ]`)
}

// This corrupts what lint and coverage cache: results, snapshots and the linter's cache.
func TestCorruptResultsChangeNoVerdict(t *testing.T) {
	t.Parallel()
	for _, operation := range writeOperations {
		if operation.expectedRefusal == "" {
			continue
		}
		t.Run(operation.name, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t, t.TempDir(), operation)
			for range getRoundCount(2) {
				tr.corruptFiles(`"$SENTINEL_CACHE_DIR"`)
				tr.runToCompletion()
			}
		})
	}
}

// These edits leave a database that SQLite considers valid.
func TestCorruptAuditRowsAreDetected(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, markerSetup)
	path := filepath.Join(s.root, "dev/.git/sentinel/audit.db")
	for _, edit := range [][2]string{{"[]", "[["}, {"change_id", "chang__id"}, {"[]", "{}"}, {"TABLE imported", "TABLE impo_ted"}} {
		data, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(data, []byte(edit[0])) {
			t.Fatalf("the log lacks %q: %v", edit[0], err)
		}
		if err := os.WriteFile(path, bytes.ReplaceAll(data, []byte(edit[0]), []byte(edit[1])), 0o600); err != nil {
			t.Fatal(err)
		}
		s.expectOutput("sentinel audit", "log-damaged")
		s.expectOutput("sentinel audit", "by bot")
	}
	s.mustRun(`[ "$(ls .git/sentinel | grep -c damaged)" = 3 ]`)
}

// The user's hooks still run when hooks.memo, which caches their directory, is corrupt.
func TestCorruptHookFilesKeepUserHooks(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, `mkdir ../own; printf '#!/bin/sh\necho own hook ran\n' >../own/pre-commit; chmod +x ../own/*
git config core.hooksPath "$ROOT/own"; sentinel install-hook; git commit -q --allow-empty -m One`)
	for _, content := range []string{"", `not\nwhat\nit was\n`} {
		s.expectOutput("printf '"+content+"' >.git/sentinel/hooks.memo; git commit -q --allow-empty -m Two", "own hook ran")
	}
	// Git cannot run at all with a corrupt hooks.config.
	s.expectFailure("echo '[[' >.git/sentinel/hooks.config; sentinel status", "Next: rm .git/sentinel/hooks.config && sentinel install-hook")
	s.expectOutput("rm .git/sentinel/hooks.config && sentinel install-hook; git commit -q --allow-empty -m Three", "own hook ran")
}

// A shared run's state and proofs are restored from the remote.
func TestCorruptSharedRunIsFetchedAgain(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, waitingRunSetup)
	s.expectOutput(`printf '{"version": 1, "id' >.git/sentinel/runs/"$(cat ../id)".json; sentinel run resume "$(cat ../id)"`, "State: passed")
	s.expectOutput(`rm -r .git/sentinel/runs; sentinel run show "$(cat ../id)"; cat .git/sentinel/runs/proofs/*`, "proof\n")
}
