package gate

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

// Reason identifies why the gate refuses. It is the rule of the finding in the verdict.
type Reason string

// The reasons in a review result.
const (
	TwoMergeBases        Reason = "two-merge-bases"
	ChangedAfterApproval Reason = "changed-after-approval"
	NeedsHuman           Reason = "needs-human"
	ChangesRequested     Reason = "changes-requested" // also in an approval result
	StaleMarker          Reason = "stale-marker"
	MissingMarker        Reason = "missing-marker"
	MergedPull           Reason = "merged-pull"
	RecordsRemoved       Reason = "records-removed"
)

// The reasons in an approval result.
const (
	UnresolvedThread   Reason = "unresolved-thread"
	MissingApproval    Reason = "missing-approval"
	AgentAuthored      Reason = "agent-authored"
	UnsignedHistory    Reason = "unsigned-history"
	ProtectedBranch    Reason = "protected-branch"
	ForcePush          Reason = "force-push"
	DefaultBranch      Reason = "default-branch"
	UnlandedReleaseTag Reason = "unlanded-release-tag"
)

// ChangedAfterApprovalMessage is the fixed message for ChangedAfterApproval.
const ChangedAfterApprovalMessage = "Code changed after approval. Re-review required."

func newPassedResult(name string) checks.Result {
	return checks.Result{Name: name, Status: checks.Passed, Findings: []checks.Finding{}}
}

func newSkippedResult(name, summary string) checks.Result {
	return checks.Result{Name: name, Status: checks.Skipped, Summary: summary, Findings: []checks.Finding{}}
}

func newFailedResult(name string, reason Reason, message, detail string) checks.Result {
	result := newPassedResult(name)
	addRefusal(&result, reason, checks.Finding{Message: message, Detail: detail})
	return result
}

// newForgeErrorResult returns the result that depends on a forge query which failed with forgeError.
func newForgeErrorResult(name string, forgeError error) checks.Result {
	return checks.Result{
		Name:     name,
		Status:   checks.Blocked,
		Summary:  fmt.Sprintf("the forge could not be read: %v", forgeError),
		Findings: []checks.Finding{},
		Next:     problem.Classify(forgeError).Next,
	}
}

// addRefusal fails result with finding, which it completes from reason.
func addRefusal(result *checks.Result, reason Reason, finding checks.Finding) {
	finding.ID = checks.ComputeFindingID(string(reason), len(result.Findings))
	finding.Rule = string(reason)
	finding.Severity = policies.High
	finding.Blocking = true
	result.Findings = append(result.Findings, finding)
	result.Status = checks.Failed
	result.Summary = ""
}

// HasReason reports whether the review or the approval result refuses for reason.
func (v *Verdict) HasReason(reason Reason) bool {
	return slices.ContainsFunc(v.Checks, func(result checks.Result) bool {
		return IsRecordResult(result) && slices.ContainsFunc(result.Findings, func(f checks.Finding) bool { return Reason(f.Rule) == reason })
	})
}
