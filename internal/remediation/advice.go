package remediation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// SetNext returns verdict with rerunCommand, and with the next command of its decisive result if it is a refusal.
func SetNext(verdict gate.Verdict, rerunCommand string) gate.Verdict {
	verdict.RerunCommand = rerunCommand
	if decisive := verdict.DecisiveResult(); decisive != nil {
		verdict.Next = cmp.Or(decisive.Next, rerunCommand)
	}
	return verdict
}

// AdviseRef sets the next command in a verdict of gate.EvaluateRef, gate.EvaluateRewrite or gate.EvaluateRecordsUpdate.
func AdviseRef(verdict gate.Verdict, in gate.RefInput) gate.Verdict {
	decisive := verdict.DecisiveResult()
	if decisive == nil {
		return verdict
	}
	switch gate.Reason(decisive.Findings[0].Rule) {
	case gate.DefaultBranch:
		decisive.Next = "on the server: git symbolic-ref HEAD " + text.QuoteShellWord(git.BranchPrefix+in.ReplacedDefault)
	case gate.UnlandedReleaseTag:
		tag := text.QuoteShellWord(strings.TrimPrefix(in.Update.Ref, "refs/tags/"))
		decisive.Next = "land the change on " + in.Rules.DefaultTarget + ", then: git tag -f " + tag + " COMMIT, with the commit that landed"
	case gate.ProtectedBranch:
		decisive.Next = "take it out of `protected` in the policy first"
	case gate.ForcePush:
		decisive.Next = "git pull --rebase"
	case gate.RecordsRemoved:
		decisive.Next = "sentinel sync, then push again"
	}
	return SetNext(verdict, "")
}

// Advise sets the next commands in a verdict on the change, which has the review status status.
// isLanding is set if the verdict was for a landing.
func (a Advisor) Advise(verdict gate.Verdict, status review.Status, isLanding bool) gate.Verdict {
	verdict.Checks = slices.Clone(verdict.Checks)
	for i, result := range verdict.Checks {
		if result.Status != checks.Failed || result.Next != "" {
			continue
		}
		switch result.Name {
		case gate.ReviewResultName:
			verdict.Checks[i].Next = a.AdviseReview(result, status, isLanding)
		case gate.ApprovalResultName:
			verdict.Checks[i].Next = a.adviseApproval(result, status)
		}
	}
	verdict = SetNext(verdict, a.formatCheckCommand())
	// The advice of a check, such as an amend, acts on the current branch.
	failed := verdict.FailedChecks()
	branch := a.localRevision()
	if len(failed) > 0 && failed[0].Next == verdict.Next && !a.Clone.IsServer && slices.Contains(a.Clone.BranchesAtHead, branch) {
		verdict.Next = "git switch " + text.QuoteShellWord(branch) + " && " + verdict.Next
	}
	return verdict
}

// AdviseReview returns the next command after a failed review result.
func (a Advisor) AdviseReview(result checks.Result, status review.Status, isLanding bool) string {
	finding := result.Findings[slices.IndexFunc(result.Findings, func(f checks.Finding) bool { return f.Blocking })]
	if i := slices.IndexFunc(status.Threads, func(t review.Thread) bool { return t.ID == finding.ID }); i >= 0 {
		return formatResolveCommand(status.Threads[i])
	}
	reason := gate.Reason(finding.Rule)
	switch {
	case reason == gate.TwoMergeBases:
		return "git merge " + a.Subject.TargetTip.Short()
	case reason == gate.MergedPull:
		return "git rebase " + a.Subject.Base.Commit.Short() + " && git push"
	case isLanding && a.isWaitingForForge(status):
		return a.adviseForgeApproval(status)
	case a.LandedParent != "":
		return a.formatRestackCommand()
	case reason == gate.NeedsHuman:
		return a.adviseNeedsHuman(status)
	case reason == gate.ChangedAfterApproval && status.Marker == nil && a.Rules.RequiresMarker(false):
		return a.formatReviewCommand() + " && " + a.FormatCommand("request-review")
	case reason == gate.ChangedAfterApproval:
		return a.FormatCommand("request-review")
	case reason == gate.ChangesRequested:
		if _, isWaived := status.LatestVerdict(); !isWaived || len(status.BlockingThreads()) > 0 {
			return "fix the findings and commit, then: " + a.formatReviewCommand()
		}
	}
	return a.formatReviewCommand()
}

// adviseApproval returns the next command after a failed approval result.
func (a Advisor) adviseApproval(result checks.Result, status review.Status) string {
	switch gate.Reason(result.Findings[0].Rule) {
	case gate.ChangesRequested:
		return a.adviseObjection(status)
	case gate.UnresolvedThread:
		return adviseForgeThreads(status)
	case gate.UnsignedHistory:
		return "sentinel merge " + text.QuoteShellWord(cmp.Or(status.Approvals[0].Branch, "BRANCH")) + " -m SUMMARY"
	case gate.AgentAuthored:
		if len(a.Rules.Signers.People) == 0 {
			return "a person runs: sentinel approver add --key ~/.ssh/id_ed25519.pub && sentinel approve"
		}
		return "a person runs: " + a.FormatCommand("approve")
	}
	return a.adviseMissingApproval(status)
}

// AdviseState returns the command that advances the change from its state. reviewResult is the gate's, for a push.
func (a Advisor) AdviseState(status review.Status, reviewResult checks.Result) string {
	subject := a.Subject
	switch {
	case status.State == review.StateMerged || subject.Base.Commit == subject.Head.Commit:
		return ""
	case status.State == review.StateNeedsHuman:
		return a.adviseNeedsHuman(status)
	case reviewResult.Status == checks.Failed:
		return a.AdviseReview(reviewResult, status, false)
	case subject.TargetTip == "": // the first push needs no approval
	case len(status.Objections) > 0:
		return a.adviseObjection(status)
	case len(status.UnresolvedThreads) > 0:
		return adviseForgeThreads(status)
	case status.ForgeError != nil:
		return cmp.Or(problem.Classify(status.ForgeError).Next, a.FormatCommand("status", "--online"))
	case status.State == review.StateApproved && subject.Branch() != subject.Target:
		return a.FormatCommand("merge", "-m", "SUMMARY")
	case status.State != review.StateApproved && a.Rules.HasApprovers():
		return a.adviseMissingApproval(status)
	}
	return a.formatPushCommand()
}

func (a Advisor) adviseNeedsHuman(status review.Status) string {
	if status.Handover != nil {
		return "a person takes over, and then runs: " + a.FormatCommand("request-review")
	}
	return "an approver runs: " + a.FormatCommand("grant") + " (or approves the change)"
}

func (a Advisor) adviseMissingApproval(status review.Status) string {
	isUnrequested := status.Request == nil && len(status.Approvals) == 0 && status.PullRequestURL == ""
	switch {
	case isUnrequested && a.sourceBranch() != a.Subject.Target:
		return a.FormatCommand("request-review")
	case a.Rules.Policy.Approval.Forge:
		return a.adviseForgeApproval(status)
	}
	return cmp.Or(a.FormatBranchCommand(), "an approver runs: "+a.FormatCommand("approve"))
}

// adviseObjection returns the next step towards lifting the first request for changes.
func (a Advisor) adviseObjection(status review.Status) string {
	objection := status.Objections[0]
	switch {
	case objection.HasSameContent():
		return "make the changes and commit, then: " + a.FormatCommand("request-review")
	case status.Request == nil:
		return a.FormatCommand("request-review")
	case objection.PullRequest != 0:
		return objection.AuthorName() + " approves " + status.PullRequestURL
	}
	return objection.AuthorName() + " runs: " + a.FormatCommand("approve")
}

// isWaitingForForge reports whether an approval of the open pull request would also supply the missing review.
func (a Advisor) isWaitingForForge(status review.Status) bool {
	hasOpenRequest := status.PullRequestURL != "" && status.Request != nil
	hasObjection := status.Rejection != nil || len(status.Objections) > 0 || len(status.BlockingThreads()) > 0
	return a.Rules.Policy.Approval.Forge && hasOpenRequest && !hasObjection && !a.Subject.IsLanding
}

func (a Advisor) adviseForgeApproval(status review.Status) string {
	if command := a.FormatBranchCommand(); command != "" && status.PullRequestURL == "" {
		return command
	}
	return "someone with write access approves " + cmp.Or(status.PullRequestURL, "the pull request")
}

func adviseForgeThreads(status review.Status) string {
	return "answer and resolve the threads at " + status.PullRequestURL
}

func formatResolveCommand(thread review.Thread) string {
	command := "sentinel resolve " + text.QuoteShellWord(thread.ID)
	if thread.Unfixed {
		return "fix it and commit, then: " + command
	}
	return command
}
