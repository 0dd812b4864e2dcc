package state

import (
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// Step is the state of one workflow step in a run.
type Step struct {
	Name     workflows.Name   `json:"name"`
	Type     workflows.Type   `json:"type"`
	Needs    []workflows.Name `json:"needs"`
	Required bool             `json:"required"`
	State    Status           `json:"state"`

	// Result is the status of the last attempt. It applies only to Commit; Stale is set when the candidate changes.
	Result       checks.Status    `json:"result,omitempty"`
	Summary      string           `json:"summary,omitempty"`
	NextCommand  string           `json:"next,omitempty"`
	Commit       git.ID           `json:"commit,omitempty"`
	Stale        bool             `json:"stale"`
	Findings     []review.Thread  `json:"findings,omitempty"`
	Proofs       []Proof          `json:"proofs,omitempty"`
	Coverage     *checks.Coverage `json:"coverage,omitempty"` // set if the step ran the coverage check
	Gaps         []string         `json:"gaps,omitempty"`     // names of the checks that were blocked or inconclusive
	ProposalLink string           `json:"link,omitempty"`     // a promotion's pull request URL or branch name
	// Acceptance explains why a step in state Accepted was accepted, and by whom.
	Acceptance string `json:"acceptance,omitempty"`

	// Attempts counts the attempts since the step was last reset. TotalAttempts and Cost cover the whole run.
	Attempts      int     `json:"attempts"`
	TotalAttempts int     `json:"runs"`
	Cost          float64 `json:"cost"`

	WaitReason   WaitReason `json:"awaits,omitempty"`
	WaitingSince time.Time  `json:"since,omitzero"`
	Notified     bool       `json:"notified,omitempty"`
	Escalated    bool       `json:"escalated,omitempty"`
}

// WaitReason identifies what a step is waiting for.
type WaitReason string

// The wait reasons.
const (
	WaitForApproval         WaitReason = "approval"
	WaitForRelease          WaitReason = "release"
	WaitForDeferredFindings WaitReason = "deferred-findings"
	WaitForCI               WaitReason = "ci"
	WaitForHealth           WaitReason = "health"
	WaitForCommand          WaitReason = "command"
)

// IsManual reports whether only a manual action ends the wait.
func (r WaitReason) IsManual() bool {
	return r == WaitForApproval || r == WaitForRelease || r == WaitForDeferredFindings
}

// Proof identifies an evidence file that a step produced. The store addresses its content by SHA256.
type Proof struct {
	Name   string `json:"name"`
	Size   int    `json:"size"`
	SHA256 string `json:"sha256"`
}

// IsDone reports whether the steps that depend on s may start.
func (s *Step) IsDone() bool {
	return s.State == Passed || s.State == Skipped || s.State == Accepted || s.State == Failed
}

// Reset discards the step's evidence and makes it pending. The totals and ProposalLink are retained.
func (s *Step) Reset() {
	*s = Step{
		Name: s.Name, Type: s.Type, Needs: s.Needs, Required: s.Required, State: Pending,
		TotalAttempts: s.TotalAttempts, Cost: s.Cost, ProposalLink: s.ProposalLink,
	}
}

// Label returns State for display, followed by Result if that differs and by "stale" if Stale is set.
func (s *Step) Label() string {
	label := string(s.State)
	if s.Result != "" && string(s.Result) != label && s.State != Running {
		label += ", " + string(s.Result)
	}
	if s.Stale {
		label += ", stale"
	}
	return label
}
