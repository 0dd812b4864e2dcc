package review

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/policies"
)

// ThreadStatus is the resolution status of a finding.
type ThreadStatus string

// The values of ThreadStatus.
const (
	ThreadOpen     ThreadStatus = "open"
	ThreadResolved ThreadStatus = "resolved"
	ThreadWaived   ThreadStatus = "waived"
)

// Thread is a reviewer's finding and its resolution status.
type Thread struct {
	Comment
	Author   string       `json:"by"`
	Status   ThreadStatus `json:"status"`
	Blocking bool         `json:"blocking"`
	// Reply is the reason that was given for resolving or waiving the finding.
	Reply string `json:"reply,omitempty"`
	// Unfixed is true for a finding of high or critical severity while the content that it was reported on is unchanged.
	Unfixed bool `json:"-"`

	sourceEntry Entry // the record that reported the finding
}

// AssignCommentIDs gives each of comments an id that does not depend on its line number.
// A comment that already has the id of one of existingThreads retains it.
func AssignCommentIDs(comments []Comment, existingThreads []Thread) {
	occurrenceCounts := map[string]int{}
	for i, comment := range comments {
		if slices.ContainsFunc(existingThreads, func(thread Thread) bool { return thread.ID == comment.ID }) {
			continue
		}
		identity := norm.NFKC.String(strings.Join([]string{"review", comment.Rule, comment.Path, normalizeMessage(comment.Message)}, "\x00"))
		occurrenceCounts[identity]++
		comments[i].ID = checks.ComputeFindingID(identity, occurrenceCounts[identity])
	}
}

// normalizeMessage removes the letter case, extra whitespace and final period of message, which vary between model runs.
func normalizeMessage(message string) string {
	return strings.TrimSuffix(strings.ToLower(strings.Join(strings.Fields(message), " ")), ".")
}

// buildThreads returns one thread for each comment id in history.
func buildThreads(history History, policy policies.Review) []Thread {
	var threads []Thread
	indexByID := map[string]int{}
	for _, entry := range history.Active {
		var predecessors map[string]bool
		if len(entry.Subjects) > 0 {
			predecessors = history.listPredecessors(entry)
		}
		for _, id := range entry.Subjects {
			if i, ok := indexByID[id]; ok && threads[i].Status != ThreadWaived {
				threads[i].applyReply(entry, predecessors[threads[i].sourceEntry.ID])
			}
		}
		for _, comment := range entry.Comments {
			thread := Thread{
				Comment: comment, Author: entry.AuthorName(), Status: ThreadOpen, sourceEntry: entry,
				Unfixed: entry.HasSameContent() && comment.Severity.IsAtLeast(policies.High),
			}
			i, exists := indexByID[comment.ID]
			if !exists {
				indexByID[comment.ID] = len(threads)
				threads = append(threads, thread)
			} else if threads[i].isReplacedBy(thread) {
				threads[i] = thread
			}
		}
	}
	for i, thread := range threads {
		threads[i].Blocking = thread.Status == ThreadOpen && thread.Severity.IsAtLeast(policy.BlockAt)
	}
	return threads
}

// isReplacedBy reports whether repeated, a later report of the same finding, replaces the thread.
// A waiver covers repeats up to its severity, and only the original reporter can lower the severity of an open finding.
func (t *Thread) isReplacedBy(repeated Thread) bool {
	switch t.Status {
	case ThreadWaived:
		return !t.Severity.IsAtLeast(repeated.Severity)
	case ThreadOpen:
		return repeated.Severity.IsAtLeast(t.Severity) || t.isFromReporter(repeated.sourceEntry)
	}
	return true
}

// isFromReporter reports whether entry has the signer of the finding or, for an unsigned finding, is a review that Sentinel ran.
func (t *Thread) isFromReporter(entry Entry) bool {
	if t.sourceEntry.Signer != nil {
		return entry.Signer != nil && entry.hasSameSigner(t.sourceEntry)
	}
	return entry.Kind == Marker && entry.RanBySentinel
}

// applyReply applies reply, a record whose Subjects contain the thread's id. followsFinding is true if reply follows sourceEntry.
func (t *Thread) applyReply(reply Entry, followsFinding bool) {
	switch {
	case reply.Kind == Waiver:
		t.Status = ThreadWaived
		t.Reply = reply.Text
	case !followsFinding:
	case t.isFromReporter(reply), reply.Kind == Resolution && !t.Unfixed:
		t.Status = ThreadResolved
		t.Reply = reply.Text
	}
}
