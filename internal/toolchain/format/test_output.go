package format

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// testNameSeparator joins a test's name to the names of its file and its enclosing suites.
const testNameSeparator = " > "

// TestSummary holds the test results that a command reported.
type TestSummary struct {
	// Failures has one element for each failure. Names are not unique.
	Failures []TestCase
	// Cases has every test, including Failures. It is nil if the output does not name the tests that pass.
	Cases     []TestCase
	PassCount int
	// ReportedFailureCount is the number of failures in the tools' own summaries.
	ReportedFailureCount int
	// IncompleteReason explains why Failures may omit failures, if the command failed. It is empty if the list is complete.
	IncompleteReason string
}

// HasRunTests reports whether a test passed, or failed in another way than a file that does not load.
func (s TestSummary) HasRunTests() bool {
	return s.PassCount > 0 || slices.ContainsFunc(s.Failures, func(failure TestCase) bool {
		return failure.Name != failure.File && !strings.HasSuffix(failure.Name, " > Test suite failed to run") &&
			!strings.HasSuffix(failure.Name, "[ "+failure.File+" ]")
	})
}

// parsedTests is the result of the parser for one output format.
type parsedTests struct {
	cases     []TestCase
	passCount int
	// reportedFailureCount is the number of failures in the tool's summary line.
	reportedFailureCount int
	// hasSummary is true if the output includes the tool's final summary.
	hasSummary bool
	// aborted is true if the tool reports that it did not run every test.
	aborted bool
}

func (p *parsedTests) listFailures() []TestCase { return filterCases(p.cases, CaseFailed) }

func filterCases(cases []TestCase, status CaseStatus) []TestCase {
	return slices.DeleteFunc(slices.Clone(cases), func(testCase TestCase) bool { return testCase.Status != status })
}

// ParseTestOutput extracts the test results of a command from output, which must have no ANSI
// escapes, and from the contents of the XML files that the command wrote. One command can run
// several tools, so every parser is applied.
func ParseTestOutput(output string, xmlDocuments []string) TestSummary {
	output = strings.ReplaceAll(output, "\r\n", "\n")
	var summary TestSummary
	reportedFailureCount := 0
	hasUnnamedFailures, hasUnnamedPasses := false, false
	parsers := []func(string) parsedTests{
		parseTAP, parseNodeSpec, parseJest, parseVitest, parseMocha, parseAva, parsePytest, parseGoTestText, parseCargoTest,
	}
	for _, parseOutput := range parsers {
		parsed := parseOutput(output)
		failureCount := len(parsed.listFailures())
		summary.Cases = append(summary.Cases, parsed.cases...)
		summary.PassCount += parsed.passCount
		reportedFailureCount += parsed.reportedFailureCount
		hasUnnamedFailures = hasUnnamedFailures || parsed.reportedFailureCount > failureCount
		hasUnnamedPasses = hasUnnamedPasses || parsed.passCount > len(filterCases(parsed.cases, CasePassed))
		if parsed.aborted || (failureCount > 0 && !parsed.hasSummary) {
			summary.IncompleteReason = "it stops before it has run every test"
		}
	}
	junit := parseJUnit(xmlDocuments)
	if junit.aborted {
		summary.IncompleteReason = "its JUnit report is truncated"
	}
	consoleFailures, junitFailures := filterCases(summary.Cases, CaseFailed), junit.listFailures()
	if len(junitFailures) >= reportedFailureCount && (hasUnnamedFailures || len(consoleFailures) == 0) {
		summary.Failures = junitFailures
		hasUnnamedFailures = false
	} else {
		// The JUnit failures may come from a different tool than those in output.
		summary.Failures = slices.Concat(consoleFailures, junitFailures)
	}
	summary.ReportedFailureCount = max(reportedFailureCount, len(junitFailures))
	if junit.passCount >= summary.PassCount {
		summary.PassCount = junit.passCount
		hasUnnamedPasses = false
	}
	summary.Cases = append(summary.Cases, junit.cases...)
	if hasUnnamedPasses || len(summary.Cases) == 0 {
		summary.Cases = nil
	}
	if hasUnnamedFailures || len(summary.Failures) == 0 {
		summary.IncompleteReason = cmp.Or(summary.IncompleteReason, "it does not name each test that fails")
	}
	// node --test does not count these errors in a file that has another failure.
	for range findMatches(`^ *[#ℹ] (?:Error|Warning): .*generated asynchronous activity after the test ended`, output) {
		summary.Failures = append(summary.Failures, TestCase{Name: "code that runs after its test has ended", Status: CaseFailed})
	}
	return summary
}

// findMatches returns the submatches of every match of pattern, in multi-line mode.
func findMatches(pattern, output string) [][]string {
	return regexp.MustCompile("(?m)"+pattern).FindAllStringSubmatch(output, -1)
}

// findCaptures returns the first capture group of every match of pattern.
func findCaptures(pattern, output string) []string {
	var captures []string
	for _, match := range findMatches(pattern, output) {
		captures = append(captures, match[1])
	}
	return captures
}

// sumCaptures returns the sum of the integers that the first capture group of pattern matches.
func sumCaptures(pattern string, outputs ...string) int {
	const maxTerm = 1 << 24 // Prevents overflow of the sum.
	sum := 0
	for _, digits := range findCaptures(pattern, strings.Join(outputs, "\n")) {
		term, _ := strconv.Atoi(digits) // On overflow, Atoi returns the maximum int.
		sum += min(term, maxTerm)
	}
	return sum
}
