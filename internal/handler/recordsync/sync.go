// Package recordsync handles `sentinel sync`.
package recordsync

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Result is the outcome of Run.
type Result struct {
	Version int    `json:"version"`
	Remote  string `json:"remote"`
	Sent    bool   `json:"sent"`
}

// Run fetches the remote's records, and sends those of branch and of the changes that the remote has.
// An empty branch means the current one.
func Run(ctx context.Context, env session.Env, branch string) (Result, error) {
	opened, err := env.Open(ctx, session.Options{Network: session.Online})
	if err != nil {
		return Result{}, err
	}
	effective, err := opened.Resolver.LoadDefaultRules(ctx)
	if err != nil {
		return Result{}, err
	}
	records, err := opened.Resolver.OpenRecords(ctx, effective)
	if err != nil {
		return Result{}, err
	}
	if !opened.Resolver.IsOnline() {
		return Result{Version: 1}, nil
	}
	selection, err := selectBranchRecords(ctx, opened, branch)
	if err != nil {
		return Result{}, err
	}
	if err := records.SelectPublished(ctx, opened.View, &selection); err != nil {
		return Result{}, err
	}
	published, err := opened.PublishRecords(ctx, effective, selection)
	if err != nil {
		return Result{}, err
	}
	return Result{Version: 1, Remote: opened.View.Name, Sent: published.Sent}, nil
}

func selectBranchRecords(ctx context.Context, opened *session.Session, branch string) (review.Selection, error) {
	spec, err := opened.Resolver.ParseSpec(ctx, branch, "")
	if err != nil && branch != "" { // the current branch can have no commit yet
		return review.Selection{}, err
	}
	if spec.Head != "" {
		if subject, err := opened.LoadChange(ctx, spec); err == nil {
			return subject.SelectRecords(), nil
		}
	}
	// Without a target, the records can still be selected by the branch name.
	return review.Selection{Branches: spec.BranchNames}, nil
}
