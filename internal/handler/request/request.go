// Package request handles `sentinel request-review`.
package request

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/correction"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/notify"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Run evaluates subject and, if it passes, records the request, pushes the branch and
// notifies the approvers. The verdict's Summary states the outcome.
func Run(ctx context.Context, subject *session.Change, description string) (gate.Verdict, error) {
	if err := requireRequestable(ctx, subject); err != nil {
		return gate.Verdict{}, err
	}
	verdict, err := subject.Evaluate(ctx, gate.RequireForRequest)
	if err != nil {
		return gate.Verdict{}, err
	}
	repo := subject.Session.Repo
	correction.Update(repo, subject.Branch(), verdict)
	if !verdict.Passed() {
		verdict.Summary = formatDenial(verdict)
		auditlog.WriteRefusal(ctx, repo, "review request", verdict)
		return verdict, nil
	}
	if err := storeRequest(ctx, subject, description, diff.ExtractTestRunNotes(verdict.Checks)); err != nil {
		return verdict, err
	}
	if err := pushBranch(ctx, subject); err != nil {
		return verdict, err
	}
	verdict.State = subject.Status.State
	verdict.Change = subject.Status.ChangeID()
	verdict.Next = subject.NextCommand()
	verdict.Summary = fmt.Sprintf("Review requested for %s at %s.", subject.Name(), subject.Head.Commit.Short())
	if subject.UsesPullRequest() {
		if err := submitPullRequest(ctx, subject, description != "", &verdict); err != nil {
			return verdict, problem.Blockedf("the branch is pushed, but its pull request is not up to date: %w", err).
				WithNextStep(cmp.Or(problem.Classify(err).Next, subject.FormatCommand("request-review")))
		}
	}
	if err := notifyApprovers(ctx, subject); err != nil {
		verdict.Notices = append(verdict.Notices, "the approvers were not notified: "+subject.Redact(err.Error()))
	}
	return verdict, nil
}

func requireRequestable(ctx context.Context, subject *session.Change) error {
	branch := subject.Branch()
	switch branchCommand := evaluation.NewAdvisor(subject.Change).FormatBranchCommand(); {
	case branch == "":
		return problem.Usagef("a review is requested for a branch, and this commit is on none").WithNextStep("git switch -c NAME")
	case subject.IsEmpty():
		return problem.Usagef("there is nothing to review: %s", subject.DescribeEmpty()).WithNextStep("git commit")
	case branchCommand != "":
		return problem.Usagef("work on %s is not pushed until it is approved, so no approver could fetch it", subject.Target).WithNextStep(branchCommand)
	case branch == subject.Target || !subject.Resolver.IsOnline():
		return nil
	}
	if err := subject.RequireUnambiguousTarget(); err != nil {
		return err
	}
	remoteTip, err := subject.Session.View.FetchBranch(ctx, branch)
	if err != nil || remoteTip == "" {
		return err
	}
	newerTip, err := subject.Resolver.SelectNewerTip(ctx, branch, subject.Head.Commit, remoteTip)
	if err != nil || newerTip == subject.Head.Commit {
		return err
	}
	return problem.Refusedf("%s has commits that this branch lacks", subject.Resolver.FormatBranch(branch)).
		WithNextStep("git pull --rebase " + text.QuoteShellWord(subject.Session.View.Name) + " " + text.QuoteShellWord(branch))
}

// storeRequest records the request, which withdraws the stale approvals, unless it is already the last record, as after a failed push.
func storeRequest(ctx context.Context, subject *session.Change, description string, integrityNotes []review.Comment) error {
	status := subject.Status
	isLastRecord := status.Request != nil && status.Request.FoundByName && status.Active[len(status.Active)-1].ID == status.Request.ID
	hasSameDescription := description == "" || subject.Redact(description) == status.Description()
	if isLastRecord && hasSameDescription && len(status.StaleApprovals) == 0 && slices.Equal(status.Request.IntegrityNotes, integrityNotes) {
		return nil
	}
	record := review.Record{Kind: review.Request, Description: description, IntegrityNotes: integrityNotes}
	for _, approval := range status.StaleApprovals {
		record.Subjects = append(record.Subjects, approval.ID)
	}
	_, err := subject.StoreRecord(ctx, record, nil)
	return err
}

// pushBranch sends the records, then the branch. A protected branch is not pushed until it is approved.
func pushBranch(ctx context.Context, subject *session.Change) error {
	if err := subject.PublishRecords(ctx); err != nil {
		return err
	}
	branch := subject.Branch()
	if !subject.Resolver.IsOnline() || subject.Rules.IsProtected(branch) {
		return nil
	}
	view := subject.Session.View
	remoteTip, err := view.LookupBranch(branch)
	if err != nil {
		return err
	}
	if remoteTip != subject.Head.Commit {
		if err := view.Connection.Push(ctx, git.RefUpdate{Ref: git.BranchPrefix + branch, Old: remoteTip, New: subject.Head.Commit}); err != nil {
			return problem.Blockedf("the request is on record, but the branch was not pushed: %w", err).WithNextStep(subject.FormatCommand("request-review"))
		}
	}
	setMissingUpstream(ctx, subject.Session.Repo, branch, view.Name)
	return nil
}

// setMissingUpstream lets a plain `git push` of the current branch work. Errors are ignored, since nothing depends on it.
func setMissingUpstream(ctx context.Context, repo *git.Repo, branch, remoteName string) {
	section := "branch." + branch
	if branch != repo.Branch || repo.Config.Get(section+".remote") != "" {
		return
	}
	if repo.SetConfig(ctx, section+".remote", remoteName) == nil {
		_ = repo.SetConfig(ctx, section+".merge", git.BranchPrefix+branch)
	}
}

func notifyApprovers(ctx context.Context, subject *session.Change) error {
	return notify.Send(ctx, subject.Session.Repo, subject.Rules, notify.Notification{
		Event:       "review_requested",
		Text:        "A review is requested",
		Branch:      subject.Branch(),
		Target:      subject.Target,
		Head:        subject.Head.Commit,
		Change:      subject.Status.ChangeID(),
		Description: subject.Status.Description(),
		Next:        subject.FormatCommand("approve"),
	})
}
