package format

import (
	"regexp"
	"strings"
)

// The rule ids of a formatter's diagnostics.
const (
	RuleUnformatted = "format"
	RuleUnparsable  = "parse-error"
)

// ParseFileList parses a formatter's output. unformatted and unparsable are regular expressions for
// the lines that name such a file, in their first group. It skips a line whose file locator cannot resolve.
func ParseFileList(output, unformatted, unparsable string, locator Locator) []Diagnostic {
	var diagnostics []Diagnostic
	isListed := map[Diagnostic]bool{}
	for _, kind := range []struct{ rule, pattern, message string }{
		{RuleUnformatted, unformatted, "this file is not formatted"},
		{RuleUnparsable, unparsable, "this file cannot be parsed"},
	} {
		if kind.pattern == "" {
			continue
		}
		pattern := regexp.MustCompile(kind.pattern)
		for line := range strings.Lines(output) {
			match := pattern.FindStringSubmatch(strings.TrimRight(line, "\r\n"))
			if match == nil {
				continue
			}
			diagnostic := Diagnostic{Path: match[1], Rule: kind.rule, Message: kind.message}
			if _, ok := locator.ResolvePath(diagnostic.Path); ok && !isListed[diagnostic] {
				isListed[diagnostic] = true
				diagnostics = append(diagnostics, diagnostic)
			}
		}
	}
	return diagnostics
}
