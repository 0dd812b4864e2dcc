package steps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
)

// The size limits of a stored outcome.
const (
	maxSummaryBytes = 8 << 10
	maxMessageBytes = 4 << 10
	maxPathBytes    = 1000
	maxRuleBytes    = 200
	maxFindings     = 100
)

const noReasonMessage = "the step failed without a summary"

// checkAuthorPrefix precedes the name of a check in the Author field of its findings.
const checkAuthorPrefix = "sentinel "

func newPassedOutcome(format string, args ...any) state.Outcome {
	return state.Outcome{Status: checks.Passed, Summary: fmt.Sprintf(format, args...)}
}

func newWaitingOutcome(reason state.WaitReason, format string, args ...any) state.Outcome {
	return state.Outcome{WaitReason: reason, Summary: fmt.Sprintf(format, args...)}
}

// newReportedOutcome converts the status and comments that an agent or a command reported. A pass with a blocking finding
// becomes a failure, and a failure whose blocking findings are all waived becomes a pass.
func (a *attempt) newReportedOutcome(status checks.Status, summary string, comments ...review.Comment) state.Outcome {
	outcome := state.Outcome{Status: status, Summary: summary, Findings: a.convertComments(comments...)}
	isWaived := func(finding review.Thread) bool { return finding.Status == review.ThreadWaived }
	if status == checks.Failed && !state.HasBlocking(outcome.Findings) && !slices.ContainsFunc(outcome.Findings, isWaived) {
		outcome.Findings = append(outcome.Findings, a.newFinding(state.RuleFailed, policies.Critical, "", cmp.Or(summary, noReasonMessage)))
	}
	if status == checks.Passed || status == checks.Failed {
		outcome.Status = checks.Passed
		if state.HasBlocking(outcome.Findings) {
			outcome.Status = checks.Failed
		}
	}
	if outcome.Summary == "" && len(outcome.Findings) > 0 {
		outcome.Summary = text.FormatCount(len(outcome.Findings), "finding")
	}
	return outcome
}

// convertComments assigns ids to comments, and applies review.block_at and the waivers.
func (a *attempt) convertComments(comments ...review.Comment) []review.Thread {
	for i := range comments { // the id is a hash of the message, so the message is redacted first
		comments[i].Message = a.Redact(comments[i].Message)
	}
	review.AssignCommentIDs(comments, a.run.FindingsToFix)
	findings := make([]review.Thread, len(comments))
	for i, comment := range comments {
		isBlocking := comment.Severity.IsAtLeast(a.Rules.Policy.Review.BlockAt)
		findings[i] = review.Thread{Comment: comment, Author: string(a.definition.Name), Status: review.ThreadOpen, Blocking: isBlocking}
	}
	state.MarkWaived(findings, a.waivers)
	return findings
}

func (a *attempt) newFinding(rule string, severity policies.Severity, path, message string) review.Thread {
	return a.convertComments(review.Comment{Rule: rule, Severity: severity, Path: path, Message: message})[0]
}

// convertVerdict converts the gate's verdict. Blocked and inconclusive checks become the outcome's Gaps.
func convertVerdict(verdict handlers.Verdict) state.Outcome {
	outcome := state.Outcome{Status: verdict.Status}
	var summaries []string
	for _, result := range verdict.Checks {
		outcome.Coverage = cmp.Or(result.Coverage, outcome.Coverage)
		switch {
		case result.Status == checks.Blocked || result.Status == checks.Inconclusive:
			outcome.Gaps = append(outcome.Gaps, result.Name)
			outcome.NextCommand = cmp.Or(outcome.NextCommand, result.Next)
			summaries = append(summaries, fmt.Sprintf("%s is %s (%s)", result.Name, result.Status, result.Summary))
			if outcome.Status != checks.Failed {
				outcome.Status = result.Status
			}
		case result.Status == checks.Failed || (verdict.HasPassed() && result.Status == checks.Passed):
			summaries = append(summaries, result.Name+" "+string(result.Status))
		}
		for _, finding := range result.Findings {
			comment := review.Comment{
				ID: finding.ID, Rule: finding.Rule, Severity: finding.Severity, Path: finding.Path, Line: finding.Line,
				Message: strings.TrimSpace(finding.Message + "\n" + finding.Detail),
			}
			thread := review.Thread{Comment: comment, Author: checkAuthorPrefix + result.Name, Status: review.ThreadOpen,
				Blocking: finding.Blocking}
			outcome.Findings = append(outcome.Findings, thread)
		}
	}
	outcome.Summary = cmp.Or(strings.Join(summaries, ", "), verdict.Summary, "no check covers these files")
	return outcome
}

// combineOutcomes returns second, with the findings, proofs, cost, summary and coverage of first added.
func combineOutcomes(first, second state.Outcome) state.Outcome {
	second.Findings = slices.Concat(first.Findings, second.Findings)
	second.Proofs = slices.Concat(first.Proofs, second.Proofs)
	second.Cost += first.Cost
	second.Summary = strings.Trim(first.Summary+"; "+second.Summary, "; ")
	second.Coverage = cmp.Or(second.Coverage, first.Coverage)
	return second
}

// sanitizeOutcome redacts the strings of outcome and applies the size limits. Blocking findings are the last to be dropped.
func sanitizeOutcome(outcome state.Outcome, redact func(string) string) state.Outcome {
	sanitize := func(value string, limit int) string {
		if value == "" {
			return ""
		}
		return text.Truncate(redact(strings.ToValidUTF8(value, "")), limit)
	}
	outcome.Summary = sanitize(outcome.Summary, maxSummaryBytes)
	outcome.NextCommand = sanitize(outcome.NextCommand, maxMessageBytes)
	outcome.ProposalLink = sanitize(outcome.ProposalLink, maxMessageBytes)
	outcome.RunUpdate.PullRequestURL = sanitize(outcome.RunUpdate.PullRequestURL, maxMessageBytes)
	findings := slices.Clone(outcome.Findings)
	if len(findings) > maxFindings {
		outcome.Summary += fmt.Sprintf(" (%d of %d findings are stored)", maxFindings, len(findings))
		nonBlocking := slices.DeleteFunc(findings, func(finding review.Thread) bool { return finding.Blocking })
		findings = append(state.FilterBlocking(outcome.Findings), nonBlocking...)[:maxFindings]
	}
	for i := range findings {
		finding := &findings[i]
		finding.Message = sanitize(finding.Message, maxMessageBytes)
		finding.Reply = sanitize(finding.Reply, maxMessageBytes)
		finding.Rule = sanitize(finding.Rule, maxRuleBytes)
		finding.Path = sanitize(finding.Path, maxPathBytes)
	}
	outcome.Findings = findings
	return outcome
}
