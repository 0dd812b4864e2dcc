package reviewer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// ProtocolVersion is the value of Request.Version.
const ProtocolVersion = 1

const (
	maxSummaryBytes = 8 << 10
	maxCost         = 1_000_000 // US dollars
)

// Tools is the level of access that an agent has to its snapshot.
type Tools string

// The access levels. They are enforced for a preset, and only passed to a command.
const (
	ReadOnly Tools = "read-only"
	Running  Tools = "running" // shell commands, but no editing tool
	Editing  Tools = "editing" // editing tools and shell commands
)

// Request is the JSON input of an agent.
type Request struct {
	Version int `json:"version"`
	// Step is the name of the workflow step that sends the request, if any.
	Step string `json:"step,omitempty"`
	// Prompt describes the task. If it is empty, the review prompt is used.
	Prompt string `json:"prompt,omitempty"`
	Tools  Tools  `json:"tools"` // ReadOnly if empty

	// IntegrityNotes are the findings of the integrity check for the whole change.
	IntegrityNotes []review.Comment `json:"integrity,omitempty"`

	Branch      string   `json:"branch"`
	Target      string   `json:"target"`
	Base        git.ID   `json:"base"`
	Head        git.ID   `json:"head"`
	Description string   `json:"description"`
	Paths       []string `json:"paths"` // all changed paths, even if Incremental is set
	// Incremental is set when Diff contains only the changes since Approved.
	Incremental bool   `json:"incremental"`
	Diff        string `json:"diff"`
	// ApprovedHead is the head that the reviewer last approved, and Changes is the number of its requests for changes.
	ApprovedHead       git.ID          `json:"approved"`
	ChangeRequestCount int             `json:"changes"`
	Findings           []review.Thread `json:"findings"`
	// Budget is the remaining budget in US dollars. Zero means no limit.
	Budget float64 `json:"budget,omitempty"`
}

const reviewPrompt = `Review this change for faults that matter: wrong behaviour, security, lost data, missing tests, and a description that does not match the code.
Rate a finding critical or high only if the change must not land with it, and ask for changes only then.
Start with "integrity", if present: it lists changed test expectations, skipped tests, new suppressions and edits to the checks' settings. Raise a finding for each that the change does not justify.
If "incremental" is true, you have approved the rest, and the diff holds only what is new since.
"findings" holds what you raised before. List in "resolved" the ids of those that are now fixed. Give one that still stands its old id. Do not raise a waived one again.`

// applyDefaults sets the defaults, appends instructions to Prompt, and replaces nil slices so that they encode as [].
func (r *Request) applyDefaults(instructions string) {
	r.Version = ProtocolVersion
	r.Tools = cmp.Or(r.Tools, ReadOnly)
	r.Prompt = strings.TrimSpace(cmp.Or(r.Prompt, reviewPrompt) + "\n\n" + instructions)
	r.Paths = append([]string{}, r.Paths...)
	r.Findings = append([]review.Thread{}, r.Findings...)
}

// Response is the result of a request.
type Response struct {
	// Status is passed for an approval, and failed for a request for changes. Otherwise
	// it is blocked or inconclusive, and Summary contains the reason.
	Status   checks.Status
	Summary  string
	Findings []review.Comment
	Resolved []string // ids of previous findings that are fixed
	Cost     float64  // in US dollars
}

func convertVerdict(verdict string) checks.Status {
	switch review.Verdict(verdict) {
	case review.Approved:
		return checks.Passed
	case review.ChangesRequested:
		return checks.Failed
	case review.Inconclusive:
		return checks.Inconclusive
	case review.Verdict(checks.Blocked):
		return checks.Blocked
	}
	return ""
}

func parseResponse(output []byte) (Response, error) {
	if len(output) > review.MaxFindingsBytes {
		return Response{}, fmt.Errorf("the response is larger than the limit of %d KiB", review.MaxFindingsBytes>>10)
	}
	content, err := text.Decode(output)
	if err != nil {
		return Response{}, fmt.Errorf("the response is not text: %w", err)
	}
	if strings.TrimSpace(content) == "" {
		return Response{}, errors.New("the response is empty")
	}
	var fields struct {
		Verdict  string           `json:"verdict"`
		Summary  string           `json:"summary"`
		Findings []review.Comment `json:"findings"`
		Resolved []string         `json:"resolved"`
		Cost     float64          `json:"cost"`
	}
	err = json.Unmarshal([]byte(content), &fields)
	response := Response{Status: convertVerdict(fields.Verdict), Summary: text.Truncate(strings.TrimSpace(fields.Summary), maxSummaryBytes),
		Findings: fields.Findings, Resolved: fields.Resolved}
	isValidCost := fields.Cost >= 0 && fields.Cost <= maxCost
	if isValidCost {
		response.Cost = fields.Cost
	}
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return response, fmt.Errorf("the response is malformed: %s cannot be a JSON %s", cmp.Or(typeErr.Field, "the top-level value"),
			typeErr.Value)
	}
	switch {
	case err != nil:
		return response, fmt.Errorf("the response is not one JSON object: %w", err)
	case response.Status == "":
		return response, fmt.Errorf("the verdict is %q, which is not one of approved, changes_requested, blocked, inconclusive",
			text.Truncate(fields.Verdict, 40))
	case !isValidCost:
		return response, fmt.Errorf("the cost is not between 0 and %d dollars", maxCost)
	}
	return response, review.NormalizeComments(response.Findings)
}
