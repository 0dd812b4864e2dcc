package report

import (
	"io"

	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// WriteGitLab writes v as a GitLab code quality report.
func WriteGitLab(w io.Writer, v gate.Verdict) error {
	issues := []qualityIssue{}
	for _, e := range listEntries(v) {
		issue := qualityIssue{Description: text.SanitizeLines(e.formatMessage()), CheckName: text.SanitizeLine(e.Rule),
			Fingerprint: e.fingerprint(), Severity: e.selectLevel("critical", "major", "minor")}
		switch {
		case e.Blocking && e.Severity == policies.Critical:
			issue.Severity = "blocker"
		case !e.Blocking && e.Severity == policies.Info:
			issue.Severity = "info"
		}
		issue.Location.Path, issue.Location.Lines.Begin = e.resolveLocation()
		issues = append(issues, issue)
	}
	return WriteJSON(w, issues)
}
