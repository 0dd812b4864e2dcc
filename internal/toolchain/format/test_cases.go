package format

import (
	"regexp"
	"strings"
)

// This file parses the lines that verbose reporters print for each test.

// CaseStatus is the outcome of one test. The values are those of toolchain.TestStatus.
type CaseStatus string

// The values of CaseStatus.
const (
	CasePassed  CaseStatus = "pass"
	CaseFailed  CaseStatus = "fail"
	CaseSkipped CaseStatus = "skip"
)

// TestCase is the result of one test.
type TestCase struct {
	// Name is the same whether the test passes or fails.
	Name   string
	Status CaseStatus
	// File is the test's path as the tool printed it, or "".
	File string
	// FailureName, if set, is a more specific name that the tool prints only for a failure.
	FailureName string
}

func (p *parsedTests) addCase(name, file string, status CaseStatus) {
	p.cases = append(p.cases, TestCase{Name: name, File: file, Status: status})
}

// outline tracks the enclosing suite titles of an indented list of tests.
type outline struct{ titles []string }

// qualify returns title prefixed by the titles of the depth enclosing suites.
func (o *outline) qualify(depth int, title, separator string) string {
	return strings.Join(append(o.titles[:min(depth, len(o.titles)):min(depth, len(o.titles))], title), separator)
}

func (o *outline) setTitle(depth int, title string) {
	if depth <= len(o.titles) {
		o.titles = append(o.titles[:depth], title)
	}
}

// addJestCases adds the passed and skipped tests that jest --verbose lists below each file's status line.
func (p *parsedTests) addJestCases(output string) {
	testPattern := regexp.MustCompile(`^([✓√✕×]|○ skipped|✎ todo) (.*?)(?: \([\d.]+ m?s\))?$`)
	for _, block := range findMatches(`^(?:PASS|FAIL) (.+?)(?: \([\d.]+ m?s.*\))?\n((?:  .*\n)+)`, output) {
		file := strings.TrimPrefix(block[1], "./")
		var suites outline
		for _, line := range findMatches(`^  ((?:  )*)(.*)$`, block[2]) {
			depth := len(line[1]) / 2
			match := testPattern.FindStringSubmatch(line[2])
			if match == nil {
				suites.setTitle(depth, line[2])
				continue
			}
			name := file + testNameSeparator + suites.qualify(depth, match[2], " › ")
			switch match[1] {
			case "✓", "√":
				p.addCase(name, file, CasePassed)
			case "○ skipped", "✎ todo":
				p.addCase(name, file, CaseSkipped)
			}
		}
	}
}

// addVitestCases adds the passed and skipped tests of vitest's verbose reporter.
func (p *parsedTests) addVitestCases(output string) {
	for _, match := range findMatches(`^ ([✓↓□]) (\S.*? > .*?)(?: \d+ms)?(?: \((?:retry|repeat) x\d+\))*(?: \d+ MB heap used)?$`, output) {
		status := CaseSkipped
		if match[1] == "✓" {
			status = CasePassed
		}
		p.addCase(match[2], getVitestFile(match[2]), status)
	}
}

// getVitestFile returns the path in a test's name, which may start with "|PROJECT| ".
func getVitestFile(name string) string {
	file, _, _ := strings.Cut(name, testNameSeparator)
	file, _, _ = strings.Cut(file, " [ ")
	if _, afterProject, ok := strings.Cut(file, "| "); ok {
		return afterProject
	}
	return file
}

// addMochaCases adds the passed and pending tests of mocha's spec reporter.
func (p *parsedTests) addMochaCases(output string) {
	summary := regexp.MustCompile(`(?m)^  \d+ passing \(`).FindStringIndex(output)
	if summary == nil {
		return
	}
	testPattern := regexp.MustCompile(`^([✔✓√-]|\d+\)) (.*?)(?: \(\d+ms\))?$`)
	var suites outline
	for _, line := range findMatches(`^  ((?:  )*)(\S.*)$`, output[:summary[0]]) {
		depth := len(line[1]) / 2
		match := testPattern.FindStringSubmatch(line[2])
		switch {
		case match == nil:
			suites.setTitle(depth, line[2])
		case match[1] == "-":
			p.addCase(suites.qualify(depth, match[2], testNameSeparator), "", CaseSkipped)
		case !strings.HasSuffix(match[1], ")"):
			p.addCase(suites.qualify(depth, match[2], testNameSeparator), "", CasePassed)
		}
	}
}

// addNodeSpecCases adds the passed and skipped tests of node's spec reporter, by their own titles.
func (p *parsedTests) addNodeSpecCases(output string) {
	for _, match := range findMatches(`^ *([✔﹣]) (.*?)(?: \([\d.]+ms\))( # .*)?$`, output) {
		status := CaseSkipped
		if match[1] == "✔" && match[3] == "" {
			status = CasePassed
		}
		p.addCase(match[2], "", status)
	}
}

// addPytestCases adds the passed and skipped tests that pytest prints with -v, with or without xdist, or with -rp.
func (p *parsedTests) addPytestCases(output string) {
	const nodeID, outcome = `(\S+::[^\s\[]+(?:\[.*?\])?)`, `(PASSED|XPASS|SKIPPED|XFAIL)`
	seen := map[string]bool{}
	addTest := func(name, outcome string) {
		status := CaseSkipped
		if strings.Contains(outcome, "PASS") {
			status = CasePassed
		}
		if !seen[name] {
			seen[name] = true
			p.addCase(name, getPytestFile(name), status)
		}
	}
	for _, match := range findMatches(`^`+nodeID+`(?: <- \S+)? `+outcome+`\b`, output) {
		addTest(match[1], match[2])
	}
	for _, match := range findMatches(`^(?:\[gw\d+\] (?:\[.*?\] )?)?`+outcome+` `+nodeID+`(?: - .*| *)$`, output) {
		addTest(match[2], match[1])
	}
}

func getPytestFile(nodeID string) string {
	file, _, _ := strings.Cut(nodeID, "::")
	return file
}

// RemovePassedTests returns output without the lines that report a passed test, so that an excerpt of it shows the failures.
func RemovePassedTests(output string) string {
	patterns := []string{
		` *# Subtest: .*`,
		` *ok \d+\b.*(\n +---\n( +.*\n)*? +\.\.\.)?`, // TAP, with its YAML block
		` *[✓✔√] .*`,
		`(\[gw\d+\] .*)?PASSED \S+::.*|\S+::.* PASSED\b.*`,
		`test .* \.\.\. ok| +(Compiling|Downloaded) \S+ v\d.*`,
		`\[INFO\].*`,
	}
	return regexp.MustCompile(`(?m)^(`+strings.Join(patterns, "|")+`)\r?\n`).ReplaceAllString(output, "")
}
