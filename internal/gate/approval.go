package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// EvaluateApproval returns whether the change has the approvals that a landing requires.
func EvaluateApproval(in Input) checks.Result {
	status := in.Status
	target := in.Subject.Target
	result := newPassedResult(ApprovalResultName)
	if len(status.Approvals) > 0 {
		result.Summary = "approved by " + review.JoinAuthorNames(status.Approvals)
	}
	for _, objection := range status.Objections {
		message := fmt.Sprintf("%s has asked for changes (request %s).", objection.AuthorName(), objection.ID[:10])
		addRefusal(&result, ChangesRequested, checks.Finding{Message: message, Detail: objection.Text})
	}
	for _, thread := range status.UnresolvedThreads {
		finding := checks.Finding{Path: thread.Path, Line: thread.Line, Message: thread.Author + " has a thread open.", Detail: thread.Message}
		addRefusal(&result, UnresolvedThread, finding)
	}
	switch {
	case status.ForgeError != nil && len(result.Findings) == 0:
		return newForgeErrorResult(ApprovalResultName, status.ForgeError)
	case in.Rules.RequiresApproval && len(status.MissingApprovals) > 0:
		message := fmt.Sprintf("To land on %s, this change still needs %s.", target, strings.Join(status.MissingApprovals, "; "))
		addRefusal(&result, MissingApproval, checks.Finding{Message: message})
	case in.UnsignedHistory != "" && len(result.Findings) == 0:
		message := "The content is approved, but " + in.UnsignedHistory + ". Land it as one commit."
		addRefusal(&result, UnsignedHistory, checks.Finding{Message: message})
	case in.Rules.RequiresApproval || len(status.Approvals) > 0:
	case in.AgentEvidence != "":
		message := fmt.Sprintf("%s, so a person must approve it before it lands on %s, which lists no approver yet.", in.AgentEvidence, target)
		addRefusal(&result, AgentAuthored, checks.Finding{Message: message})
	case len(result.Findings) == 0:
		return newSkippedResult(ApprovalResultName, target+" lists no approver")
	}
	return result
}

// FindAgentEvidence returns the AgentEvidence for a change with commits. isAgentPush is set if a coding agent's session pushes it.
func FindAgentEvidence(commits []git.Commit, isAgentPush bool) string {
	for _, commit := range commits {
		authors := review.ListAuthors([]git.Commit{commit})
		if i := slices.IndexFunc(authors, review.IsAgent); i >= 0 {
			return fmt.Sprintf("The commit %s was written by a coding agent (%s)", commit.ID.Short(), authors[i].Email)
		}
	}
	if isAgentPush {
		return "This push comes from a coding agent's session"
	}
	return ""
}
