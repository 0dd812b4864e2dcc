package mcpserver

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/review"
)

const (
	mergeTool = "merge_pr"
	// remotePollRatio is the number of polls for each one that may query the remote.
	remotePollRatio = 6
	// refreshTimeout keeps an unresponsive remote from delaying the list of tools.
	refreshTimeout = 10 * time.Second
)

// remoteQueryMode says when a refresh queries the remote, where approvals are published.
type remoteQueryMode int

const (
	queryNever remoteQueryMode = iota
	queryIfPending
	queryAlways
)

// refreshMergeTool adds or removes merge_pr. Local state can show that merging is locked, but only
// the remote can show that it is unlocked.
func (s *server) refreshMergeTool(ctx context.Context, queryMode remoteQueryMode) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	selector := session.Selector{Branch: *s.branch.Load()}
	unlocked, _ := withRepo(ctx, nil, func(env session.Env) (bool, error) { // an error counts as locked
		change, statusReport, err := loadStatus(ctx, env, selector, session.Offline)
		if err != nil || change.IsEmpty() || len(change.Rules.Signers.People) == 0 {
			return false, err
		}
		isPending := statusReport.IsMergeUnlocked || statusReport.State == review.StateReviewPending
		if queryMode == queryNever || (queryMode == queryIfPending && (!isPending || s.isRemoteUnreachable)) {
			return statusReport.IsMergeUnlocked && s.isMergeListed, nil
		}
		_, statusReport, err = loadStatus(ctx, env, selector, session.OnlineNewest)
		s.isRemoteUnreachable = err != nil
		return statusReport.IsMergeUnlocked && err == nil, err
	})
	s.setMergeListed(unlocked)
}

func loadStatus(ctx context.Context, env session.Env, selector session.Selector, network session.NetworkMode) (*session.Change, status.Report, error) {
	change, err := env.FindChange(ctx, selector, network)
	if err != nil {
		return nil, status.Report{}, err
	}
	statusReport, err := status.NewReport(change)
	return change, statusReport, err
}

// setMergeListed requires mu to be locked. The SDK notifies the client of a changed tool list.
func (s *server) setMergeListed(unlocked bool) {
	if unlocked && !s.isMergeListed {
		s.addMerge()
	} else if !unlocked {
		s.RemoveTools(mergeTool)
	}
	s.isMergeListed = unlocked
}

func (s *server) pollMergeState(ctx context.Context, poll time.Duration) {
	for n := 1; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(poll):
		}
		if n%remotePollRatio == 0 {
			s.refreshMergeTool(ctx, queryIfPending)
		} else {
			s.refreshMergeTool(ctx, queryNever)
		}
	}
}

// refreshToolList refreshes merge_pr before the tools are listed and after each call. A client
// with an outdated list can still call merge_pr, which is evaluated as usual.
func (s *server) refreshToolList(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ListToolsRequest:
			s.refreshMergeTool(ctx, queryAlways)
		case *mcp.CallToolRequest:
			defer s.refreshMergeTool(ctx, queryIfPending)
			if request.Params != nil && request.Params.Name == mergeTool {
				return s.callMerge(ctx, request)
			}
		}
		return next(ctx, method, request)
	}
}
