package report

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// The limits of a brief report, which must fit on one screen.
const (
	screenRows, screenColumns = 24, 80

	maxBriefFindings = 8
	maxDetailLines   = 12
	minDetailLines   = 4
	maxBriefSpans    = 6
)

// WriteJSON writes value as indented JSON.
func WriteJSON[T any](w io.Writer, value T) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder does not escape every control character, and a CI runner executes a ##[ command anywhere in a line.
	var out strings.Builder
	for _, r := range strings.ReplaceAll(data.String(), "##[", `##\u005b`) {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Text holds the options for printing a verdict as plain text.
type Text struct {
	// Action names what was evaluated, such as "commit" or "push of fix".
	Action string
	// Brief limits the report to one screen, and omits the checks that passed without findings.
	Brief bool
	// Headline prints the verdict's summary in place of the outcome line.
	Headline bool
}

// Write prints the verdict.
func (t Text) Write(w io.Writer, v gate.Verdict) {
	failedCount := len(slices.DeleteFunc(slices.Clone(v.Checks), func(r checks.Result) bool { return r.Status != checks.Failed }))
	p := printer{brief: t.Brief, findingLimit: max(maxBriefFindings/max(failedCount, 1), 2), detailLineLimit: maxDetailLines}
	if strings.Contains(v.RerunCommand, "sentinel check") {
		p.truncationHint = "; for all: " + text.SanitizeLine(v.RerunCommand)
	}
	for t.Brief && (p.findingLimit > 1 || p.detailLineLimit > minDetailLines) && t.countRows(p, v) > screenRows {
		if p.findingLimit > 1 {
			p.findingLimit--
		} else {
			p.detailLineLimit--
		}
	}
	p.w, p.Style = w, DetectStyle(w)
	t.writeVerdict(p, v)
}

// countRows returns the number of rows that p needs to print v when lines wrap at screenColumns.
func (t Text) countRows(p printer, v gate.Verdict) (rowCount int) {
	var buffer strings.Builder
	p.w = &buffer
	t.writeVerdict(p, v)
	for line := range strings.Lines(buffer.String()) {
		rowCount += 1 + (utf8.RuneCountInString(line)-2)/screenColumns
	}
	return rowCount
}

func (t Text) writeVerdict(p printer, v gate.Verdict) {
	for _, r := range v.Checks {
		isUnremarkable := r.Status.OK() && len(r.Findings) == 0 && r.Coverage == nil && r.Execution == ""
		if !t.Brief || !isUnremarkable {
			p.printResult(r)
		}
	}
	for _, notice := range v.Notices {
		p.printLine("%s %s", p.applyYellow("note:"), text.SanitizeLine(notice))
	}
	outcome := formatOutcome(v)
	if v.Summary != "" {
		outcome += " (" + text.SanitizeLine(v.Summary) + ")"
	}
	if t.Headline {
		p.printLine("%s", p.colorByStatus(v.Outcome, text.SanitizeLine(v.Summary)))
	} else if !t.Brief || !v.Passed() || p.hasPrinted {
		p.printLine("%s", p.colorByStatus(v.Outcome, fmt.Sprintf("sentinel: %s %s", text.SanitizeLine(t.Action), outcome)))
	}
	if v.Next != "" && (!t.Brief || t.Headline || !v.Passed()) {
		p.printLine("%s %s", p.applyBold("Next:"), text.SanitizeLine(v.Next))
	}
}

func formatOutcome(v gate.Verdict) string {
	return map[checks.Status]string{
		checks.Passed:  "passed",
		checks.Failed:  "refused",
		checks.Blocked: "blocked: Sentinel could not check it",
	}[v.Outcome]
}

type printer struct {
	Style
	w          io.Writer
	brief      bool
	hasPrinted bool
	// In a brief report, findingLimit caps the findings per check and detailLineLimit the lines per block.
	findingLimit, detailLineLimit int
	// truncationHint is appended to a truncated list of findings.
	truncationHint string
}

func (p *printer) printLine(format string, args ...any) {
	p.hasPrinted = true
	fmt.Fprintln(p.w, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

// printIndented prints each line of the untrusted block, escaped and prefixed with indent.
func (p *printer) printIndented(indent, block string) {
	lines := strings.Split(text.SanitizeLines(block), "\n")
	if hiddenCount := len(lines) - p.detailLineLimit; p.brief && hiddenCount > 1 {
		lines = append(lines[:p.detailLineLimit], fmt.Sprintf("… %d more lines", hiddenCount))
	}
	for _, line := range lines {
		p.printLine("%s%s", indent, line)
	}
}

func (p *printer) printResult(r checks.Result) {
	summary, remainingLines, _ := strings.Cut(r.Summary, "\n")
	p.printLine("%-11s %s %s", text.SanitizeLine(r.Name), p.colorByStatus(r.Status, fmt.Sprintf("%-7s", r.Status)), text.SanitizeLine(summary))
	if remainingLines != "" {
		p.printIndented("    ", remainingLines)
	}
	findings := slices.Clone(r.Findings)
	slices.SortStableFunc(findings, func(a, b checks.Finding) int { return computeSortKey(a) - computeSortKey(b) })
	for i, f := range findings {
		if p.brief && i == p.findingLimit && (len(findings) > i+1 || i == 1) {
			p.printLine("  … and %d more%s", len(findings)-i, p.truncationHint)
			break
		}
		p.printFinding(f, !p.brief || (i < 2 && f.Blocking))
	}
	if r.Coverage != nil && len(r.Coverage.Uncovered) > 0 {
		p.printLine("  not covered: %s", text.SanitizeLine(formatSpans(r.Coverage.Uncovered, p.brief)))
	}
}

func computeSortKey(f checks.Finding) int {
	if f.Blocking {
		return 0
	}
	return 1
}

func (p *printer) printFinding(f checks.Finding, detailed bool) {
	message, remainingLines, _ := strings.Cut(f.Message, "\n")
	label := f.Rule
	if !f.Blocking {
		label += ", " + string(f.Severity)
	}
	location := formatLocation(f)
	if location != "" {
		location = p.applyBold(text.SanitizeLine(location+":")) + " "
	}
	p.printLine("  %s%s %s", location, text.SanitizeLine(message), p.applyFaint("["+text.SanitizeLine(label)+"]"))
	if f.Source != "" {
		p.printIndented("      ", f.Source)
	}
	if detail := strings.TrimSpace(remainingLines + "\n" + f.Detail); detail != "" && detailed {
		p.printIndented("    ", detail)
	}
}

// formatLocation returns the file and line of f, and its commit if it has one.
func formatLocation(f checks.Finding) string {
	location := f.Path
	if f.Line > 0 && location != "" {
		location = fmt.Sprintf("%s:%d", location, f.Line)
	}
	if f.Commit != "" {
		location = strings.TrimSpace(location + " in commit " + f.Commit.Short())
	}
	return strings.TrimPrefix(location, "in ")
}

// formatSpans returns spans as a list of line ranges, at most maxBriefSpans of them if brief is true.
func formatSpans(spans []checks.Span, brief bool) string {
	var parts []string
	for i, span := range spans {
		if brief && i == maxBriefSpans {
			return fmt.Sprintf("%s and %d more", strings.Join(parts, ", "), len(spans)-i)
		}
		part := fmt.Sprintf("%s:%d", span.Path, span.Start)
		if span.End > span.Start {
			part += fmt.Sprintf("-%d", span.End)
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
