// Package state defines the stored state of a workflow run (format 1) and the outcome of a step attempt. It does no I/O.
package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// FormatVersion is the version of the stored JSON format.
const FormatVersion = 1

// Status is the state of a run or a step.
type Status string

// The states of a run. All except Cancelled also apply to steps.
const (
	Running    Status = "running"
	Waiting    Status = "waiting"
	DeadLetter Status = "dead-letter" // stopped until a manual retry, acceptance or waiver
	Passed     Status = "passed"
	Failed     Status = "failed"
	Cancelled  Status = "cancelled"
)

// The states that apply only to steps.
const (
	Pending  Status = "pending"
	Skipped  Status = "skipped"
	Accepted Status = "accepted"  // did not pass, but was accepted, waived or deferred
	SentBack Status = "sent-back" // the build step or the author must fix its findings
)

// Run is one execution of a workflow for one change. Its strings come from tickets, agents and tools, so they are redacted
// and untrusted. Anyone with push access can edit a shared run, so no field is evidence of an approval.
type Run struct {
	Version  int            `json:"version"`
	ID       workflows.Name `json:"id"`
	Workflow string         `json:"workflow"`
	State    Status         `json:"state"`
	// Reason describes what the run is waiting for, or why it ended.
	Reason      string `json:"reason"`
	NextCommand string `json:"next"`

	Ticket     Ticket           `json:"ticket"`
	Author     workflows.Author `json:"author"`
	Greenfield bool             `json:"greenfield,omitempty"`
	Branch     string           `json:"branch"`
	Target     string           `json:"target"`
	// Head is the candidate commit, and Base is its merge base with Target.
	Base           git.ID   `json:"base"`
	Head           git.ID   `json:"head"`
	PreviousHeads  []git.ID `json:"former,omitempty"`
	ChangeID       string   `json:"change,omitempty"` // identifies the review records
	PullRequestURL string   `json:"pull_request,omitempty"`
	// MergedCommit is the commit that landed on Target, and MergeParent is the tip of Target before the merge.
	MergedCommit git.ID `json:"merged,omitempty"`
	MergeParent  git.ID `json:"onto,omitempty"`
	Bump         Bump   `json:"bump,omitempty"`
	Tag          string `json:"tag,omitempty"`

	Steps []Step `json:"steps"`
	// Rounds counts the send-backs. GrantedRounds is the number that retries have allowed beyond send_backs.
	Rounds        int `json:"rounds"`
	GrantedRounds int `json:"granted,omitempty"`
	// FindingsToFix is the input of the build step in the current round. SentFindingIDs covers all rounds.
	FindingsToFix  []review.Thread `json:"fixing,omitempty"`
	SentFindingIDs []string        `json:"sent,omitempty"`
	Deferrals      []Deferral      `json:"deferred,omitempty"`
	Commits        []Commit        `json:"commits,omitempty"` // set by the close step
	Cost           float64         `json:"cost"`              // in US dollars
	Notices        []string        `json:"notices,omitempty"`

	StartedAt time.Time `json:"started"`
	UpdatedAt time.Time `json:"updated"`
	Lease     Lease     `json:"lease,omitzero"`
}

// Ticket is the specification of the change.
type Ticket struct {
	Source string `json:"source"` // a file name or an issue URL
	Issue  int    `json:"issue,omitempty"`
	Title  string `json:"title"`
	Text   string `json:"text"` // excludes the generated checklist
}

// Deferral contains the blocking findings of a deferrable step on a greenfield change. They block the release.
type Deferral struct {
	Step     workflows.Name  `json:"step"`
	Findings []review.Thread `json:"findings"`
	Issue    int             `json:"issue,omitempty"`
	URL      string          `json:"url,omitempty"`
}

// Commit is a commit of the change. URL is set only after the commit has been pushed.
type Commit struct {
	ID      git.ID `json:"id"`
	Subject string `json:"subject"`
	Pushed  bool   `json:"pushed"`
	URL     string `json:"url,omitempty"`
}

// Bump is the semantic version component that a change increments.
type Bump string

// The version components.
const (
	Patch Bump = "patch"
	Minor Bump = "minor"
	Major Bump = "major"
)

// Lease excludes other clones from a shared run until it expires.
type Lease struct {
	CloneID   string    `json:"clone"`
	ExpiresAt time.Time `json:"until"`
}

// HasEnded reports whether the run is in a terminal state.
func (r *Run) HasEnded() bool { return r.State == Passed || r.State == Failed || r.State == Cancelled }

// IsMerged reports whether the merge step has recorded a merged commit.
func (r *Run) IsMerged() bool { return r.MergedCommit != "" }

// CurrentCommit returns the commit that evidence refers to: MergedCommit if it is set, otherwise Head.
func (r *Run) CurrentCommit() git.ID { return cmp.Or(r.MergedCommit, r.Head) }

// FindStep returns the step with the given name, or nil.
func (r *Run) FindStep(name workflows.Name) *Step {
	index := slices.IndexFunc(r.Steps, func(step Step) bool { return step.Name == name })
	if index < 0 {
		return nil
	}
	return &r.Steps[index]
}

// HasStepInState reports whether any step has the given status.
func (r *Run) HasStepInState(status Status) bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return step.State == status })
}

// FindDeferral returns the deferral of the named step, or nil.
func (r *Run) FindDeferral(name workflows.Name) *Deferral {
	index := slices.IndexFunc(r.Deferrals, func(deferral Deferral) bool { return deferral.Step == name })
	if index < 0 {
		return nil
	}
	return &r.Deferrals[index]
}

// ListProofs returns the proofs of all steps.
func (r *Run) ListProofs() []Proof {
	var proofs []Proof
	for _, step := range r.Steps {
		proofs = append(proofs, step.Proofs...)
	}
	return proofs
}

// FormatCommand returns the command line of a `sentinel run` subcommand for this run.
func (r *Run) FormatCommand(subcommand string) string {
	return "sentinel run " + subcommand + " " + string(r.ID)
}

// Clone returns a copy whose steps, findings and other lists can be modified without affecting r.
func (r *Run) Clone() Run {
	clone := *r
	clone.PreviousHeads = slices.Clone(r.PreviousHeads)
	clone.FindingsToFix = slices.Clone(r.FindingsToFix)
	clone.SentFindingIDs = slices.Clone(r.SentFindingIDs)
	clone.Commits = slices.Clone(r.Commits)
	clone.Notices = slices.Clone(r.Notices)
	clone.Steps = slices.Clone(r.Steps)
	for i := range clone.Steps {
		clone.Steps[i].Findings = slices.Clone(clone.Steps[i].Findings)
	}
	clone.Deferrals = slices.Clone(r.Deferrals)
	for i := range clone.Deferrals {
		clone.Deferrals[i].Findings = slices.Clone(clone.Deferrals[i].Findings)
	}
	return clone
}
