package evaluation

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/secrets"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

const skipVariable = "SENTINEL_SKIP"

// skipSummary is the summary of a check in Options.Skip. It does not name skipVariable, since it can be part of a refusal.
const skipSummary = "skipped on request"

// ReadSkippedChecks returns the check names in skipVariable, for Options.Skip of a local run. In CI it returns none.
func ReadSkippedChecks() ([]string, error) {
	names := strings.FieldsFunc(os.Getenv(skipVariable), func(r rune) bool { return r == ',' || r == ' ' })
	if len(names) == 0 || os.Getenv("CI") != "" {
		return nil, nil
	}
	if proc.IsAgentSession() {
		return nil, problem.Refusedf("only a person can skip a check, and this is a coding agent's session").
			WithNextStep("run the command again without skipping, and fix what it reports")
	}
	for _, name := range names {
		if slices.Contains([]string{secrets.Check.Name, gate.ReviewResultName, gate.ApprovalResultName}, name) {
			return nil, problem.Usagef("%s cannot be skipped", name).WithNextStep("run the command again without skipping it")
		}
	}
	return names, nil
}

// replaceSkippedChecks makes each of selected that is in names return a skipped result without running.
func replaceSkippedChecks(selected []checks.Check, names []string) {
	for i, check := range selected {
		if slices.Contains(names, check.Name) {
			selected[i].Run = returnSkippedResult
		}
	}
}

func returnSkippedResult(context.Context, *checks.Input) (checks.Result, error) {
	return checks.NewSkippedResult(skipSummary), nil
}

// NoteSkippedChecks adds a notice to verdict for the checks that Options.Skip omitted, and returns their names.
func NoteSkippedChecks(verdict *gate.Verdict) []string {
	var names []string
	for _, result := range verdict.Checks {
		if result.Status == checks.Skipped && result.Summary == skipSummary {
			names = append(names, result.Name)
		}
	}
	if len(names) > 0 {
		verdict.Notices = append(slices.Clone(verdict.Notices), skipSummary+", for this run only: "+strings.Join(names, ", "))
	}
	return names
}
