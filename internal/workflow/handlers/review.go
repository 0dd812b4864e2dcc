package handlers

import (
	"cmp"
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// ReviewCheckName is the name of the review requirement in a verdict.
const ReviewCheckName = gate.ReviewResultName

// ID returns the change id of the review records, or "" if there are none.
func (c *Change) ID() string { return c.source.Status.ChangeID() }

// IsMerged reports whether the review state is MERGED.
func (c *Change) IsMerged() bool { return c.source.Status.State == review.StateMerged }

// HasRejection reports whether a reviewer's request for changes is in effect.
func (c *Change) HasRejection() bool { return c.source.Status.Rejection != nil }

// HasRevokedApproval reports whether the content has changed after an approval.
func (c *Change) HasRevokedApproval() bool { return len(c.source.Status.StaleApprovals) > 0 }

// NeedsReviewRound reports whether the change needs a marker to land, has none, and the policy names a reviewer.
func (c *Change) NeedsReviewRound() bool {
	status := c.source.Status
	return c.source.Rules.RequiresMarker(true) && len(c.Rules.Policy.Review.Reviewers) > 0 && status.Marker == nil && len(status.Approvals) == 0
}

// EvaluatePushReview evaluates the review requirement of a push. It ignores revoked approvals, which RequestReview withdraws.
func (c *Change) EvaluatePushReview() checks.Result {
	status := c.source.Status
	status.StaleApprovals = nil
	return evaluation.EvaluateReview(c.source.Change, status, false)
}

// RecordedFinding is a finding in the review records, with the commit that it was last reported on.
type RecordedFinding struct {
	review.Thread
	Commit git.ID
}

// ListFindings returns the findings in the review records.
func (c *Change) ListFindings() []RecordedFinding {
	commitByID := map[string]git.ID{}
	for _, entry := range c.source.Status.Active {
		for _, comment := range entry.Comments {
			commitByID[comment.ID] = entry.Head.Commit
		}
	}
	var findings []RecordedFinding
	for _, thread := range c.source.Status.Threads {
		findings = append(findings, RecordedFinding{Thread: thread, Commit: commitByID[thread.ID]})
	}
	return findings
}

// ReviewRound is the result of RunReview.
type ReviewRound struct {
	Status  checks.Status
	Summary string
	Cost    float64
	// LimitReason is set if review.rounds or review.budget allows no further round.
	LimitReason string
}

// RunReview runs `sentinel review`.
func (c *Change) RunReview(ctx context.Context, description string) (ReviewRound, error) {
	result, err := marker.Review(ctx, c.source, description, nil)
	if err != nil {
		return ReviewRound{}, err
	}
	return ReviewRound{
		Status:      result.Outcome,
		Summary:     cmp.Or(result.Round.Summary, result.Round.Scope),
		Cost:        result.Round.Cost,
		LimitReason: c.source.Status.Usage.ExhaustionReason(),
	}, nil
}

// ApprovalStatus is the state of the human approvals of a change.
type ApprovalStatus struct {
	State      string // the review state, such as UNLOCKED
	Approved   bool
	Approvers  string   // their names, for display
	Missing    []string // descriptions of the required approvals that are missing
	Requested  bool     // a review request is on record
	Objection  string   // describes an approver's request for changes to the current content
	ForgeError error    // set if the forge's reviews could not be read
}

// EvaluateApprovals returns the approval status. If the policy has a group named groupName, one approval must come from it.
func (c *Change) EvaluateApprovals(groupName string) ApprovalStatus {
	status := c.source.Status
	result := ApprovalStatus{
		State:      string(status.State),
		Approvers:  review.JoinAuthorNames(status.Approvals),
		Missing:    status.MissingApprovals,
		Requested:  status.Request != nil,
		ForgeError: status.ForgeError,
	}
	if index := slices.IndexFunc(status.Objections, review.Entry.HasSameContent); index >= 0 {
		result.Objection = status.Objections[index].AuthorName() + " has asked for changes: " + status.Objections[index].Text
	}
	for _, group := range c.Rules.Policy.Approval.Groups {
		isFromMember := func(approval review.Entry) bool { return slices.ContainsFunc(group.Members, approval.Signer.HasName) }
		if group.Name == groupName && !slices.ContainsFunc(status.Approvals, isFromMember) {
			result.Missing = []string{"an approval from the group " + group.Name}
		}
	}
	// Without HasApprovers, the signers would come from the change itself.
	result.Approved = status.State == review.StateApproved && len(result.Missing) == 0 && c.Rules.HasApprovers
	return result
}
