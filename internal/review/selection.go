package review

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Selection specifies the changes whose records are published. Its zero value selects none.
type Selection struct {
	// Branches are the branch names that are being published. The open changes under each are selected.
	Branches []string
	// SourceBranches are local branches that are pushed under other names. Their open changes are selected too.
	SourceBranches []string
	// Entries are the records that were found for the published content, by name or by fingerprint.
	Entries []Entry

	records []storedRecord // selected one by one
}

// formatRetryCommand returns the command that publishes the selection again.
func (s Selection) formatRetryCommand() string {
	if len(s.Branches) == 1 && len(s.Entries) > 0 && s.Entries[0].Target != s.Branches[0] {
		return "sentinel sync " + text.QuoteShellWord(s.Branches[0])
	}
	return "sentinel sync"
}

// listSelectedRecords returns the records that selection specifies, without duplicates.
func (s *RecordStore) listSelectedRecords(selection Selection) ([]storedRecord, error) {
	selected := slices.Clone(selection.records)
	for _, branch := range slices.Concat(selection.Branches, selection.SourceBranches) {
		records, err := s.readBranchRecords(branch)
		if err != nil {
			return nil, err
		}
		selected = append(selected, records...)
	}
	// A change that was found by fingerprint can have later records, and an inherited one any records, about content
	// that is not being published.
	history := History{Follows: map[string][]string{}}
	changeIDs := map[string]bool{}
	for _, entry := range selection.Entries {
		history.Follows[entry.ID] = entry.Follows
		if !entry.Inherited || entry.HasSameContent() {
			changeIDs[entry.Change] = true
		}
	}
	selectedIDs := map[string]bool{}
	for _, entry := range slices.Backward(selection.Entries) {
		isOnBranch := entry.FoundByName && entry.Branch != entry.Target // the target's name also leads to discarded work
		if !selectedIDs[entry.ID] && (isOnBranch || entry.HasSameContent()) {
			selectedIDs[entry.ID] = true
			maps.Copy(selectedIDs, history.listPredecessors(entry))
		}
	}
	for changeID := range changeIDs {
		records, err := s.Notes.readStoredRecords(changeID)
		if err != nil {
			return nil, err
		}
		selected = append(selected, slices.DeleteFunc(records, func(record storedRecord) bool { return !selectedIDs[record.id] })...)
	}
	slices.SortFunc(selected, func(a, b storedRecord) int { return strings.Compare(a.line, b.line) })
	return slices.CompactFunc(selected, func(a, b storedRecord) bool { return a.line == b.line }), nil
}

// readBranchRecords returns the records that were created under the name branch, in changes that are still open.
// It omits work that was committed directly on its target: that name is shared by all such changes.
func (s *RecordStore) readBranchRecords(branch string) ([]storedRecord, error) {
	if s.IsProtected(branch) {
		return nil, nil
	}
	changeIDs, err := s.Notes.listOpenChanges(branch)
	if err != nil {
		return nil, err
	}
	var branchRecords []storedRecord
	for _, changeID := range changeIDs {
		records, err := s.Notes.readStoredRecords(changeID)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			if isRecordedName(record.Branch, branch) {
				branchRecords = append(branchRecords, record)
			}
		}
	}
	return branchRecords, nil
}

// isRecordedName reports whether recordedName, the Branch of a record, is branch or its redacted form.
// Redaction replaces a secret with text in square brackets, and a branch name cannot contain "[".
func isRecordedName(recordedName, branch string) bool {
	prefix, _, isRedacted := strings.Cut(recordedName, "[")
	if !isRedacted {
		return recordedName == branch
	}
	suffix := recordedName[strings.LastIndex(recordedName, "]")+1:]
	return strings.HasPrefix(branch, prefix) && strings.HasSuffix(branch, suffix)
}

// SelectUpToDate adds to selection each branch of view whose tip is a commit that has a record under that name.
func (s *RecordStore) SelectUpToDate(ctx context.Context, view *remote.View, selection *Selection) error {
	branches, err := view.ListBranches(ctx)
	if err != nil {
		return err
	}
	for _, branch := range branches {
		records, err := s.readBranchRecords(branch)
		if err != nil {
			return err
		}
		tip, err := view.LookupBranch(branch)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(records, func(record storedRecord) bool { return record.Head.Commit == tip }) {
			selection.Branches = append(selection.Branches, branch)
		}
	}
	return nil
}

// SelectPublished adds to selection the records of the changes that the remote of view already has: as records under
// the same branch name, as commits on that branch, or as content that has landed on the target.
func (s *RecordStore) SelectPublished(ctx context.Context, view *remote.View, selection *Selection) error {
	localTip, err := s.Repo.Lookup(localRef)
	if err != nil {
		return err
	}
	trackingTip, err := s.Repo.Lookup(formatTrackingRef(s.Repo, view.Name))
	if err != nil {
		return err
	}
	sources, err := loadProvenance(ctx, s.Repo, view.Name)
	if err != nil {
		return err
	}
	var unsent []storedRecord
	err = visitMissingLines(ctx, s.Repo, localTip, trackingTip, func(_, line string) error {
		if record, ok := parseStoredRecord(line); ok {
			unsent = append(unsent, record)
		}
		return nil
	})
	if err != nil {
		return err
	}
	remoteNotes := NewNotes(s.Repo, trackingTip)
	remoteTips, err := view.ListTips(ctx)
	if err != nil {
		return err
	}
	history := History{Follows: map[string][]string{}}
	for _, record := range unsent {
		history.Follows[record.id] = record.Follows
	}
	selectedIDs := map[string]bool{}
	publishedChanges := map[string]bool{}
	for _, record := range unsent {
		isAllowed, err := sources.isAllowed(record)
		if err != nil {
			return err
		}
		if !isAllowed {
			continue
		}
		isPublished := slices.Contains(remoteTips, record.Head.Commit)
		if !isPublished {
			isPublished, err = s.isPublished(ctx, view, remoteNotes, record)
			if err != nil {
				return err
			}
		}
		if isPublished {
			publishedChanges[record.Change] = true
			selectedIDs[record.id] = true
			maps.Copy(selectedIDs, history.listPredecessors(Entry{Record: record.Record}))
		}
	}
	for _, record := range unsent {
		if selectedIDs[record.id] && publishedChanges[record.Change] {
			selection.records = append(selection.records, record)
		}
	}
	return nil
}

// isPublished reports whether the remote of view has the change of record. remoteNotes contains that remote's records.
func (s *RecordStore) isPublished(ctx context.Context, view *remote.View, remoteNotes *Notes, record storedRecord) (bool, error) {
	remoteRecords, err := remoteNotes.readStoredRecords(record.Change)
	if err != nil {
		return false, err
	}
	hasSameName := func(other storedRecord) bool { return other.Branch == record.Branch }
	if record.Branch != record.Target && slices.ContainsFunc(remoteRecords, hasSameName) {
		return true, nil
	}
	branchTip, err := view.FetchBranch(ctx, record.Branch)
	if err != nil {
		return false, err
	}
	isPushed, err := s.Repo.IsAncestor(ctx, record.Head.Commit, branchTip)
	if err != nil || isPushed {
		return isPushed, err
	}
	targetTip, err := view.FetchBranch(ctx, record.Target)
	if err != nil {
		return false, err
	}
	return s.hasLandedOnTarget(ctx, record.Record, Subject{Target: record.Target, TargetTip: targetTip})
}

// HasUnsentRecords reports whether the clone's records differ from those last seen on the remote with the given name or URL.
func HasUnsentRecords(repo *git.Repo, nameOrURL string) (bool, error) {
	localTip, err := repo.Lookup(localRef)
	if err != nil || localTip == "" {
		return false, err
	}
	trackingTip, err := repo.Lookup(formatTrackingRef(repo, nameOrURL))
	if err != nil {
		return false, err
	}
	return localTip != trackingTip, nil
}
