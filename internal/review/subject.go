package review

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

// Subject is the current state of the change that records are evaluated against.
type Subject struct {
	// BranchNames are the names under which its records are looked up. A new record stores the first.
	BranchNames []string
	Target      string
	TargetTip   git.ID
	Base        Revision // the merge base
	Head        Revision
	// IsLanding is true for a commit range that is pushed to a protected branch.
	IsLanding bool
	// Content computes the fingerprint of the diff from Base to Head.
	Content func() (Fingerprint, error)
}

// Branch returns the first of BranchNames, or "" for a commit that is on no branch.
func (s Subject) Branch() string {
	if len(s.BranchNames) == 0 {
		return ""
	}
	return s.BranchNames[0]
}

// Entry is a verified record and its relation to a Subject.
type Entry struct {
	Record
	ID string `json:"id"`
	// Signer is the listed approver who signed the record, or nil.
	Signer *signing.Person `json:"signer,omitempty"`
	// StaleReason explains why the record does not apply to the subject's content. It is empty for a fresh record.
	StaleReason string `json:"stale,omitempty"`
	// FoundByName is true if the record was found through one of the subject's BranchNames.
	FoundByName bool `json:"named,omitempty"`
	// Inherited is true if the record belongs to another change, part of whose content the subject contains.
	Inherited bool `json:"inherited,omitempty"`
	// PullRequest is the number of the pull request whose unsigned review the entry represents, or 0.
	PullRequest int `json:"pull,omitempty"`
}

// IsFresh reports whether the record applies to the subject's content.
func (e Entry) IsFresh() bool { return e.StaleReason == "" }

// AuthorName returns the reviewer of a marker, or else the signer's name, or else the creator's email address.
func (e Entry) AuthorName() string {
	switch {
	case e.Kind == Marker:
		return e.Reviewer
	case e.Signer != nil:
		return e.Signer.Name()
	}
	return e.Creator.Email
}

// IsSelfSigned reports whether an author of the change signed the record although policy forbids that.
func (e Entry) IsSelfSigned(policy policies.Approval) bool {
	return !policy.AllowAuthor && slices.ContainsFunc(e.Authors, e.Signer.HasName)
}
