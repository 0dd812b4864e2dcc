package page

import (
	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

const maxUnmarkedSpans = 100

type coverage struct {
	*checks.Coverage
	Step               state.Step // the step that measured it
	UncoveredLineCount int
	UnmarkedSpans      []checks.Span // uncovered spans that the displayed diff does not fully contain
}

// markCoverage marks the uncovered rows. It uses the last step that measured coverage, and prefers one that is not stale.
func (d *diff) markCoverage(steps []state.Step) *coverage {
	var result *coverage
	for _, step := range steps {
		if step.Coverage != nil && (result == nil || result.Step.Stale || !step.Stale) {
			result = &coverage{Coverage: step.Coverage, Step: step}
		}
	}
	if result == nil {
		return nil
	}
	fileByPath := map[string]*diffFile{}
	for _, span := range result.Uncovered {
		file, isCached := fileByPath[span.Path]
		if !isCached {
			file = d.findUnchangedFile(result.Step.Commit, span.Path)
			fileByPath[span.Path] = file
		}
		lineCount := span.End - span.Start + 1
		result.UncoveredLineCount += lineCount
		markedCount := 0
		if file != nil {
			markedCount = file.markUncovered(span)
		}
		if markedCount < lineCount && len(result.UnmarkedSpans) < maxUnmarkedSpans {
			result.UnmarkedSpans = append(result.UnmarkedSpans, span)
		}
	}
	return result
}

// markUncovered marks the rows within span, and returns their number.
func (f *diffFile) markUncovered(span checks.Span) int {
	markedCount := 0
	for i := range f.Rows {
		row := &f.Rows[i]
		if row.NewLine > 0 && row.NewLine >= int64(span.Start) && row.NewLine <= int64(span.End) {
			row.Uncovered = true
			markedCount++
		}
	}
	return markedCount
}
