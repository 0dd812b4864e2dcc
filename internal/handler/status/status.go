// Package status handles `sentinel status` and `sentinel findings`. It runs no check.
package status

import (
	"cmp"
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/correction"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Report is the state of a change. Checks holds the review, the approval, and the checks that failed in their last run.
type Report struct {
	gate.Verdict
	Description      string          `json:"description,omitempty"`
	Marker           *RecordSummary  `json:"marker"`
	Approvals        []RecordSummary `json:"approvals"`
	Objections       []RecordSummary `json:"changes_requested"`
	MissingApprovals []string        `json:"missing"`
	Threads          []review.Thread `json:"threads"`
	Usage            review.Usage    `json:"effort"`
	// IsMergeUnlocked is set if the change may be merged once its checks pass.
	IsMergeUnlocked bool `json:"merge_unlocked"`
	// CorrectionPath is the file that holds the findings of a change in CORRECTION.
	CorrectionPath string `json:"report,omitempty"`
}

// RecordSummary identifies a review record, its author and its commit.
type RecordSummary struct {
	ID       string `json:"id"`
	Author   string `json:"by"`
	Commit   git.ID `json:"commit"`
	IsFresh  bool   `json:"fresh"`
	IsSigned bool   `json:"signed"`
	Text     string `json:"text,omitempty"`
}

func summarizeRecords(entries ...review.Entry) []RecordSummary {
	summaries := []RecordSummary{}
	for _, entry := range entries {
		summaries = append(summaries, RecordSummary{
			ID:       entry.ID,
			Author:   entry.AuthorName(),
			Commit:   entry.Head.Commit,
			IsFresh:  entry.IsFresh(),
			IsSigned: entry.Signer != nil && entry.PullRequest == 0,
			Text:     entry.Text,
		})
	}
	return summaries
}

// NewReport returns the state of subject.
func NewReport(subject *session.Change) (Report, error) {
	reviewStatus := subject.Status
	verdict, err := evaluation.EvaluateStatus(subject.Change, reviewStatus)
	if err != nil {
		return Report{}, err
	}
	report := Report{
		Verdict:          verdict,
		Description:      reviewStatus.Description(),
		Approvals:        summarizeRecords(slices.Concat(reviewStatus.Approvals, reviewStatus.StaleApprovals)...),
		Objections:       summarizeRecords(reviewStatus.Objections...),
		MissingApprovals: append([]string{}, reviewStatus.MissingApprovals...),
		Threads:          ListThreads(reviewStatus, verdict),
		Usage:            reviewStatus.Usage,
		IsMergeUnlocked:  verdict.State == review.StateApproved,
	}
	if marker := cmp.Or(reviewStatus.Marker, reviewStatus.StaleMarker); marker != nil {
		report.Marker = &summarizeRecords(*marker)[0]
	}
	if len(verdict.FailedChecks()) > 0 {
		report.CorrectionPath = correction.ReportPath(subject.Session.Repo, subject.Branch())
	}
	return report, nil
}

// FormatBehindNotice returns a notice if the clone has fetched newer commits of the branch, or "".
func FormatBehindNotice(ctx context.Context, subject *session.Change) string {
	branch := subject.Branch()
	remoteTip, err := subject.Session.View.LookupBranch(branch)
	if err != nil || remoteTip == "" || branch == subject.Target {
		return ""
	}
	newerTip, err := subject.Resolver.SelectNewerTip(ctx, branch, subject.Head.Commit, remoteTip)
	if err != nil || newerTip == subject.Head.Commit {
		return ""
	}
	remoteBranch := subject.Resolver.FormatBranch(branch)
	return remoteBranch + " has commits that this branch lacks; for those, run sentinel status " + text.QuoteShellWord(remoteBranch)
}

// ListThreads returns the reviewers' findings in reviewStatus, then those of the failed checks in verdict.
func ListThreads(reviewStatus review.Status, verdict gate.Verdict) []review.Thread {
	threads := append([]review.Thread{}, reviewStatus.Threads...)
	for _, result := range verdict.FailedChecks() {
		for _, finding := range result.Findings {
			threads = append(threads, review.Thread{
				Comment: review.Comment{
					ID: finding.ID, Rule: finding.Rule, Severity: finding.Severity, Path: finding.Path, Line: finding.Line, Message: finding.Message,
				},
				Author:   "sentinel " + result.Name,
				Status:   review.ThreadOpen,
				Blocking: finding.Blocking,
			})
		}
	}
	return threads
}

// ListKnownThreads returns the reviewers' findings and those of the last failed run of the checks in this clone.
func ListKnownThreads(subject *session.Change) []review.Thread {
	if lastRun := correction.Load(subject.Session.Repo, subject.Branch()); lastRun != nil {
		return ListThreads(subject.Status, *lastRun)
	}
	return subject.Status.Threads
}

// FindThread returns the thread with id, or nil.
func FindThread(threads []review.Thread, id string) *review.Thread {
	if i := slices.IndexFunc(threads, func(thread review.Thread) bool { return thread.ID == id }); i >= 0 {
		return &threads[i]
	}
	return nil
}

// NewUnknownFindingError reports that subject has no finding with id.
func NewUnknownFindingError(subject *session.Change, id string) error {
	return problem.Usagef("%s has no finding %q", subject.Name(), id).WithNextStep(subject.FormatCommand("findings"))
}
