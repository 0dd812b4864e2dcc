package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/sentinel-gate/sentinel/internal/git"
)

const (
	giteaPageSize         = 50
	giteaMaxMergeAttempts = 10
)

// giteaClient implements Forge with Gitea's REST API.
type giteaClient struct {
	baseURL, owner, repo string
	httpClient           *http.Client
	writeAccessCache     loginCache[bool]
	currentUserID        int64 // of the token's account; 0 until loadCurrentUser succeeds
	// usesAssigneeFallback is true after the token was denied access to the collaborators' permissions.
	usesAssigneeFallback bool
}

func newGiteaClient(site Site, t *transport) *giteaClient {
	t.authScheme = "token"
	owner, repo, _ := strings.Cut(site.Project, "/")
	return &giteaClient{baseURL: site.URL.String(), owner: owner, repo: repo, httpClient: t.newHTTPClient(), writeAccessCache: loginCache[bool]{}}
}

// newAPI returns an SDK client for one call, since the SDK stores ctx in the client.
func (c *giteaClient) newAPI(ctx context.Context) *gitea.Client {
	// None of these options returns an error.
	api, _ := gitea.NewClient(c.baseURL, gitea.SetHTTPClient(c.httpClient), gitea.SetContext(ctx), gitea.SetGiteaVersion(""))
	return api
}

// getJSON decodes into result an endpoint that the SDK lacks or cannot decode. path is relative to the repository's API URL.
func (c *giteaClient) getJSON(ctx context.Context, path string, result any) error {
	address := fmt.Sprintf("%s/api/v1/repos/%s/%s/%s", c.baseURL, url.PathEscape(c.owner), url.PathEscape(c.repo), path)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := c.httpClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return json.NewDecoder(response.Body).Decode(result)
}

// collectGiteaPages reads until an empty page or X-Total-Count items. Not every list has a Link header,
// and a short page may not be the last: the server limits the page size and omits some items.
func collectGiteaPages[T any](getPage func(gitea.ListOptions) ([]T, *gitea.Response, error)) ([]T, error) {
	itemCount := 0
	return collectPages(func(page int) ([]T, int, error) {
		items, response, err := getPage(gitea.ListOptions{Page: page, PageSize: giteaPageSize})
		if err != nil {
			return nil, 0, err
		}
		itemCount += len(items)
		if len(items) == 0 || response.Header.Get("X-Total-Count") == strconv.Itoa(itemCount) {
			return items, 0, nil
		}
		return items, page + 1, nil
	})
}

func convertGiteaPullRequest(apiPull *gitea.PullRequest) PullRequest {
	head, base := dereference(apiPull.Head), dereference(apiPull.Base)
	return PullRequest{
		Number:      int(apiPull.Index),
		URL:         apiPull.HTMLURL,
		Title:       apiPull.Title,
		Body:        apiPull.Body,
		Author:      dereference(apiPull.Poster).UserName,
		Branch:      head.Name, // after the branch is deleted, head.Ref is refs/pull/N/head
		IsFromFork:  head.RepoID != base.RepoID,
		Target:      base.Name,
		Head:        parseObjectID(head.Sha),
		Base:        parseObjectID(apiPull.MergeBase),
		IsOpen:      apiPull.State == gitea.StateOpen,
		CreatedAt:   dereference(apiPull.Created),
		MergedAt:    dereference(apiPull.Merged),
		MergeCommit: parseObjectID(dereference(apiPull.MergedCommitID)),
	}
}

func (c *giteaClient) GetPullRequest(ctx context.Context, number int) (PullRequest, error) {
	apiPull, _, err := c.newAPI(ctx).GetPullRequest(c.owner, c.repo, int64(number))
	if err != nil {
		return PullRequest{}, err
	}
	return c.correctClosedHead(ctx, convertGiteaPullRequest(apiPull))
}

// correctClosedHead sets the Head of a closed pull request from refs/pull/N/head.
// Except in lists, Gitea reports the current tip of its branch instead.
func (c *giteaClient) correctClosedHead(ctx context.Context, pull PullRequest) (PullRequest, error) {
	if pull.IsOpen {
		return pull, nil
	}
	refs, _, err := c.newAPI(ctx).GetRepoRefs(c.owner, c.repo, fmt.Sprintf("pull/%d/head", pull.Number))
	if err != nil {
		return PullRequest{}, err
	}
	for _, ref := range dereferenceAll(refs) {
		pull.Head = parseObjectID(dereference(ref.Object).SHA)
	}
	return pull, nil
}

func (c *giteaClient) ListOpenPullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	apiPulls, err := collectGiteaPages(func(page gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
		options := gitea.ListPullRequestsOptions{ListOptions: page, State: gitea.StateOpen, Sort: "oldest"}
		return c.newAPI(ctx).ListRepoPullRequests(c.owner, c.repo, options)
	})
	if err != nil {
		return nil, err
	}
	return filterByBranch(mapNonNil(apiPulls, convertGiteaPullRequest), branch), nil
}

func (c *giteaClient) ListClosedPullRequests(ctx context.Context, branch string) ([]PullRequest, error) {
	apiPulls, _, err := c.newAPI(ctx).ListRepoPullRequests(c.owner, c.repo, gitea.ListPullRequestsOptions{
		ListOptions: gitea.ListOptions{Page: 1, PageSize: giteaPageSize}, State: gitea.StateClosed, Sort: "recentupdate",
	})
	if err != nil {
		return nil, err
	}
	return filterByBranch(mapNonNil(apiPulls, convertGiteaPullRequest), branch), nil
}

func (c *giteaClient) ListMergedPullRequests(ctx context.Context, commit git.ID) ([]PullRequest, error) {
	var apiPull gitea.PullRequest
	err := c.getJSON(ctx, "commits/"+string(commit)+"/pull", &apiPull)
	if HTTPStatus(err) == http.StatusNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	pull, err := c.correctClosedHead(ctx, convertGiteaPullRequest(&apiPull))
	if err != nil {
		return nil, err
	}
	return filterMerged([]PullRequest{pull}), nil
}

func (c *giteaClient) CreatePullRequest(ctx context.Context, options PullRequestOptions) (PullRequest, error) {
	request := gitea.CreatePullRequestOption{Head: options.Branch, Base: options.Target, Title: options.Title, Body: options.Body}
	apiPull, _, err := c.newAPI(ctx).CreatePullRequest(c.owner, c.repo, request)
	if err != nil {
		return PullRequest{}, err
	}
	return convertGiteaPullRequest(apiPull), nil
}

func (c *giteaClient) UpdatePullRequest(ctx context.Context, number int, options PullRequestOptions) error {
	request := gitea.EditPullRequestOption{Title: options.Title, Body: &options.Body, Base: options.Target}
	_, _, err := c.newAPI(ctx).EditPullRequest(c.owner, c.repo, int64(number), request)
	return err
}

func (c *giteaClient) RequestReview(ctx context.Context, pull PullRequest, login string) error {
	request := gitea.PullReviewRequestOptions{Reviewers: []string{login}}
	_, err := c.newAPI(ctx).CreateReviewRequests(c.owner, c.repo, int64(pull.Number), request)
	return err
}

func (c *giteaClient) SquashMerge(ctx context.Context, pull PullRequest, message string) error {
	subject, body := splitCommitMessage(message)
	request := gitea.MergePullRequestOption{Style: gitea.MergeStyleSquash, Title: subject, Message: body, HeadCommitId: string(pull.Head)}
	for attempt := 1; ; attempt++ {
		_, _, err := c.newAPI(ctx).MergePullRequest(c.owner, c.repo, int64(pull.Number), request)
		// After a push, Gitea rejects the merge until its asynchronous conflict check has finished.
		isCheckPending := HTTPStatus(err) == http.StatusMethodNotAllowed && strings.Contains(err.Error(), "try again later")
		if !isCheckPending || attempt == giteaMaxMergeAttempts {
			return err
		}
		if err := Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func convertGiteaIssue(issue *gitea.Issue) Issue {
	return Issue{
		Number: int(issue.Index),
		URL:    issue.HTMLURL,
		Title:  issue.Title,
		Body:   issue.Body,
		Author: dereference(issue.Poster).UserName,
		IsOpen: issue.State == gitea.StateOpen,
	}
}

func (c *giteaClient) GetIssue(ctx context.Context, number int) (Issue, error) {
	issue, _, err := c.newAPI(ctx).GetIssue(c.owner, c.repo, int64(number))
	if err != nil {
		return Issue{}, err
	}
	if issue.PullRequest != nil {
		return Issue{}, newNotAnIssueError(number)
	}
	return convertGiteaIssue(issue), nil
}

func (c *giteaClient) CreateIssue(ctx context.Context, title, body string) (Issue, error) {
	issue, _, err := c.newAPI(ctx).CreateIssue(c.owner, c.repo, gitea.CreateIssueOption{Title: title, Body: body})
	if err != nil {
		return Issue{}, err
	}
	return convertGiteaIssue(issue), nil
}

func (c *giteaClient) SetIssueBody(ctx context.Context, number int, body string) error {
	_, _, err := c.newAPI(ctx).EditIssue(c.owner, c.repo, int64(number), gitea.EditIssueOption{Body: &body})
	return err
}

func (c *giteaClient) ListJobs(ctx context.Context, commit git.ID) (Jobs, error) {
	apiStatuses, err := collectGiteaPages(func(page gitea.ListOptions) ([]*gitea.Status, *gitea.Response, error) {
		return c.newAPI(ctx).ListStatuses(c.owner, c.repo, string(commit), gitea.ListStatusesOption{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	statuses := dereferenceAll(apiStatuses)
	slices.SortFunc(statuses, func(a, b gitea.Status) int { return cmp.Compare(b.ID, a.ID) })
	var jobs Jobs
	for _, status := range statuses {
		jobs = append(jobs, Job{
			Name: status.Context, URL: status.TargetURL, Summary: status.Description, Status: parseJobStatus(string(status.State)),
		})
	}
	return filterLatestJobs(jobs), nil
}
