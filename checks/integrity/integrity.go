// Package integrity detects a change that weakens the tests or the checks that evaluate it. It runs the base's
// version of the edited tests on the new code, and reports new suppressions and edits to the tools' settings.
package integrity

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// Name is the name of the check.
const Name = "integrity"

// Check refuses a change that hides the failure of an existing test.
var Check = checks.Check{
	Name:   Name,
	Stages: func(policy *policies.Policy) policies.Stages { return policy.Integrity.Stages },
	Run:    runCheck,
}

// The rule ids of the findings that come from test results. Only ruleWeakened blocks a change.
const (
	ruleWeakened    = "test-weakened"
	ruleExpectation = "expectation-changed"
	ruleNotRun      = "test-not-run"
	ruleNotCompared = "tests-not-compared"
)

// The rule ids of the findings that come from the diff.
const (
	ruleSkipped     = "test-skipped"
	ruleNoAssertion = "test-without-assertion"
	ruleSuppression = "suppression"
	ruleGenerated   = "generated-file"
	ruleGateFile    = "gate-file"
)

// IsFromTestRun reports whether the findings with the id rule come from test results, so that InspectChange omits them.
func IsFromTestRun(rule string) bool {
	return slices.Contains([]string{ruleWeakened, ruleExpectation, ruleNotRun, ruleNotCompared, allow.RuleID}, rule)
}

// IsAboutTests reports whether the findings with the id rule concern tests, as opposed to the other checks.
func IsAboutTests(rule string) bool {
	return IsFromTestRun(rule) || rule == ruleSkipped || rule == ruleNoAssertion
}

func runCheck(ctx context.Context, input *checks.Input) (checks.Result, error) {
	if input.IsWholeTree {
		return checks.NewSkippedResult("there is no base to compare with"), nil
	}
	diff, err := input.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	if len(diff) == 0 {
		return checks.NewSkippedResult("no files changed"), nil
	}
	sources, err := loadTestSources(input.Repo, diff)
	if err != nil {
		return checks.Result{}, err
	}
	findings, err := inspectDiff(input, diff, sources)
	if err != nil {
		return checks.Result{}, err
	}
	// The check that an allow directive applies to lists it in the same report.
	findings = slices.DeleteFunc(findings, func(finding checks.Finding) bool {
		return finding.Rule == ruleSuppression && strings.Contains(finding.Source, allow.Marker)
	})
	result, err := compareTests(ctx, input, diff, sources)
	if err != nil {
		return checks.Result{}, err
	}
	if result.Status == checks.Skipped {
		result = checks.Result{Summary: "no existing test is edited"}
	}
	result.Findings = append(result.Findings, findings...)
	return result, nil
}

// InspectChange returns the findings that need no test run, for the change from input.Base to headTree. It runs none of the
// change's code. If hasTestResults is false, it adds a finding for the edited tests that the check would have run.
// The findings are not redacted.
func InspectChange(ctx context.Context, input *checks.Input, headTree git.ID, hasTestResults bool) ([]checks.Finding, error) {
	var diff []git.FileDiff
	err := input.Repo.StreamDiff(ctx, input.Base, headTree, isInspectedLine, func(file git.FileDiff) { diff = append(diff, file) })
	if err != nil {
		return nil, err
	}
	slices.SortFunc(diff, func(a, b git.FileDiff) int { return strings.Compare(a.Path, b.Path) })
	sources, err := loadTestSources(input.Repo, diff)
	if err != nil {
		return nil, err
	}
	findings, err := inspectDiff(input, diff, sources)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(findings, func(a, b checks.Finding) int { return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line) })
	if hasTestResults || len(input.Policy.Integrity.Stages) == 0 || len(input.Policy.Coverage.Stages) == 0 {
		return findings, nil
	}
	return append(reportMissingResults(diff, sources), findings...), nil
}

// reportMissingResults returns one finding if diff edits existing tests along with other files.
func reportMissingResults(diff []git.FileDiff, sources *testSources) []checks.Finding {
	editedFiles, codeFiles := partitionDiff(diff, isTestFile)
	var paths []string
	for _, file := range editedFiles {
		if sources.editsExistingTests(file) {
			paths = append(paths, file.Path)
		}
	}
	if len(paths) == 0 || len(codeFiles) == 0 {
		return nil
	}
	message := "existing tests are edited in " + text.FormatCount(len(paths), "file") +
		", and no run of their base versions on this code is recorded; sentinel request-review records one"
	return []checks.Finding{newNotice(ruleNotCompared, paths[0], 0, message)}
}

// newNotice returns a finding that does not block at any review.block_at.
func newNotice(rule, filePath string, line int, message string) checks.Finding {
	return checks.Finding{Rule: rule, Severity: policies.Info, Path: filePath, Line: line, Message: message}
}
