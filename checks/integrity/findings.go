package integrity

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// maxListedTests limits the test names in one message.
const maxListedTests = 5

// testLocation is where a finding about a test is reported.
type testLocation struct {
	path string
	// line is zero unless the head declares the test.
	line int
}

func (c *comparison) locateTest(test testID) testLocation {
	if declared := c.findDeclaration(&c.sources.head, test); declared != nil {
		return testLocation{declared.path, declared.line}
	}
	if declared := c.findDeclaration(&c.sources.base, test); declared != nil {
		return testLocation{path: declared.path}
	}
	if filePath := c.base[test.unit.ID].TestFiles[test.name]; filePath != "" {
		return testLocation{path: filePath}
	}
	if len(c.testFiles) == 1 {
		return testLocation{path: c.testFiles[0].Path}
	}
	return testLocation{path: test.unit.Directory}
}

// findingGroups merges the findings that differ only in the test's name.
type findingGroups struct {
	// findings have the rest of the sentence that starts with the names as their Message.
	findings []checks.Finding
	names    [][]string
}

func (g *findingGroups) addFinding(testName string, finding checks.Finding) {
	index := slices.IndexFunc(g.findings, func(other checks.Finding) bool {
		return other.Rule == finding.Rule && other.Path == finding.Path && other.Line == finding.Line && other.Message == finding.Message
	})
	if index < 0 {
		g.findings = append(g.findings, finding)
		g.names = append(g.names, []string{testName})
	} else if !slices.ContainsFunc(g.names[index], func(parent string) bool { return isSubtest(testName, parent) }) {
		g.names[index] = append(g.names[index], testName)
	}
}

func (g *findingGroups) listFindings() []checks.Finding {
	findings := slices.Clone(g.findings)
	for i, names := range g.names {
		subject := strings.Join(names[:min(len(names), maxListedTests)], ", ")
		if len(names) > maxListedTests {
			subject += fmt.Sprintf(" and %d more", len(names)-maxListedTests)
		}
		findings[i].Message = strings.TrimSuffix(subject, ":") + ": " + findings[i].Message
	}
	return findings
}

func (c *comparison) reportRegressions(regressions []*regression) []checks.Finding {
	var groups findingGroups
	for _, current := range regressions {
		location := c.locateTest(current.testID)
		finding := newNotice(ruleExpectation, location.path, location.line, "")
		finding.Detail = current.output
		switch {
		case current.isUnloadable:
			finding.Line = 0
			finding.Message = "the base's version no longer compiles, imports or starts"
		case current.pinningTest == current.name:
			finding.Message = "the expected behaviour changes: the base's version fails on the new code, and the new version on the base"
		case current.pinningTest != "":
			finding.Message = "the expected behaviour changes: the base's version fails on the new code, and " + current.pinningTest + " on the base"
		default:
			c.describeWeakenedTest(&finding, current)
		}
		groups.addFinding(current.name, finding)
	}
	return groups.listFindings()
}

// describeWeakenedTest makes finding block the change, unless an allow directive covers weakened.
func (c *comparison) describeWeakenedTest(finding *checks.Finding, weakened *regression) {
	action := "removes or disables it"
	if c.head[weakened.unit.ID].Tests[weakened.name] == toolchain.TestSkipped {
		action = "skips it"
	} else if len(weakened.successors) > 0 {
		action = "edits it to pass with both behaviours"
	}
	finding.Message = "the base's version fails on the new code, and the change " + action
	_, title := splitTestName(weakened.name)
	if declared := c.findDeclaration(&c.sources.base, weakened.testID); declared != nil {
		title = declared.title
	}
	if reason := c.findAllowReason(title, path.Base(finding.Path)); reason != "" {
		finding.Rule = allow.RuleID
		finding.Message += "; " + ruleWeakened + " is allowed: " + reason
		return
	}
	finding.Rule = ruleWeakened
	finding.Severity = policies.High
	finding.Failure = true
	finding.Message += "\nFix the code, or make the test assert the new behaviour. If the test is obsolete, add this comment to any file:\n" +
		fmt.Sprintf("%s %s %s: REASON", allow.Marker, ruleWeakened, formatAllowSubject(title))
}

// formatAllowSubject returns the part of title that an allow directive can contain: none of its separators or comment terminators.
func formatAllowSubject(title string) string {
	directive, _ := allow.Find(allow.Marker+" "+ruleWeakened+" "+text.SanitizeLine(title), ruleWeakened)
	return cmp.Or(strings.TrimRight(directive.Reason, ": "), "test")
}

// findAllowReason returns the reason of an allow directive that the change adds and that names one of subjects, or "".
func (c *comparison) findAllowReason(subjects ...string) string {
	for _, file := range slices.Concat(c.testFiles, c.codeFiles) {
		for _, hunk := range file.Hunks {
			if !strings.Contains(hunk.Text, allow.Marker) {
				continue
			}
			for _, line := range hunk.Lines() {
				directive, _ := allow.Find(line, ruleWeakened)
				for _, subject := range subjects {
					reason, ok := strings.CutPrefix(directive.Reason, formatAllowSubject(subject)+":")
					if ok && strings.ContainsFunc(reason, unicode.IsLetter) {
						return strings.TrimSpace(reason)
					}
				}
			}
		}
	}
	return ""
}

// reportLostTests returns notices for those of tests that the head still has, and does not run.
// It omits a test with an added skip marker, which reportMarkers reports.
func (c *comparison) reportLostTests(tests []testID) []checks.Finding {
	var groups findingGroups
	for _, test := range tests {
		head := c.head[test.unit.ID]
		previous, current := c.findDeclaration(&c.sources.base, test), c.findDeclaration(&c.sources.head, test)
		if current != nil && containsMarker(current.body, skipMarkers) && (previous == nil || !containsMarker(previous.body, skipMarkers)) {
			continue
		}
		if head.Tests[test.name] != toolchain.TestSkipped && !c.isDisabled(test, previous, current) {
			continue
		}
		groups.addFinding(test.name, newNotice(ruleNotRun, c.locateTest(test).path, 0, "passed on the base, and no longer run"))
	}
	return groups.listFindings()
}

// isDisabled reports whether test, which the head does not report, still exists. previous and current are its declarations or nil.
func (c *comparison) isDisabled(test testID, previous, current *declaration) bool {
	headTests := c.head[test.unit.ID].Tests
	if current == nil {
		return previous == nil && !c.editsExistingTests()
	}
	// If its suite or its subtests are renamed, the declaration runs under another name.
	for name := range headTests {
		if current.matchesTest(name) {
			return false
		}
	}
	return true
}
