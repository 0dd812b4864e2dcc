package forge

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"

	"github.com/sentinel-gate/sentinel/internal/git"
)

func (c *githubClient) ListReviews(ctx context.Context, pull PullRequest) ([]Review, error) {
	apiReviews, err := collectGitHubPages(func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return c.api.PullRequests.ListReviews(ctx, c.owner, c.repo, pull.Number, &page)
	})
	if err != nil {
		return nil, err
	}
	states := map[string]ReviewState{"APPROVED": ReviewApproved, "CHANGES_REQUESTED": ReviewChangesRequested, "DISMISSED": ReviewDismissed}
	var reviews []Review
	for _, apiReview := range apiReviews {
		state, ok := states[apiReview.GetState()]
		if !ok || apiReview.GetUser() == nil {
			continue
		}
		review := Review{
			ID:     formatID(apiReview.GetID()),
			Author: convertGitHubUser(apiReview.User),
			State:  state,
			Body:   apiReview.GetBody(),
			Time:   apiReview.GetSubmittedAt().Time,
			Commit: parseObjectID(apiReview.GetCommitID()),
		}
		if !review.Author.IsBot {
			review.HasWriteAccess, err = c.HasWriteAccess(ctx, review.Author.Login)
			if err != nil {
				return nil, err
			}
		}
		reviews = append(reviews, review)
	}
	if len(reviews) == 0 {
		return nil, nil
	}
	sortReviewsByTime(reviews)
	if err := c.applyTimeline(ctx, pull, reviews); err != nil {
		return nil, err
	}
	return reviews, nil
}

func convertGitHubUser(user *github.User) Account {
	noReplyEmail := formatID(user.GetID()) + "+" + user.GetLogin() + "@users.noreply.github.com"
	return Account{Login: user.GetLogin(), IsBot: user.GetType() == "Bot", Emails: []string{noReplyEmail}}
}

const githubTimelineField = `timelineItems(first: 100, after: $after,
	itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT, BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]) {
	pageInfo { hasNextPage endCursor }
	nodes {
		__typename
		... on HeadRefForcePushedEvent { createdAt beforeCommit { oid } }
		... on BaseRefChangedEvent { createdAt }
		... on AutomaticBaseChangeSucceededEvent { createdAt }
	}
}`

type githubTimelineEvent struct {
	Type         string `json:"__typename"`
	CreatedAt    time.Time
	BeforeCommit struct{ Oid string }
}

// applyTimeline sets IsRetargeted and corrects Commit in reviews, which must be sorted oldest first.
// After a force-push, GitHub can report the new head as the commit of an earlier review.
func (c *githubClient) applyTimeline(ctx context.Context, pull PullRequest, reviews []Review) error {
	events, err := collectConnection[githubTimelineEvent](ctx, c, pull, githubTimelineField)
	if err != nil {
		return err
	}
	var forcePushes []Push
	var retargetTimes []time.Time
	for _, event := range events {
		if event.Type == "HeadRefForcePushedEvent" {
			forcePushes = append(forcePushes, Push{Before: parseObjectID(event.BeforeCommit.Oid), Time: event.CreatedAt})
		} else {
			retargetTimes = append(retargetTimes, event.CreatedAt)
		}
	}
	var pushLog []Push
	if len(filterPushesSince(forcePushes, reviews[0].Time)) > 0 {
		pushLog, err = c.ListPushes(ctx, pull)
		if err != nil {
			return err
		}
	}
	for i, review := range reviews {
		reviews[i].IsRetargeted = hasEventSince(retargetTimes, review.Time)
		if laterForcePushes := filterPushesSince(forcePushes, review.Time); len(laterForcePushes) > 0 {
			reviews[i].Commit = findReviewedCommit(review, laterForcePushes[0], pushLog)
		}
	}
	return nil
}

func filterPushesSince(pushes []Push, since time.Time) []Push {
	return slices.DeleteFunc(slices.Clone(pushes), func(push Push) bool { return push.Time.Before(since) })
}

// findReviewedCommit returns the head at the time of review, or "" if it cannot be determined. forcePush is
// the first force-push after review. forcePush.Before is not sufficient, since a fast-forward push may precede it.
func findReviewedCommit(review Review, forcePush Push, pushLog []Push) git.ID {
	laterPushes := filterPushesSince(pushLog, review.Time)
	isForcePushLogged := slices.ContainsFunc(laterPushes, func(push Push) bool { return push.Before == forcePush.Before })
	isCommitPushedLater := slices.ContainsFunc(laterPushes, func(push Push) bool { return push.Head == review.Commit })
	switch {
	case isForcePushLogged && isCommitPushedLater:
		return laterPushes[0].Before
	case isForcePushLogged, review.Commit == forcePush.Before:
		return review.Commit
	}
	return ""
}

// ListPushes reads the activity log of the head repository. It returns nil if the token cannot read that log, as for a fork.
func (c *githubClient) ListPushes(ctx context.Context, pull PullRequest) ([]Push, error) {
	owner, repo, ok := strings.Cut(pull.headRepository, "/")
	if !ok {
		return nil, nil
	}
	options := &github.ListRepositoryActivityOptions{Ref: git.BranchPrefix + pull.Branch, Direction: "desc", PerPage: githubPageSize}
	activities, err := collectPages(func(page int) ([]*github.RepositoryActivity, int, error) {
		items, response, err := c.api.Repositories.ListRepositoryActivities(ctx, owner, repo, options)
		if err != nil {
			return nil, 0, err
		}
		options.After = response.After
		if options.After == "" || len(items) == 0 || items[len(items)-1].GetTimestamp().Before(pull.CreatedAt) {
			return items, 0, nil
		}
		return items, page + 1, nil
	})
	if status := HTTPStatus(err); status == http.StatusNotFound || status == http.StatusForbidden {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(activities)
	return mapNonNil(activities, func(activity *github.RepositoryActivity) Push {
		return Push{Before: parseObjectID(activity.Before), Head: parseObjectID(activity.After), Time: activity.GetTimestamp().Time}
	}), nil
}

func (c *githubClient) ListAuthors(ctx context.Context, pull PullRequest) ([]string, error) {
	commits, err := collectGitHubPages(func(page github.ListOptions) ([]*github.RepositoryCommit, *github.Response, error) {
		return c.api.PullRequests.ListCommits(ctx, c.owner, c.repo, pull.Number, &page)
	})
	if err != nil {
		return nil, err
	}
	var logins []string
	for _, commit := range dereferenceAll(commits) {
		if login := commit.GetAuthor().GetLogin(); login != "" && len(commit.Parents) < 2 {
			logins = append(logins, login)
		}
	}
	return logins, nil
}

func (c *githubClient) HasWriteAccess(ctx context.Context, login string) (bool, error) {
	return c.writeAccessCache.getOrLoad(login, func() (bool, error) {
		level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.repo, url.PathEscape(login))
		if HTTPStatus(err) == http.StatusNotFound {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		return level.GetPermission() == "write" || level.GetPermission() == "admin", nil // the maintain role is reported as write
	})
}
