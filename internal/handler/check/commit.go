package check

import (
	"context"
	"os"
	"path/filepath"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/workingtree"
	"github.com/sentinel-gate/sentinel/internal/remediation"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/policies"
)

// CommitResult is the verdict on what is staged, and the hooks that its rules need.
type CommitResult struct {
	Verdict gate.Verdict
	// WorkingTreeEvents are the git hooks at which the landed policy runs something in the working tree.
	WorkingTreeEvents []string
}

// RunPreCommit returns the verdict on what is staged, and logs a refusal or a skipped check.
func RunPreCommit(ctx context.Context, env session.Env, options evaluation.Options) (CommitResult, error) {
	result, err := evaluateStaged(ctx, env, session.Options{Evaluation: options})
	if err != nil {
		return CommitResult{}, err
	}
	result.Verdict = recordCommitVerdict(ctx, env, result.Verdict)
	return result, nil
}

// recordCommitVerdict logs a refusal and the skipped checks, and returns verdict with a notice of the latter.
func recordCommitVerdict(ctx context.Context, env session.Env, verdict gate.Verdict) gate.Verdict {
	skippedNames := evaluation.NoteSkippedChecks(&verdict)
	auditlog.WriteSkip(ctx, env.Repo, "commit", verdict, skippedNames)
	auditlog.WriteRefusal(ctx, env.Repo, "commit", verdict)
	return verdict
}

// hasMessageRules reports whether a command or a hook of the pre-commit framework checks the message of delta.
func hasMessageRules(opened *session.Session, delta *checks.Change, effective *rules.Rules) bool {
	branch := opened.Repo.Branch
	input := opened.Evaluator.NewCheckInput(delta, effective)
	return effective.ChecksMessages(branch) || (!effective.IsExempt(branch) && precommit.HasMessageHooks(&input))
}

func evaluateStaged(ctx context.Context, env session.Env, options session.Options) (CommitResult, error) {
	opened, err := env.Open(ctx, options)
	if err != nil {
		return CommitResult{}, err
	}
	delta, effective, err := opened.Resolver.ResolveStaged(ctx)
	if err != nil {
		return CommitResult{}, err
	}
	branch := env.Repo.Branch
	// `git commit -a` and `git commit PATH` stage into a temporary index, which git discards on a refusal.
	delta.HasTemporaryIndex = filepath.Ext(os.Getenv("GIT_INDEX_FILE")) == ".lock"
	results, err := opened.Evaluator.RunChecks(ctx, delta, effective, gate.SelectScope(effective, branch, gate.RequireForPush))
	if err != nil {
		return CommitResult{}, err
	}
	verdict := gate.Finalize(gate.Verdict{
		Branch:           branch,
		Target:           effective.DefaultTarget,
		Checks:           results,
		Notices:          effective.Notices,
		IsMessagePending: hasMessageRules(opened, delta, effective),
	})
	rerunCommand := "sentinel check --staged"
	if delta.HasTemporaryIndex {
		rerunCommand = "stage your changes, then: " + rerunCommand
	}
	return CommitResult{Verdict: remediation.SetNext(verdict, rerunCommand), WorkingTreeEvents: workingtree.ListEvents(effective)}, nil
}

// RunCommitMessage returns the verdict on the message of the commit in progress, and logs a refusal.
// The message of a merge passes, as it does at a push.
func RunCommitMessage(ctx context.Context, env session.Env, message string, options evaluation.Options) (gate.Verdict, error) {
	opened, err := env.Open(ctx, session.Options{Evaluation: options})
	if err != nil {
		return gate.Verdict{}, err
	}
	delta, effective, err := opened.Resolver.ResolveStaged(ctx)
	if err != nil {
		return gate.Verdict{}, err
	}
	verdict := gate.Verdict{Branch: env.Repo.Branch, Target: effective.DefaultTarget}
	if !isMergeInProgress(env.Repo) && message != "" && hasMessageRules(opened, delta, effective) { // git itself rejects an empty message
		delta.Stage = policies.CommitMsg
		delta.Messages = []string{message}
		verdict.Checks, err = opened.Evaluator.RunChecks(ctx, delta, effective, gate.AllChecks)
		if err != nil {
			return gate.Verdict{}, err
		}
	}
	verdict = remediation.SetNext(gate.Finalize(verdict), "commit again, with another message")
	return recordCommitVerdict(ctx, env, verdict), nil
}

func isMergeInProgress(repo *git.Repo) bool {
	_, err := os.Stat(filepath.Join(repo.GitDir, "MERGE_HEAD"))
	return err == nil
}
