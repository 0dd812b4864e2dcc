package checks

import (
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// Status is the outcome of a check.
type Status string

// The statuses. Only Passed and Skipped let a change proceed.
const (
	Passed       Status = "passed"
	Failed       Status = "failed"
	Blocked      Status = "blocked"      // could not run
	Inconclusive Status = "inconclusive" // ran without a usable result
	Skipped      Status = "skipped"      // had no input
)

// OK reports whether the status lets a change proceed.
func (s Status) OK() bool { return s == Passed || s == Skipped }

// Result is the outcome and the findings of one check.
type Result struct {
	Name string `json:"name"`
	// Status may be left empty by a check: the runner then sets Failed if a finding
	// blocks, and Passed if none does.
	Status Status `json:"status"`
	// Execution is Blocked or Inconclusive when the check did not complete, whatever its
	// findings are. The runner sets it from Status. It is empty for a complete run.
	Execution Status `json:"execution,omitempty"`
	// Summary is one line: the figures of a pass, or why the check was skipped or blocked.
	Summary  string    `json:"summary,omitempty"`
	Findings []Finding `json:"findings"`
	// Next is the command to run after a refusal, if that is not a rerun of the checks.
	Next       string      `json:"next,omitempty"`
	Coverage   *Coverage   `json:"coverage,omitempty"`
	Complexity *Complexity `json:"complexity,omitempty"`
	// Cached is set when no tool had to run.
	Cached  bool          `json:"cached,omitempty"`
	Elapsed time.Duration `json:"-"`
}

// UpdateStatus derives Status from Execution and the findings that block.
func (r *Result) UpdateStatus() {
	switch {
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Blocking }):
		r.Status = Failed
	case r.Execution != "":
		r.Status = r.Execution
	case r.Status != Skipped:
		r.Status = Passed
	}
}

// NewSkippedResult returns the result of a check that had no input.
func NewSkippedResult(reason string) Result { return Result{Status: Skipped, Summary: reason} }

// Finding is one problem or note at one location.
type Finding struct {
	// ID is set by the runner. It stays the same when the line moves.
	ID       string            `json:"id"`
	Rule     string            `json:"rule"`
	Severity policies.Severity `json:"severity"`
	Path     string            `json:"path"`
	Line     int               `json:"line"`
	// Commit is set for a finding in history rather than in the evaluated tree.
	Commit  git.ID `json:"commit,omitempty"`
	Message string `json:"message"`
	// Source is the offending line.
	Source string `json:"source,omitempty"`
	// Detail is a tool's own output, such as that of a failing test.
	Detail string `json:"detail,omitempty"`
	// Failure marks a failed test, build or command. It blocks at any review.block_at,
	// and a waiver covers it only for the content that the waiver was signed on.
	Failure bool `json:"failure,omitempty"`
	// Identity is extra input to ID, for a finding that Rule, Path and Message do not
	// distinguish from a later one. The runner clears it.
	Identity string `json:"identity,omitempty"`
	// Blocking is set by the runner, from the severity and the policy.
	Blocking bool `json:"blocking"`
}

// Coverage contains the figures of the coverage check, in percent.
type Coverage struct {
	Before *float64 `json:"before"` // nil when the base has nothing to cover
	After  float64  `json:"after"`
	// Changed is the percentage of changed statements that tests cover; nil when none changed.
	Changed   *float64 `json:"changed"`
	Uncovered []Span   `json:"uncovered"` // changed lines that no test covers
	// Statements are the denominators of the percentages.
	Statements Statements `json:"statements"`
}

// Statements counts the coverable statements.
type Statements struct {
	Before  int `json:"before"`
	After   int `json:"after"`
	Changed int `json:"changed"`
}

// Span is a range of lines in a file.
type Span struct {
	Path  string `json:"path"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

// Complexity contains the figures of the complexity check.
type Complexity struct {
	Files     int        `json:"files"`
	Added     int        `json:"added"` // lines
	Removed   int        `json:"removed"`
	Functions []Function `json:"functions"` // those that changed, the largest increase first
}

// Function is the cyclomatic complexity of a function on both sides of a change.
type Function struct {
	Path   string `json:"path"`
	Line   int    `json:"line"` // in the base, for a function that was removed
	Name   string `json:"name"`
	Before int    `json:"before"` // zero for a new function
	After  int    `json:"after"`  // zero for one that was removed
}
