// Package ci handles `sentinel ci`. It never passes because it found nothing to evaluate.
package ci

import (
	"cmp"
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cievent"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// Options are the flags of `sentinel ci`.
type Options struct {
	// Head is the revision to evaluate. If empty, it is the job's commit, or else HEAD.
	Head string
	// Base is the target branch, or the commit that the pushed branch was at before.
	Base string
	// Requirement is RequireChecks, RequireRecords or RequireForLanding.
	Requirement     gate.Requirement
	ExternalReports checks.ExternalReports
}

// job is one run of `sentinel ci`.
type job struct {
	Options
	*session.Session
	event cievent.Event
}

// Run returns the verdict on what the CI job was started for. Head and Base take precedence over its event.
func Run(ctx context.Context, env session.Env, options Options) (gate.Verdict, error) {
	description, err := cievent.ReadJob(env.Repo)
	if err != nil && (options.Head == "" || options.Base == "") {
		return gate.Verdict{}, err
	}
	sessionOptions := session.NewEnforcingOptions()
	sessionOptions.Remote = description.UpstreamURL
	sessionOptions.Evaluation.RunsEveryTest = true
	sessionOptions.Evaluation.ExternalReports = options.ExternalReports
	opened, err := env.Open(ctx, sessionOptions)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict, err := job{Options: options, Session: opened, event: description.Event}.evaluate(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	if verdict.Passed() { // the author's next step, such as a push, does not apply to a job
		verdict.Next = ""
	}
	verdict.Notices = append(verdict.Notices, description.Notices...)
	return verdict, nil
}

func (j job) evaluate(ctx context.Context) (gate.Verdict, error) {
	if j.event.Type != cievent.None && (j.Head == "" || j.Head == string(j.event.Commit)) {
		return j.evaluateEvent(ctx)
	}
	spec, err := j.Resolver.ParseSpec(ctx, j.Head, "")
	if err != nil {
		return gate.Verdict{}, err
	}
	if j.event.Type != cievent.None && spec.Head == j.event.Commit {
		return j.evaluateEvent(ctx)
	}
	j.event = cievent.Event{}
	branch := spec.Branch()
	if branch == "" {
		branch, err = j.Resolver.FindBranchOf(ctx, spec.Head)
		if err != nil {
			return gate.Verdict{}, err
		}
	}
	return j.evaluateBranch(ctx, branch, spec.Head)
}

func (j job) evaluateEvent(ctx context.Context) (gate.Verdict, error) {
	if j.event.Type == cievent.Deletion {
		return j.evaluateDeletion(ctx)
	}
	fork, notices := j.openFork(ctx)
	if err := j.fetchEventCommit(ctx, fork); err != nil {
		return gate.Verdict{}, err
	}
	var verdict gate.Verdict
	var err error
	switch branch, isBranch := strings.CutPrefix(j.event.Ref, git.BranchPrefix); {
	case j.event.Type == cievent.PullRequest || j.event.Type == cievent.MergeQueue:
		verdict, err = j.evaluatePullRequest(ctx, fork)
	case !isBranch:
		verdict, err = j.evaluateTag(ctx)
	default:
		if j.event.Type == cievent.Push {
			j.Base = cmp.Or(j.Base, string(j.event.Before), strings.Repeat("0", len(j.event.Commit)))
		}
		verdict, err = j.evaluateBranch(ctx, branch, j.event.Commit)
	}
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict.Notices = append(verdict.Notices, notices...)
	return verdict, nil
}

// resolveBase returns the branch that Base names with its tip, or only a commit, which the remote may no longer have.
func (j job) resolveBase(ctx context.Context) (branch string, commit git.ID, err error) {
	if id, isID := git.ParseID(j.Base); isID || j.Base == "" {
		_ = j.View.FetchObjects(ctx, id) // the caller reports a missing commit
		return "", id, nil
	}
	return j.Resolver.ResolveBase(ctx, j.Base)
}

// passWithSummary returns a pass for something that is known to need no evaluation.
func passWithSummary(verdict gate.Verdict, summary string) gate.Verdict {
	verdict.Summary = summary
	return gate.Finalize(verdict)
}

func newUnknownRangeError(reason string) error {
	return problem.Blockedf("cannot tell what was pushed: %s", reason).
		WithNextStep("sentinel ci --base COMMIT, with the commit that the branch was at before the push")
}
