package review

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/policies"
)

// State is the stage of review that a change is in.
type State string

// The values of State.
const (
	StateDraft            State = "DRAFT"
	StateCorrection       State = "CORRECTION" // a check fails; ComputeStatus never returns it
	StateReviewed         State = "REVIEWED"
	StateReviewPending    State = "REVIEW_PENDING"
	StateChangesRequested State = "CHANGES_REQUESTED"
	StateApproved         State = "APPROVED"
	StateStale            State = "STALE"
	StateNeedsHuman       State = "NEEDS_HUMAN"
	StateMerged           State = "MERGED"
)

// HastyWarning is the notice for an approval for which IsHasty is true.
const HastyWarning = "Suspicious Approval Detected. Review time was insufficient for change size. Please re-verify."

// Status is the review status that is derived from a change's History.
type Status struct {
	History
	State State

	Marker      *Entry // a fresh marker with the verdict Approved
	Rejection   *Entry // a marker of the same content with the verdict ChangesRequested
	StaleMarker *Entry // the last stale marker with the verdict Approved
	Request     *Entry // the last fresh review request
	Handover    *Entry // a fresh handover that no request or signed record follows

	Approvals      []Entry // fresh and valid, at most one for each signer
	StaleApprovals []Entry // neither withdrawn nor replaced
	Objections     []Entry // neither dismissed nor superseded by their signer's approval
	// MissingApprovals describes each approval requirement that is not met.
	MissingApprovals []string
	Threads          []Thread
	// Exceptions are the waivers, and the gaps that were accepted for the current content.
	Exceptions []Entry
	Notices    []string
	Usage      Usage
}

// ComputeStatus derives the review status from history, policy and quorum. It performs no I/O.
func ComputeStatus(history History, policy *policies.Policy, quorum Quorum) Status {
	status := Status{History: history, Threads: buildThreads(history, policy.Review), Notices: slices.Concat(history.Ignored, quorum.Notices)}
	status.applyReviewRecords(policy.Review)
	status.applyApprovalRecords(policy.Approval)
	status.MissingApprovals = quorum.listMissingApprovals(status.Approvals)
	if status.Handover != nil {
		status.addNotice("%s has handed this over: %s", status.Handover.AuthorName(), status.Handover.Text)
	}
	status.State = status.computeState()
	return status
}

// IsGapAccepted reports whether an approver has accepted that the check checkName has no verdict on the current content.
func (s Status) IsGapAccepted(checkName string) bool {
	return slices.ContainsFunc(s.Exceptions, func(entry Entry) bool { return entry.Kind == Gap && slices.Contains(entry.Subjects, checkName) })
}

// BlockingThreads returns the threads that block the change.
func (s Status) BlockingThreads() []Thread {
	return slices.DeleteFunc(slices.Clone(s.Threads), func(thread Thread) bool { return !thread.Blocking })
}

func (s *Status) addNotice(format string, arguments ...any) {
	s.Notices = append(s.Notices, fmt.Sprintf(format, arguments...))
}

func (s *Status) computeState() State {
	hasApproval := len(s.Approvals) > 0
	switch {
	case len(s.Active) == 0 && s.Landed:
		return StateMerged
	case s.Handover != nil, s.Marker == nil && !hasApproval && s.Usage.ExhaustionReason() != "":
		return StateNeedsHuman
	case len(s.StaleApprovals) > 0:
		return StateStale
	case len(s.Objections) > 0, len(s.UnresolvedThreads) > 0, len(s.BlockingThreads()) > 0, s.Rejection != nil && !hasApproval:
		return StateChangesRequested
	case hasApproval && len(s.MissingApprovals) == 0 && s.ForgeError == nil:
		return StateApproved
	case s.Request != nil, hasApproval:
		return StateReviewPending
	case s.Marker != nil:
		return StateReviewed
	case s.StaleMarker != nil:
		return StateStale
	}
	return StateDraft
}

// isMarkerAllowed reports whether policy accepts marker. A policy that lists reviewers rejects self-declared markers.
func isMarkerAllowed(marker Entry, policy policies.Review) bool {
	return len(policy.Reviewers) == 0 || marker.RanBySentinel || marker.Signer != nil
}

// applyReviewRecords applies the markers, requests, handovers, waivers, gaps and grants.
func (s *Status) applyReviewRecords(policy policies.Review) {
	s.Usage = Usage{MaxRounds: int(policy.Rounds), Budget: float64(policy.Budget)}
	for _, entry := range s.Active {
		if entry.Signer != nil || entry.Kind == Request {
			s.Handover = nil
		}
		switch {
		case entry.Kind == Request && entry.IsFresh():
			s.Request = &entry
		case entry.Kind == Handover && entry.IsFresh():
			s.Handover = &entry
		case entry.Kind == Waiver, entry.Kind == Gap && entry.IsFresh():
			s.Exceptions = append(s.Exceptions, entry)
		case entry.Kind == Grant:
			s.Usage.MaxRounds += entry.Rounds
			if policy.Budget > 0 {
				s.Usage.Budget += entry.Budget
			}
		case entry.Kind == Marker && isMarkerAllowed(entry, policy):
			s.applyMarker(entry)
		case entry.Kind == Marker && entry.IsFresh():
			s.addNotice("the marker by %s does not count: the policy names its reviewers", entry.Reviewer)
		}
	}
}

func (s *Status) applyMarker(marker Entry) {
	s.Usage.Cost += marker.Cost
	s.Usage.maxReviewCost = max(s.Usage.maxReviewCost, marker.Cost)
	if marker.Verdict == ChangesRequested && marker.RanBySentinel {
		s.Usage.Rounds++
	}
	switch {
	case marker.Verdict == Approved && marker.IsFresh():
		s.Marker = &marker
		s.Rejection = nil
	case marker.Verdict == Approved:
		s.StaleMarker = &marker
		if marker.HasSameContent() {
			s.Rejection = nil
		}
	case marker.Verdict == ChangesRequested && marker.HasSameContent():
		s.Marker = nil
		s.Rejection = &marker
	}
}

// applyApprovalRecords applies the approvals, objections and dismissals, and the withdrawals in requests.
func (s *Status) applyApprovalRecords(policy policies.Approval) {
	isWithdrawn := map[string]bool{}
	isDismissed := map[string]bool{}
	for _, entry := range s.Active {
		for _, id := range entry.Subjects {
			isWithdrawn[id] = isWithdrawn[id] || entry.Kind == Request
			isDismissed[id] = isDismissed[id] || (entry.Kind == Dismissal && !entry.IsSelfSigned(policy))
		}
	}
	for _, entry := range s.Active {
		switch {
		case entry.Kind == Objection:
			s.Approvals = slices.DeleteFunc(s.Approvals, entry.hasSameSigner)
			s.StaleApprovals = slices.DeleteFunc(s.StaleApprovals, entry.hasSameSigner)
			if !isDismissed[entry.ID] {
				s.Objections = append(s.Objections, entry)
			}
		case entry.Kind == Approval && s.validateApproval(entry, policy):
			s.applyApproval(entry, isWithdrawn[entry.ID])
		}
	}
	if len(s.Approvals) > 0 {
		s.StaleApprovals = nil
	}
}

func (e Entry) hasSameSigner(other Entry) bool { return other.Signer.Name() == e.Signer.Name() }

// applyApproval removes the objections that approval supersedes, and adds approval unless it is withdrawn.
func (s *Status) applyApproval(approval Entry, isWithdrawn bool) {
	predecessors := s.listPredecessors(approval)
	s.Objections = slices.DeleteFunc(s.Objections, func(objection Entry) bool {
		// An objection applies again if the change returns to its content after a different version was approved.
		isReverted := objection.HasSameContent() && !approval.HasSameContent()
		return approval.hasSameSigner(objection) && predecessors[objection.ID] && !isReverted
	})
	switch {
	case isWithdrawn:
	case approval.IsFresh():
		s.Approvals = append(slices.DeleteFunc(s.Approvals, approval.hasSameSigner), approval)
	case approval.FoundByName:
		isReplaced := func(other Entry) bool { return predecessors[other.ID] && other.Head.Tree != approval.Head.Tree }
		s.StaleApprovals = append(slices.DeleteFunc(s.StaleApprovals, isReplaced), approval)
	}
}

// validateApproval reports whether policy accepts approval. It adds a notice for a fresh approval that is self-signed or hasty.
func (s *Status) validateApproval(approval Entry, policy policies.Approval) bool {
	isSelfSigned := approval.IsSelfSigned(policy)
	isHasty := s.IsHasty(approval, policy.Hasty)
	switch {
	case !approval.IsFresh():
	case isSelfSigned:
		s.addNotice("the approval by %s does not count: they are an author of the change", approval.AuthorName())
	case isHasty:
		s.addNotice("%s (%s, %d lines)", HastyWarning, approval.AuthorName(), approval.LineCount)
	}
	return !isSelfSigned && (!isHasty || policy.Hasty.Action != policies.HastyReject)
}
