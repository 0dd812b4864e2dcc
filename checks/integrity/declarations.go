package integrity

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel-gate/sentinel/internal/text"
)

// declaration is the source of one test. It locates findings and identifies renamed tests; results decide whether a test fails.
type declaration struct {
	path string
	// title is the name of the test function, or the string that names the test.
	title         string
	line, endLine int
	// body is the source after title.
	body string
}

const javaScriptExtensions = ".js .jsx .mjs .cjs .ts .tsx .mts .cts"

// getDeclarationPatterns returns the regular expressions by file extension. The first group that matches is the title.
var getDeclarationPatterns = sync.OnceValue(func() map[string]*regexp.Regexp {
	const quotedTitle = `(?:'((?:[^'\\\n]|\\.)+)'|"((?:[^"\\\n]|\\.)+)"|` + "`([^`\n]+)`)"
	annotatedMethod := regexp.MustCompile(`(?ms)^[ \t]*@(?:Parameterized)?Test\b.*?\b(?:void|fun) (\w+)`)
	patterns := map[string]*regexp.Regexp{
		".py":   regexp.MustCompile(`(?m)^[ \t]*(?:async )?def (test\w*)`),
		".rb":   regexp.MustCompile(`(?m)^[ \t]*(?:def (test_\w+)|(?:x?it|test)[ (]` + quotedTitle + `)`),
		".rs":   regexp.MustCompile(`(?ms)^[ \t]*#\[(?:\w+::)?test\b.*?\bfn (\w+)`),
		".java": annotatedMethod,
		".kt":   annotatedMethod,
	}
	javaScriptCall := regexp.MustCompile(`(?m)^[ \t]*(?:await )?(?:t\.)?(?:x?it|x?test)` +
		`(?:\.(?:only|skip|todo|serial|concurrent))*\(\s*` + quotedTitle)
	for extension := range strings.FieldsSeq(javaScriptExtensions) {
		patterns[extension] = javaScriptCall
	}
	return patterns
})

func hasDeclarationParser(filePath string) bool {
	return text.IsOneOf(path.Ext(filePath), ".go .py .rb .rs .java .kt "+javaScriptExtensions)
}

// parseDeclarations returns the tests in content, ordered by line. hasDeclarationParser must be true for filePath.
func parseDeclarations(filePath, content string) []*declaration {
	if path.Ext(filePath) == ".go" {
		return parseGoDeclarations(filePath, content)
	}
	var declarations []*declaration
	line, lineOffset := 1, 0
	for _, match := range getDeclarationPatterns()[path.Ext(filePath)].FindAllStringSubmatchIndex(content, -1) {
		group := 2
		for match[group] < 0 {
			group += 2
		}
		line += strings.Count(content[lineOffset:match[0]], "\n")
		lineOffset = match[0]
		end := findBlockEnd(content, match[1], measureIndent(content[match[0]:]))
		declarations = append(declarations, &declaration{
			path: filePath, title: strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`).Replace(content[match[group]:match[group+1]]),
			line: line, endLine: line + strings.Count(content[match[0]:end], "\n"), body: content[match[1]:end],
		})
	}
	return declarations
}

func measureIndent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// findBlockEnd returns the offset of the end of the block whose header contains the offset start and is indented by indent.
// The block has the lines that are indented further or are inside a multi-line string, and its closing line.
func findBlockEnd(content string, start, indent int) int {
	end, offset := start, start
	isInString := false
	for line := range strings.Lines(content[start:]) {
		trimmed := strings.TrimSpace(line)
		isContinuation := offset == start || isInString || measureIndent(line) > indent
		isDelimiter := measureIndent(line) == indent && (trimmed == "end" || strings.IndexAny(trimmed, "{})]") == 0)
		if trimmed != "" && !isContinuation && !isDelimiter {
			break
		}
		if trimmed != "" {
			end = offset + len(strings.TrimRight(line, "\r\n"))
		}
		if (strings.Count(line, "`")+strings.Count(line, `"""`))%2 == 1 && offset != start {
			isInString = !isInString
		}
		offset += len(line)
	}
	return end
}

func parseGoDeclarations(filePath, content string) []*declaration {
	fileSet := token.NewFileSet()
	file, err := parser.ParseFile(fileSet, "", content, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	var declarations []*declaration
	for _, node := range file.Decls {
		function, ok := node.(*ast.FuncDecl)
		if !ok || function.Recv != nil || !isGoTestName(function.Name.Name) {
			continue
		}
		nameEnd, end := fileSet.PositionFor(function.Name.End(), false), fileSet.PositionFor(function.End(), false)
		declarations = append(declarations, &declaration{
			path: filePath, title: function.Name.Name, line: nameEnd.Line, endLine: end.Line, body: content[nameEnd.Offset:end.Offset],
		})
	}
	return declarations
}

func isGoTestName(name string) bool {
	return name != "TestMain" && (strings.HasPrefix(name, "Test") || strings.HasPrefix(name, "Example") || strings.HasPrefix(name, "Fuzz"))
}

// matchesTest reports whether testName, as a runner reports it, denotes d or one of its subtests or parameter sets.
func (d *declaration) matchesTest(testName string) bool {
	switch path.Ext(d.path) {
	case ".go":
		function, _, _ := strings.Cut(testName, "/")
		return function == d.title || strings.HasSuffix(function, " "+d.title)
	case ".py", ".java", ".kt":
		if parameterIndex := strings.IndexAny(testName, "[("); parameterIndex > 0 {
			testName = testName[:parameterIndex]
		}
	}
	prefix, ok := strings.CutSuffix(testName, d.title)
	lastRune, _ := utf8.DecodeLastRuneInString(prefix)
	return ok && lastRune != '_' && !unicode.IsLetter(lastRune) && !unicode.IsDigit(lastRune)
}
