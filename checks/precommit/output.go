package precommit

import (
	"regexp"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
)

// hookFailure is a hook that the runner reported as failed.
type hookFailure struct {
	id string
	// hasModifiedFiles is set if the hook rewrote a tracked file.
	hasModifiedFiles bool
	output           string
}

// parseFailures returns the failed hooks in the text report that both runners print. A report has a status line for
// each hook, such as "name....Failed", which is followed by "- key: value" lines and the hook's output.
func parseFailures(report string) []hookFailure {
	statusLine := regexp.MustCompile(`\.(\([^()]*\))?(Passed|Failed|Skipped)$`)
	var failures []hookFailure
	var current *hookFailure
	for line := range strings.Lines(format.StripColors(report)) {
		line = strings.TrimRight(line, "\r\n")
		if statusLine.MatchString(line) {
			current = nil
			if strings.HasSuffix(line, "Failed") {
				// prek reports modifications by hooks that ran in parallel on a line of their own, without an id.
				failures = append(failures, hookFailure{hasModifiedFiles: strings.Contains(line, "Files were modified by")})
				current = &failures[len(failures)-1]
			}
			continue
		}
		if current == nil {
			continue
		}
		field := strings.TrimLeft(line, " │")
		id, isID := strings.CutPrefix(field, "- hook id: ")
		switch {
		case isID && current.id == "":
			current.id = id
		case field == "- files were modified by this hook":
			current.hasModifiedFiles = true
		case strings.HasPrefix(field, "- exit code: "), strings.HasPrefix(field, "- duration: "), strings.HasPrefix(field, "- description: "):
		default:
			current.output += line + "\n"
		}
	}
	return failures
}
