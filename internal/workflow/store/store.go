// Package store persists workflow runs and their proofs under .git/sentinel/runs, and exchanges shared runs with the remote.
package store

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// Ended runs have their own ref prefix so that `run resume --all` does not fetch them.
const (
	openRefPrefix      = "refs/sentinel/runs/"
	endedRefPrefix     = "refs/sentinel/ended/"
	candidateRefPrefix = "refs/sentinel/work/"
	stateFileName      = "run.json"
)

// FormatCandidateRef returns the name of the ref that points to the run's candidate, in the clone and on the remote.
func FormatCandidateRef(run *state.Run) string { return candidateRefPrefix + string(run.ID) }

// Store provides the runs of one clone and of its remote.
type Store struct {
	repo       *git.Repo
	remoteName string
	remote     *git.Remote // nil if the clone has no remote
	remoteRefs git.Refs    // nil until listRemoteRefs has run
	remoteErr  error
}

// New returns the store of repo.
func New(repo *git.Repo) *Store {
	s := &Store{repo: repo, remoteName: remote.DefaultName(repo)}
	if s.remoteName != "" {
		s.remote = new(repo.Remote(s.remoteName))
	}
	return s
}

// RemoteError returns the error from listing the remote's runs, or nil. Local runs remain available after such an error.
func (s *Store) RemoteError() error { return s.remoteErr }

func (s *Store) joinPath(elements ...string) string {
	return filepath.Join(append([]string{s.repo.StateDir(), "runs"}, elements...)...)
}

func (s *Store) listRemoteRefs(ctx context.Context) {
	if s.remoteRefs == nil && s.remote != nil {
		s.remoteRefs, _, s.remoteErr = s.remote.ListRefs(ctx, "refs/sentinel/*")
	}
}

// findRemoteCommit returns the commit that stores the run on the remote, or "".
func (s *Store) findRemoteCommit(id string) git.ID {
	return cmp.Or(s.remoteRefs[endedRefPrefix+id], s.remoteRefs[openRefPrefix+id])
}

// ListIDs returns the sorted ids of local and remote runs. Remote runs that have ended are listed only if includeEnded is set.
func (s *Store) ListIDs(ctx context.Context, includeEnded bool) ([]string, error) {
	s.listRemoteRefs(ctx)
	ids := map[string]bool{}
	for ref := range s.remoteRefs {
		if id, ok := strings.CutPrefix(ref, openRefPrefix); ok {
			ids[id] = true
		}
		if id, ok := strings.CutPrefix(ref, endedRefPrefix); ok && includeEnded {
			ids[id] = true
		}
	}
	entries, err := os.ReadDir(s.joinPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			ids[id] = true
		}
	}
	return slices.Sorted(maps.Keys(ids)), nil
}

// IsFinished reports whether run has ended and the remote no longer lists it as open.
func (s *Store) IsFinished(run *state.Run) bool {
	return run.HasEnded() && s.remoteRefs[openRefPrefix+string(run.ID)] == ""
}

// Load returns the latest state of a run. For a shared run it also fetches the proofs and commits.
func (s *Store) Load(ctx context.Context, id string) (*state.Run, error) {
	stored, err := s.loadRecord(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := s.fetchProofs(ctx, stored); err != nil {
		return nil, err
	}
	s.pruneFiles()
	return &stored.Run, nil
}

// LoadWithoutProofs is like Load but does not restore missing proofs.
func (s *Store) LoadWithoutProofs(ctx context.Context, id string) (*state.Run, error) {
	stored, err := s.loadRecord(ctx, id)
	if err != nil {
		return nil, err
	}
	return &stored.Run, nil
}

func newUnknownRunError(id string) error {
	return problem.Usagef("there is no run %q", id).WithNextStep("sentinel run list")
}

// loadRecord reads the local record, and replaces its run with the remote's if the remote has a different commit.
func (s *Store) loadRecord(ctx context.Context, id string) (*record, error) {
	if workflows.Name(id).Validate() != nil {
		return nil, newUnknownRunError(id)
	}
	var stored record
	data, err := os.ReadFile(s.joinPath(id + ".json"))
	if err == nil {
		stored, err = decodeRecord(id, data)
	}
	s.listRemoteRefs(ctx)
	remoteCommit := s.findRemoteCommit(id)
	if remoteCommit != "" && (err != nil || remoteCommit != stored.Local.RemoteCommit) {
		stored.Local.RemoteCommit = remoteCommit
		stored.Run, err = s.fetchRun(ctx, id, remoteCommit)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.remoteErr != nil:
		return nil, problem.Blockedf("this clone has no run %q, and the remote is unreachable: %w", id, s.remoteErr)
	case errors.Is(err, fs.ErrNotExist):
		return nil, newUnknownRunError(id)
	case err != nil:
		return nil, err
	}
	return &stored, nil
}

// fetchRun fetches remoteCommit and the commits that the run refers to. It ignores any local metadata in the remote's file.
func (s *Store) fetchRun(ctx context.Context, id string, remoteCommit git.ID) (state.Run, error) {
	if err := s.fetchMissingObjects(ctx, remoteCommit, s.remoteRefs[candidateRefPrefix+id]); err != nil {
		return state.Run{}, err
	}
	tree, err := s.repo.ResolveTree(remoteCommit)
	if err != nil {
		return state.Run{}, err
	}
	data, err := s.repo.Files(tree).Read(stateFileName)
	if err != nil {
		return state.Run{}, err
	}
	fetched, err := decodeRecord(id, data)
	if err != nil {
		return state.Run{}, err
	}
	if fetched.IsMerged() {
		if err := s.fetchMissingObjects(ctx, s.remoteRefs[git.BranchPrefix+fetched.Target], s.remoteRefs[git.BranchPrefix+fetched.Branch]); err != nil {
			return state.Run{}, err
		}
	}
	return fetched.Run, nil
}

func (s *Store) fetchMissingObjects(ctx context.Context, ids ...git.ID) error {
	missingIDs := slices.DeleteFunc(ids, func(id git.ID) bool {
		localID, _ := s.repo.Lookup(string(id)) // a lookup error is treated as a missing object
		return localID == id
	})
	if len(missingIDs) == 0 {
		return nil
	}
	return s.remote.Fetch(ctx, missingIDs, false)
}
