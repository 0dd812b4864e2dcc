package format

import (
	"regexp"
	"strings"
)

// parseCargoTest parses cargo test. A name starts with its target if stderr, where cargo names the targets, is merged with stdout.
func parseCargoTest(output string) parsedTests {
	summaries := findCaptures(`^test result: \w+\. (\d+ passed; \d+ failed;)`, output)
	if len(summaries) == 0 && !strings.Contains(output, "\nrunning ") {
		return parsedTests{}
	}
	parsed := parsedTests{
		passCount:            sumCaptures(`(\d+) passed`, summaries...),
		reportedFailureCount: sumCaptures(`(\d+) failed`, summaries...),
		hasSummary:           len(summaries) >= len(findMatches(`^running \d+ tests?$`, output)),
	}
	failedTargetCount := len(findMatches(`^error: (?:doc)?test failed, to rerun pass`, output))
	crashCount := max(failedTargetCount-len(findMatches(`^test result: FAILED`, output)), 0)
	parsed.reportedFailureCount += crashCount
	// Only --no-fail-fast prints a count of the failed targets.
	parsed.aborted = crashCount > 0 || (failedTargetCount > 0 && len(findMatches(`^error: \d+ targets? failed`, output)) == 0)
	// The line number of a doctest and a test's attributes are not part of its identity.
	suffixPattern := regexp.MustCompile(`( \(line \d+\))?( - (should panic|compile fail|compile))?$`)
	prefix := ""
	const targetLine = ` +Running (?:unittests )?(\S+) \(.*?([^/\\]+)-[0-9a-f]+(?:\.exe)?\)| +(Doc-tests \S+)`
	for _, match := range findMatches(`^(?:`+targetLine+`|test (.+?) \.\.\. (ok|FAILED|ignored)\b.*)$`, output) {
		sourceFile, crate, doctestTarget, outcome := match[1], match[2], match[3], match[5]
		name := prefix + suffixPattern.ReplaceAllString(match[4], "")
		switch {
		case sourceFile != "":
			prefix = crate + " (" + sourceFile + ")" + testNameSeparator
		case doctestTarget != "":
			prefix = doctestTarget + testNameSeparator
		case outcome == "ok":
			parsed.addCase(name, "", CasePassed)
		case outcome == "FAILED":
			parsed.addCase(name, "", CaseFailed)
		default:
			parsed.addCase(name, "", CaseSkipped)
		}
	}
	return parsed
}
