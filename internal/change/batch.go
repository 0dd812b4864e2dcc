package change

import (
	"context"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
)

const (
	// minBatchSize is the number of branches from which reading their histories in one process is faster.
	minBatchSize = 4
	// maxBatchTips bounds the targets of a batch: each costs one read of all branches, and a stack has one per branch.
	maxBatchTips = 8
)

// batch holds the history that the refs of one push share. Outside a push it is the zero value.
type batch struct {
	heads      []git.ID // nil if there are fewer than minBatchSize
	forksByTip map[git.ID]git.ForkPoints
	localRefs  map[string]git.ID
	graphMemo  *checks.Memo
}

// StartBatch lets updates share git processes until the returned function is called.
func (r *Resolver) StartBatch(updates []Update) (endBatch func()) {
	current := batch{forksByTip: map[git.ID]git.ForkPoints{}, localRefs: map[string]git.ID{}, graphMemo: &checks.Memo{}}
	for _, update := range updates {
		if update.Branch() == "" || update.New == "" {
			continue
		}
		current.heads = append(current.heads, update.New)
		if update.SourceBranch != "" {
			current.localRefs[git.BranchPrefix+update.SourceBranch] = update.New
		}
	}
	if len(current.heads) < minBatchSize || r.Repo.Shallow {
		current.heads = nil
	}
	r.shared.batch = current
	releaseProcesses := r.Repo.PoolDiffProcesses()
	return func() {
		r.shared.batch = batch{}
		releaseProcesses()
	}
}

// LookupLocalRef returns the value of one of the clone's refs, or "" if it cannot be looked up.
func (r *Resolver) LookupLocalRef(ref string) git.ID {
	localRefs := r.shared.batch.localRefs
	if id, isCached := localRefs[ref]; isCached {
		return id
	}
	id, err := r.Repo.Lookup(ref)
	if err == nil && localRefs != nil {
		localRefs[ref] = id
	}
	return id
}

// findBatchedBase returns the single merge base of tip and a pushed head, or "" if the batch does not have it.
func (r *Resolver) findBatchedBase(ctx context.Context, tip, head git.ID) (git.ID, error) {
	current := r.shared.batch
	if forks, isCached := current.forksByTip[tip]; isCached {
		return forks.MergeBases[head], nil
	}
	if current.heads == nil || len(current.forksByTip) == maxBatchTips {
		return "", nil
	}
	forks, err := r.Repo.FindForkPoints(ctx, tip, current.heads)
	if err != nil {
		return "", err
	}
	current.forksByTip[tip] = forks
	return forks.MergeBases[head], nil
}

// listCommits returns the commits that head contains and tip does not.
func (r *Resolver) listCommits(ctx context.Context, tip, head git.ID) ([]git.Commit, error) {
	base, err := r.findBatchedBase(ctx, tip, head)
	if err != nil {
		return nil, err
	}
	if base != "" {
		return r.shared.batch.forksByTip[tip].ListCommits(head), nil
	}
	return r.Repo.ListCommits(ctx, git.Range{Head: head, Exclude: []git.ID{tip}})
}
