package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// IsShared reports whether the run was started as a shared run or fetched from a remote. No other run may be published.
func (l *Lock) IsShared() bool { return l.local.StartedShared || l.local.RemoteCommit != "" }

// IsPublished reports whether run equals the state that was last fetched from or pushed to the remote.
func (l *Lock) IsPublished(run *state.Run) bool {
	data, err := json.Marshal(run)
	if err != nil || l.local.RemoteCommit == "" {
		return false
	}
	published, err := l.store.repo.Read(string(l.local.RemoteCommit) + ":" + stateFileName)
	return err == nil && bytes.Equal(published.Data, data)
}

// Publish pushes the state and the proofs that the remote does not have, then updates the local state file.
func (l *Lock) Publish(ctx context.Context, run *state.Run) error {
	commit, err := l.commitState(ctx, run)
	if err != nil {
		return err
	}
	updates := l.listRefUpdates(run, commit)
	err = l.store.remote.PushRecords(ctx, updates...)
	if isConcurrentUpdate(err) {
		return problem.Blockedf("%w: another clone has updated %s", ErrLocked, run.ID).WithNextStep(run.FormatCommand("show"))
	}
	if err != nil {
		hint := fmt.Sprintf(" (if the remote rejects refs/sentinel/*, set shared: false in %s/%s.yml)", workflows.Dir, run.Workflow)
		return problem.Blockedf("the run is saved in this clone, but has not reached the remote: %w", err).
			WithNextStep(run.FormatCommand("resume") + hint)
	}
	for _, update := range updates {
		l.store.remoteRefs[update.Ref] = update.New
	}
	l.local.RemoteCommit = commit
	return l.Write(run)
}

// commitState commits the state and its new proofs on top of the remote's last state commit.
func (l *Lock) commitState(ctx context.Context, run *state.Run) (git.ID, error) {
	repo := l.store.repo
	data, err := json.Marshal(run)
	if err != nil {
		return "", err
	}
	parent := l.store.findRemoteCommit(l.runID)
	files := []git.FileContent{{Path: stateFileName, Data: data}}
	for _, proof := range run.ListProofs() {
		path := "proofs/" + proof.SHA256
		if blob, _ := repo.Lookup(string(cmp.Or(parent, repo.EmptyTree())) + ":" + path); blob != "" {
			continue
		}
		if content, err := l.store.ReadProof(proof); err == nil { // a proof that was deleted locally is omitted
			files = append(files, git.FileContent{Path: path, Data: content})
		}
	}
	return repo.CommitFiles(ctx, parent, "Run "+l.runID+": "+string(run.State), files)
}

// listRefUpdates returns the updates that publish commit. When the run ends, they also delete its open ref and, if it was
// merged, its candidate ref.
func (l *Lock) listRefUpdates(run *state.Run, commit git.ID) []git.RefUpdate {
	refs := l.store.remoteRefs
	openRef := openRefPrefix + l.runID
	if !run.HasEnded() {
		return []git.RefUpdate{{Ref: openRef, Old: refs[openRef], New: commit}}
	}
	endedRef := endedRefPrefix + l.runID
	updates := []git.RefUpdate{{Ref: endedRef, Old: refs[endedRef], New: commit}}
	if refs[openRef] != "" {
		updates = append(updates, git.RefUpdate{Ref: openRef, Old: refs[openRef]})
	}
	if candidateRef := FormatCandidateRef(run); refs[candidateRef] != "" && run.IsMerged() {
		updates = append(updates, git.RefUpdate{Ref: candidateRef, Old: refs[candidateRef]})
	}
	return updates
}

func isConcurrentUpdate(err error) bool {
	rejected, ok := errors.AsType[*git.PushRejectedError](err)
	return ok && (strings.Contains(rejected.Reason, "stale info") || strings.Contains(rejected.Reason, "atomic push failed"))
}

// PublishCandidate updates the candidate ref on the remote, unless it is current or scan returns an error for the update.
func (l *Lock) PublishCandidate(ctx context.Context, run *state.Run, scan func(context.Context, git.RefUpdate) error) error {
	ref := FormatCandidateRef(run)
	update := git.RefUpdate{Ref: ref, Old: l.store.remoteRefs[ref], New: run.Head}
	if update.Old == update.New {
		return nil
	}
	if err := scan(ctx, update); err != nil {
		return err
	}
	if err := l.store.remote.Push(ctx, update); err != nil {
		return err
	}
	l.store.remoteRefs[ref] = update.New
	return nil
}
