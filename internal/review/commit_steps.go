package review

import (
	"context"
	"slices"
	"strconv"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// ChangeTrailer is the commit message trailer that contains the id of the change that the commit lands.
const ChangeTrailer = "Sentinel-Change"

// commitStep is a commit and its diff from its first parent.
type commitStep struct {
	Revision
	Parent    git.ID
	Content   Fingerprint `json:"Sum"`
	ChangeIDs []string    `json:"Changes"` // the values of ChangeTrailer
}

// listFirstParentSteps returns the first-parent commits of head that are not reachable from excluded, oldest first.
func (s *RecordStore) listFirstParentSteps(ctx context.Context, head, excluded git.ID) ([]commitStep, error) {
	return s.listSteps(ctx, git.Range{Head: head, Exclude: []git.ID{excluded}, FirstParent: true})
}

// listSteps returns the commits of commitRange, parents first. It ignores excluded commits that the repository does not have.
func (s *RecordStore) listSteps(ctx context.Context, commitRange git.Range) ([]commitStep, error) {
	keyParts := []string{"steps", string(commitRange.Head), strconv.FormatBool(commitRange.FirstParent)}
	var excluded []git.ID
	for _, id := range commitRange.Exclude {
		commit, err := s.Repo.LookupCommit(string(id))
		if err != nil {
			return nil, err
		}
		if commit != "" {
			keyParts = append(keyParts, string(id))
			excluded = append(excluded, id)
		}
	}
	if commitRange.Head == "" || slices.Contains(excluded, commitRange.Head) {
		return nil, nil
	}
	key := cache.NewKey(keyParts...)
	if cached, ok := cache.Get[[]commitStep](s.Cache, key); ok {
		return cached, nil
	}
	commitRange.Exclude = excluded
	commits, err := s.Repo.ListCommits(ctx, commitRange)
	if err != nil {
		return nil, err
	}
	fingerprints, err := s.Repo.HashFirstParentDiffs(ctx, commits)
	if err != nil {
		return nil, err
	}
	steps := make([]commitStep, len(commits))
	for i, commit := range commits {
		steps[i] = commitStep{
			Revision:  Revision{Commit: commit.ID, Tree: commit.Tree},
			Parent:    commit.FirstParent(),
			Content:   Fingerprint(fingerprints[commit.ID]),
			ChangeIDs: commit.ListTrailers(ChangeTrailer),
		}
	}
	if !s.Repo.Shallow {
		cache.Put(s.Cache, key, steps)
	}
	return steps, nil
}

// newRangeSubject returns the landing subject for the commits after start, up to end, on the branch target.
func (s *RecordStore) newRangeSubject(target string, start git.ID, end Revision, content Fingerprint) (Subject, error) {
	startTree, err := s.Repo.ResolveTree(start)
	if err != nil {
		return Subject{}, err
	}
	return Subject{
		Target: target, TargetTip: start, Base: Revision{Commit: start, Tree: startTree}, Head: end, IsLanding: true,
		Content: func() (Fingerprint, error) { return content, nil },
	}, nil
}
