// Package report renders verdicts as text and in machine-readable formats. Every format escapes text from the change.
package report

import (
	"io"
	"os"

	"golang.org/x/term"

	"github.com/sentinel-gate/sentinel/checks"
)

// Style applies ANSI colours to text. The zero value applies none.
type Style struct{ useColor bool }

// DetectStyle returns a Style that uses colour if w is a terminal and NO_COLOR is not set.
func DetectStyle(w io.Writer) Style {
	return Style{useColor: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether w is a terminal that can move its cursor.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

func (s Style) applyColor(code, text string) string {
	if !s.useColor {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func (s Style) applyBold(text string) string   { return s.applyColor("1", text) }
func (s Style) applyFaint(text string) string  { return s.applyColor("2", text) }
func (s Style) applyRed(text string) string    { return s.applyColor("31", text) }
func (s Style) applyGreen(text string) string  { return s.applyColor("32", text) }
func (s Style) applyYellow(text string) string { return s.applyColor("33", text) }

func (s Style) colorByStatus(status checks.Status, text string) string {
	switch status {
	case checks.Passed:
		return s.applyGreen(text)
	case checks.Failed:
		return s.applyRed(text)
	case checks.Skipped:
		return s.applyFaint(text)
	}
	return s.applyYellow(text)
}
