package golang

import (
	"cmp"
	"context"
	"go/scanner"
	"go/token"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
)

// textEdit replaces the bytes from offset Pos to offset End.
type textEdit struct {
	Pos, End int
	NewText  []byte
}

func isFormatter(linter string) bool {
	return slices.Contains([]string{"gofmt", "gofumpt", "goimports", "gci", "golines", "swaggo"}, linter)
}

// Fix implements toolchain.Linter. It applies the behaviour-preserving lint fixes, then the formatters.
func (l *Linter) Fix(ctx context.Context, request toolchain.LintRequest) ([]toolchain.Edit, error) {
	request.Units = slices.DeleteFunc(slices.Clone(request.Units), func(unit toolchain.Unit) bool { return len(unit.Files) == 0 })
	if len(request.Units) == 0 {
		return nil, nil
	}
	var edits []toolchain.Edit
	err := l.forEachBatch(ctx, request, func(batch lintBatch) error {
		var files []string
		for _, pkg := range batch.packages {
			files = append(files, batch.units[pkg.Dir].Files...)
		}
		batchEdits, err := toolchain.CaptureEdits(l.workspace.Snapshot, files, func(originals map[string]string) error {
			return l.fixBatch(ctx, batch, files, originals)
		})
		edits = append(edits, batchEdits...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return edits, nil
}

// fixBatch fixes files in the snapshot. It reverts the lint fixes to originals if the packages no longer compile.
func (l *Linter) fixBatch(ctx context.Context, batch lintBatch, files []string, originals map[string]string) error {
	issues, _, _ := l.runLinters(ctx, batch) // after a failure the files are still formatted; the lint check reports the cause
	fixed := applySafeFixes(issues, originals)
	if err := l.formatFiles(ctx, batch, files, fixed); err != nil {
		return err
	}
	if len(fixed) == 0 {
		return nil
	}
	issues, _, err := l.runLinters(ctx, batch)
	if err == nil && hasCompileError(issues) {
		pruned, pruneErr := l.removeUnusedImports(l.convertIssues(issues, batch.packages[0]), fixed)
		if pruneErr != nil {
			return pruneErr
		}
		if len(pruned) > 0 {
			if err := l.formatFiles(ctx, batch, files, pruned); err != nil {
				return err
			}
			issues, _, err = l.runLinters(ctx, batch)
		}
	}
	if err == nil && !hasCompileError(issues) {
		return nil
	}
	l.env.Warn("the lint fixes to " + strings.Join(slices.Sorted(maps.Keys(fixed)), ", ") +
		" were dropped, because the code would not compile; those findings remain")
	for name := range fixed {
		fixed[name] = originals[name]
	}
	return l.formatFiles(ctx, batch, files, fixed)
}

func hasCompileError(issues []golangciIssue) bool {
	return slices.ContainsFunc(issues, func(issue golangciIssue) bool { return issue.FromLinter == ruleTypecheck })
}

// removeUnusedImports returns the snapshot's content of each file in fixed, without the imports that findings report as unused.
// The files have been formatted, so each import has a line of its own.
func (l *Linter) removeUnusedImports(findings []toolchain.LintFinding, fixed map[string]string) (map[string]string, error) {
	unusedPattern := regexp.MustCompile(`^"[^"]+" imported (as \w+ )?and not used`)
	linesByFile := map[string][]string{}
	for _, finding := range findings {
		if _, isFixed := fixed[finding.Path]; !isFixed || !unusedPattern.MatchString(finding.Message) {
			continue
		}
		if linesByFile[finding.Path] == nil {
			content, err := os.ReadFile(l.workspace.Path(finding.Path))
			if err != nil {
				return nil, err
			}
			linesByFile[finding.Path] = strings.SplitAfter(string(content), "\n")
		}
		if lines := linesByFile[finding.Path]; finding.Line > 0 && finding.Line <= len(lines) {
			lines[finding.Line-1] = ""
		}
	}
	pruned := map[string]string{}
	for name, lines := range linesByFile {
		pruned[name] = strings.Replace(strings.Join(lines, ""), "\nimport (\n)\n", "\n", 1)
	}
	return pruned, nil
}

// formatFiles writes contents to the snapshot, then runs the configured formatters, or gofmt, on files.
func (l *Linter) formatFiles(ctx context.Context, batch lintBatch, files []string, contents map[string]string) error {
	for name, content := range contents {
		if err := l.workspace.WriteFile(name, []byte(content)); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(files, gocode.MaxBatchSize) {
		tool := l.workspace.BuildCommand(batch.program, nil, batch.packages[:1])
		tool.Args = []string{"fmt", "--color=never", batch.configFlag}
		for _, name := range chunk {
			tool.Args = append(tool.Args, batch.packages[0].Module.FormatPattern(name))
		}
		exitStatus, log, err := l.runWithToolchainFallback(ctx, batch, tool)
		if err != nil {
			return err
		}
		if exitStatus != 0 {
			return l.newRunError(ctx, batch.packages[0], exitStatus, log)
		}
	}
	return nil
}

// applySafeFixes returns the new content of each of sources that has a safe fix. Of two fixes that overlap or touch, it applies the first.
func applySafeFixes(issues []golangciIssue, sources map[string]string) map[string]string {
	editsByFile := map[string][]textEdit{}
	for _, issue := range issues {
		name := issue.Pos.Filename
		source, ok := sources[name]
		if ok && issue.hasSafeFix(source) && canApplyEdits(issue.SuggestedFixes[0].TextEdits, editsByFile[name], len(source)) {
			editsByFile[name] = append(editsByFile[name], issue.SuggestedFixes[0].TextEdits...)
		}
	}
	fixed := map[string]string{}
	for name, edits := range editsByFile {
		slices.SortStableFunc(edits, func(a, b textEdit) int { return cmp.Or(a.Pos-b.Pos, a.End-b.End) })
		var content strings.Builder
		offset := 0
		for _, edit := range edits {
			content.WriteString(sources[name][offset:edit.Pos])
			content.Write(edit.NewText)
			offset = edit.End
		}
		fixed[name] = content.String() + sources[name][offset:]
	}
	return fixed
}

// canApplyEdits reports whether edits lie within sourceLength, do not overlap each other, and do not touch accepted.
func canApplyEdits(edits, accepted []textEdit, sourceLength int) bool {
	for i, edit := range edits {
		touches := func(other textEdit) bool { return edit.Pos <= other.End && other.Pos <= edit.End }
		overlaps := func(other textEdit) bool { return edit.Pos < other.End && other.Pos < edit.End }
		isInRange := edit.Pos >= 0 && edit.Pos <= edit.End && edit.End <= sourceLength
		if !isInRange || slices.ContainsFunc(accepted, touches) || slices.ContainsFunc(edits[:i], overlaps) {
			return false
		}
	}
	return true
}

// hasSafeFix reports whether the issue has exactly one fix, of a kind that preserves the behaviour of source.
func (i golangciIssue) hasSafeFix(source string) bool {
	if len(i.SuggestedFixes) != 1 || len(i.SuggestedFixes[0].TextEdits) == 0 {
		return false
	}
	switch i.FromLinter {
	case "staticcheck": // simplifications and style
		return strings.HasPrefix(i.Text, "S1") || strings.HasPrefix(i.Text, "ST1")
	case "misspell":
		return isInComment(source, i.SuggestedFixes[0].TextEdits[0].Pos)
	case "copyloopvar", "godot", "intrange", "mirror", "modernize", "nakedret", "nlreturn", "tagalign",
		"usestdlibvars", "whitespace", "wsl", "wsl_v5":
		return true
	}
	return false
}

// isInComment reports whether offset is inside a comment of source that is not a //go: directive.
func isInComment(source string, offset int) bool {
	var tokenizer scanner.Scanner
	file := token.NewFileSet().AddFile("", -1, len(source))
	tokenizer.Init(file, []byte(source), nil, scanner.ScanComments)
	for {
		position, kind, literal := tokenizer.Scan()
		start := file.Offset(position)
		if kind == token.EOF || start > offset {
			return false
		}
		if kind == token.COMMENT && offset < start+len(literal) {
			return !strings.HasPrefix(literal, "//go:")
		}
	}
}
