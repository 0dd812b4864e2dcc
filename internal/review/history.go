package review

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/policies"
)

// History contains the records that were found for a Subject.
type History struct {
	// Active are the records that no landing has consumed. Each comes after those that it follows.
	Active []Entry `json:"live"`
	// Landed is true if the subject has landed.
	Landed bool `json:"landed,omitempty"`
	// Consumed is true if the subject's content has landed, even if that was before the subject's base.
	Consumed bool `json:"spent,omitempty"`
	// LateApprovals were signed after a landing subject had landed. They do not count.
	LateApprovals []Entry `json:"-"`
	// EndedChanges are the ids of the changes under the subject's name that have no active record.
	EndedChanges []string `json:"ended,omitempty"`
	// Ignored has a message for each invalid record.
	Ignored []string `json:"ignored,omitempty"`
	// Follows maps the id of each record, valid or not, to the ids of its direct predecessors.
	Follows map[string][]string `json:"follows,omitempty"`

	ForgeReviews `json:"-"`
}

// ChangeID returns the change id for new records, or "" if the subject has none yet.
func (h History) ChangeID() string {
	var changeID string
	for _, entry := range slices.Backward(h.Active) {
		if entry.FoundByName {
			return entry.Change
		}
		// A copy of a branch finds the records of the original by fingerprint, but starts a new change.
		if entry.Branch == "" && !entry.Inherited {
			changeID = cmp.Or(changeID, entry.Change)
		}
	}
	return changeID
}

// Description returns the latest description of the change.
func (h History) Description() string {
	for _, entry := range slices.Backward(h.Active) {
		if entry.Description != "" {
			return entry.Description
		}
	}
	return ""
}

// IsRecovered reports whether the content was landed by a recovery.
func (h History) IsRecovered() bool {
	return slices.ContainsFunc(h.Active, func(entry Entry) bool { return entry.Kind == Recovery && entry.IsFresh() })
}

// IsHasty reports whether approval covers more than rule.Lines lines and was signed within rule.Within of the first
// review request for its content.
func (h History) IsHasty(approval Entry, rule policies.HastyRule) bool {
	if approval.LineCount <= int(rule.Lines) || rule.Within == 0 {
		return false
	}
	predecessors := h.listPredecessors(approval)
	for _, entry := range h.Active {
		if entry.Kind == Request && predecessors[entry.ID] && entry.Content == approval.Content {
			return approval.Time.Sub(entry.Time) < time.Duration(rule.Within)
		}
	}
	return false
}

// listLatestEntries returns the active entries that no other active entry follows directly.
func (h History) listLatestEntries() []Entry {
	hasSuccessor := map[string]bool{}
	for _, entry := range h.Active {
		for _, id := range entry.Follows {
			hasSuccessor[id] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(h.Active), func(entry Entry) bool { return hasSuccessor[entry.ID] })
}

// listPredecessors returns the set of record ids that entry follows, directly or transitively.
func (h History) listPredecessors(entry Entry) map[string]bool {
	predecessors := map[string]bool{}
	for queue := slices.Clone(entry.Follows); len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !predecessors[id] {
			predecessors[id] = true
			queue = append(queue, h.Follows[id]...)
		}
	}
	return predecessors
}

// sortCausally sorts entries so that each comes after its predecessors. Record ids are hashes, so Follows has no cycle.
func (h History) sortCausally(entries []Entry) {
	depths := map[string]int{}
	var computeDepth func(id string) int
	computeDepth = func(id string) int {
		if depths[id] == 0 {
			depths[id] = 1
			for _, predecessorID := range h.Follows[id] {
				depths[id] = max(depths[id], computeDepth(predecessorID)+1)
			}
		}
		return depths[id]
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(computeDepth(a.ID)-computeDepth(b.ID), strings.Compare(a.ID, b.ID))
	})
}
