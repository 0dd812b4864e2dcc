package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// MaxCommentBytes is the largest comment size that every forge accepts.
const MaxCommentBytes = 65000

const maxCellBytes = 300

// WriteMarkdown writes v in at most limit bytes. If it must truncate, it drops the last blocks and appends a notice.
func WriteMarkdown(w io.Writer, action string, v gate.Verdict, limit int) error {
	const truncationNotice = "The report is cut short here. `--format json` has all of it.\n"
	var page strings.Builder
	for _, block := range buildMarkdownBlocks(action, v) {
		if page.Len()+len(block)+len("\n\n"+truncationNotice) > limit {
			if limit >= len(truncationNotice) {
				page.WriteString(truncationNotice)
			}
			break
		}
		page.WriteString(block + "\n\n")
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// buildMarkdownBlocks returns the blocks of the report in descending order of importance.
func buildMarkdownBlocks(action string, v gate.Verdict) []string {
	blocks := []string{fmt.Sprintf("### Sentinel: %s %s", text.EscapeMarkdown(action), formatOutcome(v))}
	if v.Summary != "" {
		blocks = append(blocks, text.FormatCodeBlock(v.Summary))
	}
	if len(v.Checks) > 0 {
		tableRows := []string{"| Check | Status | Summary |", "|---|---|---|"}
		for _, r := range v.Checks {
			summary, _, _ := strings.Cut(r.Summary, "\n")
			if summary == "" && len(r.Findings) > 0 {
				summary = text.FormatCount(len(r.Findings), "finding")
			}
			summary = text.EscapeMarkdown(text.Truncate(summary, maxCellBytes))
			tableRows = append(tableRows, fmt.Sprintf("| %s | %s | %s |", text.EscapeMarkdown(r.Name), r.Status, summary))
		}
		blocks = append(blocks, strings.Join(tableRows, "\n"))
	}
	if v.Next != "" {
		blocks = append(blocks, "Next:\n\n"+text.FormatCodeBlock(v.Next))
	}
	for _, notice := range v.Notices {
		blocks = append(blocks, "Note: "+text.EscapeMarkdown(notice))
	}
	for _, e := range listEntries(v) {
		if len(v.Checks) > 0 { // without checks, the only entry repeats v.Summary
			blocks = append(blocks, formatMarkdownEntry(e))
		}
	}
	for _, r := range v.Checks {
		if r.Coverage != nil && len(r.Coverage.Uncovered) > 0 {
			blocks = append(blocks, "Not covered: "+text.EscapeMarkdown(formatSpans(r.Coverage.Uncovered, false)))
		}
	}
	return blocks
}

func formatMarkdownEntry(e entry) string {
	message, remainingLines, _ := strings.Cut(e.Message, "\n")
	if location := formatLocation(e.Finding); location != "" {
		message = location + ": " + message
	}
	label := string(e.Severity)
	if e.Blocking {
		label = "blocks"
	}
	parts := []string{fmt.Sprintf("**Finding** (%s, %s, %s) %s",
		text.EscapeMarkdown(e.check), text.EscapeMarkdown(e.Rule), text.EscapeMarkdown(label), text.EscapeMarkdown(message))}
	for _, detail := range []string{remainingLines, e.Source, e.Detail} {
		if detail != "" {
			parts = append(parts, text.FormatCodeBlock(detail))
		}
	}
	return strings.Join(parts, "\n\n")
}
