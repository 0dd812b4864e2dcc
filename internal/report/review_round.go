package report

import (
	"io"

	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// WriteReviewRound prints the result of a review round, followed by the status of the change.
func WriteReviewRound(w io.Writer, r marker.ReviewReport) {
	p, round := printer{w: w, Style: DetectStyle(w)}, r.Round
	name, scope := text.SanitizeLine(round.Reviewer), text.SanitizeLine(round.Scope)
	switch {
	case !round.HasRun:
		p.printLine("No review was run: %s.", scope)
	case round.Verdict == review.Approved:
		p.printLine("%s It read %s.", p.applyGreen(name+" approves."), scope)
	case round.Verdict == review.ChangesRequested:
		p.printLine("%s It read %s.", p.applyRed(name+" asks for changes."), scope)
	default:
		p.printLine("%s %s gave no verdict.", p.applyYellow("The review is inconclusive:"), name)
	}
	// The status already includes the summary of an unresolved request for changes.
	isRepeated := round.Verdict == review.ChangesRequested && r.State == review.StateChangesRequested
	if round.Summary != "" && !isRepeated {
		p.printIndented("    ", round.Summary)
	}
	WriteStatus(w, r.Report)
}
