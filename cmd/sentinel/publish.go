package main

import (
	"cmp"

	"github.com/sentinel-gate/sentinel/internal/cievent"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/publish"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
)

type publishCmd struct {
	From string `required:"" placeholder:"FILE" help:"The verdict, as --format json writes it; - is standard input."`
	Pull int    `xor:"subject" placeholder:"NUMBER" help:"The pull request."`
	Head string `xor:"subject" placeholder:"REF" help:"The commit that the pull request is at. Default: the CI job's, or HEAD."`
	formatFlag
}

func (*publishCmd) Help() string {
	return "Each finding is posted on its line once, and resolved when it is gone; the rest go in one comment. " +
		"It runs none of the change's code.\n\nExample:\n\n  sentinel check --format json | sentinel publish --from -"
}

func (c *publishCmd) Run(a *app) error {
	result, err := c.publishVerdict(a)
	switch {
	case err != nil:
		return c.reportFailure(a, err)
	case c.isJSON():
		return report.WriteJSON(a.stdout, result)
	case result.SkipReason != "":
		a.printLine("Nothing was published: %s.", result.SkipReason)
	default:
		a.printLine("%d posted, %d updated, %d resolved, %d in the summary: %s", result.PostedCount, result.UpdatedCount, result.ResolvedCount, result.SummarizedCount, result.URL)
	}
	return nil
}

func (c *publishCmd) publishVerdict(a *app) (result publish.Result, _ error) {
	data, err := a.readFile(c.From, publish.MaxVerdictBytes)
	if err != nil {
		return result, err
	}
	verdict, err := publish.ParseVerdict(c.From, data)
	if err != nil {
		return result, err
	}
	env, err := a.openEnv()
	if err != nil {
		return result, err
	}
	destination, err := c.resolveDestination(env.Repo)
	if err != nil {
		return result, err
	}
	return publish.Run(a.ctx, env, verdict, destination)
}

func (c *publishCmd) resolveDestination(repo *git.Repo) (publish.Destination, error) {
	job, err := cievent.ReadJob(repo)
	destination := publish.Destination{PullNumber: c.Pull, Remote: job.UpstreamURL}
	if err != nil && c.Pull == 0 && c.Head == "" {
		return destination, err
	}
	rev := cmp.Or(c.Head, string(job.Event.Commit), "HEAD")
	destination.Head, _ = git.ParseID(rev)
	if destination.Head != "" || c.Pull != 0 { // the commit need not be fetched yet
		return destination, nil
	}
	destination.Head, err = repo.LookupCommit(rev)
	if destination.Head == "" && err == nil {
		err = problem.Usagef("there is no branch or commit %q", rev).WithNextStep("sentinel publish --pull NUMBER --from FILE")
	}
	return destination, err
}
