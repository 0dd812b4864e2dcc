package steps

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// proofsDirectory is relative to the checkout, because an agent's sandbox may not allow writes elsewhere.
const proofsDirectory = ".sentinel-proofs"

// The limits on the proofs of one attempt.
const (
	maxProofs     = 200
	maxProofBytes = 50 << 20
)

// collectProofs stores the redacted regular files under directory, then deletes it. It does not follow symbolic links.
// With an error it also returns the proofs that it has stored.
func (a *attempt) collectProofs(directory string) ([]state.Proof, error) {
	var proofs []state.Proof
	remainingBytes := maxProofBytes
	walkErr := filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // the step may have deleted the directory
			return nil
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := text.ReadFile(path, remainingBytes)
		if errors.Is(err, text.ErrTooLarge) || len(proofs) == maxProofs {
			return problem.Blockedf("the step's proofs exceed the limit of %d files or %d MiB", maxProofs, maxProofBytes>>20)
		}
		if err != nil {
			return err
		}
		remainingBytes -= len(data)
		name, err := filepath.Rel(directory, path)
		if err != nil {
			return err
		}
		proof, err := a.Store.SaveProof(a.Redact(filepath.ToSlash(name)), redactFile(data, a.Redact))
		if err != nil {
			return err
		}
		proofs = append(proofs, proof)
		return nil
	})
	removeErr := os.RemoveAll(directory)
	if walkErr != nil {
		return proofs, walkErr
	}
	return proofs, removeErr
}

// redactFile redacts data in any encoding. UTF-16 text that contains a secret is returned as UTF-8.
func redactFile(data []byte, redact func(string) string) []byte {
	content := string(data)
	if strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff") {
		if decoded, err := text.Decode(data); err == nil && redact(decoded) != decoded {
			content = decoded
		}
	}
	return []byte(redact(content))
}
