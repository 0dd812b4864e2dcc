package forge

import (
	"context"
	"net/http"

	"github.com/google/go-github/v93/github"
)

const (
	githubCommentSelection = `fullDatabaseId body viewerDidAuthor author { __typename login }`
	githubCommentsField    = `comments(first: 100, after: $after) {
		pageInfo { hasNextPage endCursor }
		nodes { ` + githubCommentSelection + ` }
	}`
	githubThreadsField = `reviewThreads(first: 100, after: $after) {
		pageInfo { hasNextPage endCursor }
		nodes { id isResolved path line comments(first: 1) { nodes { state ` + githubCommentSelection + ` } } }
	}`
)

type githubComment struct {
	ID              int64 `json:"fullDatabaseId,string"`
	Body, State     string
	ViewerDidAuthor bool
	Author          struct {
		Type  string `json:"__typename"`
		Login string
	}
}

type githubThread struct {
	ID, Path   string
	IsResolved bool
	Line       int
	Comments   struct{ Nodes []githubComment }
}

func convertGitHubComment(comment *githubComment) Comment {
	author := Account{Login: comment.Author.Login, IsBot: comment.Author.Type == "Bot"}
	return Comment{ID: comment.ID, Author: author, IsFromCurrentUser: comment.ViewerDidAuthor, Body: comment.Body}
}

func (c *githubClient) ListThreads(ctx context.Context, pull PullRequest) ([]Thread, error) {
	apiThreads, err := collectConnection[githubThread](ctx, c, pull, githubThreadsField)
	if err != nil {
		return nil, err
	}
	var threads []Thread
	for _, thread := range apiThreads {
		if len(thread.Comments.Nodes) == 0 || thread.Comments.Nodes[0].State == "PENDING" {
			continue
		}
		comment := convertGitHubComment(&thread.Comments.Nodes[0])
		comment.isInThread = true
		threads = append(threads, Thread{
			Comment: comment, Path: thread.Path, Line: thread.Line, IsResolved: thread.IsResolved, threadID: thread.ID,
		})
	}
	return threads, nil
}

func (c *githubClient) CreateThread(ctx context.Context, pull PullRequest, position DiffPosition, body string) error {
	_, _, err := c.api.PullRequests.CreateComment(ctx, c.owner, c.repo, pull.Number, github.CreatePullRequestCommentRequest{
		Body: body, CommitID: string(pull.Head), Path: position.Path, Line: &position.Line, Side: new("RIGHT"),
	})
	return wrapUnsupported(err, http.StatusUnprocessableEntity)
}

func (c *githubClient) SetThreadResolved(ctx context.Context, _ PullRequest, thread Thread, resolved bool) error {
	mutationName := "unresolveReviewThread"
	if resolved {
		mutationName = "resolveReviewThread"
	}
	mutation := `mutation($id: ID!) { ` + mutationName + `(input: {threadId: $id}) { thread { id } } }`
	return c.runGraphQL(ctx, mutation, graphQLVariables{ID: thread.threadID}, &struct{}{})
}

func (c *githubClient) ListComments(ctx context.Context, pull PullRequest) ([]Comment, error) {
	apiComments, err := collectConnection[*githubComment](ctx, c, pull, githubCommentsField)
	if err != nil {
		return nil, err
	}
	return mapNonNil(apiComments, convertGitHubComment), nil
}

func (c *githubClient) CreateComment(ctx context.Context, pull PullRequest, body string) error {
	_, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.repo, pull.Number, github.IssueCommentRequest{Body: body})
	return err
}

func (c *githubClient) UpdateComment(ctx context.Context, _ PullRequest, comment Comment, body string) error {
	if comment.isInThread {
		_, _, err := c.api.PullRequests.UpdateComment(ctx, c.owner, c.repo, comment.ID, github.UpdatePullRequestCommentRequest{Body: body})
		return err
	}
	_, _, err := c.api.Issues.UpdateComment(ctx, c.owner, c.repo, comment.ID, github.IssueCommentRequest{Body: body})
	return err
}
