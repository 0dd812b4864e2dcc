package review

import (
	"encoding/json"
	"slices"
)

// storedRecord is a decoded note line whose signature has not been verified.
type storedRecord struct {
	Record
	id       string
	line     string
	isSigned bool
}

// parseStoredRecord decodes line. ok is false if line is not a valid record.
func parseStoredRecord(line string) (_ storedRecord, ok bool) {
	record, payload, signature, err := decodeRecord(line)
	return storedRecord{Record: record, id: computeRecordID(payload), line: line, isSigned: len(signature) > 0}, err == nil
}

// readStoredRecords returns the valid records of the change with the given id.
func (n *Notes) readStoredRecords(changeID string) ([]storedRecord, error) {
	lines, err := n.readLines(n.changeNoteName(changeID))
	if err != nil {
		return nil, err
	}
	var records []storedRecord
	for _, line := range lines {
		if record, ok := parseStoredRecord(line); ok && record.Change == changeID {
			records = append(records, record)
		}
	}
	return records, nil
}

func (n *Notes) containsRecord(record storedRecord) (bool, error) {
	lines, err := n.readLines(n.changeNoteName(record.Change))
	if err != nil {
		return false, err
	}
	return slices.Contains(lines, record.line), nil
}

// encodeUnnamedCopy returns the note line of the unsigned record without its branch name. That copy is published in
// place of a record whose branch is not.
func encodeUnnamedCopy(record Record) string {
	record.Branch = ""
	payload, _ := json.Marshal(record) // a record that was decoded from JSON can be encoded
	return string(payload)
}

// computeUnnamedCopyID returns the id of the unnamed copy of entry, or "" if entry is signed or has no branch name.
func computeUnnamedCopyID(entry Entry) string {
	if entry.Signer != nil || entry.Branch == "" {
		return ""
	}
	return computeRecordID(encodeUnnamedCopy(entry.Record))
}

// removeUnnamedCopies removes from entries each unnamed copy whose original is also there. It updates follows so that
// a record that follows the copy also follows the original.
func removeUnnamedCopies(entries []Entry, follows map[string][]string) []Entry {
	if !slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Branch == "" }) {
		return entries
	}
	originalIDs := map[string]string{} // by the id of the copy
	for _, entry := range entries {
		originalIDs[computeUnnamedCopyID(entry)] = entry.ID
	}
	return slices.DeleteFunc(entries, func(entry Entry) bool {
		originalID, isCopy := originalIDs[entry.ID]
		if !isCopy || entry.Signer != nil {
			return false
		}
		follows[entry.ID] = []string{originalID}
		return true
	})
}
