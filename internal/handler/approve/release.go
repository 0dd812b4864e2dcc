package approve

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// SignRelease shows a landed change to confirm and, if the approver agrees, signs its release to zone.
func SignRelease(ctx context.Context, subject *session.Change, approver session.Approver, zone string, confirm Confirm) error {
	authors, err := requireNonAuthor(subject, approver)
	if err != nil {
		return err
	}
	summary, err := buildSummary(ctx, subject, nil)
	if err != nil {
		return err
	}
	summary.Branch = "the release to " + zone
	isConfirmed, err := confirm(summary)
	if err != nil {
		return err
	}
	if !isConfirmed {
		return problem.Refusedf("nothing was signed")
	}
	record := review.Record{Kind: review.Release, Subjects: []string{zone}, Authors: authors, Text: "to " + zone}
	_, err = subject.AddRecord(ctx, record, approver.Sign)
	return err
}

// FindRelease returns the signed record that releases the head commit of subject to zone, or nil.
func FindRelease(subject *session.Change, zone string) *review.Entry {
	for _, entry := range subject.Status.Active {
		isForZone := entry.Kind == review.Release && slices.Contains(entry.Subjects, zone)
		if isForZone && entry.Head == subject.Head && !entry.IsSelfSigned(subject.Rules.Policy.Approval) {
			return &entry
		}
	}
	return nil
}
