package agent

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/hooks/agent/guard"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// HandleEvent reads one event of the named agent from in, and writes the response to out. It returns an error only if
// either fails; that error's exit status is the one that every agent treats as a denial.
func HandleEvent(ctx context.Context, agent string, in io.Reader, out io.Writer) error {
	e, err := readEvent(in)
	if err != nil {
		return problem.Usagef("cannot read the agent's event: %w", err).WithNextStep("tell a person; sentinel agent install renews the hooks")
	}
	var result response
	switch e.classifyEvent() {
	case beforeTool:
		result.denyReason, err = checkToolCall(ctx, e)
		if err != nil {
			result.denyReason = formatDenial("this call", "the guard could not analyse it: "+err.Error(),
				"run `sentinel doctor`; if that does not fix it, tell a person")
		}
	case beforeTurn, afterTool:
		result = injectReport(ctx, e)
	case endOfTurn:
		result = handleTurnEnd(ctx, e)
	case otherEvent:
	}
	if e.CursorVersion != "" { // Cursor runs Claude Code's hooks too
		agent = "cursor"
	}
	if result == (response{}) && agent != "cursor" {
		return nil
	}
	if err := report.WriteJSON(out, result.toPayload(agent, e)); err != nil {
		return problem.Usagef("%w", err)
	}
	return nil
}

func formatDenial(subject, reason, alternative string) string {
	return fmt.Sprintf("Sentinel denied %s: %s.\nInstead: %s.",
		text.Truncate(text.SanitizeLine(subject), 200),
		text.Truncate(text.SanitizeLine(strings.TrimSuffix(reason, ".")), 600),
		text.Truncate(text.SanitizeLine(alternative), 600))
}

// checkToolCall returns the denial message for the tool call in e, or "" if it is allowed.
func checkToolCall(ctx context.Context, e event) (string, error) {
	lookupAlias := func(dir, name string) (string, error) {
		return git.ResolveAlias(ctx, resolveExistingDir(dir, e.Dir), name)
	}
	g := guard.Guard{Dir: e.Dir, Home: findHomeDir(), AgentVariables: proc.AgentVariables, LookupAlias: lookupAlias}
	analysis, err := e.analyzeToolCall(g)
	if err != nil {
		return "", err
	}
	if denial := analysis.Denial; denial != nil {
		reason, alternative := denial.Rule.Explain()
		return formatDenial(denial.Subject, reason, alternative), nil
	}
	for _, task := range analysis.Tasks {
		if reason, err := checkTask(ctx, task); reason != "" || err != nil {
			return reason, err
		}
	}
	for _, request := range analysis.PullRequests {
		request.Dir = resolveExistingDir(request.Dir, e.Dir)
		if request.Head != "" {
			if reason, err := checkTask(ctx, guard.Task{Dir: request.Dir, Branch: request.Head}); reason != "" || err != nil {
				return reason, err
			}
		}
		if reason := checkPullRequest(ctx, request); reason != "" {
			return reason, nil
		}
	}
	return "", nil
}

// resolveExistingDir returns dir, or fallback if dir does not exist yet.
func resolveExistingDir(dir, fallback string) string {
	if _, err := os.Stat(dir); err != nil {
		return fallback
	}
	return dir
}

// checkPullRequest returns the denial message for request, or "" if its branch has passed the checks and the review.
func checkPullRequest(ctx context.Context, request guard.PullRequest) string {
	const subject = "opening a pull request"
	const retryHint = "; then open it in a command of its own"
	formatLookupError := func(err error) string {
		return formatDenial(subject, "its review cannot be read: "+err.Error(), "check out its branch, and follow `sentinel status`"+retryHint)
	}
	repo, err := git.OpenIsolated(ctx, request.Dir)
	if err != nil {
		return formatLookupError(err)
	}
	defer repo.Close()
	change, err := session.Env{Repo: repo}.FindChange(ctx, session.Selector{Branch: request.Head, Base: request.Base}, session.Offline)
	if err != nil {
		return formatLookupError(err)
	}
	statusReport, err := status.NewReport(change)
	if err != nil {
		return formatLookupError(err)
	}
	if len(statusReport.FailedChecks()) > 0 {
		return formatDenial(subject, "the checks fail on "+change.Name(), "fix the findings, commit, and run `sentinel check`"+retryHint)
	}
	if r := evaluation.EvaluateReview(change.Change, change.Status, true); r.Status == checks.Failed {
		return formatDenial(subject, r.Findings[0].Message, r.Next+retryHint)
	}
	return ""
}
