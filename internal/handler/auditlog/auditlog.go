// Package auditlog converts verdicts and review records to audit events, and writes them.
package auditlog

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

const maxMessageBytes = 500

// Write appends events to the audit log. A failure is printed and changes no verdict, since the records are the proof.
func Write(ctx context.Context, repo *git.Repo, events ...audit.Event) {
	if len(events) == 0 || !proc.IsWritable(repo.CommonDir) {
		return
	}
	if err := audit.AppendEvents(ctx, repo, events...); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "sentinel: the audit log was not written:", text.SanitizeLine(err.Error()))
	}
}

// WriteRefusal logs verdict on action, such as "commit", unless it is a pass.
func WriteRefusal(ctx context.Context, repo *git.Repo, action string, verdict gate.Verdict) {
	Write(ctx, repo, ConvertRefusal(action, verdict)...)
}

// WriteSkip logs that the user omitted the checks checkNames from verdict on action, unless there are none.
func WriteSkip(ctx context.Context, repo *git.Repo, action string, verdict gate.Verdict, checkNames []string) {
	if len(checkNames) == 0 {
		return
	}
	Write(ctx, repo, audit.Event{
		Kind: audit.Skip, Severity: audit.Warning, Branch: verdict.Branch, Change: verdict.Change, Commit: verdict.Head,
		Message: action + " without " + strings.Join(checkNames, ", "),
	})
}

// ConvertRefusal returns the events for verdict on action, or none for a pass.
func ConvertRefusal(action string, verdict gate.Verdict) []audit.Event {
	if verdict.Passed() {
		return nil
	}
	refusal := audit.Event{Kind: audit.Refusal, Branch: verdict.Branch, Change: verdict.Change, Commit: verdict.Head}
	var events []audit.Event
	for _, result := range verdict.Checks {
		if !result.Status.OK() && result.Status != checks.Failed {
			refusal.Rules = append(refusal.Rules, result.Name+"/"+string(result.Status))
		}
		for _, finding := range result.Findings {
			rule := result.Name + "/" + finding.Rule
			if finding.Blocking && !slices.Contains(refusal.Rules, rule) {
				refusal.Rules = append(refusal.Rules, rule)
			}
			if result.Name == gate.ReviewResultName && gate.Reason(finding.Rule) == gate.ChangedAfterApproval {
				events = append(events, newRevocationEvent(verdict, finding))
			}
		}
	}
	refusal.Message = action + " refused: " + strings.Join(refusal.Rules, ", ")
	return append(events, refusal)
}

func newRevocationEvent(verdict gate.Verdict, finding checks.Finding) audit.Event {
	staleReason, _, _ := strings.Cut(finding.Detail, "\n")
	return audit.Event{
		Kind:             audit.Revocation,
		Severity:         audit.Warning,
		Branch:           verdict.Branch,
		Change:           verdict.Change,
		Commit:           verdict.Head,
		Message:          finding.Message + " " + staleReason,
		DeduplicationKey: "revoked " + verdict.Change + string(verdict.Head),
	}
}

// ConvertRecord returns the events for entry, which is part of history.
func ConvertRecord(entry review.Entry, history review.History, policy *policies.Policy) []audit.Event {
	event := audit.Event{
		Time:             entry.Time,
		Kind:             audit.Kind(entry.Kind),
		Actor:            entry.Creator.Email,
		Branch:           entry.Branch,
		Change:           entry.Change,
		Commit:           entry.Head.Commit,
		Message:          text.Truncate(entry.Text, maxMessageBytes),
		DeduplicationKey: entry.ID,
	}
	if entry.Signer != nil {
		event.Actor = entry.Signer.Name()
	}
	var derivedEvents []audit.Event
	switch entry.Kind {
	case review.Marker:
		event.Message = string(entry.Verdict) + " by " + review.DescribeReviewer(entry)
	case review.Recovery:
		event.Severity = audit.Warning
	case review.Approval:
		if history.IsHasty(entry, policy.Approval.Hasty) {
			warning := event
			warning.Kind = audit.HastyApproval
			warning.Severity = audit.Warning
			warning.Message = review.HastyWarning
			warning.DeduplicationKey = "hasty " + entry.ID
			derivedEvents = append(derivedEvents, warning)
		}
	case review.Request:
		for _, approvalID := range entry.Subjects {
			withdrawal := event
			withdrawal.Kind = audit.Revocation
			withdrawal.Message = "the approval " + text.Truncate(approvalID, 13) + " was withdrawn by a new request"
			withdrawal.DeduplicationKey = "withdrawn " + approvalID
			derivedEvents = append(derivedEvents, withdrawal)
		}
	}
	return append([]audit.Event{event}, derivedEvents...)
}
