package format

import (
	"regexp"
	"slices"
	"strings"
)

// ExtractFailureOutputs returns, for each of testNames, the part of a run's output that explains its failure, or "". That
// is the longest block that reports an error, starts at a line that ends in the test's title, and ends before the next test.
func ExtractFailureOutputs(output string, testNames []string) []string {
	excerpts := make([]string, len(testNames))
	if output == "" {
		return excerpts
	}
	titles := make([]string, len(testNames))
	for i, name := range testNames {
		elements := strings.Split(strings.ReplaceAll(name, "::", testNameSeparator), testNameSeparator)
		titles[i] = elements[len(elements)-1]
	}
	headingSuffixPattern := regexp.MustCompile(`(:| _+| stdout -+| \([\d.]+ ?m?s\))?\s*$`)
	boundaryPattern := regexp.MustCompile(`^\s*(ok \d|not ok \d|# Subtest|1\.\.\d|[✔✓] |={5})`)
	errorPattern := regexp.MustCompile(`(?i)error|assert|expect|panick`)
	var block []string
	var blockTests []int
	endBlock := func() {
		excerpt := strings.Join(block, "")
		for _, index := range blockTests {
			if len(excerpt) > len(excerpts[index]) && slices.ContainsFunc(block[1:], errorPattern.MatchString) {
				excerpts[index] = excerpt
			}
		}
		block, blockTests = nil, nil
	}
	for line := range strings.Lines(output) {
		var lineTests []int
		heading := headingSuffixPattern.ReplaceAllString(line, "")
		for i, title := range titles {
			if title != "" && (strings.HasSuffix(heading, title) || strings.HasSuffix(strings.TrimSpace(line), title)) {
				lineTests = append(lineTests, i)
			}
		}
		if len(lineTests) > 0 || boundaryPattern.MatchString(line) {
			endBlock()
			blockTests = lineTests
		}
		if len(blockTests) > 0 {
			block = append(block, line)
		}
	}
	endBlock()
	return excerpts
}
