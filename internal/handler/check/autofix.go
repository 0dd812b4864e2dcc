package check

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/fix"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// RunFixes applies the tools' fixes to what is staged if isStaged is set, or else to paths, which are
// relative to the root. With neither, it fixes everything that the branch and the working tree have changed.
func RunFixes(ctx context.Context, env session.Env, isStaged bool, paths []string) (fix.Report, error) {
	if env.Repo.WorkTree == "" {
		return fix.Report{}, problem.Usagef("there is no working tree here to fix")
	}
	hasConflicts, err := env.Repo.HasUnmergedFiles(ctx)
	if err != nil {
		return fix.Report{}, err
	}
	if hasConflicts {
		return fix.Report{}, problem.Refusedf("some files have conflicts: resolve and stage them first").WithNextStep("git status")
	}
	opened, err := env.Open(ctx, session.Options{})
	if err != nil {
		return fix.Report{}, err
	}
	delta, effective, err := opened.Resolver.ResolveStaged(ctx)
	if err != nil {
		return fix.Report{}, err
	}
	options := fix.Options{Staged: isStaged, Paths: paths, Base: delta.Base}
	if !isStaged && len(paths) == 0 && delta.Base != env.Repo.EmptyTree() {
		spec, err := opened.Resolver.ParseSpec(ctx, "", "")
		if err != nil {
			return fix.Report{}, err
		}
		subject, err := opened.Resolver.Resolve(ctx, spec)
		if err != nil {
			return fix.Report{}, err
		}
		options.Base = subject.Base.Tree
		effective = subject.Rules
	}
	input := opened.Evaluator.NewCheckInput(delta, effective)
	return fix.Run(ctx, &input, options)
}

// FixBeforeCommit applies the tools' fixes to what is staged, if the user has set sentinel.fixStaged in git's configuration.
// It leaves a merge unchanged, and also `git commit PATH`, which would keep the unfixed content staged after the commit.
func FixBeforeCommit(ctx context.Context, env session.Env, options evaluation.Options) (fix.Report, error) {
	isEnabled := slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(env.Repo.Config.Get("sentinel.fixstaged")))
	isPartialCommit := strings.HasPrefix(filepath.Base(os.Getenv("GIT_INDEX_FILE")), "next-index-")
	if !isEnabled || isPartialCommit || isMergeInProgress(env.Repo) {
		return fix.Report{}, nil
	}
	opened, err := env.Open(ctx, session.Options{Evaluation: options})
	if err != nil {
		return fix.Report{}, err
	}
	delta, effective, err := opened.Resolver.ResolveStaged(ctx)
	if err != nil {
		return fix.Report{}, err
	}
	input := opened.Evaluator.NewCheckInput(delta, effective)
	return fix.Run(ctx, &input, fix.Options{Staged: true, Base: delta.Base})
}
