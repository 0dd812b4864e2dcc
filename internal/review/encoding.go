package review

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

const (
	formatVersion     = 1
	maxRecordBytes    = 1 << 20
	maxSignatureBytes = 8 << 10
)

var errNewerFormat = errors.New("newer format")

// Signer returns the signature of payload, the JSON of a record.
type Signer func(payload []byte) ([]byte, error)

// hashString returns the SHA-256 of value in hex.
func hashString(value string) string {
	hash := sha256.Sum256([]byte(value))
	return hex.EncodeToString(hash[:])
}

func computeRecordID(payload string) string { return hashString(payload)[:32] }

// HashDescription returns the DescriptionHash for description, or "" if that is empty.
func HashDescription(description string) string {
	if description == "" {
		return ""
	}
	return hashString(description)
}

// encodeRecord returns record as one line: its JSON and, if sign is not nil, a tab and the signature in base64.
func encodeRecord(record Record, sign Signer) (string, error) {
	payload, err := json.Marshal(record)
	if err != nil {
		return "", err
	}
	if len(payload) > maxRecordBytes-maxSignatureBytes {
		return "", problem.Usagef("the record is larger than the limit of %d MiB: shorten its text or findings", maxRecordBytes>>20)
	}
	if sign == nil {
		return string(payload), nil
	}
	signature, err := sign(payload)
	if err != nil {
		return "", err
	}
	return string(payload) + "\t" + base64.StdEncoding.EncodeToString(signature), nil
}

// decodeRecord parses a line in the format of encodeRecord. It does not verify the signature.
func decodeRecord(line string) (record Record, payload string, signature []byte, err error) {
	if line == oversizeLine {
		return Record{}, "", nil, fmt.Errorf("its note is larger than the limit of %d MiB", maxNoteBytes>>20)
	}
	if len(line) > maxRecordBytes {
		return Record{}, "", nil, fmt.Errorf("it is larger than the limit of %d MiB", maxRecordBytes>>20)
	}
	payload, encodedSignature, _ := strings.Cut(line, "\t")
	err = json.Unmarshal([]byte(payload), &record)
	if record.Version > formatVersion { // a newer format need not decode
		return Record{}, "", nil, errNewerFormat
	}
	if err != nil || record.Version != formatVersion || !record.isWellFormed() {
		return Record{}, "", nil, errors.New("it is malformed")
	}
	signature, err = base64.StdEncoding.DecodeString(encodedSignature)
	if err != nil {
		return Record{}, "", nil, errors.New("its signature is malformed")
	}
	return record, payload, signature, nil
}

// isWellFormed reports whether the required fields are set and every object id is valid, since ids become git arguments.
func (r Record) isWellFormed() bool {
	for _, id := range []git.ID{r.TargetTip, r.Base.Commit, r.Base.Tree, r.Head.Commit, r.Head.Tree, r.InterdiffBase} {
		if parsedID, _ := git.ParseID(string(id)); parsedID != id {
			return false
		}
	}
	return r.Kind.isValid() && r.Base.Tree != "" && r.Head.Tree != "" && r.Head.Commit != "" && r.Cost >= 0
}
