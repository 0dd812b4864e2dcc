package secrets

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
)

// falsePositiveFile holds the allow directives for generic matches that cannot have one on their own line. Unlike a
// config file, it is read from the change.
const falsePositiveFile = ".sentinel/false-positives"

// isRecordable reports whether falsePositiveFile can suppress the hit.
func (h secretHit) isRecordable() bool {
	return isGenericRule(h.rule) && h.path != "" && h.rawValue != ""
}

// formatRecordKey returns the text that precedes the directive in the hit's record: the path, and a digest that
// binds the record to one value.
func (h secretHit) formatRecordKey() string {
	const digestBytes = 4
	digest := sha256.Sum256([]byte(h.path + "\x00" + h.rawValue))
	return fmt.Sprintf("%s %x", h.path, digest[:digestBytes])
}

func (h secretHit) formatFalsePositiveHint() string {
	directive := allow.Marker + " " + h.rule + " REASON"
	return fmt.Sprintf("If it is not a secret, add the comment `%s` to its line, or add this line to %s:\n%s %s",
		directive, falsePositiveFile, h.formatRecordKey(), directive)
}

// applyFalsePositiveRecords sets the directive of each of hits that has a record in the head of change.
func applyFalsePositiveRecords(change *checks.Change, hits []secretHit) error {
	if !slices.ContainsFunc(hits, secretHit.isRecordable) {
		return nil
	}
	files, err := change.Files()
	if err != nil {
		return err
	}
	source, err := readConfigSource(files, falsePositiveFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	recordsByKey := map[string]string{}
	for line := range strings.Lines(source.text) {
		key, _, _ := strings.Cut(line, allow.Marker)
		recordsByKey[strings.TrimSpace(key)] = line
	}
	for i, hit := range hits {
		if !hit.isRecordable() || hit.isAllowed() {
			continue
		}
		if directive, hasDirective := allow.Find(recordsByKey[hit.formatRecordKey()], hit.rule, checkName); hasDirective {
			hits[i].inlineSuppression = inlineSuppression{directive: directive, hasDirective: true}
		}
	}
	return nil
}
