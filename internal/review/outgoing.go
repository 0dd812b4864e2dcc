package review

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// outgoingRecords accumulates the note lines to add to one remote's records ref.
type outgoingRecords struct {
	store       *RecordStore
	view        *remote.View
	selection   Selection
	remoteNotes *Notes
	provenance  *provenance
	// parentBranches are the unprotected targets of the selected records.
	parentBranches []string

	lines noteLines
	// namedChanges maps each branch name that is sent to the ids of the changes that are sent under it.
	namedChanges map[string][]string
	withheldIDs  map[string]bool
}

// collectOutgoing returns the lines that remoteTip, the records commit of the remote of view, must gain.
func (s *RecordStore) collectOutgoing(
	ctx context.Context, view *remote.View, remoteTip git.ID, selection Selection,
) (*outgoingRecords, error) {
	trackingTip, err := s.Repo.Lookup(formatTrackingRef(s.Repo, view.Name))
	if err != nil {
		return nil, err
	}
	removedLines, err := findMissingLines(ctx, s.Repo, trackingTip, remoteTip)
	if err != nil {
		return nil, err
	}
	outgoing := &outgoingRecords{
		store: s, view: view, selection: selection, remoteNotes: NewNotes(s.Repo, trackingTip),
		lines: removedLines, namedChanges: map[string][]string{}, withheldIDs: map[string]bool{},
	}
	if s.Notes.IsEmpty() || slices.Equal(s.Notes.tips, []git.ID{trackingTip}) {
		return outgoing, nil
	}
	outgoing.provenance, err = loadProvenance(ctx, s.Repo, view.Name)
	if err != nil {
		return nil, err
	}
	records, err := s.listSelectedRecords(selection)
	if err != nil {
		return nil, err
	}
	records, err = outgoing.appendParentRecords(records)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if err := outgoing.addRecord(record); err != nil {
			return nil, err
		}
	}
	if err := outgoing.checkWithheldMarkers(records); err != nil {
		return nil, err
	}
	if err := outgoing.addBranchIndexes(); err != nil {
		return nil, err
	}
	return outgoing, nil
}

// appendParentRecords appends, for each of records that is stacked on an unprotected branch, that branch's records of
// the base commit. The remote needs them, under the name that the child's Target already contains, to resolve the final target.
func (o *outgoingRecords) appendParentRecords(records []storedRecord) ([]storedRecord, error) {
	notes := o.store.Notes
	for i := 0; i < len(records); i++ { // records grows
		child := records[i]
		if o.store.IsProtected(child.Target) {
			continue
		}
		isAllowed, err := o.provenance.isAllowed(child)
		if err != nil {
			return nil, err
		}
		if !isAllowed {
			continue
		}
		indexLines, err := notes.readLines(notes.branchNoteName(child.Target))
		if err != nil {
			return nil, err
		}
		for _, indexLine := range indexLines {
			changeID, _, _ := strings.Cut(indexLine, " ")
			candidates, err := notes.readStoredRecords(changeID)
			if err != nil {
				return nil, err
			}
			for _, parent := range candidates {
				isListed := slices.ContainsFunc(records, func(record storedRecord) bool { return record.id == parent.id })
				if parent.Head.Commit == child.Base.Commit && !isListed {
					records = append(records, parent)
				}
			}
		}
		o.parentBranches = append(o.parentBranches, child.Target)
	}
	return records, nil
}

// addRecord adds record if it belongs to the remote. If its branch name is not published there, addRecord adds an unnamed
// copy. A signed record cannot be copied, so it is withheld, unless it is from a source branch of the selection.
func (o *outgoingRecords) addRecord(record storedRecord) error {
	isOnRemote, err := o.remoteNotes.containsRecord(record)
	if err != nil || isOnRemote {
		return err
	}
	isAllowed, err := o.provenance.isAllowed(record)
	if err != nil {
		return err
	}
	branch, isNamePublished, err := o.resolveBranchName(record)
	if err != nil {
		return err
	}
	line := record.line
	switch {
	case !isAllowed, !isNamePublished && record.isSigned:
		o.withheldIDs[record.id] = true
		return nil
	case !isNamePublished:
		line = encodeUnnamedCopy(record.Record)
	case branch != "":
		o.namedChanges[branch] = append(o.namedChanges[branch], record.Change)
	}
	o.lines.addRecord(o.remoteNotes, record.Record, line)
	return nil
}

// resolveBranchName returns the unredacted branch name of record, and whether that name may be sent to the remote.
func (o *outgoingRecords) resolveBranchName(record storedRecord) (branch string, isPublished bool, err error) {
	names := slices.Concat(o.selection.Branches, o.parentBranches)
	if record.isSigned {
		names = slices.Concat(names, o.selection.SourceBranches)
	}
	if record.Branch == "" || slices.Contains(names, record.Branch) {
		return record.Branch, true, nil
	}
	for _, name := range names {
		if isRecordedName(record.Branch, name) {
			return name, true, nil
		}
	}
	tip, err := o.view.LookupBranch(record.Branch)
	if err != nil || tip != "" {
		return record.Branch, tip != "", err
	}
	isIndexed, err := o.remoteNotes.hasNote(o.remoteNotes.branchNoteName(record.Branch))
	if err != nil || isIndexed {
		return record.Branch, isIndexed, err
	}
	isForwarded, err := o.provenance.isForwarded(record)
	return record.Branch, isForwarded, err
}

// checkWithheldMarkers returns a refusal if published content passed the gate only through a signed marker that was never
// sent to any remote and is withheld now. The server hook and CI would find that content unreviewed.
func (o *outgoingRecords) checkWithheldMarkers(records []storedRecord) error {
	isPassingMarker := func(entry Entry) bool { return entry.Kind == Marker && entry.Verdict == Approved && entry.IsFresh() }
	for _, entry := range o.selection.Entries {
		if !o.withheldIDs[entry.ID] || entry.Signer == nil || !isPassingMarker(entry) {
			continue
		}
		hasReplacement := slices.ContainsFunc(o.selection.Entries, func(other Entry) bool {
			return !o.withheldIDs[other.ID] && other.Content == entry.Content && isPassingMarker(other)
		})
		index := slices.IndexFunc(records, func(record storedRecord) bool { return record.id == entry.ID })
		isFetched, err := o.provenance.isFetched(records[index])
		if err != nil {
			return err
		}
		if !hasReplacement && !isFetched {
			return problem.Refusedf("the signed marker of %s contains the branch name %s, which is not published on %s",
				entry.Head.Commit.Short(), entry.Branch, o.view.Name).
				WithNextStep("git push " + text.QuoteShellWord(o.view.Name) + " " + string(entry.Head.Commit) + ":" + text.QuoteShellWord(git.BranchPrefix+entry.Branch) +
					" (which publishes the name), or sentinel mark on the branch that you push")
		}
	}
	return nil
}

// addBranchIndexes adds the branch index lines of the changes that are sent under a name. It omits from each line the
// ended changes that the remote has no record of.
func (o *outgoingRecords) addBranchIndexes() error {
	for branch, changeIDs := range o.namedChanges {
		branchNote := o.remoteNotes.branchNoteName(branch)
		indexLines, err := o.store.Notes.readLines(branchNote)
		if err != nil {
			return err
		}
		for _, indexLine := range indexLines {
			changeID, endedIDs, _ := strings.Cut(indexLine, " ")
			if !slices.Contains(changeIDs, changeID) {
				continue
			}
			publishedIDs := []string{changeID}
			for endedID := range strings.FieldsSeq(endedIDs) {
				changeNote := o.remoteNotes.changeNoteName(endedID)
				isOnRemote, err := o.remoteNotes.hasNote(changeNote)
				if err != nil {
					return err
				}
				if isOnRemote || len(o.lines[changeNote]) > 0 {
					publishedIDs = append(publishedIDs, endedID)
				}
			}
			o.lines[branchNote] = append(o.lines[branchNote], strings.Join(publishedIDs, " "))
		}
	}
	return nil
}
