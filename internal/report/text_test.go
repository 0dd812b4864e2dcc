package report

import (
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
)

func TestBriefRefusalWithLongLinesFitsOnOneScreen(t *testing.T) {
	v := gate.Verdict{Outcome: checks.Failed, Next: "sentinel check", RerunCommand: "sentinel check"}
	for _, name := range []string{"patterns", "secrets", "lint"} {
		f := checks.Finding{Rule: name, Path: "a/file.go", Line: 1, Blocking: true,
			Message: strings.Repeat("why ", 20), Source: strings.Repeat("line ", 20)}
		v.Checks = append(v.Checks, checks.Result{Name: name, Status: checks.Failed, Findings: []checks.Finding{f, f, f}})
	}
	var out strings.Builder
	Text{Action: "commit", Brief: true}.Write(&out, v)
	rowCount := 0
	for line := range strings.Lines(out.String()) {
		rowCount += (len([]rune(line)) + 78) / 80
	}
	if rowCount > 24 || strings.Count(out.String(), "a/file.go:1") != 3 || strings.Count(out.String(), "… and 2 more; for all: sentinel check\n") != 3 {
		t.Errorf("%d rows:\n%s", rowCount, &out)
	}
}
