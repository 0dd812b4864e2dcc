package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// record is the content of a local state file. Only Run is published.
type record struct {
	state.Run
	Local localMetadata `json:"clone"`
}

// localMetadata is the part of a record that is specific to this clone, and is never read from the remote.
type localMetadata struct {
	// RemoteCommit is the last state commit that was fetched from or pushed to the remote.
	RemoteCommit git.ID `json:"shared,omitempty"`
	TicketPath   string `json:"ticket,omitempty"`
	// RemoteAddress is the normalized address of the remote that the run belongs to.
	RemoteAddress string `json:"remote,omitempty"`
	// StartedLocally is set in the clone that started the run, and StartedShared if the run was shared at that time.
	StartedLocally bool `json:"started,omitempty"`
	StartedShared  bool `json:"publish,omitempty"`
}

// decodeRecord parses and validates the state file of the run with the given id.
func decodeRecord(id string, data []byte) (record, error) {
	var decoded record
	err := json.Unmarshal(data, &decoded)
	if decoded.Version > state.FormatVersion {
		return decoded, problem.Blockedf("run %s has format version %d; this binary reads up to %d: upgrade Sentinel",
			id, decoded.Version, state.FormatVersion)
	}
	if err != nil || string(decoded.ID) != id || !isValidRun(&decoded.Run) {
		return decoded, problem.Blockedf("the state of run %s is corrupt", id).
			WithNextStep("sentinel run start WORKFLOW --ticket FILE --branch BRANCH")
	}
	return decoded, nil
}

// isValidRun validates every field that is passed to git or used in a file path.
func isValidRun(run *state.Run) bool {
	if run.Version != state.FormatVersion || run.Head == "" || run.Base == "" {
		return false
	}
	commits := append([]git.ID{run.Base, run.Head, run.MergedCommit, run.MergeParent}, run.PreviousHeads...)
	for _, step := range run.Steps {
		commits = append(commits, step.Commit)
	}
	for _, commit := range commits {
		if parsed, _ := git.ParseID(string(commit)); parsed != commit {
			return false
		}
	}
	for _, proof := range run.ListProofs() {
		if hash, err := hex.DecodeString(proof.SHA256); err != nil || len(hash) != sha256.Size {
			return false
		}
	}
	return IsValidBranchName(run.Branch) && IsValidBranchName(run.Target)
}

// IsValidBranchName reports whether a stored run may use name as its branch or target.
func IsValidBranchName(name string) bool {
	return name != "HEAD" && plumbing.NewBranchReferenceName(name).Validate() == nil
}
