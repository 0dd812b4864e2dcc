// Package push handles the pre-push and pre-receive hooks.
package push

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/correction"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

// Request is a push as git describes it to the pre-push hook.
type Request struct {
	RemoteName string
	RemoteURL  string
	Updates    []change.Update
	// IsDryRun is set if nothing may be sent or logged.
	IsDryRun bool
	// Skip and DelegatedHookType are those of evaluation.Options.
	Skip              []string
	DelegatedHookType string
}

// RunPrePush returns the verdict on each ref. If all pass, it publishes the records of the pushed changes.
func RunPrePush(ctx context.Context, env session.Env, request Request) ([]gate.Verdict, error) {
	remoteName := selectRemote(env.Repo, request)
	if len(request.Updates) == 0 {
		hasUnsentRecords, err := review.HasUnsentRecords(env.Repo, remoteName)
		if err != nil || !hasUnsentRecords {
			return nil, err
		}
	}
	opened, err := env.Open(ctx, session.Options{
		Network:    session.Online,
		Remote:     remoteName,
		Evaluation: evaluation.Options{Skip: request.Skip, DelegatedHookType: request.DelegatedHookType},
	})
	if err != nil {
		return nil, err
	}
	defer opened.Resolver.StartBatch(request.Updates)()
	resolved, err := resolvePush(ctx, opened, request.Updates)
	if err != nil {
		return nil, err
	}
	verdicts, err := resolved.evaluateRefs(ctx)
	if err != nil {
		return nil, err
	}
	for i := range verdicts {
		skippedNames := evaluation.NoteSkippedChecks(&verdicts[i])
		if !request.IsDryRun {
			auditlog.WriteSkip(ctx, env.Repo, "push", verdicts[i], skippedNames)
		}
	}
	if len(request.Skip) == 0 { // a skipped check may still fail
		updateCorrections(env.Repo, request.Updates, verdicts)
	}
	publishErr := resolved.publishRecords(ctx, verdicts, request.IsDryRun)
	if !request.IsDryRun && publishErr == nil {
		logVerdicts(ctx, env.Repo, verdicts)
	}
	return verdicts, publishErr
}

// RunPreReceive returns the verdict on each ref that a server is receiving. It runs none of the repository's code.
func RunPreReceive(ctx context.Context, env session.Env, updates []change.Update) ([]gate.Verdict, error) {
	opened := env.NewSession(remote.NewLocalView(env.Repo), session.Options{
		Resolution: change.Options{IsEnforcing: true},
		Evaluation: evaluation.Options{ScansOnly: true},
	})
	verdicts, err := Evaluate(ctx, opened, updates)
	if err != nil {
		return nil, err
	}
	logVerdicts(ctx, env.Repo, verdicts)
	return verdicts, nil
}

// Evaluate returns the verdict on each of updates, and has no other effect.
func Evaluate(ctx context.Context, opened *session.Session, updates []change.Update) ([]gate.Verdict, error) {
	defer opened.Resolver.StartBatch(updates)()
	resolved, err := resolvePush(ctx, opened, updates)
	if err != nil {
		return nil, err
	}
	return resolved.evaluateRefs(ctx)
}

// selectRemote returns the remote's name, which carries the user's settings, unless it would fetch from another URL than the push's.
func selectRemote(repo *git.Repo, request Request) string {
	section := "remote." + request.RemoteName
	urlSettings := slices.DeleteFunc(slices.Clone(repo.Config), func(setting git.Setting) bool {
		return setting.Key != section+".url" && setting.Key != section+".pushurl"
	})
	if len(urlSettings) == 1 && urlSettings[0].Value == request.RemoteURL {
		return request.RemoteName
	}
	return request.RemoteURL
}

// updateCorrections moves each pushed local branch into or out of CORRECTION.
func updateCorrections(repo *git.Repo, updates []change.Update, verdicts []gate.Verdict) {
	sourceByBranch := map[string]string{}
	for _, update := range updates {
		if update.Branch() != "" {
			sourceByBranch[update.Branch()] = update.SourceBranch
		}
	}
	for _, verdict := range verdicts {
		if source := sourceByBranch[verdict.Branch]; source != "" && verdict.Target != "" {
			correction.Update(repo, source, verdict)
		}
	}
}

// logVerdicts logs the refusals of a push or, if there is none, its refs.
func logVerdicts(ctx context.Context, repo *git.Repo, verdicts []gate.Verdict) {
	var refusals, pushes []audit.Event
	for _, verdict := range verdicts {
		refusals = append(refusals, auditlog.ConvertRefusal("push", verdict)...)
		if verdict.Branch != policies.DefaultRecordsRef && !review.IsTrackingRef(verdict.Branch) {
			pushes = append(pushes, audit.Event{
				Kind: audit.Push, Branch: verdict.Branch, Change: verdict.Change, Commit: verdict.Head, Message: "the gate let it through",
			})
		}
	}
	if len(refusals) > 0 {
		auditlog.Write(ctx, repo, refusals...)
		return
	}
	auditlog.Write(ctx, repo, pushes...)
}
