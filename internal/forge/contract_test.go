package forge_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/forge/forgetest"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

// must returns a function that fails the test if err is not nil, and otherwise returns value.
func must[V any](value V, err error) func(*testing.T) V {
	return func(t *testing.T) V {
		t.Helper()
		requireNoError(t, err)
		return value
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[V any](t *testing.T, description string, actual, expected V) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s: %+v, expected %+v", description, actual, expected)
	}
}

// contractSuite is the state that the sequential subtests share for one forge.
type contractSuite struct {
	*forgetest.Project
	client     forge.Forge // authenticated as dev
	clone      *gittest.Repo
	base, head git.ID
	pull       forge.PullRequest
}

// TestContract requires the same results from all three clients. Each list is longer than one page.
func TestContract(t *testing.T) {
	for _, kind := range []policies.ForgeKind{policies.Gitea, policies.GitHub, policies.GitLab} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			c := &contractSuite{Project: forgetest.New(t, kind), clone: gittest.New(t)}
			c.client = c.NewClient("dev")
			for _, subtest := range []struct {
				name string
				run  func(*testing.T)
			}{
				{"pulls", c.testPullRequests}, {"reviews", c.testReviews}, {"threads", c.testThreads}, {"comments", c.testComments},
				{"markdown", c.testMarkdownEscaping}, {"issues", c.testIssues}, {"ci", c.testJobs}, {"merge", c.testSquashMerge},
				{"errors", c.testErrors},
			} {
				if subtest.name == "markdown" && kind != policies.Gitea {
					continue // the fakes do not render Markdown
				}
				if !t.Run(subtest.name, subtest.run) {
					break
				}
			}
		})
	}
}

func (c *contractSuite) testPullRequests(t *testing.T) {
	ctx := t.Context()
	c.clone.WriteFile("README.md", "start\n")
	c.base = c.clone.Commit("Start")
	c.clone.RunGit("push", c.RemoteURL("owner"), "HEAD:refs/heads/main")
	c.clone.WriteFile("dir/a b.txt", "1\n2\n3\n4\n5\n")
	c.head = c.clone.Commit("Add")
	branches := []string{"a", "b", "c", "fix/a#1+b"}
	pushArgs := []string{"push", c.RemoteURL("dev")}
	for _, branch := range branches {
		pushArgs = append(pushArgs, "HEAD:refs/heads/"+branch)
	}
	c.clone.RunGit(pushArgs...)
	assertEqual(t, "initial result", len(must(c.client.ListOpenPullRequests(ctx, ""))(t)), 0)
	for _, branch := range branches {
		c.pull = must(c.client.CreatePullRequest(ctx, forge.PullRequestOptions{Branch: branch, Target: "main", Title: "Title", Body: "Body"}))(t)
	}
	_, err := c.client.CreatePullRequest(ctx, forge.PullRequestOptions{Branch: "a", Target: "main", Title: "Again"})
	if forge.HTTPStatus(err)/100 != 4 {
		t.Errorf("a second pull request from one branch returned %v, expected HTTP 4xx", err)
	}
	assertEqual(t, "open", len(must(c.client.ListOpenPullRequests(ctx, ""))(t)), 4)
	requireNoError(t, c.client.UpdatePullRequest(ctx, c.pull.Number, forge.PullRequestOptions{Target: "main", Title: "New", Body: ""}))
	branchPulls := must(c.client.ListOpenPullRequests(ctx, branches[3]))(t)
	assertEqual(t, "from the branch", len(branchPulls), 1)
	c.pull = must(c.client.GetPullRequest(ctx, branchPulls[0].Number))(t)
	pull := c.pull
	assertEqual(t, "pull",
		fmt.Sprint(pull.Number, pull.Title, pull.Body, pull.Author, pull.Branch, pull.Target, pull.Head, pull.Base,
			pull.IsOpen, pull.IsFromFork, pull.MergedAt.IsZero(), pull.CreatedAt.IsZero(), pull.MergeCommit),
		fmt.Sprint(4, "New", "", "dev", branches[3], "main", c.head, c.base, true, false, true, false, git.ID("")))
	for _, login := range []string{"ada", "bob", "ada"} {
		requireNoError(t, c.client.RequestReview(ctx, pull, login))
	}
	assertEqual(t, "requested reviewers", slices.Sorted(slices.Values(c.ListRequestedReviewers(pull.Number))), []string{"ada", "bob"})
	if c.client.RequestReview(ctx, pull, "nobody") == nil {
		t.Error("RequestReview succeeded for an account that does not exist")
	}
}

func (c *contractSuite) testReviews(t *testing.T) {
	ctx := t.Context()
	assertEqual(t, "initial result", len(must(c.client.ListReviews(ctx, c.pull))(t)), 0)
	c.SubmitReview("ada", c.pull.Number, forge.ReviewChangesRequested, "No")
	c.SubmitReview("ada", c.pull.Number, forge.ReviewApproved, "")
	c.SubmitReview("eve", c.pull.Number, forge.ReviewApproved, "")
	c.SubmitReview("bob", c.pull.Number, forge.ReviewChangesRequested, "No")
	c.SubmitReview("owner", c.pull.Number, forge.ReviewApproved, "")
	reviewedHead := c.head
	c.clone.WriteFile("dir/a b.txt", "1\n2\n3\n4\n5\n6\n")
	c.clone.RunGit("commit", "-a", "--amend", "-m", "Add more", "--author", "Bob <bob@example.com>")
	c.head = c.clone.ResolveRevision("HEAD")
	c.clone.RunGit("push", "-f", c.RemoteURL("dev"), "HEAD:refs/heads/"+c.pull.Branch)
	c.SubmitReview("owner", c.pull.Number, forge.ReviewApproved, "")
	c.pull = must(c.client.GetPullRequest(ctx, c.pull.Number))(t)
	for _, reader := range []string{"dev", "owner"} { // on Gitea, only owner can read permissions
		latestReviews := map[string]string{}
		for _, r := range must(c.NewClient(reader).ListReviews(ctx, c.pull))(t) {
			latestReviews[r.Author.Login] = fmt.Sprintln(r.State, r.HasWriteAccess, r.Commit, r.IsRetargeted, r.Author.IsBot)
		}
		assertEqual(t, "reviews", latestReviews, map[string]string{
			"ada":   fmt.Sprintln(forge.ReviewApproved, true, reviewedHead, false, false),
			"bob":   fmt.Sprintln(forge.ReviewChangesRequested, true, reviewedHead, false, false),
			"eve":   fmt.Sprintln(forge.ReviewApproved, false, reviewedHead, false, false),
			"owner": fmt.Sprintln(forge.ReviewApproved, true, c.head, false, false),
		})
		for login, expected := range map[string]bool{"ada": true, "eve": false, "nobody": false} {
			assertEqual(t, login+" writes", must(c.NewClient(reader).HasWriteAccess(ctx, login))(t), expected)
		}
	}
	pushes := must(c.client.ListPushes(ctx, c.pull))(t)
	assertEqual(t, "the last push", pushes[len(pushes)-1].Head, c.head)
	if c.Site.Kind != policies.GitLab {
		assertEqual(t, "authors", must(c.client.ListAuthors(ctx, c.pull))(t), []string{"bob"})
	}
}

func (c *contractSuite) testThreads(t *testing.T) {
	ctx := t.Context()
	listThreadSummaries := func() (lines []string) {
		for _, thread := range must(c.client.ListThreads(ctx, c.pull))(t) {
			lines = append(lines, fmt.Sprintln(thread.Path, thread.Line, thread.Author.Login,
				thread.IsFromCurrentUser, thread.IsResolved, thread.Body))
		}
		return lines
	}
	assertEqual(t, "initial result", listThreadSummaries(), nil)
	var expected []string
	for i, login := range []string{"dev", "ada", "dev", "bob"} {
		position := forge.DiffPosition{Path: "dir/a b.txt", OldPath: "dir/a b.txt", Line: i + 1}
		requireNoError(t, c.NewClient(login).CreateThread(ctx, c.pull, position, "Why?"))
		expected = append(expected, fmt.Sprintln("dir/a b.txt", i+1, login, login == "dev", false, "Why?"))
	}
	assertEqual(t, "threads", listThreadSummaries(), expected)
	if c.Site.Kind != policies.Gitea { // Gitea accepts any line
		err := c.client.CreateThread(ctx, c.pull, forge.DiffPosition{Path: "README.md", OldPath: "README.md", Line: 1}, "Why?")
		if !errors.Is(err, forge.ErrUnsupported) {
			t.Errorf("a thread outside the diff returned %v, expected ErrUnsupported", err)
		}
	}
	firstThread := must(c.client.ListThreads(ctx, c.pull))(t)[0]
	requireNoError(t, c.client.UpdateComment(ctx, c.pull, firstThread.Comment, "Edited"))
	for _, resolved := range []bool{true, false} {
		err := c.client.SetThreadResolved(ctx, c.pull, firstThread, resolved)
		if errors.Is(err, forge.ErrUnsupported) && c.Site.Kind == policies.Gitea {
			resolved = false
			err = nil
		}
		requireNoError(t, err)
		assertEqual(t, "first thread", listThreadSummaries()[0], fmt.Sprintln("dir/a b.txt", 1, "dev", true, resolved, "Edited"))
	}
	if err := c.NewClient("eve").SetThreadResolved(ctx, c.pull, firstThread, true); !errors.Is(err, forge.ErrUnsupported) {
		t.Errorf("resolving with read-only access returned %v, expected ErrUnsupported", err)
	}
	c.ResolveAllThreads("bob", c.pull.Number)
	assertEqual(t, "last thread", listThreadSummaries()[3], fmt.Sprintln("dir/a b.txt", 4, "bob", false, true, "Why?"))
}

func (c *contractSuite) testComments(t *testing.T) {
	ctx := t.Context()
	for _, login := range []string{"ada", "bob", "eve", "dev"} {
		requireNoError(t, c.NewClient(login).CreateComment(ctx, c.pull, "From "+login))
	}
	requireNoError(t, c.client.UpdateComment(ctx, c.pull, must(c.client.ListComments(ctx, c.pull))(t)[3], "Edited"))
	var actual []string
	for _, comment := range must(c.client.ListComments(ctx, c.pull))(t) {
		actual = append(actual, fmt.Sprint(comment.Body, " ", comment.IsFromCurrentUser))
	}
	assertEqual(t, "comments", actual, []string{"From ada false", "From bob false", "From eve false", "Edited true"})
}

// testMarkdownEscaping has a real forge render escaped text, and expects the original text with no markup.
func (c *contractSuite) testMarkdownEscaping(t *testing.T) {
	lines := []string{"@ada #1 !2 owner/x#1 :tada:", "<b>bold</b> &amp; <!-- c -->",
		"[a](http://example.com) ![b](c) www.example.com", "[[page]] [ ] [^1]",
		"# heading", "- item",
		"1. item", "> [!NOTE]", "---", "===", "```go", "/merge", "$x$ $$y$$ \\(z\\)",
		"*a* _b_ ~~c~~ `d`", "| a | b |", "| - | - |", "term", ": meaning"}
	escapedText := text.EscapeMarkdownLines(strings.Join(lines, "\n"))
	body := must(json.Marshal(map[string]string{"Mode": "comment", "Context": c.Site.Project, "Text": escapedText}))(t)
	endpoint := c.Site.URL.JoinPath("api/v1/repos", c.Site.Project, "markdown")
	request := must(http.NewRequest(http.MethodPost, endpoint.String(), bytes.NewReader(body)))(t)
	request.Header = http.Header{"Authorization": {"token " + c.Token("dev")}, "Content-Type": {"application/json"}}
	response := must(http.DefaultClient.Do(request))(t)
	renderedHTML := string(must(io.ReadAll(response.Body))(t))
	requireNoError(t, response.Body.Close())
	renderedHTML = regexp.MustCompile(`</?p( dir="auto")?>|<br/?>|\x{200b}`).ReplaceAllString(renderedHTML, "")
	if strings.Contains(renderedHTML, "<") || strings.TrimSpace(html.UnescapeString(renderedHTML)) != strings.Join(lines, "\n") {
		t.Errorf("rendered as:\n%s", renderedHTML)
	}
}

func (c *contractSuite) testIssues(t *testing.T) {
	ctx := t.Context()
	expected := must(c.client.CreateIssue(ctx, "Title", "Body"))(t)
	assertEqual(t, "created issue", fmt.Sprintln(expected.Title, expected.Body, expected.Author, expected.IsOpen), "Title Body dev true\n")
	expected.Body = "New\n\nbody"
	requireNoError(t, c.client.SetIssueBody(ctx, expected.Number, expected.Body))
	assertEqual(t, "read", must(c.client.GetIssue(ctx, expected.Number))(t), expected)
	if _, err := c.client.GetIssue(ctx, c.pull.Number); err == nil {
		t.Error("a pull request was read as an issue")
	}
	_, err := c.client.GetIssue(ctx, 99)
	assertEqual(t, "no such issue", forge.HTTPStatus(err), http.StatusNotFound)
}

func (c *contractSuite) testJobs(t *testing.T) {
	assertEqual(t, "initial result", must(c.client.ListJobs(t.Context(), c.head))(t).CombinedStatus(), forge.JobUnreported)
	for _, step := range []struct {
		name, state string
		expected    forge.JobStatus
	}{
		{"a", "success", forge.JobSucceeded}, {"b", "success", forge.JobSucceeded}, {"c", "success", forge.JobSucceeded},
		{"d", "pending", forge.JobPending},
		{"ee", "failure", forge.JobFailed}, {"ee", "pending", forge.JobPending}, {"d", "success", forge.JobPending},
		{"ee", "success", forge.JobSucceeded},
	} {
		c.SetCommitStatus(string(c.head), step.name, step.state)
		assertEqual(t, step.name+" "+step.state, must(c.client.ListJobs(t.Context(), c.head))(t).CombinedStatus(), step.expected)
	}
}

func (c *contractSuite) testSquashMerge(t *testing.T) {
	ctx := t.Context()
	stalePull := c.pull
	stalePull.Head = c.base
	assertEqual(t, "a head that has moved", forge.HTTPStatus(c.client.SquashMerge(ctx, stalePull, "Subject")), http.StatusConflict)
	assertEqual(t, "not merged yet", len(must(c.client.ListMergedPullRequests(ctx, c.head))(t)), 0)
	assertEqual(t, "never pushed", len(must(c.client.ListMergedPullRequests(ctx, c.clone.Commit("Local")))(t)), 0)
	requireNoError(t, c.client.SquashMerge(ctx, c.pull, "Subject\n\nBody\n\nApproved-by: ada\n"))
	c.clone.RunGit("fetch", c.RemoteURL("dev"), "main")
	assertEqual(t, "the commit", c.clone.RunGit("log", "--first-parent", "--format=%T %s %(trailers:key=Approved-by)", string(c.base)+"..FETCH_HEAD"),
		fmt.Sprint(c.clone.ResolveRevision(string(c.head)+"^{tree}"), " Subject Approved-by: ada"))
	tip := c.clone.ResolveRevision("FETCH_HEAD")
	c.clone.RunGit("push", c.RemoteURL("dev"), "HEAD:refs/heads/"+c.pull.Branch) // a push after the merge must not change Head
	mergedPulls := must(c.client.ListMergedPullRequests(ctx, tip))(t)
	closedPulls := must(c.client.ListClosedPullRequests(ctx, c.pull.Branch))(t)
	for _, pulls := range [][]forge.PullRequest{mergedPulls, closedPulls} {
		if len(pulls) != 1 || pulls[0].IsOpen || pulls[0].MergedAt.IsZero() || pulls[0].MergeCommit != tip || pulls[0].Head != c.head {
			t.Errorf("merged: %+v", pulls)
		}
	}
	assertEqual(t, "the base", mergedPulls[0].Base, c.base)
}

func (c *contractSuite) testErrors(t *testing.T) {
	_, err := must(c.Site.NewClient("wrong"))(t).ListOpenPullRequests(t.Context(), "")
	assertEqual(t, "an invalid token", forge.HTTPStatus(err), http.StatusUnauthorized)
	c.IsUnavailable.Store(true)
	_, reviewsErr := c.client.ListReviews(t.Context(), c.pull)
	_, threadsErr := c.client.ListThreads(t.Context(), c.pull)
	_, mergedErr := c.client.ListMergedPullRequests(t.Context(), c.head)
	_, ciErr := c.client.ListJobs(t.Context(), c.head)
	if errs := []error{reviewsErr, threadsErr, mergedErr, ciErr}; slices.Contains(errs, nil) {
		t.Errorf("the errors from an unavailable forge are %v, expected no nil", errs)
	}
}
