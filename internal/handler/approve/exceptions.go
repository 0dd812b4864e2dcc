package approve

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

// addSignedRecord signs and publishes record, whose Text must give a reason.
func addSignedRecord(ctx context.Context, subject *session.Change, approver session.Approver, record review.Record) error {
	if strings.TrimSpace(record.Text) == "" {
		return problem.Usagef("-m needs some text")
	}
	if err := subject.RequireOpen(); err != nil {
		return err
	}
	_, err := subject.AddRecord(ctx, record, approver.Sign)
	return err
}

// RequestChanges blocks the landing until approver approves, or another approver dismisses the request.
func RequestChanges(ctx context.Context, subject *session.Change, approver session.Approver, message string, comments []review.Comment) error {
	return addSignedRecord(ctx, subject, approver, review.Record{Kind: review.Objection, Text: message, Comments: comments})
}

// Dismiss lifts the requests for changes by objector, or all of them if objector is empty.
func Dismiss(ctx context.Context, subject *session.Change, approver session.Approver, objector, reason string) error {
	record := review.Record{Kind: review.Dismissal, Text: reason}
	dismissesOthers := false
	for _, objection := range subject.Status.Objections {
		if objector == "" || objection.Signer.HasName(objector) {
			record.Subjects = append(record.Subjects, objection.ID)
			dismissesOthers = dismissesOthers || objection.Signer.Name() != approver.Name()
		}
	}
	if len(record.Subjects) == 0 {
		if err := subject.PublishRecords(ctx); err != nil { // a previous dismissal may not have been sent
			return err
		}
		return problem.Usagef("%s has no such request for changes", subject.Name()).WithNextStep(subject.FormatCommand("status"))
	}
	if dismissesOthers {
		authors, err := requireNonAuthor(subject, approver)
		if err != nil {
			return err
		}
		record.Authors = authors
	}
	return addSignedRecord(ctx, subject, approver, record)
}

// Waive lifts the finding with id without a fix. With isUnseen, id may be one that a check found in another clone.
func Waive(ctx context.Context, subject *session.Change, approver session.Approver, id, reason string, isUnseen bool) error {
	if !isUnseen && status.FindThread(status.ListKnownThreads(subject), id) == nil {
		return problem.Usagef("%w; for one that a check found in another clone, add --unseen", status.NewUnknownFindingError(subject, id))
	}
	return addSignedRecord(ctx, subject, approver, review.Record{Kind: review.Waiver, Subjects: []string{id}, Text: reason})
}

// AcceptCheck lets the present content proceed although the check checkName gives no verdict.
func AcceptCheck(ctx context.Context, subject *session.Change, approver session.Approver, checkName, reason string) error {
	names := append(evaluation.ListCheckNames(subject.Rules.Policy), gate.ReviewResultName)
	if !slices.Contains(names, checkName) {
		return problem.Usagef("there is no check %q; the nearest is %q", checkName, policies.FindNearestWord(checkName, names))
	}
	return AcceptGaps(ctx, subject, approver, []string{checkName}, reason)
}

// AcceptGaps is AcceptCheck for several names, which may also be those of workflow steps.
func AcceptGaps(ctx context.Context, subject *session.Change, approver session.Approver, names []string, reason string) error {
	return addSignedRecord(ctx, subject, approver, review.Record{Kind: review.Gap, Subjects: names, Text: reason})
}

// Grant allows more review rounds or budget. If both are zero, it allows one more review.
func Grant(ctx context.Context, subject *session.Change, approver session.Approver, rounds int, budget float64, reason string) error {
	if rounds < 0 || budget < 0 {
		return problem.Usagef("--rounds and --budget must not be negative")
	}
	if rounds == 0 && budget == 0 {
		rounds, budget = subject.Status.Usage.RequiredGrant()
	}
	return addSignedRecord(ctx, subject, approver, review.Record{Kind: review.Grant, Rounds: rounds, Budget: budget, Text: reason})
}
