// Package publish handles `sentinel publish`, which posts a verdict's findings on a pull request.
package publish

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// MaxVerdictBytes is the size limit of a verdict file.
const MaxVerdictBytes = 16 << 20

// Result counts what Run did.
type Result struct {
	Version int    `json:"version"`
	URL     string `json:"url,omitempty"`
	// SkipReason says why nothing was published.
	SkipReason      string `json:"skipped,omitempty"`
	PostedCount     int    `json:"posted"`
	UpdatedCount    int    `json:"updated"`
	ResolvedCount   int    `json:"resolved"`
	SummarizedCount int    `json:"summarized"`
}

// Destination identifies a pull request by PullNumber or, if that is zero, by Head.
type Destination struct {
	PullNumber int
	Head       git.ID
	// Remote is the repository that has the pull request, if that is not the clone's default remote.
	Remote string
}

// ParseVerdict parses a verdict in the JSON format. fileName is used in errors.
func ParseVerdict(fileName string, data []byte) (gate.Verdict, error) {
	const next = "sentinel ci --format json"
	var verdict gate.Verdict
	if len(data) > MaxVerdictBytes {
		return verdict, problem.Usagef("%s is larger than the limit of %d MiB", fileName, MaxVerdictBytes>>20)
	}
	content, err := text.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(content), &verdict)
	}
	if err != nil {
		return verdict, problem.Usagef("%s is not a verdict in JSON: %w", fileName, err).WithNextStep(next)
	}
	if head, _ := git.ParseID(string(verdict.Head)); verdict.Version != 1 || verdict.Outcome == "" || head != verdict.Head {
		return verdict, problem.Usagef("%s is not a verdict of version 1", fileName).WithNextStep(next)
	}
	return verdict, nil
}

// Run posts the findings of verdict. The change's own code can have written verdict, so
// it supplies only the text of comments, which is escaped.
func Run(ctx context.Context, env session.Env, verdict gate.Verdict, destination Destination) (Result, error) {
	opened, err := env.Open(ctx, session.Options{Network: session.Online, Remote: destination.Remote, Resolution: change.Options{CanDeepen: true}})
	if err != nil {
		return Result{}, err
	}
	effective, err := opened.Resolver.LoadDefaultRules(ctx)
	if err != nil {
		return Result{}, err
	}
	api, err := opened.Forge.Connect(ctx, effective.Policy)
	if err != nil {
		return Result{}, err
	}
	pull, err := findPull(ctx, api, destination)
	if err != nil {
		return Result{}, err
	}
	result := Result{Version: 1, URL: pull.URL}
	switch {
	case !pull.IsOpen:
		result.SkipReason = "there is no such open pull request"
		return result, nil
	case verdict.Head != pull.Head && verdict.Head != "": // a verdict that represents an error names no commit
		result.SkipReason = "the verdict is on " + verdict.Head.Short() + ", and the pull request is at " + pull.Head.Short()
		return result, nil
	}
	subject, err := loadPullChange(ctx, opened, pull)
	if err != nil {
		return Result{}, err
	}
	plan, err := planComments(ctx, subject, verdict)
	if err != nil {
		return Result{}, err
	}
	poster := commentPoster{api: api, pull: pull, plan: plan, result: result}
	if err := poster.postComments(ctx); err != nil {
		return Result{}, err
	}
	return poster.result, nil
}

func findPull(ctx context.Context, api forge.Forge, destination Destination) (forge.PullRequest, error) {
	if destination.PullNumber != 0 {
		return api.GetPullRequest(ctx, destination.PullNumber)
	}
	openPulls, err := api.ListOpenPullRequests(ctx, "")
	if err != nil {
		return forge.PullRequest{}, err
	}
	if i := slices.IndexFunc(openPulls, func(pull forge.PullRequest) bool { return pull.Head == destination.Head }); i >= 0 {
		return openPulls[i], nil
	}
	return forge.PullRequest{}, nil
}

func loadPullChange(ctx context.Context, opened *session.Session, pull forge.PullRequest) (*session.Change, error) {
	spec := change.Spec{Head: pull.Head, Target: pull.Target}
	if !pull.IsFromFork {
		spec.BranchNames = []string{pull.Branch}
	}
	if err := opened.View.FetchObjects(ctx, pull.Head); err != nil {
		return nil, err
	}
	return opened.LoadChange(ctx, spec)
}
