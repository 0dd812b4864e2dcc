package integrity

import (
	"bytes"
	"context"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// removeGoDeclarations removes from the test files of unit each declaration for which
// buildOutput has an error. It reports whether it changed a file.
func (c *composite) removeGoDeclarations(ctx context.Context, unit toolchain.TestUnit, buildOutput string) (bool, error) {
	messagesByPath := map[string]map[int]string{}
	for _, match := range regexp.MustCompile(`([^\s:/\\]+_test\.go):(\d+):\d+: (.*)`).FindAllStringSubmatch(buildOutput, -1) {
		filePath := path.Join(unit.Directory, match[1])
		line, _ := strconv.Atoi(match[2]) // An out-of-range number matches no line.
		if messagesByPath[filePath] == nil {
			messagesByPath[filePath] = map[int]string{}
		}
		messagesByPath[filePath][line] = match[3]
	}
	isChanged := false
	for filePath, messagesByLine := range messagesByPath {
		entry, err := c.input.Repo.Files(c.tree).FindEntry(filePath)
		if err != nil {
			return false, err
		}
		content, err := readContent(c.input.Repo, entry)
		if err != nil {
			return false, err
		}
		reduced := removeInvalidDeclarations([]byte(content), messagesByLine)
		if string(reduced) == content {
			continue
		}
		id, err := c.input.Repo.WriteBlob(ctx, reduced)
		if err != nil {
			return false, err
		}
		c.overrides[filePath] = git.Entry{Path: filePath, Mode: entry.Mode, ID: id}
		isChanged = true
	}
	return isChanged, nil
}

// removeInvalidDeclarations returns source without the declarations and imports that contain a line of messagesByLine.
// An unused import becomes a blank import, which retains its side effects. Line numbers do not change.
func removeInvalidDeclarations(source []byte, messagesByLine map[int]string) []byte {
	fileSet := token.NewFileSet()
	file, err := parser.ParseFile(fileSet, "", source, parser.SkipObjectResolution)
	if err != nil {
		return source
	}
	var nodes []ast.Node
	for _, node := range file.Decls {
		group, ok := node.(*ast.GenDecl)
		// The values of constants can depend on their index in the group.
		if !ok || !group.Lparen.IsValid() || group.Tok == token.CONST {
			nodes = append(nodes, node)
			continue
		}
		for _, spec := range group.Specs {
			nodes = append(nodes, spec)
		}
	}
	for _, node := range slices.Backward(nodes) {
		start, end := fileSet.PositionFor(node.Pos(), false), fileSet.PositionFor(node.End(), false)
		for line, message := range messagesByLine {
			if line < start.Line || line > end.Line {
				continue
			}
			original := source[start.Offset:end.Offset]
			replacement := bytes.Repeat([]byte("\n"), end.Line-start.Line)
			if strings.Contains(message, " imported ") && strings.HasSuffix(message, "not used") {
				replacement = regexp.MustCompile(`^(import\s+)?[^"]*`).ReplaceAll(original, []byte("${1}_ "))
			}
			source = slices.Concat(source[:start.Offset], replacement, source[end.Offset:])
			break
		}
	}
	return source
}
