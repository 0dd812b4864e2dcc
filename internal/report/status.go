package report

import (
	"cmp"
	"fmt"
	"io"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// WriteStatus prints the state of a change, its check results and the next step.
func WriteStatus(w io.Writer, s status.Report) {
	p := printer{w: w, Style: DetectStyle(w)}
	name := s.Branch
	if name == "" {
		name = "a detached HEAD"
	}
	target := cmp.Or(s.Target, "the first push")
	p.printLine("%s  %s at %s, for %s", p.applyBold(string(s.State)), text.SanitizeLine(name), s.Head.Short(), text.SanitizeLine(target))
	if s.Summary != "" {
		p.printLine("%s", text.SanitizeLine(s.Summary))
	}
	for _, r := range s.Checks {
		if r.Status == checks.Failed && (r.Name == gate.ReviewResultName || r.Name == gate.ApprovalResultName) {
			r.Status = "needed" // a missing review is not a refusal here
		}
		p.printResult(r)
	}
	if e := s.Usage; e.Rounds > 0 || e.Cost > 0 {
		p.printLine("%-11s %s", "rounds", fmt.Sprintf("%d of %d, at a cost of $%.2f", e.Rounds, e.MaxRounds, e.Cost))
	}
	if s.CorrectionPath != "" {
		p.printLine("%-11s %s", "report", text.SanitizeLine(s.CorrectionPath))
	}
	for _, notice := range s.Notices {
		p.printLine("%s %s", p.applyYellow("note:"), text.SanitizeLine(notice))
	}
	if s.Next != "" {
		p.printLine("%s %s", p.applyBold("Next:"), text.SanitizeLine(s.Next))
	}
}
