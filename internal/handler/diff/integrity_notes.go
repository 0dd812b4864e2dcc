package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/integrity"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// The limits of the notes. They keep a request record within its size limit.
const (
	maxNoteBytes    = 600
	maxTestRunNotes = 200
)

// ListIntegrityNotes returns the findings of the integrity check for subject, redacted. It runs none of the change's code.
// testRunNotes is a result of ExtractTestRunNotes. If it is nil, the notes in the current review request are used.
func ListIntegrityNotes(ctx context.Context, subject *session.Change, testRunNotes []review.Comment) ([]review.Comment, error) {
	if testRunNotes == nil && subject.Status.Request != nil {
		testRunNotes = subject.Status.Request.IntegrityNotes
	}
	input := subject.Session.Evaluator.NewCheckInput(subject.Delta, subject.Rules)
	findings, err := integrity.InspectChange(ctx, &input, subject.Head.Tree, testRunNotes != nil)
	if err != nil {
		return nil, err
	}
	notes := append([]review.Comment{}, testRunNotes[:min(len(testRunNotes), maxTestRunNotes+1)]...)
	for _, finding := range findings {
		notes = append(notes, convertFinding(finding))
	}
	for i := range notes {
		// Redaction precedes truncation, because a truncated secret is not detected.
		notes[i].Path = text.Truncate(input.Redact(notes[i].Path), maxNoteBytes)
		notes[i].Message = text.Truncate(input.Redact(notes[i].Message), maxNoteBytes)
	}
	return notes, nil
}

// ExtractTestRunNotes returns those findings of the integrity check in results that come from running tests.
// It returns nil if results has no complete run of that check, and otherwise a non-nil slice.
func ExtractTestRunNotes(results []checks.Result) []review.Comment {
	index := slices.IndexFunc(results, func(result checks.Result) bool { return result.Name == integrity.Name })
	if index < 0 || results[index].Execution != "" {
		return nil
	}
	notes := []review.Comment{}
	for _, finding := range results[index].Findings {
		if integrity.IsFromTestRun(finding.Rule) {
			notes = append(notes, convertFinding(finding))
		}
	}
	if omittedCount := len(notes) - maxTestRunNotes; omittedCount > 0 {
		overflow := notes[maxTestRunNotes]
		overflow.Message = fmt.Sprintf("%d more findings about tests; sentinel check lists them", omittedCount)
		notes = append(notes[:maxTestRunNotes], overflow)
	}
	return notes
}

// convertFinding returns a note with the first line of the finding's message, and its source line.
func convertFinding(finding checks.Finding) review.Comment {
	message, _, _ := strings.Cut(finding.Message, "\n")
	if finding.Source != "" {
		message += ": " + strings.TrimSpace(finding.Source)
	}
	return review.Comment{ID: finding.ID, Rule: finding.Rule, Severity: finding.Severity, Path: finding.Path, Line: finding.Line, Message: message}
}

// FormatNote returns note as "PATH:LINE: MESSAGE", without the line if it is zero.
func FormatNote(note review.Comment) string {
	if note.Line > 0 {
		return fmt.Sprintf("%s:%d: %s", note.Path, note.Line, note.Message)
	}
	return note.Path + ": " + note.Message
}

// ListGateEdits returns the formatted integrity notes of subject that the diff alone determines.
func ListGateEdits(ctx context.Context, subject *session.Change) ([]string, error) {
	notes, err := ListIntegrityNotes(ctx, subject, []review.Comment{})
	if err != nil {
		return nil, err
	}
	edits := []string{}
	for _, note := range notes {
		edits = append(edits, FormatNote(note))
	}
	return edits, nil
}
