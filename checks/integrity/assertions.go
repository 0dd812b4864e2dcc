package integrity

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/checks"
)

type bodyPatterns struct{ assertion, comment, call, word, goParameter *regexp.Regexp }

var getBodyPatterns = sync.OnceValue(func() bodyPatterns {
	return bodyPatterns{
		assertion: regexp.MustCompile(
			`(?i:assert|expect\w*\s*[(.{]|\.should|require\.|verify|\bmust|panic|throw|raise|reject|\bfail|\bdone\b|unwrap)|` +
				`\.(Error|Fatal|Fail)|\bt\.\w*(?i:equal|same|is|not|ok|true|false|truthy|falsy|match|like|regex|snapshot|plan|error|type|has)\w*\(`),
		comment:     regexp.MustCompile(`(?m)^\s*(//|# ).*$`),
		call:        regexp.MustCompile(`(\w+)\(`),
		word:        regexp.MustCompile(`\w+`),
		goParameter: regexp.MustCompile(`(\w+) \*testing\.T\b`),
	}
})

// reportMissingAssertions returns a finding for each test that is new or has lost its assertions, and that has none.
func reportMissingAssertions(sources *testSources) []checks.Finding {
	isPreExisting := map[string]bool{}
	for _, declared := range sources.base.declarations {
		isPreExisting[declared.title+"\x00"+declared.body] = true
	}
	var findings []checks.Finding
	for _, declared := range sources.head.declarations {
		if isPreExisting[declared.title+"\x00"+declared.body] || mayAssert(declared, sources.head.filesByPath[declared.path].content) {
			continue
		}
		previous := sources.base.findDeclaration("", declared.title)
		if previous == nil || mayAssert(previous, sources.base.filesByPath[previous.path].content) {
			findings = append(findings, newNotice(ruleNoAssertion, declared.path, declared.line, "the test "+declared.title+" has no assertion"))
		}
	}
	return findings
}

// mayAssert reports whether declared contains an assertion, or calls a helper that can. fileContent is the content of its file.
func mayAssert(declared *declaration, fileContent string) bool {
	patterns := getBodyPatterns()
	body := patterns.comment.ReplaceAllString(declared.body, "")
	if patterns.assertion.MatchString(body) {
		return true
	}
	if path.Ext(declared.path) == ".go" {
		return !strings.HasPrefix(declared.title, "Test") || passesTestParameter(body)
	}
	for _, call := range patterns.call.FindAllStringSubmatch(body, -1) {
		helperPattern := regexp.MustCompile(`\b(function|def|fn|fun|void) ` + call[1] + `\b|\b` + call[1] + ` = (async )?(\(|function|\w+ =>)`)
		if helperPattern.MatchString(fileContent) {
			return true
		}
	}
	return false
}

// passesTestParameter reports whether body, a Go function, uses a *testing.T as a value or passes a named function to Run.
func passesTestParameter(body string) bool {
	for _, parameter := range getBodyPatterns().goParameter.FindAllStringSubmatch(body, -1) {
		if regexp.MustCompile(`\b` + parameter[1] + `(\s*[,)}\n]|\.Run\(.*\)\n)`).MatchString(body) {
			return true
		}
	}
	return false
}
