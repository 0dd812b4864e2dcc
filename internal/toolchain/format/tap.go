package format

import (
	"regexp"
	"slices"
	"strings"
)

// parseTAP parses the Test Anything Protocol. A failure's name includes the enclosing comment headings and its file.
func parseTAP(output string) parsedTests {
	const indentWidth, maxDepth = 4, 64
	testPointPattern := regexp.MustCompile(`^(not )?ok\b *\d* *(?:- )?(.*?)(?: +# *((?i:todo|skip)|time=).*)?$`)
	locationPattern := regexp.MustCompile(`^location: '(.*):\d+:\d+'$`)
	var (
		parsed          parsedTests
		headingsByDepth []string
		topLevelCount   int
		hasVersion      bool
		yamlIndent      string // Non-empty inside the YAML block that follows a test point.
		lastPointFailed bool
	)
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, " \n")
		content := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(content)]
		depth := min(len(indent)/indentWidth, maxDepth)
		if yamlIndent != "" && (content == "" || strings.HasPrefix(line, yamlIndent)) {
			if location := locationPattern.FindStringSubmatch(content); location != nil && lastPointFailed && indent == yamlIndent {
				failure := &parsed.cases[len(parsed.cases)-1]
				failure.File = location[1]
				failure.FailureName = location[1] + testNameSeparator + failure.Name
			} else if line == yamlIndent+"..." {
				yamlIndent = ""
			}
			continue
		}
		yamlIndent = ""
		hasVersion = hasVersion || strings.HasPrefix(line, "TAP version ")
		if content == "---" {
			yamlIndent = indent
			continue
		}
		lastPointFailed = false
		if heading, ok := strings.CutPrefix(content, "# "); ok && hasVersion {
			headingsByDepth = append(headingsByDepth, make([]string, depth)...)[:depth]
			headingsByDepth = append(headingsByDepth, strings.TrimPrefix(heading, "Subtest: "))
			continue
		}
		match := testPointPattern.FindStringSubmatch(content)
		if match == nil {
			continue
		}
		if indent == "" {
			topLevelCount++
		}
		negation, description, directive := match[1], match[2], match[3]
		names := append(slices.Clone(headingsByDepth[:min(depth+1, len(headingsByDepth))]), description)
		name := strings.Join(slices.Compact(names), testNameSeparator)
		switch {
		case directive != "" && directive != "time=": // TODO and SKIP are neither passes nor failures.
			parsed.addCase(name, "", CaseSkipped)
		case negation == "":
			parsed.passCount++
			parsed.addCase(name, "", CasePassed)
		default:
			lastPointFailed = true
			parsed.addCase(name, "", CaseFailed)
		}
	}
	plannedCount := sumCaptures(`^1\.\.(\d+)\b`, output)
	if plannedCount == 0 && !hasVersion {
		// Without a plan or a version, an "ok" line may be output of go test.
		return parsedTests{cases: parsed.listFailures()}
	}
	parsed.reportedFailureCount = sumCaptures(`^# fail +(\d+)$`, output)
	parsed.hasSummary = plannedCount > 0 && topLevelCount >= plannedCount
	parsed.aborted = len(findMatches(`^ *Bail out!`, output)) > 0
	return parsed
}
