package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// GitHub's limits for one workflow step.
const (
	maxAnnotationsPerLevel = 10
	maxAnnotationBytes     = 4000
	// MaxStepSummaryBytes is the size above which a step's summary is dropped.
	MaxStepSummaryBytes = 1 << 20
)

// WriteAnnotations writes a GitHub workflow command for each finding, which annotates its line.
func WriteAnnotations(w io.Writer, v gate.Verdict) {
	dataEscaper := strings.NewReplacer("%", "%25", "\n", "%0A")
	propertyEscaper := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	countByLevel := map[string]int{}
	for _, e := range listEntries(v) {
		level := e.selectLevel("error", "warning", "notice")
		countByLevel[level]++
		if countByLevel[level] > maxAnnotationsPerLevel {
			continue
		}
		var location string
		if e.Path != "" && e.Commit == "" { // a line number in an earlier commit may not match the head
			location = "file=" + propertyEscaper.Replace(text.SanitizeLine(e.Path)) + ","
			if e.Line > 0 {
				location += fmt.Sprintf("line=%d,", e.Line)
			}
		}
		fmt.Fprintf(w, "::%s %stitle=%s::%s\n", level, location, propertyEscaper.Replace(text.SanitizeLine(e.check+": "+e.Rule)),
			dataEscaper.Replace(text.Truncate(text.SanitizeLines(e.formatDetails()), maxAnnotationBytes)))
	}
}
