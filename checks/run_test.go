package checks_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

func runCheck(t *testing.T, blockAt policies.Severity, result checks.Result, checkErr error) (checks.Result, error) {
	t.Helper()
	policy := policies.Default()
	policy.Review.BlockAt = blockAt
	input := checks.Input{Policy: policy, Redact: func(content string) string { return strings.ReplaceAll(content, "hunter2", "[REDACTED]") }}
	check := checks.Check{Name: "example", Run: func(context.Context, *checks.Input) (checks.Result, error) { return result, checkErr }}
	results, err := checks.Run(t.Context(), []checks.Check{check}, input, nil)
	return results[0], err
}

func TestRunDerivesStatusAndExecution(t *testing.T) {
	withFinding := func(status checks.Status, severity policies.Severity, isFailure bool) checks.Result {
		return checks.Result{Status: status, Findings: []checks.Finding{{Severity: severity, Failure: isFailure}}}
	}
	tests := []struct {
		name              string
		blockAt           policies.Severity
		result            checks.Result
		checkErr          error
		expectedStatus    checks.Status
		expectedExecution checks.Status
	}{
		{"no finding", policies.High, checks.Result{}, nil, checks.Passed, ""},
		{"skipped", policies.High, checks.NewSkippedResult("nothing to do"), nil, checks.Skipped, ""},
		{"at the threshold", policies.High, withFinding("", policies.High, false), nil, checks.Failed, ""},
		{"below the threshold", policies.Critical, withFinding("", policies.High, false), nil, checks.Passed, ""},
		{"info never blocks", policies.Info, withFinding("", policies.Info, false), nil, checks.Passed, ""},
		{"a failure ignores the threshold", policies.Critical, withFinding("", policies.High, true), nil, checks.Failed, ""},
		{"an error blocks", policies.High, checks.Result{}, errors.New("disk full"), checks.Blocked, checks.Blocked},
		{"incomplete with a warning", policies.High, withFinding(checks.Inconclusive, policies.Low, false), nil, checks.Inconclusive, checks.Inconclusive},
		{"incomplete with a finding", policies.High, withFinding(checks.Blocked, policies.High, false), nil, checks.Failed, checks.Blocked},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			result, err := runCheck(t, test.blockAt, test.result, test.checkErr)
			if err != nil || result.Status != test.expectedStatus || result.Execution != test.expectedExecution {
				t.Errorf("got %q, %q, %v; expected %q, %q", result.Status, result.Execution, err, test.expectedStatus, test.expectedExecution)
			}
		})
	}
}

func TestRunReturnsUsageErrors(t *testing.T) {
	usageErr := problem.Usagef("invalid rule file")
	if _, err := runCheck(t, policies.High, checks.Result{}, usageErr); !errors.Is(err, usageErr) {
		t.Errorf("got %v, expected %v", err, usageErr)
	}
}

func TestRunRedactsBeforeClipping(t *testing.T) {
	source := strings.Repeat("x", 192) + "hunter2" + strings.Repeat("y", 50)
	finding := checks.Finding{Source: source, Message: "hunter2", Detail: "hunter2"}
	result, _ := runCheck(t, policies.High, checks.Result{Status: checks.Blocked, Summary: "hunter2", Findings: []checks.Finding{finding}}, nil)
	if output := fmt.Sprint(result); strings.Contains(output, "hunt") {
		t.Errorf("the secret is in the result: %s", output)
	}
}

func TestFindingIDs(t *testing.T) {
	original := checks.Finding{Rule: "rule", Path: "a.go", Line: 1, Source: "code"}
	computeID := func(finding checks.Finding) string {
		result, _ := runCheck(t, policies.High, checks.Result{Findings: []checks.Finding{finding}}, nil)
		return result.Findings[0].ID
	}
	tests := []struct {
		name     string
		edit     func(*checks.Finding)
		isSameID bool
	}{
		{"moved line", func(f *checks.Finding) { f.Line = 9 }, true},
		{"other path", func(f *checks.Finding) { f.Path = "b.go" }, false},
		{"other source", func(f *checks.Finding) { f.Source = "other code" }, false},
		{"other identity", func(f *checks.Finding) { f.Identity = "y.sh" }, false},
	}
	for _, test := range tests {
		edited := original
		test.edit(&edited)
		if isSameID := computeID(edited) == computeID(original); isSameID != test.isSameID {
			t.Errorf("%s: same id is %t, expected %t", test.name, isSameID, test.isSameID)
		}
	}
}
