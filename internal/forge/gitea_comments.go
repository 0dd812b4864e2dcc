package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"code.gitea.io/sdk/gitea"
)

// newComment builds a Comment. IsFromCurrentUser is false unless loadCurrentUser has succeeded.
func (c *giteaClient) newComment(id int64, author *gitea.User, body string) Comment {
	isFromCurrentUser := c.currentUserID != 0 && dereference(author).ID == c.currentUserID
	return Comment{ID: id, Author: convertGiteaUser(author), IsFromCurrentUser: isFromCurrentUser, Body: body}
}

// loadCurrentUser sets currentUserID. It fails with HTTP 403 if the token lacks the read:user scope. Such
// a token can list threads but cannot create one, since it could not identify its own comments later.
func (c *giteaClient) loadCurrentUser(ctx context.Context) error {
	if c.currentUserID != 0 {
		return nil
	}
	user, _, err := c.newAPI(ctx).GetMyUserInfo()
	if err != nil {
		return err
	}
	c.currentUserID = dereference(user).ID
	return nil
}

func (c *giteaClient) ListThreads(ctx context.Context, pull PullRequest) ([]Thread, error) {
	reviews, err := c.listAPIReviews(ctx, pull)
	if err != nil {
		return nil, err
	}
	reviews = slices.DeleteFunc(reviews, func(review gitea.PullReview) bool {
		return review.CodeCommentsCount == 0 || review.State == gitea.ReviewStatePending
	})
	if len(reviews) == 0 {
		return nil, nil
	}
	if err := c.loadCurrentUser(ctx); err != nil && HTTPStatus(err) != http.StatusForbidden {
		return nil, err
	}
	var threads []Thread
	for _, review := range reviews {
		comments, _, err := c.newAPI(ctx).ListPullReviewComments(c.owner, c.repo, int64(pull.Number), review.ID)
		if err != nil {
			return nil, err
		}
		threads = append(threads, c.groupIntoThreads(dereferenceAll(comments))...)
	}
	return threads, nil
}

// groupIntoThreads returns a thread for the first of one review's comments on each line. Later comments on that line are replies.
func (c *giteaClient) groupIntoThreads(comments []gitea.PullReviewComment) []Thread {
	slices.SortFunc(comments, func(a, b gitea.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	var threads []Thread
	seenPositions := map[string]bool{}
	for _, comment := range comments {
		position := fmt.Sprintln(comment.LineNum, comment.OldLineNum, comment.Path)
		if seenPositions[position] {
			continue
		}
		seenPositions[position] = true
		threads = append(threads, Thread{
			Comment:    c.newComment(comment.ID, comment.Reviewer, comment.Body),
			Path:       comment.Path,
			Line:       int(comment.LineNum),
			IsResolved: dereference(comment.Resolver).ID != 0,
		})
	}
	return threads
}

func (c *giteaClient) CreateThread(ctx context.Context, pull PullRequest, position DiffPosition, body string) error {
	reviews, err := c.listAPIReviews(ctx, pull)
	if err != nil {
		return err
	}
	if err := c.loadCurrentUser(ctx); err != nil {
		return err
	}
	hasDraftReview := slices.ContainsFunc(reviews, func(review gitea.PullReview) bool {
		return review.State == gitea.ReviewStatePending && dereference(review.Reviewer).ID == c.currentUserID
	})
	if hasDraftReview {
		return ErrUnsupported // the request would also submit the current user's draft
	}
	_, _, err = c.newAPI(ctx).CreatePullReview(c.owner, c.repo, int64(pull.Number), gitea.CreatePullReviewOptions{
		State:    gitea.ReviewStateComment,
		CommitID: string(pull.Head),
		Comments: []gitea.CreatePullReviewComment{{Path: position.Path, NewLineNum: int64(position.Line), Body: body}},
	})
	return err
}

func (c *giteaClient) SetThreadResolved(ctx context.Context, _ PullRequest, thread Thread, resolved bool) error {
	updateThread := c.newAPI(ctx).UnresolvePullReviewComment
	if resolved {
		updateThread = c.newAPI(ctx).ResolvePullReviewComment
	}
	_, err := updateThread(c.owner, c.repo, thread.ID)
	if status := HTTPStatus(err); status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
		return ErrUnsupported // Gitea 1.26 added these endpoints
	}
	return err
}

func (c *giteaClient) ListComments(ctx context.Context, pull PullRequest) ([]Comment, error) {
	if err := c.loadCurrentUser(ctx); err != nil {
		return nil, err
	}
	// This endpoint is not paginated.
	comments, _, err := c.newAPI(ctx).ListIssueComments(c.owner, c.repo, int64(pull.Number), gitea.ListIssueCommentOptions{})
	if err != nil {
		return nil, err
	}
	return mapNonNil(comments, func(comment *gitea.Comment) Comment { return c.newComment(comment.ID, comment.Poster, comment.Body) }), nil
}

func (c *giteaClient) CreateComment(ctx context.Context, pull PullRequest, body string) error {
	_, _, err := c.newAPI(ctx).CreateIssueComment(c.owner, c.repo, int64(pull.Number), gitea.CreateIssueCommentOption{Body: body})
	return err
}

func (c *giteaClient) UpdateComment(ctx context.Context, _ PullRequest, comment Comment, body string) error {
	_, _, err := c.newAPI(ctx).EditIssueComment(c.owner, c.repo, comment.ID, gitea.EditIssueCommentOption{Body: body})
	return err
}
