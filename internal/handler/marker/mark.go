// Package marker handles the commands that record a review or respond to one: mark, review, resolve and hand-over.
package marker

import (
	"cmp"
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Mark records a review that was made elsewhere. If the policy names its reviewers,
// only an approver can do that, with the key in keyFile or else git's signing key.
func Mark(ctx context.Context, subject *session.Change, reviewerName string, findings review.FindingsFile, keyFile string) (review.Entry, error) {
	reviewerName = strings.TrimSpace(reviewerName)
	if reviewerName == "" {
		return review.Entry{}, problem.Usagef("--reviewer needs a name").WithNextStep("sentinel mark --help")
	}
	var sign review.Signer
	if hasReviewers := len(subject.Rules.Policy.Review.Reviewers) > 0; hasReviewers || keyFile != "" {
		approver, err := subject.FindApprover(ctx, keyFile)
		if err != nil && hasReviewers {
			err = problem.Refusedf("the policy names its reviewers, so only sentinel review or an approver can make a marker (%w)", err).
				WithNextStep(subject.FormatCommand("review"))
		}
		if err != nil {
			return review.Entry{}, err
		}
		sign = approver.Sign
	}
	record := review.Record{
		Kind:     review.Marker,
		Verdict:  cmp.Or(findings.Verdict, review.Approved),
		Reviewer: reviewerName,
		Text:     strings.TrimSpace(findings.Summary),
		Comments: findings.Comments,
	}
	return subject.AddRecord(ctx, record, sign)
}

// HandOver records that an agent leaves the change to a person. It lifts no refusal.
func HandOver(ctx context.Context, subject *session.Change, reason string) error {
	if strings.TrimSpace(reason) == "" {
		return problem.Usagef("-m needs some text: say what you tried, and what stands in the way")
	}
	if err := subject.RequireOpen(); err != nil {
		return err
	}
	if !proc.IsWritable(subject.Session.Repo.CommonDir) {
		return problem.Blockedf("the repository is read-only here, so a hand-over cannot be recorded").
			WithNextStep("tell the person what stands in the way, and stop")
	}
	_, err := subject.AddRecord(ctx, review.Record{Kind: review.Handover, Text: reason}, nil)
	return err
}
