package gate

import (
	"cmp"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// The names of the results that the gate adds to those of the checks.
const (
	ReviewResultName   = "review"
	ApprovalResultName = "approval"
)

// Verdict is the gate's decision on one change. Its JSON form is the output of --format json.
type Verdict struct {
	Version int           `json:"version"`
	Outcome checks.Status `json:"verdict"` // passed, failed or blocked
	State   review.State  `json:"state"`
	// Next is the command to run next. Package remediation sets it.
	Next string `json:"next"`
	// Summary says why nothing was evaluated, or why the evaluation did not complete.
	Summary string          `json:"summary,omitempty"`
	Branch  string          `json:"branch,omitempty"` // or the full name of another ref
	Target  string          `json:"target,omitempty"`
	Base    git.ID          `json:"base,omitempty"`
	Head    git.ID          `json:"head,omitempty"`
	Change  string          `json:"change,omitempty"`
	Checks  []checks.Result `json:"checks"`
	Notices []string        `json:"notices,omitempty"`

	// Records are the review records that the verdict is based on.
	Records []review.Entry `json:"-"`
	// RerunCommand runs the same checks again.
	RerunCommand string `json:"-"`
	// IsMessagePending is set for a commit whose message the commit-msg hook has yet to check.
	IsMessagePending bool `json:"-"`
}

// Finalize returns verdict with its Outcome, and the state CORRECTION if a check failed, derived from its Checks.
func Finalize(verdict Verdict) Verdict {
	verdict.Version = 1
	verdict.State = cmp.Or(verdict.State, review.StateDraft)
	verdict.Checks = append([]checks.Result{}, verdict.Checks...)
	switch decisive := verdict.DecisiveResult(); {
	case decisive == nil:
		verdict.Outcome = checks.Passed
	case decisive.Status == checks.Failed:
		verdict.Outcome = checks.Failed
	default:
		verdict.Outcome = checks.Blocked
	}
	if len(verdict.FailedChecks()) > 0 {
		verdict.State = review.StateCorrection
	}
	return verdict
}

// DecisiveResult returns the first failed result, or else the first incomplete one, or nil.
func (v *Verdict) DecisiveResult() *checks.Result {
	i := slices.IndexFunc(v.Checks, func(r checks.Result) bool { return r.Status == checks.Failed })
	if i < 0 {
		i = slices.IndexFunc(v.Checks, func(r checks.Result) bool { return !r.Status.OK() })
	}
	if i < 0 {
		return nil
	}
	return &v.Checks[i]
}

// FailedChecks returns the failed results other than the review and the approval.
func (v *Verdict) FailedChecks() []checks.Result {
	return slices.DeleteFunc(slices.Clone(v.Checks), func(r checks.Result) bool {
		return r.Status != checks.Failed || IsRecordResult(r)
	})
}

// IsRecordResult reports whether result is derived from review records rather than from a check.
func IsRecordResult(result checks.Result) bool {
	return result.Name == ReviewResultName || result.Name == ApprovalResultName
}

// Passed reports whether the change may proceed.
func (v *Verdict) Passed() bool { return v.Outcome == checks.Passed }

// ExitStatus returns the exit status for a verdict that is not a pass.
func (v *Verdict) ExitStatus() problem.Kind {
	if v.Outcome == checks.Failed {
		return problem.Refused
	}
	return problem.Blocked
}

// NewErrorVerdict represents err in output formats that must print a verdict.
func NewErrorVerdict(err error) Verdict {
	cause := problem.Classify(err)
	verdict := Verdict{
		Version: 1,
		Outcome: checks.Blocked,
		State:   review.StateDraft,
		Next:    cause.Next,
		Summary: cause.Error(),
		Checks:  []checks.Result{},
	}
	if cause.Kind == problem.Refused {
		verdict.Outcome = checks.Failed
	}
	return verdict
}
