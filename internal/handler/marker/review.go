package marker

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Round is the outcome of one call of `sentinel review`.
type Round struct {
	// HasRun is false if no reviewer was started. Scope then says why, and otherwise what the reviewer was shown.
	HasRun   bool           `json:"ran"`
	Scope    string         `json:"scope"`
	Reviewer string         `json:"reviewer,omitempty"`
	Verdict  review.Verdict `json:"verdict,omitempty"`
	Summary  string         `json:"summary,omitempty"`
	Since    git.ID         `json:"since,omitempty"`
	Cost     float64        `json:"cost"`

	outcome checks.Status
}

// ReviewReport is the status of a change after a Round. Its Outcome is the round's.
type ReviewReport struct {
	status.Report
	Round Round `json:"review"`
}

// StartObserver is told which reviewer is about to run, and what it will be shown.
type StartObserver func(reviewerName string, shown diff.Diff)

// FindChange resolves selector with the remote's records, which hold the rounds and
// grants of other clones. Outside CI it falls back to the clone's if the remote is unreachable.
func FindChange(ctx context.Context, env session.Env, selector session.Selector) (*session.Change, error) {
	isCI := os.Getenv("CI") != ""
	opened, err := env.Open(ctx, session.Options{Network: session.Online, Resolution: change.Options{CanDeepen: isCI}})
	if err != nil && !isCI && ctx.Err() == nil {
		return findOfflineChange(ctx, env, selector)
	}
	if err != nil {
		return nil, err
	}
	spec, err := opened.Resolver.ParseSpec(ctx, selector.Branch, selector.Base)
	if err != nil {
		return nil, err
	}
	subject, err := opened.LoadChange(ctx, spec)
	if err != nil || spec.Branch() != "" || subject.IsEmpty() {
		return subject, err
	}
	// Rounds are counted by branch, and CI checks out a detached commit.
	branch, err := opened.Resolver.FindBranchOf(ctx, spec.Head)
	if err != nil || branch == "" {
		return subject, err
	}
	spec.BranchNames = []string{branch}
	return opened.LoadChange(ctx, spec)
}

func findOfflineChange(ctx context.Context, env session.Env, selector session.Selector) (*session.Change, error) {
	subject, err := env.FindChange(ctx, selector, session.Offline)
	if err != nil {
		return nil, err
	}
	subject.Rules.Notices = append(subject.Rules.Notices, "the remote is unreachable: the review is sent with the next push")
	return subject, nil
}

// Review runs the policy's reviewer and records its verdict, unless a previous verdict
// still applies or a person must intervene. onStart may be nil.
func Review(ctx context.Context, subject *session.Change, description string, onStart StartObserver) (ReviewReport, error) {
	if len(subject.Rules.Policy.Review.Reviewers) == 0 {
		return ReviewReport{}, problem.Usagef("the policy on %s names no reviewer under review.reviewers", subject.FormatTarget()).
			WithNextStep(subject.FormatCommand("mark", "--reviewer", "NAME"))
	}
	if subject.IsEmpty() || subject.Status.State == review.StateMerged {
		return newReviewReport(subject, Round{Scope: "there is nothing to review", outcome: checks.Passed})
	}
	if err := subject.RequireReviewable(); err != nil {
		return ReviewReport{}, err
	}
	description = subject.Redact(description)
	if normalized := normalizeDescription(description); normalized == "" || normalized == normalizeDescription(subject.Status.Description()) {
		description = subject.Status.Description()
	}
	round, isDecided := findDecidedRound(subject.Status, description)
	if !isDecided {
		var err error
		round, err = runReviewer(ctx, subject, description, onStart)
		if err != nil {
			return ReviewReport{}, err
		}
	}
	if err := subject.PublishRecords(ctx); err != nil {
		return ReviewReport{}, problem.Blockedf("the review is on record here, but has not reached the remote: %w", err).WithNextStep("sentinel sync")
	}
	return newReviewReport(subject, round)
}

// normalizeDescription removes the line endings and the white space that an editor or a forge adds.
func normalizeDescription(description string) string {
	return strings.TrimSpace(strings.ReplaceAll(description, "\r\n", "\n"))
}

// findDecidedRound returns the outcome that makes running a reviewer unnecessary or impossible, if there is one.
func findDecidedRound(reviewStatus review.Status, description string) (Round, bool) {
	repeatRound := func(marker *review.Entry, scope string, outcome checks.Status) Round {
		return Round{Scope: scope, Reviewer: marker.Reviewer, Verdict: marker.Verdict, Summary: marker.Text, outcome: outcome}
	}
	latest, isWaivedSince := reviewStatus.LatestVerdict()
	isUnchanged := latest != nil && latest.DescriptionHash == review.HashDescription(description)
	switch exhaustion := reviewStatus.Usage.ExhaustionReason(); {
	case isUnchanged && latest.Verdict == review.Approved:
		return repeatRound(latest, "nothing has changed since "+latest.Reviewer+" approved it", checks.Passed), true
	case reviewStatus.Marker != nil && exhaustion != "":
		return repeatRound(reviewStatus.Marker, exhaustion+", so the new description is not reviewed", checks.Passed), true
	case reviewStatus.IsGapAccepted(gate.ReviewResultName) && reviewStatus.Rejection == nil:
		return Round{Scope: "an approver has accepted that the reviewer gave no verdict", outcome: checks.Passed}, true
	case exhaustion != "" && len(reviewStatus.Approvals) > 0:
		approvers := review.JoinAuthorNames(reviewStatus.Approvals)
		return Round{Scope: exhaustion + ", and " + approvers + " has approved the change", outcome: checks.Passed}, true
	case exhaustion != "":
		return Round{Scope: "a person must step in: " + exhaustion, outcome: checks.Failed}, true
	case isUnchanged && !isWaivedSince:
		return repeatRound(latest, "nothing has changed since "+latest.Reviewer+" asked for changes", checks.Failed), true
	}
	return Round{}, false
}

func newReviewReport(subject *session.Change, round Round) (ReviewReport, error) {
	report, err := status.NewReport(subject)
	if err != nil {
		return ReviewReport{}, err
	}
	report.Outcome = round.outcome
	if round.outcome == checks.Blocked && report.State != review.StateNeedsHuman {
		report.Next = subject.FormatCommand("review")
	}
	report.Next = cmp.Or(report.Next, subject.NextCommand())
	return ReviewReport{Report: report, Round: round}, nil
}
