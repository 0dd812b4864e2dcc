package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// SaveProof stores data by its hash. The caller must have redacted name and data.
func (s *Store) SaveProof(name string, data []byte) (state.Proof, error) {
	proof := state.Proof{Name: name, Size: len(data), SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}
	if err := cache.WriteFile(s.ProofPath(proof), data); err != nil {
		return state.Proof{}, err
	}
	return proof, nil
}

// ReadProof returns the content of a proof of a loaded run.
func (s *Store) ReadProof(proof state.Proof) ([]byte, error) { return os.ReadFile(s.ProofPath(proof)) }

// ProofPath returns the path of the file that stores the proof's content.
func (s *Store) ProofPath(proof state.Proof) string { return s.joinPath("proofs", proof.SHA256) }

// HasProof reports whether the proof's content is stored in this clone.
func (s *Store) HasProof(proof state.Proof) bool {
	_, err := os.Stat(s.ProofPath(proof))
	return err == nil
}

// fetchProofs restores missing proofs from the record's remote commit. A proof that cannot be fetched stays missing.
func (s *Store) fetchProofs(ctx context.Context, stored *record) error {
	remoteCommit := stored.Local.RemoteCommit
	if remoteCommit == "" {
		return nil
	}
	missingProofs := slices.DeleteFunc(stored.ListProofs(), s.HasProof)
	if len(missingProofs) > 0 && s.remote != nil && s.remoteErr == nil {
		_ = s.fetchMissingObjects(ctx, remoteCommit)
	}
	for _, proof := range missingProofs {
		object, err := s.repo.Read(string(remoteCommit) + ":proofs/" + proof.SHA256)
		if err != nil {
			continue
		}
		if _, err := s.SaveProof(proof.Name, object.Data); err != nil {
			return err
		}
	}
	return nil
}

// SavePage stores the HTML page of a run, and returns its path.
func (s *Store) SavePage(run *state.Run, html []byte) (string, error) {
	path := s.joinPath("pages", string(run.ID)+".html")
	if err := cache.WriteFile(path, html); err != nil {
		return "", err
	}
	return path, nil
}
