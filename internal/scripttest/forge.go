package scripttest

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/forge/forgetest"
	"github.com/sentinel-gate/sentinel/policies"
)

// forgeProjects maps a *testscript.TestScript to its *forgetest.Project.
var forgeProjects sync.Map

// forgeTestAdapter implements forgetest.T for a scenario.
type forgeTestAdapter struct {
	*testscript.TestScript
	test testscript.T
}

func (a forgeTestAdapter) Skip(args ...any)       { a.test.Skip(args...) }
func (a forgeTestAdapter) Cleanup(cleanup func()) { a.Defer(cleanup) }

// runForgeCommand operates a forge of the kind in $FORGE, which is gitea by default.
//
//	forge start                          copies origin.git to the forge
//	forge as USER                        sets the current clone's origin to the forge, and sets the user's token
//	forge open USER BRANCH TARGET        opens a pull request
//	forge retarget N TARGET
//	forge approve|object N USER
//	forge thread N USER PATH LINE TEXT
//	forge resolve N USER                 resolves every thread
//	forge merge N USER                   squash-merges through the forge's API
//	forge show N                         prints a pull request, its threads and its comments
//	forge report COMMIT JOB STATE        sets a commit's status to pending, success or failure
//	forge new-issue TITLE FILE
//	forge issue N                        prints an issue
//	forge down|up                        disables or enables the API; git requests still succeed
//	forge calls                          prints the number of API requests, and resets it
func runForgeCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, negated || len(args) == 0, "forge ACTION [ARG...]")
	action := args[0]
	if action == "start" {
		startForge(ts)
		return
	}
	storedProject, ok := forgeProjects.Load(ts)
	checkUsage(ts, !ok, "forge start, before any other action")
	project := storedProject.(*forgetest.Project)
	var operands [maxForgeOperands]string // an omitted operand is empty
	copy(operands[:], args[1:])
	ctx := context.Background()
	switch action {
	case "as":
		login := operands[0]
		mustRunGit(ts, "remote", "set-url", "origin", project.RemoteURL(login))
		for _, entry := range append(project.Environ(login), "TOKEN="+project.Token(login)) {
			name, value, _ := strings.Cut(entry, "=")
			ts.Setenv(name, value)
		}
	case "open":
		options := forge.PullRequestOptions{Branch: operands[1], Target: operands[2], Title: operands[1]}
		_, err := project.NewClient(operands[0]).CreatePullRequest(ctx, options)
		ts.Check(err)
	case "report":
		project.SetCommitStatus(operands[0], operands[1], operands[2])
	case "new-issue":
		_, err := project.NewClient("owner").CreateIssue(ctx, operands[0], ts.ReadFile(operands[1]))
		ts.Check(err)
	case "issue":
		issue, err := project.NewClient("owner").GetIssue(ctx, parseNumber(ts, operands[0]))
		ts.Check(err)
		fmt.Fprintf(ts.Stdout(), "%s\n%s\n", issue.Title, issue.Body)
	case "down", "up":
		project.IsUnavailable.Store(action == "down")
	case "calls":
		fmt.Fprintln(ts.Stdout(), project.RequestCount.Swap(0))
	default:
		runPullRequestAction(ts, project, action, operands)
	}
}

const maxForgeOperands = 5

func startForge(ts *testscript.TestScript) {
	adapter := forgeTestAdapter{TestScript: ts, test: ts.Value(testKey{}).(testscript.T)}
	project := forgetest.New(adapter, policies.ForgeKind(cmp.Or(ts.Getenv("FORGE"), "gitea")))
	forgeProjects.Store(ts, project)
	ts.Defer(func() { forgeProjects.Delete(ts) })
	mustRunGit(ts, "-C", joinWorkPath(ts, "origin.git"), "push", "-q", "--all", project.RemoteURL("owner"))
}

// runPullRequestAction runs an action whose first operand is the number of a pull request.
func runPullRequestAction(ts *testscript.TestScript, project *forgetest.Project, action string, operands [maxForgeOperands]string) {
	ctx := context.Background()
	ownerClient := project.NewClient("owner")
	pull, err := ownerClient.GetPullRequest(ctx, parseNumber(ts, operands[0]))
	ts.Check(err)
	login := operands[1]
	switch action {
	case "approve":
		project.SubmitReview(login, pull.Number, forge.ReviewApproved, "")
	case "object":
		project.SubmitReview(login, pull.Number, forge.ReviewChangesRequested, "Not yet.")
	case "retarget":
		options := forge.PullRequestOptions{Title: pull.Title, Body: pull.Body, Target: operands[1]}
		ts.Check(ownerClient.UpdatePullRequest(ctx, pull.Number, options))
	case "thread":
		position := forge.DiffPosition{Path: operands[2], OldPath: operands[2], Line: parseNumber(ts, operands[3])}
		ts.Check(project.NewClient(login).CreateThread(ctx, pull, position, operands[4]))
	case "resolve":
		project.ResolveAllThreads(login, pull.Number)
	case "merge":
		ts.Check(project.NewClient(login).SquashMerge(ctx, pull, pull.Title))
	case "show":
		printPullRequest(ts, project, pull)
	default:
		ts.Fatalf("forge: unknown action %q", action)
	}
}

func printPullRequest(ts *testscript.TestScript, project *forgetest.Project, pull forge.PullRequest) {
	client := project.NewClient("owner")
	fmt.Fprintf(ts.Stdout(), "title: %s\nbody: %q\ntarget: %s\nopen: %t\nasked: %s\n",
		pull.Title, pull.Body, pull.Target, pull.IsOpen, strings.Join(project.ListRequestedReviewers(pull.Number), " "))
	threads, err := client.ListThreads(context.Background(), pull)
	ts.Check(err)
	for _, thread := range threads {
		fmt.Fprintf(ts.Stdout(), "thread %s:%d by %s, resolved %t: %s\n",
			thread.Path, thread.Line, thread.Author.Login, thread.IsResolved, strings.ReplaceAll(thread.Body, "\n", " "))
	}
	comments, err := client.ListComments(context.Background(), pull)
	ts.Check(err)
	for _, comment := range comments {
		fmt.Fprintf(ts.Stdout(), "comment by %s: %s\n", comment.Author.Login, strings.ReplaceAll(comment.Body, "\n", " "))
	}
}

func parseNumber(ts *testscript.TestScript, digits string) int {
	number, err := strconv.Atoi(digits)
	ts.Check(err)
	return number
}
