package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

// RecordStore reads and writes records under one policy and one list of signers.
type RecordStore struct {
	Repo        *git.Repo
	Notes       *Notes
	Cache       *cache.Store
	Policy      *policies.Policy
	Signers     signing.Signers
	IsProtected func(branch string) bool
	// Redact, if set, removes secrets from each text field of a new record.
	Redact func(string) string
	// Now is the time at which signing keys must be valid. If it is zero, each key must be valid at its record's Time.
	Now time.Time
	// ForgeQueryFrom, if set, returns the query for the commit ranges that begin after start.
	// It returns nil if forge reviews did not count at that commit.
	ForgeQueryFrom func(start git.ID) ForgeQuery
}

// ForgeQuery reports whether a forge may have reviews of the commit range that ends at end and has the fingerprint content.
type ForgeQuery func(end git.ID, content Fingerprint) (bool, error)

// readEntries returns the valid records of the change changeID, and a message for each invalid one.
// It adds the Follows of every decodable record to follows.
func (s *RecordStore) readEntries(changeID string, follows map[string][]string) (entries []Entry, ignored []string, err error) {
	lines, err := s.Notes.readLines(s.Notes.changeNoteName(changeID))
	if err != nil {
		return nil, nil, err
	}
	indexByID := map[string]int{}
	for _, line := range lines {
		entry, err := s.verifyEntry(line, changeID)
		if errors.Is(err, errNewerFormat) {
			return nil, nil, problem.Blockedf("a review record of this change has a newer format: upgrade Sentinel").WithNextStep(problem.UpgradeStep)
		}
		if entry.ID != "" {
			follows[entry.ID] = entry.Follows
		}
		index, isDuplicate := indexByID[entry.ID]
		switch {
		case err != nil:
			ignored = append(ignored, fmt.Sprintf("the record %s is ignored: %v", hashString(line)[:10], err))
		case !isDuplicate:
			indexByID[entry.ID] = len(entries)
			entries = append(entries, entry)
		case entry.Signer != nil && entries[index].Signer == nil:
			entries[index] = entry
		}
	}
	return removeUnnamedCopies(entries, follows), ignored, nil
}

// verifyEntry decodes line as a record of the change changeID and verifies its signature.
// If line decodes but is not valid, verifyEntry returns the entry as well as the error.
func (s *RecordStore) verifyEntry(line, changeID string) (Entry, error) {
	record, payload, signature, err := decodeRecord(line)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Record: record, ID: computeRecordID(payload)}
	switch {
	case record.Change != changeID:
		return entry, errors.New("it belongs to another change")
	case len(signature) == 0 && record.Kind.RequiresSignature():
		return entry, fmt.Errorf("this %s is not signed", record.Kind)
	case len(signature) == 0:
		return entry, nil
	}
	key, err := signing.Verify([]byte(payload), signature)
	if err != nil {
		return entry, err
	}
	validAt := s.Now
	if validAt.IsZero() {
		validAt = record.Time
	}
	signer, err := s.Signers.FindKeyOwner(key, validAt)
	if err != nil {
		return entry, err
	}
	entry.Signer = &signer
	return entry, nil
}

// AppendRecord completes record from subject and history, signs it if sign is not nil, and stores it in the clone.
func (s *RecordStore) AppendRecord(ctx context.Context, subject Subject, history History, record Record, sign Signer) (Entry, error) {
	if err := s.completeRecord(ctx, subject, history, &record); err != nil {
		return Entry{}, err
	}
	line, err := encodeRecord(record, sign)
	if err != nil {
		return Entry{}, err
	}
	newLines := noteLines{}
	newLines.addRecord(s.Notes, record, line)
	if subject.Branch() != "" {
		indexLine := strings.Join(append([]string{record.Change}, history.EndedChanges...), " ")
		newLines[s.Notes.branchNoteName(subject.Branch())] = []string{indexLine}
	}
	if err := createJournal(s.Repo); err != nil {
		return Entry{}, err
	}
	payload, _, _ := strings.Cut(line, "\t")
	if err := appendToJournal(s.Repo, computeRecordID(payload)); err != nil {
		return Entry{}, err
	}
	tip, err := updateRef(ctx, s.Repo, localRef, func(oldTip git.ID) (git.ID, error) { return newLines.commitOnto(ctx, s.Repo, oldTip) })
	if err != nil {
		return Entry{}, err
	}
	s.Notes.IncludeCommits(tip)
	return s.verifyEntry(line, record.Change)
}

// completeRecord sets the fields of record that are derived from subject, history and the clone, and redacts it.
func (s *RecordStore) completeRecord(ctx context.Context, subject Subject, history History, record *Record) error {
	content, err := subject.Content()
	if err != nil {
		return err
	}
	record.Version = formatVersion
	record.Change = history.ChangeID()
	if record.Change == "" {
		record.Change = newChangeID()
	}
	record.Branch = subject.Branch()
	record.Target = subject.Target
	record.TargetTip = subject.TargetTip
	record.Base = subject.Base
	record.Head = subject.Head
	record.Content = content
	record.Creator = s.Repo.ResolveUser(ctx)
	record.Time = time.Now().UTC().Truncate(time.Millisecond)
	record.Inherits = sortUnique(append(record.Inherits, history.listInheritedChanges()...))
	record.Follows = nil
	for _, predecessor := range history.listLatestEntries() {
		record.Follows = append(record.Follows, predecessor.ID)
		if copyID := computeUnnamedCopyID(predecessor); copyID != "" { // a remote can have the copy in place of the original
			record.Follows = append(record.Follows, copyID)
		}
	}
	if s.Redact != nil {
		record.Redact(s.Redact)
	}
	record.DescriptionHash = HashDescription(cmp.Or(record.Description, history.Description()))
	if record.Description == history.Description() {
		record.Description = ""
	}
	if record.raisesConcern() {
		record.Sample, err = s.sampleLines(ctx, subject)
		if err != nil {
			return err
		}
	}
	return nil
}

// VisitChangesSince calls visit with all records, consumed or not, of each change that has gained a record since the
// records commit previousTip. It returns the commit to pass as previousTip next time.
func (s *RecordStore) VisitChangesSince(ctx context.Context, previousTip git.ID, visit func(History)) (git.ID, error) {
	previousTip, err := s.Repo.LookupCommit(string(previousTip))
	if err != nil {
		return "", err
	}
	isVisited := map[string]bool{}
	visitLine := func(_, line string) error {
		record, ok := parseStoredRecord(line)
		if !ok || isVisited[record.Change] {
			return nil
		}
		isVisited[record.Change] = true
		follows := map[string][]string{}
		entries, ignored, err := s.readEntries(record.Change, follows)
		if err != nil {
			return err
		}
		history := History{Active: entries, Ignored: ignored, Follows: follows}
		history.sortCausally(history.Active)
		visit(history)
		return nil
	}
	var lastTip git.ID
	for _, tip := range s.Notes.tips {
		if err := visitMissingLines(ctx, s.Repo, tip, previousTip, visitLine); err != nil {
			return "", err
		}
		lastTip = tip
	}
	return lastTip, nil
}
