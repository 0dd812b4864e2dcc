package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/integrity"
	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// WriteApprovalSummary prints the change that an approver is about to sign. The caller repeats the integrity notes at the prompt.
func WriteApprovalSummary(w io.Writer, style Style, b approve.Summary) {
	p := printer{w: w, Style: style}
	p.printLine("%s", p.applyBold(fmt.Sprintf("%s at %s, for %s", text.SanitizeLine(b.Branch), b.Head.Short(), text.SanitizeLine(cmp.Or(b.Target, "the first push")))))
	WriteIntegrityNotes(w, style, b.IntegrityNotes)
	if b.Description != "" {
		p.printIndented("    ", b.Description)
	}
	for _, author := range b.Authors {
		label := "Author"
		if review.IsAgent(author) {
			label = "Agent"
		}
		p.printLine("%-7s %s", label, text.SanitizeLine(author.String()))
	}
	for _, commit := range b.Commits {
		p.printLine("%-7s %s %s", "Commit", commit.ID.Short(), text.SanitizeLine(commit.Message))
	}
	if marker := b.Status.Marker; marker != nil {
		p.printLine("%-7s %s", "Marker", text.SanitizeLine(review.DescribeReviewer(*marker)))
	}
	for _, objection := range b.Status.Objections {
		p.printLine("%s has asked for changes:", text.SanitizeLine(objection.AuthorName()))
		p.printIndented("    ", objection.Text)
	}
	WriteThreads(w, style, b.Status.Threads)
	p.printLine("")
	WritePatch(w, style, b.Diff.Patch)
	p.printLine("%s", FormatScope(b.Diff))
	for _, exception := range b.Status.Exceptions {
		label := "Waived: finding"
		if exception.Kind == review.Gap {
			label = "Accepted without a verdict:"
		}
		p.printLine("%s %s, by %s", p.applyYellow(label), text.SanitizeLine(strings.Join(exception.Subjects, ", ")), text.SanitizeLine(exception.AuthorName()))
		p.printIndented("    ", exception.Text)
	}
}

// WriteIntegrityNotes prints notes under one heading for the tests and one for the other checks. It prints nothing if notes is empty.
func WriteIntegrityNotes(w io.Writer, style Style, notes []review.Comment) {
	p := printer{w: w, Style: style}
	printSection := func(heading string, isAboutTests bool) {
		isHeadingPrinted := false
		for _, note := range notes {
			if integrity.IsAboutTests(note.Rule) != isAboutTests {
				continue
			}
			if !isHeadingPrinted {
				p.printLine("%s", p.applyYellow(heading))
				isHeadingPrinted = true
			}
			p.printLine("  %s", text.SanitizeLine(diff.FormatNote(note)))
		}
	}
	printSection("This change alters what the tests verify:", true)
	printSection("This change edits the gate itself:", false)
}

// FormatScope returns a one-line summary of the range and size of d.
func FormatScope(d diff.Diff) string {
	return fmt.Sprintf("This is %s: %s, +%d -%d.", text.SanitizeLine(d.Scope), text.FormatCount(d.FileCount, "file"), d.AddedLines, d.RemovedLines)
}

// WritePatch prints a diff. It escapes control characters, which could hide part of it.
func WritePatch(w io.Writer, style Style, patch string) {
	for line := range strings.Lines(patch) {
		line = text.SanitizeLine(strings.TrimSuffix(line, "\n"))
		switch {
		case strings.HasPrefix(line, "diff "):
			line = style.applyBold(line)
		case strings.HasPrefix(line, "+"):
			line = style.applyGreen(line)
		case strings.HasPrefix(line, "-"):
			line = style.applyRed(line)
		}
		fmt.Fprintln(w, line)
	}
}

// WriteThreads prints each review finding with its status and reply.
func WriteThreads(w io.Writer, style Style, threads []review.Thread) {
	p := printer{w: w, Style: style}
	for _, t := range threads {
		status := string(t.Status)
		if t.Blocking {
			status = p.applyRed("blocking")
		}
		location := text.SanitizeLine(formatLocation(checks.Finding{Path: t.Path, Line: t.Line}))
		p.printLine("%s  %s  %s  %s  %s", p.applyBold(text.SanitizeLine(t.ID)), status, text.SanitizeLine(string(t.Severity)), location, p.applyFaint(text.SanitizeLine(t.Author)))
		p.printIndented("    ", t.Message)
		if t.Reply != "" {
			p.printIndented("    > ", t.Reply)
		}
	}
}
