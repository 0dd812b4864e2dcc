package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// maxFindings is the maximum length of a list in a result, so that the result fits an agent's context.
const maxFindings = 50

// toolOutput is the JSON that the equivalent command prints, and whether that command would fail.
type toolOutput struct {
	value     any
	isRefusal bool
}

func convertVerdict(verdict gate.Verdict, err error) (toolOutput, error) {
	return toolOutput{value: truncateVerdict(verdict), isRefusal: !verdict.Passed()}, err
}

// runTool calls handle and converts its output. A refusal is a tool result, which the model reads, and not a protocol error.
func runTool(ctx context.Context, request *mcp.CallToolRequest, handle func(session.Env) (toolOutput, error)) (*mcp.CallToolResult, error) {
	output, err := withRepo(ctx, &progressNotifier{ctx: ctx, request: request}, handle)
	if err != nil {
		output = toolOutput{value: gate.NewErrorVerdict(err), isRefusal: true}
	}
	data, err := json.Marshal(output.value)
	return &mcp.CallToolResult{IsError: output.isRefusal, StructuredContent: json.RawMessage(data), Content: []mcp.Content{&mcp.TextContent{Text: string(data)}}}, err
}

// truncateFindings returns at most maxFindings of findings, the blocking ones first.
func truncateFindings[T any](findings []T, isBlocking func(T) bool) []T {
	if len(findings) <= maxFindings {
		return findings
	}
	nonBlocking := slices.DeleteFunc(slices.Clone(findings), isBlocking)
	return append(slices.DeleteFunc(slices.Clone(findings), func(f T) bool { return !isBlocking(f) }), nonBlocking...)[:maxFindings]
}

func truncateVerdict(verdict gate.Verdict) gate.Verdict {
	verdict.Checks = slices.Clone(verdict.Checks)
	for i, r := range verdict.Checks {
		verdict.Checks[i].Findings = truncateFindings(r.Findings, func(f checks.Finding) bool { return f.Blocking })
		if len(r.Findings) > maxFindings {
			verdict.Notices = append(verdict.Notices, fmt.Sprintf("%d of the %d findings of %s are shown; those of a failed check are all in %s", maxFindings, len(r.Findings), r.Name, reportURI))
		}
	}
	return verdict
}

func truncateStatus(s status.Report) status.Report {
	s.Verdict = truncateVerdict(s.Verdict)
	s.Threads = truncateFindings(s.Threads, func(t review.Thread) bool { return t.Blocking })
	return s
}

// progressNotifier sends progress notifications to a client that has requested them.
type progressNotifier struct {
	ctx     context.Context
	request *mcp.CallToolRequest

	mu        sync.Mutex
	stepCount float64
}

func (p *progressNotifier) Started(check string) { p.Progress(check, "running") }

func (p *progressNotifier) Finished(r checks.Result) { p.Progress(r.Name, string(r.Status)) }

func (p *progressNotifier) Progress(check, activity string) {
	token := p.request.Params.GetProgressToken()
	if token == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stepCount++
	// A disconnected client is detected when the result is sent.
	_ = p.request.Session.NotifyProgress(p.ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: p.stepCount, Message: check + ": " + activity})
}
