package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentinel-gate/sentinel/internal/handler/check"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/handler/merge"
	"github.com/sentinel-gate/sentinel/internal/handler/request"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

type branchInput struct {
	Branch string `json:"branch,omitempty" jsonschema:"The branch. Default: the one checked out where the server runs."`
}

func (in branchInput) selector() session.Selector { return session.Selector{Branch: in.Branch} }

type checkInput struct {
	branchInput
	Staged bool `json:"staged,omitempty" jsonschema:"Check what is staged, as the commit hook does, in place of the commits."`
}

type describedInput struct {
	branchInput
	Description string `json:"description,omitempty" jsonschema:"What the change does, and why. Default: the last description."`
}

type listInput struct {
	branchInput
	All bool `json:"all,omitempty" jsonschema:"Include those that are resolved or waived."`
}

type resolveInput struct {
	branchInput
	ID    string `json:"id" jsonschema:"The finding's id."`
	Reply string `json:"reply,omitempty" jsonschema:"How it was fixed."`
}

type mergeInput struct {
	Branch  string `json:"branch,omitempty" jsonschema:"The branch. Default: that of the last call."`
	Summary string `json:"summary" jsonschema:"The message of the one commit that lands: what the change does, and why."`
}

// addTool registers tool. The branch of each call becomes the polled branch.
func addTool[In interface{ selector() session.Selector }](s *server, tool mcp.Tool, handle func(context.Context, session.Env, In) (toolOutput, error)) {
	mcp.AddTool(s.Server, &tool, func(ctx context.Context, request *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		s.branch.Store(new(in.selector().Branch))
		result, err := runTool(ctx, request, func(env session.Env) (toolOutput, error) { return handle(ctx, env, in) })
		return result, nil, err
	})
}

func (s *server) addTools() {
	readOnly, nonDestructive := &mcp.ToolAnnotations{ReadOnlyHint: true}, &mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}
	addTool(s, mcp.Tool{Name: "check", Annotations: nonDestructive,
		Description: "Run the checks on the branch's commits, and list what to fix. Commit first: the working tree is not read."}, runCheck)
	addTool(s, mcp.Tool{Name: "status", Annotations: readOnly,
		Description: "Show the state of the change, with approvals from the remote, and the next step. It runs no check."}, s.reportStatus)
	addTool(s, mcp.Tool{Name: "review", Annotations: nonDestructive,
		Description: "Have the policy's reviewer review the change. A request for changes uses one of a few rounds, so fix every finding first."}, runReview)
	addTool(s, mcp.Tool{Name: "request_review", Annotations: nonDestructive,
		Description: "Run every check and, if they pass, push the branch and ask a person to approve it."}, requestReview)
	addTool(s, mcp.Tool{Name: "list_findings", Annotations: readOnly,
		Description: "List the open findings of reviewers, and of the checks' last run."}, listFindings)
	addTool(s, mcp.Tool{Name: "resolve_finding", Annotations: nonDestructive,
		Description: "Close a finding after its fix is committed."}, resolveFinding)
}

func runCheck(ctx context.Context, env session.Env, in checkInput) (toolOutput, error) {
	return convertVerdict(check.Run(ctx, env, check.Options{Selector: in.selector(), Staged: in.Staged}))
}

func (s *server) reportStatus(ctx context.Context, env session.Env, in branchInput) (toolOutput, error) {
	_, statusReport, err := loadStatus(ctx, env, in.selector(), session.OnlineNewest)
	if remoteErr := err; err != nil {
		_, statusReport, err = loadStatus(ctx, env, in.selector(), session.Offline)
		statusReport.Notices = append(statusReport.Notices, "this is what the clone last saw, as the remote could not be read: "+remoteErr.Error())
	} else {
		s.mu.Lock()
		s.isRemoteUnreachable = false
		s.mu.Unlock()
	}
	return toolOutput{value: truncateStatus(statusReport)}, err
}

func runReview(ctx context.Context, env session.Env, in describedInput) (toolOutput, error) {
	change, err := marker.FindChange(ctx, env, in.selector())
	if err != nil {
		return toolOutput{}, err
	}
	result, err := marker.Review(ctx, change, in.Description, func(reviewer string, _ diff.Diff) { env.Observer.Started(reviewer) })
	result.Report = truncateStatus(result.Report)
	return toolOutput{value: result, isRefusal: !result.Passed()}, err
}

func requestReview(ctx context.Context, env session.Env, in describedInput) (toolOutput, error) {
	change, err := env.FindChange(ctx, in.selector(), session.Online)
	if err != nil {
		return toolOutput{}, err
	}
	return convertVerdict(request.Run(ctx, change, in.Description))
}

func listFindings(ctx context.Context, env session.Env, in listInput) (toolOutput, error) {
	_, statusReport, err := loadStatus(ctx, env, in.selector(), session.Offline)
	threads := slices.DeleteFunc(statusReport.Threads, func(t review.Thread) bool { return !in.All && t.Status != review.ThreadOpen })
	shown := truncateFindings(threads, func(t review.Thread) bool { return t.Blocking })
	return toolOutput{value: struct {
		Version  int             `json:"version"`
		Findings []review.Thread `json:"findings"`
		Omitted  int             `json:"omitted,omitempty"`
	}{1, shown, len(threads) - len(shown)}}, err
}

func resolveFinding(ctx context.Context, env session.Env, in resolveInput) (toolOutput, error) {
	change, err := env.FindChange(ctx, in.selector(), session.OnlineIfRemote)
	if err != nil {
		return toolOutput{}, err
	}
	if err := marker.ResolveFinding(ctx, change, in.ID, in.Reply); err != nil {
		return toolOutput{}, err
	}
	statusReport, err := status.NewReport(change)
	return toolOutput{value: truncateStatus(statusReport)}, err
}

// addMerge lists merge_pr. Calls to it go to callMerge whether it is listed or not.
func (s *server) addMerge() {
	tool := &mcp.Tool{Name: mergeTool, Annotations: &mcp.ToolAnnotations{IdempotentHint: true},
		Description: "Squash the approved change into its target on the remote. The approval and the checks are verified again first."}
	mcp.AddTool(s.Server, tool, func(ctx context.Context, request *mcp.CallToolRequest, _ mergeInput) (*mcp.CallToolResult, any, error) {
		result, err := s.callMerge(ctx, request)
		return result, nil, err
	})
}

func (s *server) callMerge(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return runTool(ctx, request, func(env session.Env) (toolOutput, error) {
		var in mergeInput
		if err := json.Unmarshal(request.Params.Arguments, &in); err != nil || strings.TrimSpace(in.Summary) == "" {
			return toolOutput{}, problem.Usagef("%s needs a summary: text that says what the change does, and why", mergeTool)
		}
		change, err := env.FindChange(ctx, session.Selector{Branch: cmp.Or(in.Branch, *s.branch.Load())}, session.OnlineNewest)
		if err != nil {
			return toolOutput{}, err
		}
		return convertVerdict(merge.Run(ctx, change, in.Summary))
	})
}
