package marker

import (
	"context"
	"os"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/integrity"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/reviewer"
	"github.com/sentinel-gate/sentinel/policies"
)

// runReviewer runs the reviewer that the policy selects for subject, and stores its verdict as a marker.
func runReviewer(ctx context.Context, subject *session.Change, description string, onStart StartObserver) (Round, error) {
	paths, err := subject.ListPaths(ctx)
	if err != nil {
		return Round{}, err
	}
	agent := NewAgent(subject, reviewer.SelectReviewer(subject.Rules.Policy, paths))
	request, shown, err := buildReviewRequest(ctx, subject, agent.Name)
	if err != nil {
		return Round{}, err
	}
	request.Description = description
	request.Paths = paths
	request.IntegrityNotes, err = collectIntegrityNotes(ctx, subject)
	if err != nil {
		return Round{}, err
	}
	if onStart != nil {
		onStart(agent.Name, shown)
	}
	response, err := agent.RunOnTree(ctx, subject.Head.Tree, request)
	if err != nil {
		return Round{}, err
	}
	record := review.Record{
		Kind:          review.Marker,
		RanBySentinel: true,
		Reviewer:      agent.Name,
		Verdict:       review.Inconclusive,
		InterdiffBase: shown.Since,
		Cost:          response.Cost,
		Text:          response.Summary,
		Description:   description,
	}
	outcome := checks.Blocked
	if response.Status == checks.Passed || response.Status == checks.Failed {
		record.Comments = response.Findings
		record.Verdict, outcome = review.ChangesRequested, checks.Failed
		if response.Status == checks.Passed && !hasBlockingFinding(subject, response.Findings) {
			record.Verdict, outcome = review.Approved, checks.Passed
		}
		for _, thread := range request.Findings {
			if thread.Status == review.ThreadOpen && slices.Contains(response.Resolved, thread.ID) {
				record.Subjects = append(record.Subjects, thread.ID)
			}
		}
	}
	entry, err := subject.StoreRecord(ctx, record, nil)
	if err != nil {
		return Round{}, err
	}
	return Round{
		HasRun:   true,
		Scope:    shown.Scope,
		Reviewer: entry.Reviewer,
		Verdict:  entry.Verdict,
		Summary:  entry.Text,
		Since:    entry.InterdiffBase,
		Cost:     entry.Cost,
		outcome:  outcome,
	}, nil
}

// collectIntegrityNotes runs the integrity check only on the checked-out branch and outside CI, where a push would run
// its tests too. Elsewhere, the change's code must not run beside the reviewer's credentials.
func collectIntegrityNotes(ctx context.Context, subject *session.Change) ([]review.Comment, error) {
	isCheckedOut := subject.Branch() != "" && subject.Branch() == subject.Session.Repo.Branch
	if !isCheckedOut || os.Getenv("CI") != "" || len(subject.Rules.Policy.Integrity.Stages) == 0 {
		return diff.ListIntegrityNotes(ctx, subject, nil)
	}
	evaluator := subject.Session.Evaluator.WithOnly([]string{integrity.Name})
	results, err := evaluator.RunChecks(ctx, subject.Delta, subject.Rules, gate.AllChecks)
	if err != nil {
		return nil, err
	}
	return diff.ListIntegrityNotes(ctx, subject, diff.ExtractTestRunNotes(results))
}

// NewAgent returns the command or preset in config, set up to work on subject.
func NewAgent(subject *session.Change, config policies.Reviewer) reviewer.Agent {
	return reviewer.Agent{Reviewer: config, Repo: subject.Session.Repo, Policy: subject.Rules.Policy, TargetFiles: subject.Rules.Files}
}

// buildReviewRequest collects the previous verdicts and findings of reviewerName, and the diff that it has not yet approved.
func buildReviewRequest(ctx context.Context, subject *session.Change, reviewerName string) (reviewer.Request, diff.Diff, error) {
	reviewStatus := subject.Status
	request := reviewer.Request{Branch: subject.Branch(), Target: subject.Target, Base: subject.Base.Commit, Head: subject.Head.Commit}
	var lastPass *review.Entry
	for _, entry := range reviewStatus.Active {
		switch {
		case entry.Kind != review.Marker || !entry.RanBySentinel || entry.Reviewer != reviewerName:
		case entry.Verdict == review.ChangesRequested:
			request.ChangeRequestCount++
			if entry.InterdiffBase == "" { // a rejection of the whole change cancels the previous pass
				lastPass = nil
			}
		case entry.Verdict == review.Approved && entry.Target == subject.Target:
			lastPass = &entry
			request.ApprovedHead = entry.Head.Commit
		}
	}
	request.Findings = slices.DeleteFunc(slices.Clone(reviewStatus.Threads), func(thread review.Thread) bool { return thread.Author != reviewerName })
	if usage := reviewStatus.Usage; usage.Budget > 0 {
		request.Budget = usage.Budget - usage.Cost
	}
	shown, err := diff.Compute(ctx, subject, lastPass)
	if err != nil {
		return reviewer.Request{}, diff.Diff{}, err
	}
	if shown.Since != "" && shown.FileCount == 0 { // only the description is new, and it is about the whole change
		shown, err = diff.Compute(ctx, subject, nil)
		if err != nil {
			return reviewer.Request{}, diff.Diff{}, err
		}
	}
	request.Diff = shown.Patch
	request.Incremental = shown.Since != ""
	return request, shown, nil
}

// hasBlockingFinding reports whether one of findings is at or above review.block_at, and not covered by a waiver.
func hasBlockingFinding(subject *session.Change, findings []review.Comment) bool {
	threads := subject.Status.Threads
	findings = slices.Clone(findings)
	review.AssignCommentIDs(findings, threads)
	return slices.ContainsFunc(findings, func(finding review.Comment) bool {
		thread := status.FindThread(threads, finding.ID)
		isWaived := thread != nil && thread.Status == review.ThreadWaived && thread.Severity.IsAtLeast(finding.Severity)
		return !isWaived && finding.Severity.IsAtLeast(subject.Rules.Policy.Review.BlockAt)
	})
}
