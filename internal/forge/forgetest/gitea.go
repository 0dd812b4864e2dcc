package forgetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/policies"
)

// giteaRepo is the Driver for one repository on the shared Gitea server.
type giteaRepo struct {
	*giteaServer
	t                 T
	name, projectPath string
}

func newGiteaRepo(t T) *giteaRepo {
	r := &giteaRepo{giteaServer: acquireGiteaServer(t), t: t, name: strings.ToLower(rand.Text()[:8])}
	r.projectPath = adminLogin + "/" + r.name
	admin := r.newTokenClient(adminLogin)
	_, _, err := admin.CreateRepo(gitea.CreateRepoOption{Name: r.name, Private: true, DefaultBranch: "main"})
	requireNoError(t, err)
	for _, login := range logins[1:] {
		access := selectValue(login == readOnlyLogin, gitea.AccessModeRead, gitea.AccessModeWrite)
		must(admin.AddCollaborator(adminLogin, r.name, login, gitea.AddCollaboratorOption{Permission: &access}))(t)
	}
	return r
}

func (r *giteaRepo) newProxy() http.Handler {
	return httputil.NewSingleHostReverseProxy(must(url.Parse(r.baseURL))(r.t))
}

func (r *giteaRepo) Token(login string) string { return r.tokens[login] }

func (r *giteaRepo) SubmitReview(login string, pullNumber int, state forge.ReviewState, body string) {
	client := r.newTokenClient(login)
	r.waitForPullRef(client, pullNumber)
	apiState := selectValue(state == forge.ReviewApproved, gitea.ReviewStateApproved, gitea.ReviewStateRequestChanges)
	_, _, err := client.CreatePullReview(adminLogin, r.name, int64(pullNumber), gitea.CreatePullReviewOptions{State: apiState, Body: body})
	requireNoError(r.t, err)
}

// waitForPullRef polls until refs/pull/N/head is the branch's tip, since Gitea updates it asynchronously after a push.
func (r *giteaRepo) waitForPullRef(client *gitea.Client, pullNumber int) {
	for range 100 {
		pull, _, err := client.GetPullRequest(adminLogin, r.name, int64(pullNumber))
		requireNoError(r.t, err)
		refs, _, err := client.GetRepoRefs(adminLogin, r.name, fmt.Sprintf("pull/%d/head", pullNumber))
		requireNoError(r.t, err)
		if refs[0].Object.SHA == pull.Head.Sha {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// ResolveAllThreads uses the web forms, since the API cannot resolve a thread before Gitea 1.26.
func (r *giteaRepo) ResolveAllThreads(login string, pullNumber int) {
	baseURL := must(url.Parse(r.baseURL))(r.t)
	browser := http.Client{Jar: must(cookiejar.New(nil))(r.t)}
	submitForm := func(path string, form url.Values) {
		for _, cookie := range browser.Jar.Cookies(baseURL) {
			if cookie.Name == "_csrf" {
				form.Set("_csrf", cookie.Value)
			}
		}
		response := must(browser.PostForm(r.baseURL+path, form))(r.t)
		requireNoError(r.t, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			r.t.Fatalf("POST %s returned %s", path, response.Status)
		}
	}
	submitForm("/user/login", url.Values{"user_name": {login}, "password": {r.password}})
	client := must(forge.Site{Kind: policies.Gitea, URL: baseURL, Project: r.projectPath}.NewClient(r.Token(login)))(r.t)
	for _, thread := range must(client.ListThreads(context.Background(), forge.PullRequest{Number: pullNumber}))(r.t) {
		form := url.Values{"origin": {"timeline"}, "action": {"Resolve"}, "comment_id": {fmt.Sprint(thread.ID)}}
		submitForm("/"+r.projectPath+"/issues/resolve_conversation", form)
	}
}

func (r *giteaRepo) SetCommitStatus(commit, jobName, state string) {
	options := gitea.CreateStatusOption{State: gitea.StatusState(state), Context: jobName}
	_, _, err := r.newTokenClient(botLogin).CreateStatus(adminLogin, r.name, commit, options)
	requireNoError(r.t, err)
}

func (r *giteaRepo) ListRequestedReviewers(pullNumber int) []string {
	pull, _, err := r.newTokenClient(adminLogin).GetPullRequest(adminLogin, r.name, int64(pullNumber))
	requireNoError(r.t, err)
	var reviewerLogins []string
	for _, user := range pull.RequestedReviewers {
		reviewerLogins = append(reviewerLogins, user.UserName)
	}
	return reviewerLogins
}
