package page

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/secrets"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
)

// The limits of the displayed diff.
const (
	maxFiles         = 500
	maxLines         = 10_000
	maxFileLines     = 2_000
	maxLineBytes     = 1_000
	maxExpandedLines = 500
)

type diff struct {
	Files          []*diffFile
	FileCount      int // includes the omitted files
	Added, Removed int64
	Truncated      bool
	Command        string // prints the full diff

	change *handlers.Change
}

type diffFile struct {
	Path           string
	Notes          []string
	Added, Removed int64
	Rows           []diffRow
	OmittedLines   int
	FindingCount   int
}

// diffRow is a line of a diff or a hunk header.
type diffRow struct {
	Class, Sign      string
	OldLine, NewLine int64 // zero if the line does not exist on that side
	Text             string
	OmittedBytes     int
	Uncovered        bool
	Findings         []finding
}

// IsCollapsed reports whether the file exceeds maxExpandedLines and has no finding or uncovered line.
func (f *diffFile) IsCollapsed() bool {
	hasUncoveredLine := slices.ContainsFunc(f.Rows, func(row diffRow) bool { return row.Uncovered })
	return len(f.Rows) > maxExpandedLines && f.FindingCount == 0 && !hasUncoveredLine
}

// OmittedFileCount returns the number of files beyond maxFiles.
func (d diff) OmittedFileCount() int { return d.FileCount - len(d.Files) }

// readDiff parses the patch before redacting it, because redacting a multi-line secret would invalidate its hunk's line count.
func readDiff(ctx context.Context, change *handlers.Change, secretRules *checks.Change) (diff, error) {
	patch, err := change.Repo.FormatPatch(ctx, change.Base.Tree, change.Head.Tree)
	if err != nil {
		return diff{}, err
	}
	filePatches, err := parsePatch(patch)
	if err != nil {
		return diff{}, fmt.Errorf("cannot parse the diff: %s", secrets.NewRedactor(secretRules)(err.Error()))
	}
	command := fmt.Sprintf("git diff --text %s %s", cmp.Or(change.Base.Commit, change.Base.Tree).Short(), change.Head.Commit.Short())
	result := diff{FileCount: len(filePatches), Command: command, change: change}
	gateFiles := change.Rules.Policy.GateFiles()
	sortKey := func(filePatch *gitdiff.File) int { // gate files sort first, so they are the last to be truncated
		if gateFiles.MatchPath(cmp.Or(filePatch.NewName, filePatch.OldName)) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(filePatches, func(a, b *gitdiff.File) int { return sortKey(a) - sortKey(b) })
	remainingLines := maxLines
	for i, filePatch := range filePatches {
		file := summarizeFile(filePatch)
		result.Added += file.Added
		result.Removed += file.Removed
		if i >= maxFiles {
			continue
		}
		result.Files = append(result.Files, file)
		if remainingLines > 0 {
			file.Rows = buildRows(filePatch)
			remainingLines -= min(len(file.Rows), maxFileLines)
		}
	}
	result.redactAndTruncate(secretRules)
	return result, nil
}

// redactAndTruncate redacts all rows before it applies the limits, because a truncated secret may match no rule.
func (d *diff) redactAndTruncate(secretRules *checks.Change) {
	var texts []string
	for _, file := range d.Files {
		for _, row := range file.Rows {
			texts = append(texts, row.Text)
		}
	}
	secrets.RedactLines(secretRules, texts)
	d.Truncated = d.OmittedFileCount() > 0
	remainingLines := maxLines
	for _, file := range d.Files {
		rowCount := len(file.Rows)
		if file.truncateRows(texts[:min(rowCount, remainingLines, maxFileLines)]) {
			d.Truncated = true
		}
		texts = texts[rowCount:]
		remainingLines -= len(file.Rows)
	}
}

// truncateRows retains one row for each of redactedTexts, sets its Text, and reports whether any content is omitted.
func (f *diffFile) truncateRows(redactedTexts []string) bool {
	isTruncated := false
	f.Rows = f.Rows[:len(redactedTexts)]
	for i, fullText := range redactedTexts {
		row := &f.Rows[i]
		clippedText := text.Truncate(fullText, maxLineBytes)
		if len(fullText) > maxLineBytes {
			row.OmittedBytes = len(fullText) - len(strings.TrimSuffix(clippedText, "…"))
			isTruncated = true
		}
		row.Text = text.EscapeControlCharacters(strings.ToValidUTF8(clippedText, "\ufffd"))
		if row.OldLine != 0 || row.NewLine != 0 {
			f.OmittedLines--
		}
	}
	return isTruncated || f.OmittedLines > 0
}

// parsePatch first rewrites backslashes in file names as octal escapes, because gitdiff reads a trailing one as an escaped quote.
func parsePatch(patch string) ([]*gitdiff.File, error) {
	var rewritten strings.Builder
	inHeader := false
	for line := range strings.Lines(patch) {
		inHeader = strings.HasPrefix(line, "diff --git ") || (inHeader && !strings.HasPrefix(line, "@@ "))
		if inHeader {
			line = strings.ReplaceAll(line, `\\`, `\134`)
		}
		rewritten.WriteString(line)
	}
	filePatches, _, err := gitdiff.Parse(strings.NewReader(rewritten.String()))
	if err != nil {
		return nil, err
	}
	return filePatches, nil
}

// summarizeFile returns a diffFile without rows, so all of its lines count as omitted.
func summarizeFile(filePatch *gitdiff.File) *diffFile {
	file := &diffFile{Path: cmp.Or(filePatch.NewName, filePatch.OldName), Notes: describeMetadata(filePatch)}
	for _, hunk := range filePatch.TextFragments {
		file.Added += hunk.LinesAdded
		file.Removed += hunk.LinesDeleted
		file.OmittedLines += len(hunk.Lines)
	}
	return file
}

// detectLineEnding returns CRLF only if every line has it, so that mixed line endings remain visible.
func detectLineEnding(filePatch *gitdiff.File) string {
	endsWithLF := func(line gitdiff.Line) bool { return !line.NoEOL() && !strings.HasSuffix(line.Line, "\r\n") }
	for _, hunk := range filePatch.TextFragments {
		if slices.ContainsFunc(hunk.Lines, endsWithLF) {
			return "\n"
		}
	}
	return "\r\n"
}

func buildRows(filePatch *gitdiff.File) []diffRow {
	var rows []diffRow
	lineEnding := detectLineEnding(filePatch)
	for _, hunk := range filePatch.TextFragments {
		rows = append(rows, diffRow{Class: "hunk", Text: strings.TrimSpace(hunk.Header())})
		oldLine := hunk.OldPosition
		newLine := hunk.NewPosition
		for _, line := range hunk.Lines {
			row := diffRow{Text: strings.TrimSuffix(line.Line, lineEnding)}
			if line.Old() {
				row.OldLine = oldLine
				oldLine++
			}
			if line.New() {
				row.NewLine = newLine
				newLine++
			}
			switch line.Op {
			case gitdiff.OpAdd:
				row.Class, row.Sign = "add", "+"
			case gitdiff.OpDelete:
				row.Class, row.Sign = "del", "−"
			}
			rows = append(rows, row)
			if line.NoEOL() {
				rows = append(rows, diffRow{Class: "hunk", Text: "no line break at the end"})
			}
		}
	}
	return rows
}

// describeMetadata returns notes on a file's creation, deletion, mode, rename and binary content.
func describeMetadata(filePatch *gitdiff.File) []string {
	const symlinkMode, submoduleMode = 0o120000, 0o160000
	modeNames := map[os.FileMode]string{0o100644: "file", 0o100755: "executable file", symlinkMode: "symbolic link", submoduleMode: "submodule"}
	var notes []string
	switch {
	case filePatch.IsNew:
		notes = append(notes, "new "+modeNames[filePatch.NewMode])
	case filePatch.IsDelete:
		notes = append(notes, "deleted "+modeNames[filePatch.OldMode])
	case filePatch.NewMode != 0 && filePatch.NewMode != filePatch.OldMode:
		notes = append(notes, "from "+modeNames[filePatch.OldMode]+" to "+modeNames[filePatch.NewMode])
	case filePatch.OldMode == symlinkMode, filePatch.OldMode == submoduleMode:
		notes = append(notes, modeNames[filePatch.OldMode])
	}
	if filePatch.IsRename {
		notes = append(notes, "moved from "+filePatch.OldName)
	}
	if filePatch.IsBinary {
		notes = append(notes, "binary, not shown")
	}
	return notes
}
