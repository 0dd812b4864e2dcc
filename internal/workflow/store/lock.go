package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// ErrLocked reports that another process or clone is executing the run.
var ErrLocked = errors.New("the run is locked by another runner")

// Lock is the exclusive right to write one run. Within a clone it is a file lock, which the operating system releases when
// the process exits. Between clones it is the run's lease, backed by a compare-and-swap on every push of the state.
type Lock struct {
	store    *Store
	runID    string
	cloneID  string
	local    localMetadata
	fileLock *flock.Flock
}

// Create locks a new run. ticketPath is the absolute path of its ticket file, or "". The run is published only if shared
// is set and the clone has a remote.
func (s *Store) Create(ctx context.Context, run *state.Run, ticketPath string, shared bool) (*Lock, error) {
	lock, err := s.acquireLock(string(run.ID))
	if err != nil {
		return nil, err
	}
	lock.local = localMetadata{
		TicketPath:     ticketPath,
		RemoteAddress:  s.readRemoteAddress(s.remoteName),
		StartedLocally: true,
		StartedShared:  shared && s.remote != nil,
	}
	if lock.local.StartedShared {
		s.listRemoteRefs(ctx)
	}
	return lock, nil
}

// LoadLocked locks an existing run and returns its latest state. It returns ErrLocked if another clone has the lease.
func (s *Store) LoadLocked(ctx context.Context, id string) (*state.Run, *Lock, error) {
	lock, err := s.acquireLock(id)
	if err != nil {
		return nil, nil, err
	}
	run, err := lock.loadRun(ctx)
	if err != nil {
		lock.Release()
		return nil, nil, err
	}
	return run, lock, nil
}

func (s *Store) acquireLock(id string) (*Lock, error) {
	if workflows.Name(id).Validate() != nil {
		return nil, newUnknownRunError(id)
	}
	if err := os.MkdirAll(s.joinPath(), 0o700); err != nil {
		return nil, err
	}
	lock := &Lock{store: s, runID: id, fileLock: flock.New(s.joinPath(id + ".lock"))}
	acquired, err := lock.fileLock.TryLock()
	if err != nil {
		return nil, err
	}
	if !acquired {
		return nil, problem.Blockedf("%w: a process in this clone is working on %s", ErrLocked, id).WithNextStep("sentinel run show " + id)
	}
	lock.cloneID, err = readOrCreateCloneID(s.joinPath(id + ".clone"))
	if err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

func readOrCreateCloneID(path string) (string, error) {
	cloneID, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		cloneID = []byte(rand.Text())
		err = cache.WriteFile(path, cloneID)
	}
	if err != nil {
		return "", err
	}
	return string(cloneID), nil
}

func (l *Lock) loadRun(ctx context.Context) (*state.Run, error) {
	stored, err := l.store.loadRecord(ctx, l.runID)
	if err != nil {
		return nil, err
	}
	if err := l.store.fetchProofs(ctx, stored); err != nil {
		return nil, err
	}
	if lease := stored.Lease; lease.CloneID != l.cloneID && time.Now().Before(lease.ExpiresAt) {
		return nil, problem.Blockedf("%w: another clone is working on %s; its lease expires at %s",
			ErrLocked, l.runID, lease.ExpiresAt.Format(time.RFC3339)).WithNextStep(stored.FormatCommand("show"))
	}
	l.local = stored.Local
	return &stored.Run, nil
}

// Release unlocks the run and applies the retention limits.
func (l *Lock) Release() {
	_ = l.fileLock.Unlock()
	l.store.pruneFiles()
}

// CloneID returns the id of this clone in the run's lease.
func (l *Lock) CloneID() string { return l.cloneID }

// TicketPath returns the path of the ticket file, or "" if the ticket is an issue or another clone started the run.
func (l *Lock) TicketPath() string { return l.local.TicketPath }

// IsStartedLocally reports whether this clone started the run. Records from 0.2 have no flag, so it is also inferred.
func (l *Lock) IsStartedLocally() bool {
	return l.local.StartedLocally || l.local.TicketPath != "" || l.local.RemoteCommit == ""
}

// Write atomically replaces the local state file.
func (l *Lock) Write(run *state.Run) error {
	data, err := json.Marshal(record{Run: *run, Local: l.local})
	if err != nil {
		return err
	}
	if len(data) > git.MaxConfigBytes {
		return problem.Blockedf("the state of run %s exceeds the limit of %d MiB", run.ID, git.MaxConfigBytes>>20).
			WithNextStep(run.FormatCommand("cancel"))
	}
	return cache.WriteFile(l.store.joinPath(l.runID+".json"), data)
}
