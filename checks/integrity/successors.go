package integrity

import (
	"strings"

	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// minSimilarity is the share of words that a renamed test has in common with its base version.
const minSimilarity = 0.5

// listSuccessors returns the tests that pass on the head and replace test: the one with its name or, if the head has none, the new
// tests that it may have been renamed to. An unrelated new test is no successor, so it cannot suppress the finding for a deletion.
func (c *comparison) listSuccessors(test testID) []testID {
	switch c.head[test.unit.ID].Tests[test.name] {
	case toolchain.TestPassed:
		return []testID{test}
	case toolchain.TestSkipped:
		return nil
	}
	var successors []testID
	for _, unit := range c.units {
		for _, name := range listPassedTests(c.head[unit.ID]) {
			candidate := testID{unit, name}
			isNew := c.base[unit.ID].Tests[name] == ""
			if (isNew && c.isRenamedTo(test, candidate)) || (unit.ID == test.unit.ID && c.hasInlinedSubtests(candidate, test.name)) {
				successors = append(successors, candidate)
			}
		}
	}
	return successors
}

// hasInlinedSubtests reports whether subtestName is a subtest of parent, which has no subtests on the head.
func (c *comparison) hasInlinedSubtests(parent testID, subtestName string) bool {
	if !isSubtest(subtestName, parent.name) {
		return false
	}
	for name := range c.head[parent.unit.ID].Tests {
		if isSubtest(name, parent.name) {
			return false
		}
	}
	return true
}

// isRenamedTo reports whether candidate, a new test, can be test under another name.
func (c *comparison) isRenamedTo(test, candidate testID) bool {
	parent, title := splitTestName(test.name)
	candidateParent, candidateTitle := splitTestName(candidate.name)
	if title == candidateTitle {
		return true
	}
	previous, current := c.findDeclaration(&c.sources.base, test), c.findDeclaration(&c.sources.head, candidate)
	if previous == nil || current == nil { // The name is computed, as for the rows of a table.
		return previous == current && parent == candidateParent
	}
	return previous.title == current.title || isSimilar(previous.body, current.body)
}

// splitTestName separates the last element of name from the names of the enclosing files, suites or tests.
func splitTestName(name string) (parent, title string) {
	separator := " > "
	if isGoTestName(name) && !strings.Contains(name, " ") {
		separator = "/"
	}
	index := strings.LastIndex(name, separator)
	if index < 0 {
		return "", name
	}
	return name[:index], name[index+len(separator):]
}

// isSimilar reports whether the test body current has minSimilarity of the words of previous, and makes most of its calls.
// Short tests share most of their words, so the calls distinguish a test of another function.
func isSimilar(previous, current string) bool {
	patterns := getBodyPatterns()
	calls := map[string]bool{}
	for _, call := range patterns.call.FindAllStringSubmatch(previous, -1) {
		if !isFrameworkCall(call[1]) {
			calls[call[0]] = true
		}
	}
	sharedCallCount := 0
	for call := range calls {
		if strings.Contains(current, call) {
			sharedCallCount++
		}
	}
	if len(calls) > 0 && 2*sharedCallCount <= len(calls) {
		return false
	}
	previousWords := patterns.word.FindAllString(previous, -1)
	currentCounts := map[string]int{}
	for _, word := range patterns.word.FindAllString(current, -1) {
		currentCounts[word]++
	}
	sharedWordCount := 0
	for _, word := range previousWords {
		if currentCounts[word] > 0 {
			currentCounts[word]--
			sharedWordCount++
		}
	}
	return float64(sharedWordCount) >= minSimilarity*float64(len(previousWords))
}

// isFrameworkCall reports whether name is a keyword or a function of a test framework.
func isFrameworkCall(name string) bool {
	const names = "func function if for Run Parallel Helper Log Logf Error Errorf Fatal Fatalf Fail " +
		"NoError True False Nil expect ok is same throws raises"
	lowerName := strings.ToLower(name)
	isMatcher := strings.HasPrefix(name, "toBe") || strings.HasPrefix(name, "toThrow") || strings.HasPrefix(name, "toMatch")
	return isMatcher || text.IsOneOf(name, names) || strings.Contains(lowerName, "assert") || strings.HasSuffix(lowerName, "equal")
}
