package forge

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v93/github"

	"github.com/sentinel-gate/sentinel/internal/git"
)

const githubPageSize = 100

// githubClient implements Forge with GitHub's REST and GraphQL APIs.
type githubClient struct {
	api              *github.Client
	graphQLURL       string
	owner, repo      string
	writeAccessCache loginCache[bool]
}

func newGitHubClient(site Site, t *transport) (Forge, error) {
	restURL := site.URL.String() + "/api/v3/"
	graphQLURL := site.URL.String() + "/api/graphql"
	if host := strings.ToLower(site.URL.Host); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		t.origin = &url.URL{Scheme: "https", Host: "api." + host}
		restURL = t.origin.String() + "/"
		graphQLURL = t.origin.String() + "/graphql"
	}
	api, err := github.NewClient(
		github.WithHTTPClient(t.newHTTPClient()), github.WithURLs(&restURL, nil), github.WithDisableRateLimitCheck())
	if err != nil {
		return nil, err
	}
	owner, repo, _ := strings.Cut(site.Project, "/")
	return &githubClient{api: api, graphQLURL: graphQLURL, owner: owner, repo: repo, writeAccessCache: loginCache[bool]{}}, nil
}

func collectGitHubPages[T any](getPage func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	return collectPages(func(page int) ([]T, int, error) {
		items, response, err := getPage(github.ListOptions{Page: page, PerPage: githubPageSize})
		if err != nil {
			return nil, 0, err
		}
		return items, response.NextPage, nil
	})
}

func convertGitHubPullRequest(apiPull *github.PullRequest) PullRequest {
	head, base := apiPull.GetHead(), apiPull.GetBase()
	pull := PullRequest{
		Number:         apiPull.GetNumber(),
		URL:            apiPull.GetHTMLURL(),
		Title:          apiPull.GetTitle(),
		Body:           apiPull.GetBody(),
		Author:         apiPull.GetUser().GetLogin(),
		Branch:         head.GetRef(),
		IsFromFork:     head.GetRepo().GetID() != base.GetRepo().GetID(),
		Target:         base.GetRef(),
		Head:           parseObjectID(head.GetSHA()),
		Base:           parseObjectID(base.GetSHA()),
		IsOpen:         apiPull.GetState() == "open",
		CreatedAt:      apiPull.GetCreatedAt().Time,
		MergedAt:       apiPull.GetMergedAt().Time,
		headRepository: head.GetRepo().GetFullName(),
	}
	if !pull.MergedAt.IsZero() { // before the merge, merge_commit_sha is a test merge
		pull.MergeCommit = parseObjectID(apiPull.GetMergeCommitSHA())
	}
	return pull
}

func (c *githubClient) GetPullRequest(ctx context.Context, number int) (PullRequest, error) {
	apiPull, _, err := c.api.PullRequests.Get(ctx, c.owner, c.repo, number)
	if err != nil {
		return PullRequest{}, err
	}
	return convertGitHubPullRequest(apiPull), nil
}

// formatHeadFilter returns the head parameter that selects the pull requests from branch, or "" if branch is empty.
func (c *githubClient) formatHeadFilter(branch string) string {
	if branch == "" {
		return ""
	}
	return c.owner + ":" + branch
}

func (c *githubClient) ListOpenPullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	apiPulls, err := collectGitHubPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		options := &github.PullRequestListOptions{Head: c.formatHeadFilter(branch), State: "open", Direction: "asc", ListOptions: page}
		return c.api.PullRequests.List(ctx, c.owner, c.repo, options)
	})
	if err != nil {
		return nil, err
	}
	return filterByBranch(mapNonNil(apiPulls, convertGitHubPullRequest), branch), nil
}

func (c *githubClient) ListClosedPullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	apiPulls, _, err := c.api.PullRequests.List(ctx, c.owner, c.repo, &github.PullRequestListOptions{
		Head:        c.formatHeadFilter(branch),
		State:       "closed",
		Sort:        "updated",
		Direction:   "desc",
		ListOptions: github.ListOptions{PerPage: githubPageSize},
	})
	if err != nil {
		return nil, err
	}
	return filterByBranch(mapNonNil(apiPulls, convertGitHubPullRequest), branch), nil
}

func (c *githubClient) ListMergedPullRequests(ctx context.Context, commit git.ID) ([]PullRequest, error) {
	apiPulls, err := collectGitHubPages(func(page github.ListOptions) ([]*github.PullRequest, *github.Response, error) {
		return c.api.PullRequests.ListPullRequestsWithCommit(ctx, c.owner, c.repo, string(commit), &page)
	})
	if status := HTTPStatus(err); status == http.StatusUnprocessableEntity || status == http.StatusNotFound {
		return nil, nil // commit has not been pushed
	}
	if err != nil {
		return nil, err
	}
	return filterMerged(mapNonNil(apiPulls, convertGitHubPullRequest)), nil
}

func (c *githubClient) CreatePullRequest(ctx context.Context, options PullRequestOptions) (PullRequest, error) {
	request := github.CreatePullRequest{Title: &options.Title, Body: &options.Body, Head: options.Branch, Base: options.Target}
	apiPull, _, err := c.api.PullRequests.Create(ctx, c.owner, c.repo, request)
	if err != nil {
		return PullRequest{}, err
	}
	return convertGitHubPullRequest(apiPull), nil
}

func (c *githubClient) UpdatePullRequest(ctx context.Context, number int, options PullRequestOptions) error {
	request := &github.PullRequest{Title: &options.Title, Body: &options.Body, Base: &github.PullRequestBranch{Ref: &options.Target}}
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.repo, number, request)
	return err
}

func (c *githubClient) RequestReview(ctx context.Context, pull PullRequest, login string) error {
	_, _, err := c.api.PullRequests.RequestReviewers(ctx, c.owner, c.repo, pull.Number, github.ReviewersRequest{Reviewers: []string{login}})
	return err
}

func (c *githubClient) SquashMerge(ctx context.Context, pull PullRequest, message string) error {
	subject, body := splitCommitMessage(message)
	options := &github.PullRequestOptions{CommitTitle: subject, SHA: string(pull.Head), MergeMethod: "squash", DontDefaultIfBlank: true}
	_, _, err := c.api.PullRequests.Merge(ctx, c.owner, c.repo, pull.Number, body, options)
	return err
}

func convertGitHubIssue(issue *github.Issue) Issue {
	return Issue{
		Number: issue.GetNumber(),
		URL:    issue.GetHTMLURL(),
		Title:  issue.GetTitle(),
		Body:   issue.GetBody(),
		Author: issue.GetUser().GetLogin(),
		IsOpen: issue.GetState() == "open",
	}
}

func (c *githubClient) GetIssue(ctx context.Context, number int) (Issue, error) {
	issue, _, err := c.api.Issues.Get(ctx, c.owner, c.repo, number)
	if err != nil {
		return Issue{}, err
	}
	if issue.IsPullRequest() {
		return Issue{}, newNotAnIssueError(number)
	}
	return convertGitHubIssue(issue), nil
}

func (c *githubClient) CreateIssue(ctx context.Context, title, body string) (Issue, error) {
	issue, _, err := c.api.Issues.Create(ctx, c.owner, c.repo, github.CreateIssueRequest{Title: title, Body: &body})
	if err != nil {
		return Issue{}, err
	}
	return convertGitHubIssue(issue), nil
}

func (c *githubClient) SetIssueBody(ctx context.Context, number int, body string) error {
	_, _, err := c.api.Issues.Update(ctx, c.owner, c.repo, number, github.UpdateIssueRequest{Body: &body})
	return err
}

// ListJobs returns both check runs, which Actions reports, and commit statuses, which older services report.
func (c *githubClient) ListJobs(ctx context.Context, commit git.ID) (Jobs, error) {
	statuses, err := collectGitHubPages(func(page github.ListOptions) ([]*github.RepoStatus, *github.Response, error) {
		combinedStatus, response, err := c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.repo, string(commit), &page)
		return dereference(combinedStatus).Statuses, response, err
	})
	if err != nil {
		return nil, err
	}
	checkRuns, err := collectGitHubPages(func(page github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		options := &github.ListCheckRunsOptions{Filter: new("latest"), ListOptions: page}
		result, response, err := c.api.Checks.ListCheckRunsForRef(ctx, c.owner, c.repo, string(commit), options)
		return dereference(result).CheckRuns, response, err
	})
	if err != nil {
		return nil, err
	}
	return append(mapNonNil(statuses, convertGitHubStatus), mapNonNil(checkRuns, convertGitHubCheckRun)...), nil
}

func convertGitHubStatus(status *github.RepoStatus) Job {
	return Job{Name: status.GetContext(), URL: status.GetTargetURL(), Summary: status.GetDescription(), Status: parseJobStatus(status.GetState())}
}

func convertGitHubCheckRun(run *github.CheckRun) Job {
	status := parseJobStatus(cmp.Or(run.GetConclusion(), run.GetStatus()))
	return Job{Name: run.GetName(), URL: run.GetHTMLURL(), Summary: run.GetOutput().GetTitle(), Status: status}
}
