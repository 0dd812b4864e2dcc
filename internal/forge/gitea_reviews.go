package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"
)

// convertGiteaUser treats an account without a positive id as a bot: the Actions user, or a deleted user.
func convertGiteaUser(apiUser *gitea.User) Account {
	user := dereference(apiUser)
	return Account{Login: user.UserName, Emails: []string{user.Email}, IsBot: user.ID <= 0}
}

// listAPIReviews returns the reviews of pull in every state, including drafts and review requests.
func (c *giteaClient) listAPIReviews(ctx context.Context, pull PullRequest) ([]gitea.PullReview, error) {
	apiReviews, err := collectGiteaPages(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return c.newAPI(ctx).ListPullReviews(c.owner, c.repo, int64(pull.Number), gitea.ListPullReviewsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	return dereferenceAll(apiReviews), nil
}

func (c *giteaClient) ListReviews(ctx context.Context, pull PullRequest) ([]Review, error) {
	apiReviews, err := c.listAPIReviews(ctx, pull)
	if err != nil {
		return nil, err
	}
	// Gitea sets Official only on an eligible reviewer's latest review or review request.
	officialLogins := map[string]bool{}
	for _, apiReview := range apiReviews {
		if apiReview.Official {
			officialLogins[dereference(apiReview.Reviewer).UserName] = true
		}
	}
	states := map[gitea.ReviewStateType]ReviewState{
		gitea.ReviewStateApproved:       ReviewApproved,
		gitea.ReviewStateRequestChanges: ReviewChangesRequested,
	}
	var reviews []Review
	for _, apiReview := range apiReviews {
		state, ok := states[apiReview.State]
		if !ok || apiReview.Reviewer == nil {
			continue
		}
		review := Review{
			ID:     formatID(apiReview.ID),
			Author: convertGiteaUser(apiReview.Reviewer),
			State:  state,
			Body:   apiReview.Body,
			Time:   apiReview.Submitted,
			Commit: parseObjectID(apiReview.CommitID),
		}
		review.HasWriteAccess, err = c.HasWriteAccess(ctx, review.Author.Login)
		if err != nil {
			return nil, err
		}
		if c.usesAssigneeFallback && state == ReviewApproved && !officialLogins[review.Author.Login] {
			review.HasWriteAccess = false
		}
		if apiReview.Dismissed {
			review.State = ReviewDismissed
		}
		reviews = append(reviews, review)
	}
	if len(reviews) == 0 {
		return nil, nil
	}
	events, err := c.listTimelineEvents(ctx, pull)
	if err != nil {
		return nil, err
	}
	for i := range reviews {
		applyGiteaTimeline(&reviews[i], events)
	}
	sortReviewsByTime(reviews)
	return reviews, nil
}

// giteaTimelineEvent replaces the SDK's type, which cannot decode an event that has a label.
type giteaTimelineEvent struct {
	ID        int64     `json:"id"`
	Type      string    `json:"type"`
	Body      string    `json:"body"`
	ReviewID  int64     `json:"review_id"`
	CreatedAt time.Time `json:"created_at"`
}

// applyGiteaTimeline sets Time and IsRetargeted of review from events. The time in
// Gitea's review object is when its draft was created, not when it was submitted.
func applyGiteaTimeline(review *Review, events []giteaTimelineEvent) {
	reviewIndex := slices.IndexFunc(events, func(event giteaTimelineEvent) bool {
		return event.Type == "review" && formatID(event.ReviewID) == review.ID
	})
	if reviewIndex >= 0 {
		review.Time = events[reviewIndex].CreatedAt
	}
	laterEvents := events[reviewIndex+1:]
	review.IsRetargeted = slices.ContainsFunc(laterEvents, func(event giteaTimelineEvent) bool { return event.Type == "change_target_branch" })
}

// listTimelineEvents requests page 0 first, which is the complete list if the server allows it. Gitea
// removes line comments after pagination, so a numbered page can be empty without being the last.
func (c *giteaClient) listTimelineEvents(ctx context.Context, pull PullRequest) ([]giteaTimelineEvent, error) {
	seenIDs := map[int64]bool{}
	events, err := collectPages(func(page int) ([]giteaTimelineEvent, int, error) {
		requestedPage := page
		if page == 1 {
			requestedPage = 0
		}
		var items []giteaTimelineEvent
		path := fmt.Sprintf("issues/%d/timeline?page=%d&limit=%d", pull.Number, requestedPage, giteaPageSize)
		if err := c.getJSON(ctx, path, &items); err != nil {
			return nil, 0, err
		}
		items = slices.DeleteFunc(items, func(event giteaTimelineEvent) bool { return seenIDs[event.ID] })
		if len(items) == 0 {
			return nil, 0, nil
		}
		for _, event := range items {
			seenIDs[event.ID] = true
		}
		return items, page + 1, nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(events, func(a, b giteaTimelineEvent) int { return cmp.Compare(a.ID, b.ID) })
	return events, nil
}

func (c *giteaClient) ListPushes(ctx context.Context, pull PullRequest) ([]Push, error) {
	events, err := c.listTimelineEvents(ctx, pull)
	if err != nil {
		return nil, err
	}
	var pushes []Push
	for _, event := range events {
		var payload struct {
			CommitIDs []string `json:"commit_ids"`
		}
		if event.Type == "pull_push" && json.Unmarshal([]byte(event.Body), &payload) == nil && len(payload.CommitIDs) > 0 {
			pushes = append(pushes, Push{Head: parseObjectID(payload.CommitIDs[len(payload.CommitIDs)-1]), Time: event.CreatedAt})
		}
	}
	return pushes, nil
}

func (c *giteaClient) ListAuthors(ctx context.Context, pull PullRequest) ([]string, error) {
	commits, err := collectGiteaPages(func(page gitea.ListOptions) ([]*gitea.Commit, *gitea.Response, error) {
		return c.newAPI(ctx).ListPullRequestCommits(c.owner, c.repo, int64(pull.Number), gitea.ListPullRequestCommitsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	var logins []string
	for _, commit := range dereferenceAll(commits) {
		if commit.Author != nil && len(commit.Parents) < 2 {
			logins = append(logins, commit.Author.UserName)
		}
	}
	return logins, nil
}

// HasWriteAccess falls back to the list of assignees, since only an administrator may read permissions.
func (c *giteaClient) HasWriteAccess(ctx context.Context, login string) (bool, error) {
	return c.writeAccessCache.getOrLoad(login, func() (bool, error) {
		if c.usesAssigneeFallback {
			return c.isAssignee(ctx, login)
		}
		result, _, err := c.newAPI(ctx).CollaboratorPermission(c.owner, c.repo, login)
		switch {
		case HTTPStatus(err) == http.StatusForbidden:
			c.usesAssigneeFallback = true
			return c.isAssignee(ctx, login)
		case HTTPStatus(err) == http.StatusNotFound:
			return false, nil
		case err != nil:
			return false, err
		}
		writeModes := []gitea.AccessMode{gitea.AccessModeWrite, gitea.AccessModeAdmin, gitea.AccessModeOwner}
		return slices.Contains(writeModes, dereference(result).Permission), nil
	})
}

// isAssignee reports whether login can be assigned to an issue. Besides the accounts with
// write access, that includes the members of teams that can only read pull requests.
func (c *giteaClient) isAssignee(ctx context.Context, login string) (bool, error) {
	users, _, err := c.newAPI(ctx).GetAssignees(c.owner, c.repo)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(users, func(user *gitea.User) bool { return strings.EqualFold(dereference(user).UserName, login) }), nil
}
