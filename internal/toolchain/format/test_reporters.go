package format

import (
	"regexp"
	"strings"
)

// This file parses the default console output of test tools.

// parseNodeSpec parses the spec reporter of node --test.
func parseNodeSpec(output string) parsedTests {
	parsed := parsedTests{
		reportedFailureCount: sumCaptures(`^ℹ (?:fail|cancelled) (\d+)$`, output),
		passCount:            sumCaptures(`^ℹ pass (\d+)$`, output),
		hasSummary:           true,
	}
	for _, match := range findMatches(`^test at (.*):\d+:\d+\n✖ (.*?)(?: \([\d.]+ms\))?( # .*)?$`, output) {
		if isTodo := match[3] != ""; !isTodo {
			failure := TestCase{Name: match[2], File: match[1], Status: CaseFailed, FailureName: match[1] + testNameSeparator + match[2]}
			parsed.cases = append(parsed.cases, failure)
		}
	}
	if strings.Contains(output, "ℹ pass ") {
		parsed.addNodeSpecCases(output)
	}
	return parsed
}

func parseJest(output string) parsedTests {
	summaries := findCaptures(`^Tests: +(.*\d+ total)$`, output)
	partialRuns := findMatches(`^Test Suites: .*failed, .*\d+ of \d+ total$`, output)
	runsWithSkippedSuites := findMatches(`^Test Suites: .*failed, .*skipped, .*\d+ of \d+ total$`, output)
	parsed := parsedTests{
		reportedFailureCount: sumCaptures(`(\d+) failed`, summaries...),
		passCount:            sumCaptures(`(\d+) passed`, summaries...),
		hasSummary:           len(summaries) > 0,
		aborted:              len(partialRuns) > len(runsWithSkippedSuites),
	}
	// After a long run, jest prints every failure a second time.
	output = regexp.MustCompile(`(?ms)^Summary of all failing tests$.*?^Test Suites: `).ReplaceAllString(output, "")
	failedFile := ""
	for _, match := range findMatches(`^(?:(PASS|FAIL) (.+?)(?: \([\d.]+ m?s.*\))?|  ● (.+))$`, output) {
		switch status, file, title := match[1], match[2], match[3]; {
		case status == "FAIL":
			failedFile = strings.TrimPrefix(file, "./")
		case status == "PASS":
			failedFile = ""
		case failedFile != "" && title != "Console" && !strings.HasPrefix(title, " "):
			parsed.addCase(failedFile+testNameSeparator+title, failedFile, CaseFailed)
		}
	}
	parsed.addJestCases(output)
	return parsed
}

func parseVitest(output string) parsedTests {
	summaries := findCaptures(`^ +Tests  (.*\(\d+\)|no tests)$`, output)
	parsed := parsedTests{
		passCount:  sumCaptures(`(\d+) passed`, summaries...),
		hasSummary: len(summaries) > 0,
		reportedFailureCount: sumCaptures(`(\d+) failed`, summaries...) + sumCaptures(`Failed Suites (\d+) ⎯`, output) +
			sumCaptures(`^ +Errors  (\d+) errors?$`, output),
	}
	for _, name := range findCaptures(`^ FAIL  (.+(?: > .+| \[ .+ \]))$`, output) {
		parsed.addCase(name, getVitestFile(name), CaseFailed)
	}
	for _, message := range findCaptures(`^⎯+ (?:Unhandled (?:\w+ )?(?:Error|Rejection)|Uncaught Exception) ⎯+\n(.+)$`, output) {
		parsed.addCase("the unhandled "+message, "", CaseFailed)
	}
	parsed.addVitestCases(output)
	return parsed
}

func parseMocha(output string) parsedTests {
	parsed := parsedTests{
		reportedFailureCount: sumCaptures(`^  (\d+) failing$`, output),
		passCount:            sumCaptures(`^  (\d+) passing \(`, output),
		hasSummary:           true,
	}
	for _, failureList := range regexp.MustCompile(`(?m)^  \d+ failing$`).Split(output, -1)[1:] {
		// A title has one line for each enclosing suite, with increasing indentation, and ends in a colon.
		failureList = strings.ReplaceAll(failureList, ":\n\n     ", ":\n     ")
		for _, title := range findCaptures(`^  \d+\) ((?:.*\n {7})*?.*):\n {1,6}\S`, failureList) {
			parsed.addCase(regexp.MustCompile(`\n +`).ReplaceAllString(title, testNameSeparator), "", CaseFailed)
		}
	}
	parsed.addMochaCases(output)
	return parsed
}

func parseAva(output string) parsedTests {
	if len(findMatches(`^  (?:\d+ (?:tests? (?:passed|failed)|hooks? failed|uncaught exceptions?|unhandled rejections?)$|✘ )`, output)) == 0 {
		return parsedTests{} // mocha also prints "  ✔ ".
	}
	failureCount := sumCaptures(`^  (\d+) (?:tests? failed|hooks? failed|uncaught exceptions?|unhandled rejections?)$`, output)
	parsed := parsedTests{
		passCount:            len(findMatches(`^  ✔ `, output)),
		reportedFailureCount: failureCount,
		hasSummary:           failureCount > 0,
		aborted:              strings.Contains(output, "`--fail-fast` is on") || strings.Contains(output, "Timed out while running tests"),
	}
	for _, name := range findCaptures(`^  (Uncaught exception in .+)$`, output) {
		parsed.addCase(name, "", CaseFailed)
	}
	for _, name := range findCaptures(`^  ✔ (.+?)(?: \([\d.]+m?s\))?$`, output) {
		parsed.addCase(name, "", CasePassed)
	}
	for _, name := range findCaptures(`^  - \[(?:skip|todo)\] (.+)$`, output) {
		parsed.addCase(name, "", CaseSkipped)
	}
	failureLines := findCaptures(`^  ✘ \[fail\]: (.+)$`, output)
	if len(failureLines) == 0 {
		return parsed
	}
	// A failure line is a title followed by an error message. The details section prints the title on its own line.
	isTitle := map[string]bool{}
	for _, title := range findCaptures(`^  (\S.*)$`, output) {
		isTitle[title] = true
	}
	for _, line := range failureLines {
		titleEnd := len(line)
		for titleEnd > 0 && !isTitle[line[:titleEnd]] {
			titleEnd = strings.LastIndexByte(line[:titleEnd], ' ')
		}
		if titleEnd > 0 {
			parsed.addCase(line[:titleEnd], "", CaseFailed)
		}
	}
	return parsed
}

func parsePytest(output string) parsedTests {
	summaries := findCaptures(`^=* ?((?:\d+ [a-z ]+,? )+)in [\d.]+s\b`, output)
	parsed := parsedTests{
		reportedFailureCount: sumCaptures(`(\d+) (?:failed|error)`, summaries...),
		passCount:            sumCaptures(`(\d+) passed`, summaries...),
		hasSummary:           len(summaries) > 0,
		aborted:              len(findMatches(`^!+ .*(stopping after|Interrupt|Exit:).* !+$`, output)) > 0,
	}
	for _, failureList := range strings.Split(output, " short test summary info =")[1:] {
		for _, name := range findCaptures(`^(?:FAILED|ERROR) ([^\[\n]+?(?:\[.*?\])?)(?: - .*)?$`, failureList) {
			parsed.addCase(name, getPytestFile(name), CaseFailed)
		}
	}
	parsed.addPytestCases(output)
	return parsed
}

// parseGoTestText parses go test without -json, which prints a package's name after its tests.
func parseGoTestText(output string) parsedTests {
	parsed := parsedTests{passCount: len(findMatches(`^ok  \t`, output)), hasSummary: true}
	var packageFailures []string
	for _, match := range findMatches(`^(?: *--- FAIL: (\S+) \(|FAIL\t(\S+)( \[\w+ failed\])?)`, output) {
		testName, importPath, buildFailure := match[1], match[2], match[3]
		if testName != "" {
			packageFailures = append(packageFailures, testName)
			continue
		}
		if buildFailure != "" {
			packageFailures = append(packageFailures, "its build")
		}
		for _, name := range packageFailures {
			parsed.addCase(importPath+testNameSeparator+name, "", CaseFailed)
		}
		parsed.reportedFailureCount += max(len(packageFailures), 1)
		packageFailures = nil
	}
	exits := findMatches(`^(panic: |fatal error: |signal: |exit status \d+\nFAIL\t)`, output)
	normalExits := findMatches(`^FAIL\n(coverage: .*\n)?exit status 1\nFAIL\t`, output)
	parsed.aborted = parsed.reportedFailureCount > 0 && len(exits) > len(normalExits)
	return parsed
}
