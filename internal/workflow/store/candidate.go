package store

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// RequireCandidate returns an error if this clone does not have the run's candidate commit.
func (s *Store) RequireCandidate(run *state.Run) error {
	commit, err := s.repo.LookupCommit(string(run.Head))
	if err != nil {
		return err
	}
	if commit == "" {
		return problem.Blockedf("the run's commit %s exists only in the clone that created it, because it failed the scans", run.Head.Short()).
			WithNextStep("in that clone: " + run.FormatCommand("show"))
	}
	return nil
}

// UpdateCandidateRef points the local candidate ref to run.Head.
func (s *Store) UpdateCandidateRef(ctx context.Context, run *state.Run) error {
	ref := FormatCandidateRef(run)
	oldCommit, err := s.repo.Lookup(ref)
	if err != nil {
		return err
	}
	if oldCommit == run.Head {
		return nil
	}
	return s.repo.CompareAndSwapRef(ctx, ref, oldCommit, run.Head)
}

// IsNewCommit reports whether commit is set, is neither a current nor a previous candidate, and is not an ancestor of run.Head.
func (s *Store) IsNewCommit(ctx context.Context, run *state.Run, commit git.ID) (bool, error) {
	if commit == "" || commit == run.Head || slices.Contains(run.PreviousHeads, commit) {
		return false, nil
	}
	head, err := s.repo.LookupCommit(string(run.Head))
	if err != nil {
		return false, err
	}
	if head == "" {
		return true, nil
	}
	isAncestor, err := s.repo.IsAncestor(ctx, commit, run.Head)
	if err != nil {
		return false, err
	}
	return !isAncestor, nil
}

// FindLocalTip returns the tip of the local branch named run.Branch. If another clone started the run, a local branch of
// that name may be unrelated and private, so the result is "" unless it tracks the run's branch or contains the candidate.
func (s *Store) FindLocalTip(ctx context.Context, run *state.Run, startedLocally bool) (git.ID, error) {
	tip, err := s.repo.Lookup(git.BranchPrefix + run.Branch)
	if err != nil {
		return "", err
	}
	section := "branch." + run.Branch
	tracksBranch := s.repo.Config.Get(section+".remote") == s.remoteName && s.repo.Config.Get(section+".merge") == git.BranchPrefix+run.Branch
	if tip == "" || startedLocally || tracksBranch {
		return tip, nil
	}
	head, err := s.repo.LookupCommit(string(run.Head))
	if err != nil || head == "" || run.Head == run.Base {
		return "", err
	}
	containsHead, err := s.repo.IsAncestor(ctx, run.Head, tip)
	if err != nil || !containsHead {
		return "", err
	}
	return tip, nil
}
