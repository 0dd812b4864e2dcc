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

// IsTrackingRef reports whether ref is one in which a clone tracks the records of a remote.
func IsTrackingRef(ref string) bool { return strings.HasPrefix(ref, trackingRefPrefix) }

// CheckDirectPush returns a refusal if pushing the records commit tip as it is, as `git push --mirror` does, would send a
// record that does not belong to the remote of view. selection specifies the changes that the same push publishes.
func (s *RecordStore) CheckDirectPush(ctx context.Context, view *remote.View, tip git.ID, selection Selection) error {
	sources, err := loadProvenance(ctx, s.Repo, view.Name)
	if err != nil || sources.forwardsAll {
		return err
	}
	trackingTip, err := s.Repo.Lookup(formatTrackingRef(s.Repo, view.Name))
	if err != nil {
		return err
	}
	if err := s.SelectPublished(ctx, view, &selection); err != nil {
		return err
	}
	outgoing, err := s.collectOutgoing(ctx, view, trackingTip, selection)
	if err != nil {
		return err
	}
	checkLine := func(note, line string) error {
		record, isRecord := parseStoredRecord(line)
		if !isRecord || slices.Contains(outgoing.lines[note], line) {
			return nil
		}
		isOnRemote, err := outgoing.remoteNotes.containsRecord(record)
		if err != nil || isOnRemote {
			return err
		}
		isForwarded, err := sources.isForwarded(record)
		if err != nil || isForwarded {
			return err
		}
		return problem.Refusedf("this push includes a records ref, with a record of %s that does not belong to %s.\n"+
			"A push of branches alone sends their records. To send every record of this clone instead, run: git config %s '%s'",
			record.Branch, view.Name, text.QuoteShellWord(FormatForwardKey(view.Name)), anySource).
			WithNextStep("git push " + text.QuoteShellWord(view.Name) + " BRANCH")
	}
	// The history is pushed too, and can contain records that the tip does not.
	commits, err := s.Repo.ListCommits(ctx, git.Range{Head: tip, Exclude: append([]git.ID{trackingTip}, sources.forwarded.tips...)})
	if err != nil {
		return err
	}
	for _, commit := range slices.Backward(commits) {
		if err := visitMissingLines(ctx, s.Repo, commit.ID, commit.FirstParent(), checkLine); err != nil {
			return err
		}
	}
	return nil
}
