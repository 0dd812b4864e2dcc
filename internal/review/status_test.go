package review

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

type entryOption func(*Entry)

func newEntry(kind Kind, options ...entryOption) Entry {
	entry := Entry{Record: Record{Kind: kind}, FoundByName: true}
	for _, apply := range options {
		apply(&entry)
	}
	return entry
}

func newMarker(verdict Verdict, options ...entryOption) Entry {
	entry := newEntry(Marker, options...)
	entry.Verdict = verdict
	return entry
}

func newSignedEntry(kind Kind, signerName string, options ...entryOption) Entry {
	entry := newEntry(kind, options...)
	entry.Signer = &signing.Person{Names: []string{signerName}}
	return entry
}

// newLinearHistory gives each of entries its index as its id, and makes it follow the previous one.
func newLinearHistory(entries []Entry) History {
	history := History{Active: slices.Clone(entries), Follows: map[string][]string{}}
	for i := range history.Active {
		entry := &history.Active[i]
		entry.ID = strconv.Itoa(i)
		if i > 0 && entry.Follows == nil {
			entry.Follows = []string{strconv.Itoa(i - 1)}
		}
		history.Follows[entry.ID] = entry.Follows
	}
	return history
}

func TestComputeStatus(t *testing.T) {
	stale := func(e *Entry) { e.StaleReason = contentChangedReason }
	afterEmptyCommit := func(e *Entry) { e.StaleReason = addedCommitPrefix + "abc was added since" }
	foundByContent := func(e *Entry) { e.FoundByName = false }
	concurrent := func(e *Entry) { e.Follows = []string{} }
	ranBySentinel := func(e *Entry) { e.RanBySentinel = true }
	authoredByAda := func(e *Entry) { e.Authors = []string{"ada"} }
	manyLines := func(e *Entry) { e.LineCount = 100_000 }
	hourLater := func(e *Entry) { e.Time = e.Time.Add(time.Hour) }
	costsThree := func(e *Entry) { e.Cost = 3 }
	oneRound := func(e *Entry) { e.Rounds = 1 }
	withSubject := func(id string) entryOption { return func(e *Entry) { e.Subjects = []string{id} } }
	withFinding := func(severity policies.Severity) entryOption {
		return func(e *Entry) { e.Comments = []Comment{{ID: "finding", Severity: severity}} }
	}
	listReviewers := func(p *policies.Policy) { p.Review.Reviewers = slices.Grow(p.Review.Reviewers, 1)[:1] }
	rejectHasty := func(p *policies.Policy) { p.Approval.Hasty.Action = policies.HastyReject }

	marker := newMarker(Approved)
	request := newEntry(Request)
	approval := newSignedEntry(Approval, "ada")
	objection := newSignedEntry(Objection, "ada")
	failedRound := newMarker(ChangesRequested, ranBySentinel, stale)
	criticalFinding := newMarker(Approved, withFinding(policies.Critical))

	for name, test := range map[string]struct {
		entries          []Entry
		editPolicy       func(*policies.Policy)
		extraRequirement approvalRequirement
		forge            ForgeReviews
		hasLanded        bool
		expected         State
		expectedNotice   string
	}{
		"no records":                {expected: StateDraft},
		"landed":                    {hasLanded: true, expected: StateMerged},
		"landed, with a new record": {entries: []Entry{marker}, hasLanded: true, expected: StateReviewed},
		"fresh marker":              {entries: []Entry{marker}, expected: StateReviewed},
		"stale marker":              {entries: []Entry{newMarker(Approved, stale)}, expected: StateStale},
		"inconclusive marker":       {entries: []Entry{newMarker(Inconclusive)}, expected: StateDraft},
		"self-declared marker with listed reviewers": {
			entries: []Entry{marker}, editPolicy: listReviewers, expected: StateDraft, expectedNotice: "does not count",
		},
		"listed reviewer's marker": {
			entries: []Entry{newMarker(Approved, ranBySentinel)}, editPolicy: listReviewers, expected: StateReviewed,
		},
		"rejection after a marker":        {entries: []Entry{marker, newMarker(ChangesRequested)}, expected: StateChangesRequested},
		"marker after a rejection":        {entries: []Entry{newMarker(ChangesRequested), marker}, expected: StateReviewed},
		"rejection, then an empty commit": {entries: []Entry{newMarker(ChangesRequested, afterEmptyCommit)}, expected: StateChangesRequested},
		"rejection of other content":      {entries: []Entry{failedRound}, expected: StateDraft},
		"approval after a rejection":      {entries: []Entry{newMarker(ChangesRequested), approval}, expected: StateApproved},

		"rounds exhausted": {entries: []Entry{failedRound, failedRound}, expected: StateNeedsHuman},
		"round granted":    {entries: []Entry{failedRound, failedRound, newSignedEntry(Grant, "ada", oneRound)}, expected: StateDraft},
		"budget exhausted": {
			entries:    []Entry{newMarker(Inconclusive, costsThree)},
			editPolicy: func(p *policies.Policy) { p.Review.Budget = 5 }, expected: StateNeedsHuman,
		},
		"handover": {
			entries: []Entry{marker, newEntry(Handover)}, expected: StateNeedsHuman, expectedNotice: "handed this over",
		},
		"request after a handover": {entries: []Entry{newEntry(Handover), request}, expected: StateReviewPending},

		"blocking finding":     {entries: []Entry{criticalFinding, approval}, expected: StateChangesRequested},
		"non-blocking finding": {entries: []Entry{newMarker(Approved, withFinding(policies.Low))}, expected: StateReviewed},
		"finding resolved without an edit": {
			entries: []Entry{criticalFinding, newEntry(Resolution, withSubject("finding"))}, expected: StateChangesRequested,
		},
		"finding resolved after an edit": {
			entries:  []Entry{newMarker(Approved, withFinding(policies.Critical), stale), newEntry(Resolution, withSubject("finding")), marker},
			expected: StateReviewed,
		},
		"finding repeated with a lower severity": {
			entries: []Entry{criticalFinding, newMarker(Approved, withFinding(policies.Low))}, expected: StateChangesRequested,
		},
		"waived finding repeated": {
			entries: []Entry{criticalFinding, newSignedEntry(Waiver, "ada", withSubject("finding")), criticalFinding}, expected: StateReviewed,
		},
		"waived finding repeated with a higher severity": {
			entries:  []Entry{newMarker(Approved, withFinding(policies.Low)), newSignedEntry(Waiver, "ada", withSubject("finding")), criticalFinding},
			expected: StateChangesRequested,
		},

		"request":  {entries: []Entry{marker, request}, expected: StateReviewPending},
		"approval": {entries: []Entry{request, approval}, expected: StateApproved},
		"two approvals by one signer": {
			entries: []Entry{approval, approval}, extraRequirement: approvalRequirement{approvalCount: 2}, expected: StateReviewPending,
		},
		"owner's approval missing": {
			entries:          []Entry{approval},
			extraRequirement: approvalRequirement{approvalCount: 1, approverNames: []string{"bob"}}, expected: StateReviewPending,
		},
		"author's approval": {
			entries: []Entry{newSignedEntry(Approval, "ada", authoredByAda)}, expected: StateDraft, expectedNotice: "an author of the change",
		},
		"stale approval": {entries: []Entry{newSignedEntry(Approval, "ada", stale), marker}, expected: StateStale},
		"stale approval of another branch": {
			entries: []Entry{newSignedEntry(Approval, "ada", stale, foundByContent), marker}, expected: StateReviewed,
		},
		"stale approval withdrawn": {
			entries: []Entry{newSignedEntry(Approval, "ada", stale), newEntry(Request, withSubject("0"))}, expected: StateReviewPending,
		},
		"hasty approval": {
			entries: []Entry{request, newSignedEntry(Approval, "ada", manyLines)}, expected: StateApproved, expectedNotice: HastyWarning,
		},
		"hasty approval rejected": {
			entries:    []Entry{request, newSignedEntry(Approval, "ada", manyLines)},
			editPolicy: rejectHasty, expected: StateReviewPending, expectedNotice: HastyWarning,
		},
		"large approval after an hour": {
			entries: []Entry{request, newSignedEntry(Approval, "ada", manyLines, hourLater)}, editPolicy: rejectHasty, expected: StateApproved,
		},

		"objection after an approval": {entries: []Entry{approval, objection}, expected: StateChangesRequested},
		"objector approves":           {entries: []Entry{objection, approval}, expected: StateApproved},
		"another signer approves":     {entries: []Entry{objection, newSignedEntry(Approval, "bob")}, expected: StateChangesRequested},
		"objector approves concurrently": {
			entries: []Entry{objection, newSignedEntry(Approval, "ada", concurrent)}, expected: StateChangesRequested,
		},
		"reverted to the objected content": {
			entries:  []Entry{objection, newSignedEntry(Approval, "ada", stale), newSignedEntry(Approval, "bob")},
			expected: StateChangesRequested,
		},
		"objection dismissed": {entries: []Entry{objection, newSignedEntry(Dismissal, "bob", withSubject("0"))}, expected: StateDraft},
		"objection dismissed by the author": {
			entries:  []Entry{newSignedEntry(Objection, "bob"), newSignedEntry(Dismissal, "ada", withSubject("0"), authoredByAda)},
			expected: StateChangesRequested,
		},

		"forge error": {entries: []Entry{approval}, forge: ForgeReviews{ForgeError: errors.New("timeout")}, expected: StateReviewPending},
		"open forge thread": {
			entries: []Entry{approval}, forge: ForgeReviews{UnresolvedThreads: []Thread{{}}}, expected: StateChangesRequested,
		},
	} {
		t.Run(name, func(t *testing.T) {
			policy := policies.Default()
			policy.Review.Rounds = 2
			if test.editPolicy != nil {
				test.editPolicy(policy)
			}
			history := newLinearHistory(test.entries).WithForgeReviews(test.forge)
			history.Landed = test.hasLanded
			quorum := Quorum{requirements: []approvalRequirement{{approvalCount: 1}, test.extraRequirement}}
			status := ComputeStatus(history, policy, quorum)
			if status.State != test.expected {
				t.Errorf("the state is %s, expected %s", status.State, test.expected)
			}
			notices := strings.Join(status.Notices, "\n")
			if !strings.Contains(notices, test.expectedNotice) || (notices == "") != (test.expectedNotice == "") {
				t.Errorf("the notices are %q, expected %q", notices, test.expectedNotice)
			}
		})
	}
}
