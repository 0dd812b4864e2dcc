package forge

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

const (
	gitlabPageSize            = 100
	gitlabMaxMergeStatusPolls = 10
)

// gitlabClient implements Forge with GitLab's REST API.
type gitlabClient struct {
	api              *gitlab.Client
	project          string
	hostname         string
	userCache        loginCache[gitlab.User]
	writeAccessCache loginCache[bool]
}

// noopLimiter disables the library's rate limiter, since transport handles rate limits.
type noopLimiter struct{}

func (noopLimiter) Wait(context.Context) error { return nil }

// noopAuthSource stops the library from sending an empty token header in addition to the header of transport.
type noopAuthSource struct{}

func (noopAuthSource) Init(context.Context, *gitlab.Client) error { return nil }

func (noopAuthSource) Header(context.Context) (key, value string, err error) {
	return "Accept", "application/json", nil
}

func newGitLabClient(site Site, t *transport) (Forge, error) {
	api, err := gitlab.NewAuthSourceClient(noopAuthSource{}, gitlab.WithBaseURL(site.URL.String()),
		gitlab.WithHTTPClient(t.newHTTPClient()), gitlab.WithoutRetries(), gitlab.WithCustomLimiter(noopLimiter{}))
	if err != nil {
		return nil, err
	}
	return &gitlabClient{
		api:              api,
		project:          site.Project,
		hostname:         site.URL.Hostname(),
		userCache:        loginCache[gitlab.User]{},
		writeAccessCache: loginCache[bool]{},
	}, nil
}

func collectGitLabPages[T any](getPage func(gitlab.ListOptions) ([]T, *gitlab.Response, error)) ([]T, error) {
	return collectPages(func(page int) ([]T, int, error) {
		items, response, err := getPage(gitlab.ListOptions{Page: int64(page), PerPage: gitlabPageSize})
		if err != nil {
			return nil, 0, err
		}
		return items, int(response.NextPage), nil
	})
}

func convertMergeRequest(mergeRequest *gitlab.BasicMergeRequest) PullRequest {
	pull := PullRequest{
		Number:     int(mergeRequest.IID),
		URL:        mergeRequest.WebURL,
		Title:      mergeRequest.Title,
		Body:       mergeRequest.Description,
		Author:     dereference(mergeRequest.Author).Username,
		Branch:     mergeRequest.SourceBranch,
		IsFromFork: mergeRequest.SourceProjectID != mergeRequest.TargetProjectID,
		Target:     mergeRequest.TargetBranch,
		Head:       parseObjectID(mergeRequest.SHA),
		IsOpen:     mergeRequest.State == "opened" || mergeRequest.State == "locked", // the state is locked during the merge
		CreatedAt:  dereference(mergeRequest.CreatedAt),
	}
	if mergeRequest.State == "merged" {
		pull.MergedAt = dereference(cmp.Or(mergeRequest.MergedAt, mergeRequest.UpdatedAt))
		pull.MergeCommit = parseObjectID(cmp.Or(mergeRequest.MergeCommitSHA, mergeRequest.SquashCommitSHA, mergeRequest.SHA))
	}
	return pull
}

func (c *gitlabClient) getMergeRequest(ctx context.Context, number int) (gitlab.MergeRequest, error) {
	mergeRequest, _, err := c.api.MergeRequests.GetMergeRequest(c.project, int64(number), nil, gitlab.WithContext(ctx))
	if err != nil {
		return gitlab.MergeRequest{}, err
	}
	return dereference(mergeRequest), nil
}

func (c *gitlabClient) GetPullRequest(ctx context.Context, number int) (PullRequest, error) {
	mergeRequest, err := c.getMergeRequest(ctx, number)
	if err != nil {
		return PullRequest{}, err
	}
	pull := convertMergeRequest(&mergeRequest.BasicMergeRequest)
	pull.Base = parseObjectID(mergeRequest.DiffRefs.BaseSha)
	return pull, nil
}

// listMergeRequests returns one page of the merge requests from branch, or from any branch if it is empty.
func (c *gitlabClient) listMergeRequests(
	ctx context.Context, branch string, options gitlab.ListProjectMergeRequestsOptions,
) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
	if branch != "" {
		options.SourceBranch = &branch
	}
	return c.api.MergeRequests.ListProjectMergeRequests(c.project, &options, gitlab.WithContext(ctx))
}

func (c *gitlabClient) ListOpenPullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	mergeRequests, err := collectGitLabPages(func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		return c.listMergeRequests(ctx, branch, gitlab.ListProjectMergeRequestsOptions{ListOptions: page, State: new("opened"), Sort: new("asc")})
	})
	if err != nil {
		return nil, err
	}
	return filterByBranch(mapNonNil(mergeRequests, convertMergeRequest), branch), nil
}

func (c *gitlabClient) ListClosedPullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	mergeRequests, _, err := c.listMergeRequests(ctx, branch, gitlab.ListProjectMergeRequestsOptions{
		ListOptions: gitlab.ListOptions{PerPage: gitlabPageSize}, State: new("all"), OrderBy: new("updated_at"),
	})
	if err != nil {
		return nil, err
	}
	pulls := filterByBranch(mapNonNil(mergeRequests, convertMergeRequest), branch)
	return slices.DeleteFunc(pulls, func(pull PullRequest) bool { return pull.IsOpen }), nil
}

func (c *gitlabClient) ListMergedPullRequests(ctx context.Context, commit git.ID) ([]PullRequest, error) {
	mergeRequests, err := collectGitLabPages(func(page gitlab.ListOptions) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		pagination := gitlab.WithOffsetPaginationParameters(page.Page)
		return c.api.Commits.ListMergeRequestsByCommit(c.project, string(commit), gitlab.WithContext(ctx), pagination)
	})
	if HTTPStatus(err) == http.StatusNotFound {
		return nil, nil // commit has not been pushed
	}
	if err != nil {
		return nil, err
	}
	pulls := filterMerged(mapNonNil(mergeRequests, convertMergeRequest))
	for i := range pulls {
		pulls[i], err = c.GetPullRequest(ctx, pulls[i].Number) // a list item has no Base
		if err != nil {
			return nil, err
		}
	}
	return pulls, nil
}

func (c *gitlabClient) CreatePullRequest(ctx context.Context, options PullRequestOptions) (PullRequest, error) {
	request := &gitlab.CreateMergeRequestOptions{
		Title: &options.Title, Description: &options.Body, SourceBranch: &options.Branch, TargetBranch: &options.Target,
	}
	mergeRequest, _, err := c.api.MergeRequests.CreateMergeRequest(c.project, request, gitlab.WithContext(ctx))
	if err != nil {
		return PullRequest{}, err
	}
	return convertMergeRequest(new(dereference(mergeRequest).BasicMergeRequest)), nil
}

func (c *gitlabClient) UpdatePullRequest(ctx context.Context, number int, options PullRequestOptions) error {
	request := &gitlab.UpdateMergeRequestOptions{Title: &options.Title, Description: &options.Body, TargetBranch: &options.Target}
	_, _, err := c.api.MergeRequests.UpdateMergeRequest(c.project, int64(number), request, gitlab.WithContext(ctx))
	return err
}

// RequestReview also sends the existing reviewers, since GitLab replaces the list.
func (c *gitlabClient) RequestReview(ctx context.Context, pull PullRequest, login string) error {
	user, err := c.getUser(ctx, login)
	if err != nil {
		return err
	}
	if user.ID == 0 {
		return problem.Usagef("the forge has no account %s", login)
	}
	mergeRequest, err := c.getMergeRequest(ctx, pull.Number)
	if err != nil {
		return err
	}
	reviewerIDs := mapNonNil(mergeRequest.Reviewers, func(reviewer *gitlab.BasicUser) int64 { return reviewer.ID })
	if slices.Contains(reviewerIDs, user.ID) {
		return nil
	}
	request := &gitlab.UpdateMergeRequestOptions{ReviewerIDs: new(append(reviewerIDs, user.ID))}
	_, _, err = c.api.MergeRequests.UpdateMergeRequest(c.project, mergeRequest.IID, request, gitlab.WithContext(ctx))
	return err
}

func (c *gitlabClient) SquashMerge(ctx context.Context, pull PullRequest, message string) error {
	if err := c.waitForMergeStatus(ctx, pull.Number); err != nil {
		return err
	}
	// Unless the project merges by fast-forward, GitLab adds a merge commit on top of the squash commit.
	request := &gitlab.AcceptMergeRequestOptions{
		SHA: new(string(pull.Head)), Squash: new(true), SquashCommitMessage: &message, MergeCommitMessage: &message,
	}
	_, _, err := c.api.MergeRequests.AcceptMergeRequest(c.project, int64(pull.Number), request, gitlab.WithContext(ctx))
	return err
}

// waitForMergeStatus polls, up to gitlabMaxMergeStatusPolls times, until the mergeability check that follows a push has finished.
func (c *gitlabClient) waitForMergeStatus(ctx context.Context, number int) error {
	for range gitlabMaxMergeStatusPolls {
		mergeRequest, err := c.getMergeRequest(ctx, number)
		if err != nil {
			return err
		}
		if !slices.Contains([]string{"checking", "unchecked", "preparing", "approvals_syncing"}, mergeRequest.DetailedMergeStatus) {
			return nil
		}
		if err := Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	return nil
}

func convertGitLabIssue(issue gitlab.Issue) Issue {
	return Issue{
		Number: int(issue.IID),
		URL:    issue.WebURL,
		Title:  issue.Title,
		Body:   issue.Description,
		Author: dereference(issue.Author).Username,
		IsOpen: issue.State == "opened",
	}
}

func (c *gitlabClient) GetIssue(ctx context.Context, number int) (Issue, error) {
	issue, _, err := c.api.Issues.GetIssue(c.project, int64(number), gitlab.WithContext(ctx))
	if err != nil {
		return Issue{}, err
	}
	return convertGitLabIssue(dereference(issue)), nil
}

func (c *gitlabClient) CreateIssue(ctx context.Context, title, body string) (Issue, error) {
	issue, _, err := c.api.Issues.CreateIssue(c.project, &gitlab.CreateIssueOptions{Title: &title, Description: &body}, gitlab.WithContext(ctx))
	if err != nil {
		return Issue{}, err
	}
	return convertGitLabIssue(dereference(issue)), nil
}

func (c *gitlabClient) SetIssueBody(ctx context.Context, number int, body string) error {
	_, _, err := c.api.Issues.UpdateIssue(c.project, int64(number), &gitlab.UpdateIssueOptions{Description: &body}, gitlab.WithContext(ctx))
	return err
}

func (c *gitlabClient) ListJobs(ctx context.Context, commit git.ID) (Jobs, error) {
	apiStatuses, err := collectGitLabPages(func(page gitlab.ListOptions) ([]*gitlab.CommitStatus, *gitlab.Response, error) {
		options := &gitlab.GetCommitStatusesOptions{ListOptions: page}
		return c.api.Commits.GetCommitStatuses(c.project, string(commit), options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	statuses := dereferenceAll(apiStatuses)
	slices.SortFunc(statuses, func(a, b gitlab.CommitStatus) int { return cmp.Compare(b.ID, a.ID) })
	var jobs Jobs
	for _, status := range statuses {
		job := Job{Name: status.Name, URL: status.TargetURL, Summary: status.Description, Status: parseJobStatus(status.Status)}
		if status.AllowFailure && (job.Status == JobFailed || status.Status == "manual") {
			job.Status = JobSucceeded
		}
		jobs = append(jobs, job)
	}
	return filterLatestJobs(jobs), nil
}
