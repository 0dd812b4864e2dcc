// Package forge is a client for GitHub, GitLab and Gitea behind one interface.
// docs/forges.md describes how Sentinel uses them.
package forge

import (
	"context"
	"errors"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// Forge is a client for one repository on a forge. A body is Markdown and is sent unchanged,
// so escape untrusted text with text.Markdown. HTTPStatus distinguishes a rejected request
// from one that got no response.
type Forge interface {
	PullRequestService
	ReviewService
	CommentService
	IssueService
	// ListJobs returns the latest result of each CI job for commit.
	ListJobs(ctx context.Context, commit git.ID) (Jobs, error)
}

// PullRequestService lists, creates and merges pull requests, which GitLab calls merge requests.
type PullRequestService interface {
	GetPullRequest(ctx context.Context, number int) (PullRequest, error)
	// ListOpenPullRequests returns the open pull requests from branch, excluding those from forks.
	// If branch is empty, it returns all open pull requests.
	ListOpenPullRequests(ctx context.Context, branch string) ([]PullRequest, error)
	// ListClosedPullRequests returns the merged and closed pull requests from branch, or from any
	// branch if it is empty. It reads only the first page, ordered by the latest update.
	ListClosedPullRequests(ctx context.Context, branch string) ([]PullRequest, error)
	// ListMergedPullRequests returns the merged pull requests that added commit to their target.
	ListMergedPullRequests(ctx context.Context, commit git.ID) ([]PullRequest, error)
	CreatePullRequest(ctx context.Context, options PullRequestOptions) (PullRequest, error)
	// UpdatePullRequest sets a pull request's title, body and target.
	UpdatePullRequest(ctx context.Context, number int, options PullRequestOptions) error
	// RequestReview requests a review of pull from the account login.
	RequestReview(ctx context.Context, pull PullRequest, login string) error
	// SquashMerge merges pull as one commit. It fails if the head is no longer pull.Head.
	SquashMerge(ctx context.Context, pull PullRequest, message string) error
}

// ReviewService reads a pull request's reviews, and the data that determines whether they count.
type ReviewService interface {
	// ListReviews returns the approvals and requests for changes, oldest first.
	ListReviews(ctx context.Context, pull PullRequest) ([]Review, error)
	// ListPushes returns the pushes to pull that the forge has logged, oldest first.
	ListPushes(ctx context.Context, pull PullRequest) ([]Push, error)
	// ListAuthors returns the logins that the forge links to the non-merge commits of pull.
	ListAuthors(ctx context.Context, pull PullRequest) ([]string, error)
	// HasWriteAccess reports whether the account login exists and has write access.
	HasWriteAccess(ctx context.Context, login string) (bool, error)
}

// CommentService reads and writes a pull request's comments.
type CommentService interface {
	ListThreads(ctx context.Context, pull PullRequest) ([]Thread, error)
	// CreateThread comments on a line that pull.Head adds. It returns ErrUnsupported if the forge rejects position.
	CreateThread(ctx context.Context, pull PullRequest, position DiffPosition, body string) error
	// SetThreadResolved resolves or reopens thread. It returns ErrUnsupported if the API or the token does not allow it.
	SetThreadResolved(ctx context.Context, pull PullRequest, thread Thread, resolved bool) error
	// ListComments returns the comments that belong to no thread.
	ListComments(ctx context.Context, pull PullRequest) ([]Comment, error)
	CreateComment(ctx context.Context, pull PullRequest, body string) error
	UpdateComment(ctx context.Context, pull PullRequest, comment Comment, body string) error
}

// IssueService reads and writes issues.
type IssueService interface {
	GetIssue(ctx context.Context, number int) (Issue, error)
	CreateIssue(ctx context.Context, title, body string) (Issue, error)
	SetIssueBody(ctx context.Context, number int, body string) error
}

// ErrUnsupported means that the forge's API, or the token, does not allow an operation.
var ErrUnsupported = errors.New("the forge does not support this operation")

// EnsurePullRequest returns the open pull request from options.Branch to options.Target, and creates it if there is none.
func EnsurePullRequest(ctx context.Context, service PullRequestService, options PullRequestOptions) (PullRequest, error) {
	openPulls, err := service.ListOpenPullRequests(ctx, options.Branch)
	if err != nil {
		return PullRequest{}, err
	}
	for _, pull := range openPulls {
		if pull.Target == options.Target {
			return pull, nil
		}
	}
	return service.CreatePullRequest(ctx, options)
}
