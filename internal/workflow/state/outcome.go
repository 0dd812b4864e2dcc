package state

import (
	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Outcome is the result of one attempt at a step.
type Outcome struct {
	Status       checks.Status // empty if the step is waiting
	WaitReason   WaitReason
	Route        Route
	Summary      string
	NextCommand  string
	Findings     []review.Thread
	Proofs       []Proof
	Coverage     *checks.Coverage
	Gaps         []string
	ProposalLink string
	Cost         float64
	NewHead      git.ID // the new candidate, if the step created a commit
	RunUpdate    RunUpdate
}

// RunUpdate contains new values for the Run fields of the same names. An empty value leaves the field unchanged.
type RunUpdate struct {
	Base           git.ID
	ChangeID       string
	PullRequestURL string
	MergedCommit   git.ID
	MergeParent    git.ID
	Bump           Bump
	Tag            string
	Commits        []Commit
}

// Route overrides the transition after an attempt that did not pass.
type Route int

// The routes.
const (
	RouteDefault    Route = iota // send back if send_back is set; otherwise retry up to attempts, then apply on_failure
	RouteRetry                   // run the step again, regardless of attempts
	RouteOnFailure               // apply on_failure without a retry
	RouteDeadLetter              // dead-letter the step, regardless of on_failure
)
