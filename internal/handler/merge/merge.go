// Package merge handles `sentinel merge`.
package merge

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Run lands an approved change on its target as one commit, which becomes the verdict's
// Head. It touches no working tree, and is safe to repeat. An empty summary means the description.
func Run(ctx context.Context, subject *session.Change, summary string) (gate.Verdict, error) {
	if subject.Status.State == review.StateMerged {
		verdict, err := evaluation.EvaluateStatus(subject.Change, subject.Status)
		verdict.Summary = fmt.Sprintf("%s has already landed on %s.", subject.Name(), subject.FormatTarget())
		return verdict, err
	}
	if err := requireMergeableTarget(ctx, subject); err != nil {
		return gate.Verdict{}, err
	}
	verdict, squash, err := evaluateMerge(ctx, subject, summary)
	if err != nil {
		return gate.Verdict{}, err
	}
	if !verdict.Passed() {
		auditlog.WriteRefusal(ctx, subject.Session.Repo, "merge", verdict)
		return verdict, nil
	}
	landedCommit, err := updateTarget(ctx, subject, squash)
	if err != nil {
		return verdict, err
	}
	logMerge(ctx, subject, landedCommit)
	verdict.State = review.StateMerged
	verdict.Change = subject.Status.ChangeID()
	verdict.Summary = fmt.Sprintf("Merged %s into %s as %s.", subject.Name(), subject.FormatTarget(), landedCommit.Short())
	verdict.Next = ""
	if subject.Branch() == subject.Target {
		verdict.Next = "git reset --keep " + landedCommit.Short()
	}
	return verdict, nil
}

// requireMergeableTarget returns an error if the change is not open or has no target, or if
// its target is a parent branch that has landed or whose review the merge would invalidate.
func requireMergeableTarget(ctx context.Context, subject *session.Change) error {
	if err := subject.RequireOpen(); err != nil {
		return err
	}
	if subject.TargetTip == "" {
		return problem.Usagef("there is no branch to merge into yet").WithNextStep("git push")
	}
	if subject.Rules.IsFinalTarget(subject.Target) {
		return nil
	}
	hasLanded, err := subject.HasTargetLanded(ctx)
	if err != nil {
		return err
	}
	if hasLanded {
		return problem.Refusedf("%s has already landed, so nothing that is merged into it would follow", subject.Target).
			WithNextStep("sentinel merge " + text.QuoteShellWord(subject.Name()))
	}
	parent, err := subject.Session.LoadChange(ctx, change.NewSpec(subject.Target, subject.TargetTip))
	if err != nil {
		return err
	}
	isSubmission := func(entry review.Entry) bool { // a stale one counts too: the parent may only need a rebase
		return entry.FoundByName && (entry.Kind == review.Request || entry.Kind == review.Approval)
	}
	if !slices.ContainsFunc(parent.Status.Active, isSubmission) {
		return nil
	}
	return problem.Refusedf("%s is stacked on %s, which is under review and has not landed", subject.Name(), subject.Target).
		WithNextStep(parent.NextCommand())
}

// evaluateMerge evaluates the records of the branch and then, if they pass, the squash commit, whose update it returns.
func evaluateMerge(ctx context.Context, subject *session.Change, summary string) (gate.Verdict, git.RefUpdate, error) {
	verdict, err := subject.Evaluate(ctx, gate.RequireRecords)
	if err != nil || !verdict.Passed() {
		return verdict, git.RefUpdate{}, err
	}
	if subject.Status.State != review.StateApproved {
		return gate.Verdict{}, git.RefUpdate{}, newUnapprovedError(subject)
	}
	squash, err := createSquashCommit(ctx, subject, summary)
	if err != nil {
		return gate.Verdict{}, git.RefUpdate{}, err
	}
	update := change.Update{RefUpdate: squash, SourceBranch: subject.Branch()}
	verdict, err = subject.Session.Evaluator.WithEveryTest().EvaluateLanding(ctx, subject.Resolver, update, gate.RequireForLanding)
	if err != nil {
		return gate.Verdict{}, git.RefUpdate{}, err
	}
	verdict.Branch = subject.Branch()
	if isMessageRefused(verdict, squash.New) {
		verdict.Next = subject.FormatCommand("merge", "-m", "SUMMARY")
	} else if len(verdict.FailedChecks()) > 0 {
		verdict.Next = formatUpdateCommand(subject) + " && sentinel check"
	} else if verdict.Outcome == checks.Failed { // the same records passed for the branch
		overlapErr := problem.Refusedf("%s has edits that overlap those of %s, so the merged result is not provably what was approved",
			subject.FormatTarget(), subject.Name())
		return gate.Verdict{}, git.RefUpdate{}, overlapErr.WithNextStep(formatUpdateCommand(subject) + ", and request a review of the result")
	}
	return verdict, squash, nil
}

func newUnapprovedError(subject *session.Change) error {
	var next string
	if subject.Rules.HasApprovers() {
		next = subject.NextCommand()
	}
	return problem.Refusedf("only an approved change is merged, and %s is %s", subject.Name(), subject.Status.State).
		WithNextStep(cmp.Or(next, "sentinel approver add --key ~/.ssh/id_ed25519.pub"))
}

// formatUpdateCommand returns the command that merges the target into the branch, in the clone that has it checked out.
func formatUpdateCommand(subject *session.Change) string {
	command := "git merge " + subject.TargetTip.Short()
	if subject.Resolver.IsOnline() {
		command = "git pull --no-rebase " + text.QuoteShellWord(subject.Session.View.Name) + " " + text.QuoteShellWord(subject.Target)
	}
	if subject.Branch() != subject.Session.Repo.Branch {
		command = "on " + subject.Name() + ": " + command
	}
	return command
}

func logMerge(ctx context.Context, subject *session.Change, landedCommit git.ID) {
	status := subject.Status
	var events []audit.Event
	for _, approval := range status.Approvals {
		if approval.PullRequest != 0 { // signed approvals are imported from the records
			events = append(events, auditlog.ConvertRecord(approval, status.History, subject.Rules.Policy)...)
		}
	}
	events = append(events, audit.Event{
		Kind:    audit.Merge,
		Branch:  subject.Branch(),
		Change:  status.ChangeID(),
		Commit:  landedCommit,
		Message: fmt.Sprintf("into %s, approved by %s", subject.Target, review.JoinAuthorNames(status.Approvals)),
	})
	auditlog.Write(ctx, subject.Session.Repo, events...)
}

// isMessageRefused reports whether the first failed check of verdict refuses the message of commit.
func isMessageRefused(verdict gate.Verdict, commit git.ID) bool {
	failed := verdict.FailedChecks()
	return len(failed) > 0 && slices.ContainsFunc(failed[0].Findings, func(finding checks.Finding) bool {
		return finding.Blocking && finding.Commit == commit && finding.Path == ""
	})
}
