package review

import (
	"context"
	"maps"
	"slices"
)

// ForgeReviews contains the review data that a forge has for a change.
type ForgeReviews struct {
	// Entries represent the forge's reviews. They are never stored.
	Entries []Entry
	// UnresolvedThreads are the open conversations on the forge.
	UnresolvedThreads []Thread
	// ForgeError is the error from querying the forge. Nothing may land while it is set.
	ForgeError error
	// IsForgeUnconfigured is set with ForgeError if there is no token, or the remote is not on a forge.
	IsForgeUnconfigured bool
	// PullRequestURL is empty if the change has no pull request.
	PullRequestURL string
}

// WithForgeReviews returns a copy of the history that includes reviews. A forge review has no position among the records,
// so it is placed first, where it overrides nothing. Only a fresh approval is placed last.
func (h History) WithForgeReviews(reviews ForgeReviews) History {
	changeID := h.ChangeID()
	follows := map[string][]string{}
	maps.Copy(follows, h.Follows)
	var leadingEntries, freshApprovals []Entry
	for _, entry := range reviews.Entries {
		entry.Change = changeID
		follows[entry.ID] = entry.Follows
		if entry.Kind == Approval && entry.IsFresh() {
			freshApprovals = append(freshApprovals, entry)
		} else {
			leadingEntries = append(leadingEntries, entry)
		}
	}
	h.ForgeReviews = reviews
	h.Follows = follows
	h.Active = slices.Concat(leadingEntries, h.Active, freshApprovals)
	return h
}

// ForgeEntryID returns the entry id for the forge object with the given name.
func ForgeEntryID(name string) string { return computeRecordID("forge " + name) }

// IsConsumed reports whether the content of record, which represents a forge review, has landed since its base.
func (s *RecordStore) IsConsumed(ctx context.Context, record Record, subject Subject) (bool, error) {
	record.TargetTip = record.Base.Commit
	record.Change = ForgeEntryID("") // matches no ChangeTrailer
	return s.hasLandedOnTarget(ctx, record, subject)
}
