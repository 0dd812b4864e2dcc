package format

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

type lineSyntax struct{ position, warning, rule *regexp.Regexp }

var compileLineSyntax = sync.OnceValue(func() lineSyntax {
	return lineSyntax{
		position: regexp.MustCompile(`:(\d+)(?::\d+(?:-\d+)?)?(?::\s*|\s+)|\((\d+)(?:,\s?\d+)*\)\s?:\s*`),
		warning:  regexp.MustCompile(`(?i)^\[?(warning|warn|note|info|hint|style)\b`),
		// A leading code such as E501 or "error TS2322", or a trailing [SC2086] or (line-length).
		rule: regexp.MustCompile(`^(?:(?:error|warning)\s+)?([A-Z]+\d{2,})\b|\s\[([A-Za-z@][\w@./:-]*)\]$|\s\(([A-Za-z@][\w@./-]*)\)$`),
	}
})

// ParseLines parses "file:line:col: message", where the column is optional, and "file(line,col): message".
// It skips a line whose file locator cannot resolve.
func ParseLines(output string, locator Locator) []Diagnostic {
	const maxPositions = 4 // a file name can contain a colon
	syntax := compileLineSyntax()
	var diagnostics []Diagnostic
	for line := range strings.FieldsFuncSeq(output, func(c rune) bool { return c == '\n' || c == '\r' }) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		for _, match := range syntax.position.FindAllStringSubmatchIndex(line, maxPositions) {
			name, message := line[:match[0]], line[match[1]:]
			if _, ok := locator.ResolvePath(name); !ok || message == "" {
				continue
			}
			lineNumber, _ := strconv.Atoi(line[max(match[2], match[4]):max(match[3], match[5])]) // clamped on overflow
			diagnostic := Diagnostic{Path: name, Line: lineNumber, Message: message, IsWarning: syntax.warning.MatchString(message)}
			if groups := syntax.rule.FindStringSubmatch(message); groups != nil {
				diagnostic.Rule = strings.Join(groups[1:], "")
				if groups[1] == "" { // a report prints the rule after the message
					diagnostic.Message = strings.TrimSpace(strings.TrimSuffix(message, groups[0]))
				}
			}
			diagnostics = append(diagnostics, diagnostic)
			break
		}
	}
	return diagnostics
}
