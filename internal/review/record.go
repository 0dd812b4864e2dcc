// Package review stores review records and derives the review status of a change from them.
// docs/records.md describes the format.
package review

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// Kind is the type of a record.
type Kind string

// The kinds of record that require no signature.
const (
	Marker     Kind = "marker"     // a reviewer has reviewed the change
	Request    Kind = "request"    // the author requests approval, and withdraws the approvals in Subjects
	Resolution Kind = "resolution" // the findings in Subjects are fixed
	Handover   Kind = "handover"   // an agent stops and requests a person's decision
)

// The kinds of record that count only with an approver's signature.
const (
	Approval  Kind = "approval"
	Objection Kind = "objection" // a request for changes
	Dismissal Kind = "dismissal" // cancels the objections in Subjects
	Waiver    Kind = "waiver"    // makes the findings in Subjects non-blocking
	Gap       Kind = "gap"       // accepts that the checks in Subjects produced no verdict on this content
	Grant     Kind = "grant"     // allows more rounds, or more budget
	Release   Kind = "release"   // allows deploying a landed change to the zones in Subjects
)

// Recovery records that the server's administrator updated a protected branch without an approval.
const Recovery Kind = "recovery"

// RequiresSignature reports whether a record of this kind is valid only if it is signed.
func (k Kind) RequiresSignature() bool {
	return slices.Contains([]Kind{Approval, Objection, Dismissal, Waiver, Gap, Grant, Release}, k)
}

func (k Kind) isValid() bool {
	return k.RequiresSignature() || slices.Contains([]Kind{Marker, Request, Resolution, Handover, Recovery}, k)
}

// Verdict is the result of the review that a marker records.
type Verdict string

// The values of Verdict.
const (
	Approved         Verdict = "approved"
	ChangesRequested Verdict = "changes_requested"
	Inconclusive     Verdict = "inconclusive"
)

// Revision is a commit with its tree. Commit is empty for the base of a root commit.
type Revision struct {
	Commit git.ID `json:"commit"`
	Tree   git.ID `json:"tree"`
}

// Comment is a reviewer's finding.
type Comment struct {
	ID       string            `json:"id"`
	Rule     string            `json:"rule,omitempty"`
	Severity policies.Severity `json:"severity"`
	Path     string            `json:"path,omitempty"`
	Line     int               `json:"line,omitempty"`
	Message  string            `json:"message"`
}

// Record is one immutable statement about a change.
type Record struct {
	Version int    `json:"v"`
	Kind    Kind   `json:"kind"`
	Change  string `json:"change"`
	Branch  string `json:"branch,omitempty"`
	Target  string `json:"target"`
	// TargetTip is the tip of Target when the record was created. Only later commits can consume the record.
	TargetTip git.ID   `json:"tip,omitempty"`
	Base      Revision `json:"base"`
	Head      Revision `json:"head"`
	// Content is a lookup key. Equal fingerprints do not prove equal content.
	Content Fingerprint `json:"content"`
	// DescriptionHash binds the record to the description, whose text is stored only in the record that sets it.
	DescriptionHash string     `json:"description_hash,omitempty"`
	Description     string     `json:"description,omitempty"`
	Follows         []string   `json:"follows,omitempty"`
	Creator         git.Person `json:"by"`
	// Inherits lists other changes whose requests for changes and findings apply to this one.
	Inherits []string `json:"inherits,omitempty"`
	// Sample contains hashes of added lines. They match an objection or a finding to edited copies of the content.
	Sample []string `json:"sample,omitempty"`
	// Time is used only for display and by IsHasty. Follows determines the order of records.
	Time time.Time `json:"time"`

	Text     string    `json:"text,omitempty"` // a reason, a summary or a message
	Subjects []string  `json:"subjects,omitempty"`
	Comments []Comment `json:"findings,omitempty"`

	// IntegrityNotes, in a request, are the findings of the integrity check that need a test run. It is nil if that check did not run.
	IntegrityNotes []Comment `json:"integrity,omitzero"`

	Reviewer string  `json:"reviewer,omitempty"`
	Verdict  Verdict `json:"verdict,omitempty"`
	// RanBySentinel is true if Sentinel ran the reviewer. If InterdiffBase is set,
	// the reviewer received only the changes after that commit.
	RanBySentinel bool    `json:"ran,omitempty"`
	InterdiffBase git.ID  `json:"since,omitempty"`
	Cost          float64 `json:"cost,omitempty"`

	Authors   []string `json:"authors,omitempty"` // email addresses, co-authors included
	LineCount int      `json:"lines,omitempty"`   // the changed lines that the approver was shown

	Rounds int     `json:"rounds,omitempty"`
	Budget float64 `json:"budget,omitempty"`
}

// Fingerprint is the sum of the hashes of a diff's lines. A clean rebase preserves it, and the
// fingerprints of consecutive commits add up to that of their net diff.
type Fingerprint uint64

// ComputeFingerprint returns the fingerprint of diff.
func ComputeFingerprint(diff []git.FileDiff) Fingerprint {
	var fingerprint Fingerprint
	for _, file := range diff {
		fingerprint += Fingerprint(file.LineHash)
	}
	return fingerprint
}

// MarshalText encodes the fingerprint in hex, because JSON parsers round 64-bit numbers.
func (f Fingerprint) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%016x", uint64(f)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "%x", (*uint64)(f))
	return err
}

func newChangeID() string {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // crypto/rand.Read never returns an error
	return hex.EncodeToString(id)
}
