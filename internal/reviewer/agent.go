// Package reviewer runs the policy's reviewers: commands that exchange JSON, and presets for coding agents.
// docs/reviewers.md describes the protocol.
package reviewer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	defaultTimeout = 15 * time.Minute
	maxStdoutBytes = 32 << 20 // an agent may print a transcript of its tool calls
	maxStderrBytes = 1 << 10
)

// Agent is a reviewer from the policy, bound to a repository.
type Agent struct {
	policies.Reviewer
	Repo *git.Repo
	// Policy supplies snapshot.pass_env, the credential variables that the process may receive.
	Policy *policies.Policy
	// TargetFiles is the target's tree, from which a command's scripts are taken.
	TargetFiles git.Files
	// Env contains additional environment variables for the process.
	Env []string
}

// invocation is a prepared process.
type invocation struct {
	tool proc.Tool
	// parseOutput parses the process's standard output. The response's Cost is valid even with an error.
	parseOutput func(output []byte) (Response, error)
	cleanUp     func() // may be nil
}

// RunOnTree calls RunInSnapshot on a private snapshot of tree, and discards any changes to it.
func (a Agent) RunOnTree(ctx context.Context, tree git.ID, request Request) (Response, error) {
	checkout, err := openCheckout(ctx, a.Repo, tree, snapshot.Options{Purpose: "review", Policy: a.Policy, TrackedOnly: true})
	if err != nil {
		return Response{}, err
	}
	defer checkout.Close()
	return a.RunInSnapshot(ctx, checkout, request)
}

func openCheckout(ctx context.Context, repo *git.Repo, tree git.ID, options snapshot.Options) (*snapshot.Snapshot, error) {
	checkout, err := snapshot.Open(ctx, repo, options)
	if err != nil {
		return nil, err
	}
	if err := checkout.Checkout(ctx, tree); err != nil {
		checkout.Close()
		return nil, err
	}
	return checkout, nil
}

// RunInSnapshot passes request to a new process that works on checkout, without the user's forge tokens or SSH agent.
// A failure of the process is reported in the response; an error is an infrastructure failure or a cancellation.
func (a Agent) RunInSnapshot(ctx context.Context, checkout *snapshot.Snapshot, request Request) (Response, error) {
	if a.Preset != "" && len(request.Diff) > maxPresetDiffBytes {
		summary := fmt.Sprintf("the diff is larger than a preset's limit of %d MiB", maxPresetDiffBytes>>20)
		return Response{Status: checks.Blocked, Summary: summary}, nil
	}
	request.applyDefaults(a.Instructions)
	prepare := a.prepareCommand
	if a.Preset != "" {
		prepare = a.preparePreset
	}
	process, err := prepare(ctx, checkout.Dir, request)
	if err != nil {
		return Response{}, err
	}
	if process.cleanUp != nil {
		defer process.cleanUp()
	}
	response, err := a.runProcess(ctx, checkout, process)
	if err != nil {
		return Response{}, err
	}
	response.Summary = checkout.RelativizePaths(response.Summary)
	for i := range response.Findings {
		response.Findings[i].Path = checkout.Rel(response.Findings[i].Path)
	}
	return response, nil
}

func (a Agent) runProcess(ctx context.Context, checkout *snapshot.Snapshot, process invocation) (Response, error) {
	tool := process.tool
	if proc.FindExecutable(tool.Path) == "" {
		return Response{Status: checks.Blocked, Summary: tool.Path + " is not on PATH"}, nil
	}
	stdout := &TailBuffer{Limit: maxStdoutBytes}
	stderr := &TailBuffer{Limit: maxStderrBytes}
	tool.Stdout = stdout
	tool.Stderr = stderr
	tool.Env = append(tool.Env, a.Env...)
	tool.Timeout = cmp.Or(time.Duration(a.Timeout), defaultTimeout)
	exitStatus, err := checkout.Run(ctx, tool)
	switch {
	case ctx.Err() != nil:
		return Response{}, context.Cause(ctx)
	case err != nil:
		return newInconclusiveResponse(fmt.Errorf("the process did not finish: %w", err), "", 0), nil
	case stdout.truncated:
		return newInconclusiveResponse(fmt.Errorf("the output exceeds the limit of %d MiB", maxStdoutBytes>>20), "", 0), nil
	}
	response, err := process.parseOutput(stdout.data)
	exitErr := fmt.Errorf("the process ended with status %d", exitStatus)
	switch {
	case exitStatus != 0 && len(bytes.TrimSpace(stdout.data)) == 0:
		err = exitErr
	case exitStatus != 0 && (err != nil || response.Status == checks.Passed): // a request for changes may have any exit status
		err = errors.Join(exitErr, err)
	}
	if err != nil {
		details := strings.ToValidUTF8(stderr.String(), "") + "\n" + checkout.ExplainRemovedVariable(stderr.String())
		return newInconclusiveResponse(err, details, response.Cost), nil
	}
	return response, nil
}

func newInconclusiveResponse(cause error, details string, cost float64) Response {
	return Response{Status: checks.Inconclusive, Cost: cost, Summary: strings.TrimSpace(cause.Error() + "\n" + details)}
}
