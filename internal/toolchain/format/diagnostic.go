package format

import (
	"fmt"
	"strings"
)

// Diagnostic is one entry of a linter's report.
type Diagnostic struct {
	// Path is the file as the tool printed it. Locator resolves it.
	Path string
	Line int
	// Rule is the tool's id for the rule, or "" if the report has none.
	Rule    string
	Message string
	// IsWarning is set when the tool's severity is below an error.
	IsWarning bool
}

// skipPreamble returns output from the first line that starts with opening. A launcher such as npm prints a banner before it.
func skipPreamble(output, opening string) (string, error) {
	offset := 0
	for line := range strings.Lines(output) {
		if strings.HasPrefix(strings.TrimLeft(line, " \t\r\ufeff"), opening) {
			return output[offset+strings.Index(line, opening):], nil
		}
		offset += len(line)
	}
	return "", fmt.Errorf("no line of its standard output starts with %s", opening)
}
