package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
)

// getUser returns the user with this login, or the token's user if login is empty. The ID is 0 if there
// is no such user. It requests the user by id, since list items lack the bot field.
func (c *gitlabClient) getUser(ctx context.Context, login string) (gitlab.User, error) {
	return c.userCache.getOrLoad(login, func() (gitlab.User, error) {
		if login == "" {
			currentUser, _, err := c.api.Users.CurrentUser(gitlab.WithContext(ctx))
			return dereference(currentUser), err
		}
		matches, _, err := c.api.Users.ListUsers(&gitlab.ListUsersOptions{Username: &login}, gitlab.WithContext(ctx))
		if err != nil || len(matches) == 0 {
			return gitlab.User{}, err
		}
		user, _, err := c.api.Users.GetUser(dereference(matches[0]).ID, nil, gitlab.WithContext(ctx))
		return dereference(user), err
	})
}

func (c *gitlabClient) getAccount(ctx context.Context, login string) (Account, error) {
	user, err := c.getUser(ctx, login)
	if err != nil {
		return Account{}, err
	}
	noReplyEmail := fmt.Sprintf("%d-%s@users.noreply.%s", user.ID, login, c.hostname)
	return Account{Login: login, IsBot: user.Bot, Emails: []string{user.PublicEmail, noReplyEmail}}, nil
}

func (c *gitlabClient) HasWriteAccess(ctx context.Context, login string) (bool, error) {
	return c.writeAccessCache.getOrLoad(login, func() (bool, error) {
		user, err := c.getUser(ctx, login)
		if err != nil || user.ID == 0 {
			return false, err
		}
		member, _, err := c.api.ProjectMembers.GetInheritedProjectMember(c.project, user.ID, gitlab.WithContext(ctx))
		if HTTPStatus(err) == http.StatusNotFound {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		return member != nil && member.AccessLevel >= gitlab.DeveloperPermissions && member.State == "active", nil
	})
}

// listDiffVersions returns the diff versions of pull, oldest first. GitLab creates one for each push.
func (c *gitlabClient) listDiffVersions(ctx context.Context, pull PullRequest) ([]gitlab.MergeRequestDiffVersion, error) {
	apiVersions, err := collectGitLabPages(func(page gitlab.ListOptions) ([]*gitlab.MergeRequestDiffVersion, *gitlab.Response, error) {
		options := &gitlab.GetMergeRequestDiffVersionsOptions{ListOptions: page}
		return c.api.MergeRequests.GetMergeRequestDiffVersions(c.project, int64(pull.Number), options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	versions := dereferenceAll(apiVersions)
	slices.SortFunc(versions, func(a, b gitlab.MergeRequestDiffVersion) int { return cmp.Compare(a.ID, b.ID) })
	return versions, nil
}

func (c *gitlabClient) ListPushes(ctx context.Context, pull PullRequest) ([]Push, error) {
	versions, err := c.listDiffVersions(ctx, pull)
	if err != nil {
		return nil, err
	}
	var pushes []Push
	for _, version := range versions {
		pushes = append(pushes, Push{Head: parseObjectID(version.HeadCommitSHA), Time: dereference(version.CreatedAt)})
	}
	return pushes, nil
}

// ListAuthors returns nil, since GitLab's REST API does not link commits to accounts.
func (*gitlabClient) ListAuthors(context.Context, PullRequest) ([]string, error) { return nil, nil }

// listCurrentReviews returns each reviewer's current approval or request for changes; GitLab stores no
// earlier ones. It sets only the login, State and, if GitLab reports it, Time.
func (c *gitlabClient) listCurrentReviews(ctx context.Context, pull PullRequest) ([]Review, error) {
	approvals, _, err := c.api.MergeRequestApprovals.GetConfiguration(c.project, int64(pull.Number), gitlab.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	reviewers, err := collectGitLabPages(func(page gitlab.ListOptions) ([]*gitlab.MergeRequestReviewer, *gitlab.Response, error) {
		pagination := gitlab.WithOffsetPaginationParameters(page.Page)
		return c.api.MergeRequests.GetMergeRequestReviewers(c.project, int64(pull.Number), gitlab.WithContext(ctx), pagination)
	})
	if err != nil {
		return nil, err
	}
	var reviews []Review
	for _, approval := range dereferenceAll(dereference(approvals).ApprovedBy) {
		author := Account{Login: dereference(approval.User).Username}
		reviews = append(reviews, Review{Author: author, State: ReviewApproved, Time: dereference(approval.ApprovedAt)})
	}
	for _, reviewer := range dereferenceAll(reviewers) {
		if reviewer.State != "requested_changes" {
			continue
		}
		login := dereference(reviewer.User).Username
		reviews = slices.DeleteFunc(reviews, func(review Review) bool { return review.Author.Login == login })
		reviews = append(reviews, Review{Author: Account{Login: login}, State: ReviewChangesRequested})
	}
	return slices.DeleteFunc(reviews, func(review Review) bool { return review.Author.Login == "" }), nil
}

// ListReviews sets each review's Commit from the last diff version created before it, by GitLab's
// clock. A GitLab approval has no commit id, and remains after a push.
func (c *gitlabClient) ListReviews(ctx context.Context, pull PullRequest) ([]Review, error) {
	reviews, err := c.listCurrentReviews(ctx, pull)
	if err != nil || len(reviews) == 0 {
		return nil, err
	}
	versions, err := c.listDiffVersions(ctx, pull)
	if err != nil {
		return nil, err
	}
	discussions, err := c.listDiscussions(ctx, pull)
	if err != nil {
		return nil, err
	}
	retargetTimes := findSystemNoteTimes(discussions, "", "changed target branch")
	notePrefixes := map[ReviewState]string{ReviewApproved: "approved this merge request", ReviewChangesRequested: "requested changes"}
	for i := range reviews {
		review := &reviews[i]
		login := review.Author.Login
		if noteTimes := findSystemNoteTimes(discussions, login, notePrefixes[review.State]); review.Time.IsZero() && len(noteTimes) > 0 {
			review.Time = slices.MaxFunc(noteTimes, time.Time.Compare)
		}
		for _, version := range versions {
			if version.CreatedAt != nil && version.CreatedAt.Before(review.Time) {
				review.Commit = parseObjectID(version.HeadCommitSHA)
				review.Base = parseObjectID(version.BaseCommitSHA)
			}
		}
		review.ID = fmt.Sprintf("%s %s %d", login, review.State, review.Time.UnixMilli())
		review.IsRetargeted = hasEventSince(retargetTimes, review.Time)
		review.Author, err = c.getAccount(ctx, login)
		if err != nil {
			return nil, err
		}
		review.HasWriteAccess, err = c.HasWriteAccess(ctx, login)
		if err != nil {
			return nil, err
		}
	}
	sortReviewsByTime(reviews)
	return reviews, nil
}

// findSystemNoteTimes returns the times of the system notes that start with prefix and are by login, or by anyone if login is empty.
func findSystemNoteTimes(discussions []gitlabDiscussion, login, prefix string) []time.Time {
	var times []time.Time
	for _, discussion := range discussions {
		note := discussion.firstNote
		if note.System && strings.HasPrefix(note.Body, prefix) && (login == "" || note.Author.Username == login) {
			times = append(times, dereference(note.CreatedAt))
		}
	}
	return times
}
