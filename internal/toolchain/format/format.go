// Package format parses the reports of linters, test runners and coverage tools.
package format

import (
	"regexp"
	"strings"
)

// StripColors removes ANSI escape sequences from output.
func StripColors(output string) string {
	if !strings.Contains(output, "\x1b[") {
		return output
	}
	return regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`).ReplaceAllString(output, "")
}
