// Package mcpserver exposes the gate to coding agents over the Model Context Protocol.
package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/correction"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/version"
)

const reportURI = "sentinel://lint_report.json"

const instructions = `Sentinel gates this repository's changes, and evaluates only what is committed. The path is: check, review, request_review, then a person approves, then merge_pr.
Each result has "next", the step to take. merge_pr is listed only while merging is unlocked, which status tells. If "merge_unlocked" is true and you do not see the tool, run "sentinel merge -m SUMMARY" in a shell.
Only a person can approve a change or waive a finding.`

type server struct {
	*mcp.Server
	// branch is the branch of the last call, or empty for the current branch.
	branch atomic.Pointer[string]

	mu                  sync.Mutex // locked for a whole refresh, so that an older result cannot overwrite a newer one
	isMergeListed       bool       // merge_pr is listed
	isRemoteUnreachable bool       // the last remote query failed
}

// Serve serves the repository of the current directory until the client disconnects.
// poll is the interval for checking whether merging is unlocked.
func Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser, poll time.Duration) error {
	s := &server{Server: mcp.NewServer(&mcp.Implementation{Name: "sentinel", Version: version.Sentinel}, &mcp.ServerOptions{
		Instructions: instructions,
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})}
	s.branch.Store(new(""))
	s.addTools()
	s.AddResource(&mcp.Resource{URI: reportURI, Name: "lint_report.json", MIMEType: "application/json",
		Description: "Every finding of the checks that put the branch in correction."}, s.readReport)
	s.AddReceivingMiddleware(s.refreshToolList)

	ctx, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	if poll > 0 {
		watcher.Go(func() { s.pollMergeState(ctx, poll) })
	}
	err := s.Run(ctx, &mcp.IOTransport{Reader: in, Writer: out})
	if ctx.Err() != nil { // a signal is the usual way for a client to end a server
		err = nil
	}
	stop()
	watcher.Wait()
	return err
}

// withRepo calls handle on a newly opened repository, since an open one does not see later changes.
func withRepo[T any](ctx context.Context, observer checks.Observer, handle func(session.Env) (T, error)) (result T, err error) {
	repo, err := git.Open(ctx, "")
	if err != nil {
		return result, err
	}
	defer repo.Close()
	return handle(session.Env{Repo: repo, Observer: observer})
}

func (s *server) readReport(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return withRepo(ctx, nil, func(env session.Env) (_ *mcp.ReadResourceResult, err error) {
		branch := *s.branch.Load()
		if branch == "" {
			branch = env.Repo.Branch
		}
		data := []byte(`{"version": 1, "summary": "no failed check is on record for this branch", "checks": []}`)
		if verdict := correction.Load(env.Repo, branch); verdict != nil {
			data, err = json.Marshal(verdict)
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: reportURI, MIMEType: "application/json", Text: string(data)}}}, err
	})
}
