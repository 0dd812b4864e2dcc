package integrity

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
	"github.com/sentinel-gate/sentinel/checks/patterns"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// scanMarkers suppress a finding of a scan, in a file of any type.
var scanMarkers = []string{allow.Marker, "gitleaks:allow", "betterleaks:allow"}

// toolMarkers suppress a finding of a linter, a type checker or a formatter, or exclude code from coverage.
var toolMarkers = []string{
	"nolint", "lint:ignore", "lint:file-ignore", "revive:disable", "#nosec", "# nosec", "nosemgrep", "NOSONAR", "NOLINT",
	"eslint-disable", "/* eslint ", "oxlint-disable", "stylelint-disable", "biome-ignore", "prettier-ignore", "deno-lint-ignore",
	"@ts-ignore", "@ts-nocheck", "@ts-expect-error",
	"noqa", "NOQA", "type: ignore", "type:ignore", "pyright: ignore", "mypy: ignore-errors", "pylint: disable", "fmt: off", "fmt: skip",
	"#[allow(", "#![allow(", "#[expect(", "#![expect(", "rustfmt::skip", "@SuppressWarnings", "@Suppress(",
	"rubocop:disable", "rubocop:todo", "shellcheck disable", "yamllint disable", "hadolint ignore",
	"pragma: no cover", "pragma: no branch", "istanbul ignore", "c8 ignore", "v8 ignore", "node:coverage ", ":nocov:",
	"coverage(off)", "LCOV_EXCL_",
}

// skipMarkers disable a test, possibly under a condition that the evaluated run does not meet. They count only in test files.
var skipMarkers = []string{
	".Skip(", ".Skipf(", ".SkipNow(", ".skip(", ".skipIf(", ".skipTest(", ".todo(", ".only(", " xit(", " xtest(", "xdescribe(", "skip: true",
	"mark.skip", "mark.xfail", "@unittest.skip", "#[ignore", "@Disabled", "@Ignore",
}

// generatedMarkers occur in every notice that patterns.IsGeneratedFile accepts.
var generatedMarkers = []string{"enerated", "ENERATED"}

const documentExtensions = ".md .mdx .markdown .rst .adoc .txt"

func containsMarker(content string, markers []string) bool {
	return slices.ContainsFunc(markers, func(marker string) bool { return strings.Contains(content, marker) })
}

// isInspectedLine reports whether inspectDiff needs the text of an added line.
func isInspectedLine(line []byte) bool {
	for _, markers := range [][]string{scanMarkers, toolMarkers, skipMarkers, generatedMarkers} {
		if slices.ContainsFunc(markers, func(marker string) bool { return bytes.Contains(line, []byte(marker)) }) {
			return true
		}
	}
	return false
}

// inspectDiff returns the findings that need no test run. The hunks of diff may lack the lines that isInspectedLine rejects.
func inspectDiff(input *checks.Input, diff []git.FileDiff, sources *testSources) ([]checks.Finding, error) {
	findings, err := reportGateFiles(input, diff)
	if err != nil {
		return nil, err
	}
	for _, file := range diff {
		if file.Binary {
			continue
		}
		findings = append(findings, reportMarkers(file, sources)...)
		generatedFindings, err := reportGeneratedNotice(input.Repo, file)
		if err != nil {
			return nil, err
		}
		findings = append(findings, generatedFindings...)
	}
	return append(findings, reportMissingAssertions(sources)...), nil
}

// reportMarkers returns a finding for each added line of file that suppresses a finding or skips a test.
func reportMarkers(file git.FileDiff, sources *testSources) []checks.Finding {
	isSourceCode := !checks.IsVendored(file.Path) && !text.IsOneOf(path.Ext(file.Path), documentExtensions)
	_, isTestSource := sources.head.filesByPath[file.Path]
	isSuppression := func(content string) bool {
		return containsMarker(content, scanMarkers) || (isSourceCode && containsMarker(content, toolMarkers))
	}
	isSkip := func(content string) bool { return isTestSource && containsMarker(content, skipMarkers) }
	var findings []checks.Finding
	for _, hunk := range file.Hunks {
		if !isSuppression(hunk.Text) && !isSkip(hunk.Text) {
			continue
		}
		for lineNumber, line := range hunk.Lines() {
			var finding checks.Finding
			switch {
			case isSkip(line):
				finding = newNotice(ruleSkipped, file.Path, lineNumber, "this line skips tests")
				declared := sources.head.findEnclosingDeclaration(file.Path, lineNumber)
				if declared != nil && !strings.Contains(line, ".only(") {
					finding.Message = "this line skips the test " + declared.title
				}
			case isSuppression(line):
				finding = newNotice(ruleSuppression, file.Path, lineNumber, "a new suppression")
			default:
				continue
			}
			finding.Source = line
			findings = append(findings, finding)
		}
	}
	return findings
}

// reportGeneratedNotice returns a finding if file has a generated-code notice that its base version lacks.
func reportGeneratedNotice(repo *git.Repo, file git.FileDiff) ([]checks.Finding, error) {
	mayAddNotice := slices.ContainsFunc(file.Hunks, func(hunk git.Hunk) bool { return containsMarker(hunk.Text, generatedMarkers) })
	if !mayAddNotice || checks.IsVendored(file.Path) {
		return nil, nil
	}
	headContent, err := readContent(repo, git.Entry{Mode: file.Mode, ID: file.ID})
	if err != nil || !patterns.IsGeneratedFile(file.Path, file.Mode, headContent) {
		return nil, err
	}
	if file.Status == git.Added {
		return []checks.Finding{newNotice(ruleGenerated, file.Path, 0, "this new file is marked as generated, so checks skip it")}, nil
	}
	baseContent, err := readContent(repo, git.Entry{Mode: file.OldMode, ID: file.OldID})
	if err != nil || patterns.IsGeneratedFile(file.OldPath, file.OldMode, baseContent) {
		return nil, err
	}
	message := "this file is now marked as generated, so checks will skip it after the change has landed"
	return []checks.Finding{newNotice(ruleGenerated, file.Path, 0, message)}, nil
}
