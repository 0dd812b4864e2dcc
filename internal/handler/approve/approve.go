// Package approve handles the commands that need an approver's signature.
package approve

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

// Summary is what an approver is shown before signing.
type Summary struct {
	Branch      string
	Target      string
	Head        git.ID
	Description string
	Authors     []git.Person
	// Commits have only their subject as the Message.
	Commits []git.Commit
	// IntegrityNotes cover the whole change, even if Diff does not.
	IntegrityNotes []review.Comment
	Status         review.Status
	Diff           diff.Diff
}

// Confirm shows a Summary to the approver, and reports whether they agree to sign.
type Confirm func(Summary) (bool, error)

// Run shows subject to confirm and, if the approver agrees, signs exactly what was shown.
func Run(ctx context.Context, subject *session.Change, approver session.Approver, confirm Confirm) error {
	if err := subject.RequireOpen(); err != nil {
		return err
	}
	authors, err := requireNonAuthor(subject, approver)
	if err != nil {
		return err
	}
	summary, err := buildSummary(ctx, subject, findLastApproval(subject, approver))
	if err != nil {
		return err
	}
	isConfirmed, err := confirm(summary)
	if err != nil {
		return err
	}
	if !isConfirmed {
		return problem.Refusedf("nothing was signed").WithNextStep(subject.FormatCommand("request-changes", "-m", "TEXT"))
	}
	record := review.Record{
		Kind:          review.Approval,
		Authors:       authors,
		InterdiffBase: summary.Diff.Since,
		LineCount:     summary.Diff.AddedLines + summary.Diff.RemovedLines,
	}
	if !subject.Rules.RequiresApproval {
		record.Text = "signed with a key that the change itself adds, as the first approver"
	}
	if err := useCurrentTargetTip(ctx, subject); err != nil {
		return err
	}
	approval, err := subject.AddRecord(ctx, record, approver.Sign)
	if err != nil {
		return err
	}
	if rule := subject.Rules.Policy.Approval.Hasty; rule.Action == policies.HastyReject && subject.Status.IsHasty(approval, rule) {
		return problem.Refusedf("%s\nThis approval does not count: it came within %s of the request", review.HastyWarning, rule.Within).
			WithNextStep("read the change, then: " + subject.FormatCommand("approve"))
	}
	return nil
}

// requireNonAuthor returns the addresses of the change's authors, or an error if approver is one and the policy forbids that.
func requireNonAuthor(subject *session.Change, approver session.Approver) ([]string, error) {
	commits, err := subject.Delta.Commits()
	if err != nil {
		return nil, err
	}
	var emails []string
	for _, author := range review.ListAuthors(commits) {
		emails = append(emails, strings.ToLower(author.Email))
	}
	if !subject.Rules.Policy.Approval.AllowAuthor && slices.ContainsFunc(emails, approver.HasName) {
		return nil, problem.Refusedf("%s is an author of this change, and approval.allow_author is not set", approver.Name()).
			WithNextStep("ask another approver")
	}
	return emails, nil
}

// findLastApproval returns the last approval of this change by approver that was not hasty, or nil.
func findLastApproval(subject *session.Change, approver session.Approver) *review.Entry {
	for _, entry := range slices.Backward(subject.Status.Active) {
		isByApprover := entry.Kind == review.Approval && entry.Signer.Name() == approver.Name()
		if isByApprover && !entry.Inherited && entry.Target == subject.Target && !subject.Status.IsHasty(entry, subject.Rules.Policy.Approval.Hasty) {
			return &entry
		}
	}
	return nil
}

// buildSummary leaves out of the diff what lastApproval covers. lastApproval may be nil.
func buildSummary(ctx context.Context, subject *session.Change, lastApproval *review.Entry) (Summary, error) {
	commits, err := subject.Delta.Commits()
	if err != nil {
		return Summary{}, err
	}
	summary := Summary{
		Branch:      subject.Name(),
		Target:      subject.Target,
		Head:        subject.Head.Commit,
		Description: subject.Status.Description(),
		Authors:     review.ListAuthors(commits),
		Status:      subject.Status,
	}
	for _, commit := range commits {
		commit.Message = subject.Redact(commit.Subject())
		summary.Commits = append(summary.Commits, commit)
	}
	summary.IntegrityNotes, err = diff.ListIntegrityNotes(ctx, subject, nil)
	if err != nil {
		return Summary{}, err
	}
	summary.Diff, err = diff.Compute(ctx, subject, lastApproval)
	return summary, err
}

// useCurrentTargetTip replaces a tip that --base named with the target's present
// one, so that an approval of commits that have already landed is recorded as late.
func useCurrentTargetTip(ctx context.Context, subject *session.Change) error {
	tip, err := subject.Resolver.FetchTip(ctx, subject.Target)
	if err != nil || tip == "" || tip == subject.TargetTip {
		return err
	}
	isNewer, err := subject.Session.Repo.IsAncestor(ctx, subject.TargetTip, tip)
	if err != nil {
		return err
	}
	if isNewer {
		subject.TargetTip = tip
	}
	return nil
}
