package change

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// findProtectedContaining returns a protected branch that contains commit, or will after the current push, or "".
func (r *Resolver) findProtectedContaining(ctx context.Context, effective *rules.Rules, commit git.ID) (string, error) {
	branches, err := r.View.ListBranches(ctx)
	if err != nil {
		return "", err
	}
	for _, branch := range slices.Concat([]string{effective.DefaultTarget}, slices.Collect(maps.Keys(r.pendingTips)), branches) {
		if !effective.IsProtected(branch) {
			continue
		}
		tip, err := r.FetchTip(ctx, branch)
		if err != nil {
			return "", err
		}
		tip = cmp.Or(r.pendingTips[branch], tip)
		if tip == "" {
			continue
		}
		isContained, err := r.Repo.IsAncestor(ctx, commit, tip)
		if err != nil {
			return "", err
		}
		if isContained {
			return branch, nil
		}
	}
	return "", nil
}

// findOnDefaultRemote returns a protected branch of the clone's default remote that contains commit, if the
// view is of another remote such as a mirror or a deployment. Otherwise it returns "".
func (r *Resolver) findOnDefaultRemote(ctx context.Context, effective *rules.Rules, commit git.ID) (string, error) {
	config := r.Repo.Config
	defaultRemote := remote.DefaultName(r.Repo)
	// The default remote of a fork's clone is the fork, whose branches prove nothing to the upstream project.
	excludedViews := []string{"", upstreamRemote, config.Get("remote.upstream.url"), defaultRemote, config.Get("remote." + defaultRemote + ".url")}
	if r.Options.IsEnforcing || defaultRemote == "" || slices.Contains(excludedViews, r.View.Name) {
		return "", nil
	}
	source := NewResolver(r.Repo, remote.NewOfflineView(r.Repo, defaultRemote), Options{Cache: r.Options.Cache})
	sourceRules, err := source.LoadRules(ctx, commit, "")
	if err != nil || (effective.RequiresApproval && !sourceRules.RequiresApproval) {
		return "", err
	}
	branch, err := source.findProtectedContaining(ctx, sourceRules, commit)
	if err != nil || branch == "" {
		return "", err
	}
	return source.FormatBranch(branch), nil
}

// FindDeploymentSource returns the default remote's protected branch that already contains the commits
// which a branch update on another remote adds or drops, or "".
func (r *Resolver) FindDeploymentSource(ctx context.Context, effective *rules.Rules, update Update) (string, error) {
	if update.Branch() == "" || update.New == "" || effective.IsRecordsRef(update.Ref) {
		return "", nil
	}
	source, err := r.findOnDefaultRemote(ctx, effective, update.New)
	if err != nil || source == "" || update.Old == "" {
		return source, err
	}
	isFastForward, err := r.Repo.IsAncestor(ctx, update.Old, update.New)
	if err != nil {
		return "", err
	}
	if isFastForward {
		return source, nil
	}
	oldCommit, err := r.Repo.LookupCommit(string(update.Old))
	if err != nil || oldCommit == "" {
		return "", err
	}
	oldSource, err := r.findOnDefaultRemote(ctx, effective, oldCommit)
	if err != nil || oldSource == "" {
		return "", err
	}
	return source, nil
}

// IsUnlandedRelease reports whether update sets a release tag to anything but a commit of a protected branch.
func (r *Resolver) IsUnlandedRelease(ctx context.Context, effective *rules.Rules, update Update) (bool, error) {
	tag, isTag := strings.CutPrefix(update.Ref, "refs/tags/")
	if !isTag || update.New == "" || !effective.RequiresApproval || !effective.Policy.Approval.IsReleaseTag(tag) {
		return false, nil
	}
	commit, err := r.Repo.LookupCommit(string(update.New))
	if err != nil || commit == "" {
		return true, err
	}
	branch, err := r.findProtectedContaining(ctx, effective, commit)
	if err != nil || branch != "" {
		return false, err
	}
	source, err := r.findOnDefaultRemote(ctx, effective, commit)
	if err != nil {
		return false, err
	}
	return source == "", nil
}

// FindReplacedDefault returns the default branch if it lists approvers and update would create a likelier one, or "".
func (r *Resolver) FindReplacedDefault(ctx context.Context, effective *rules.Rules, update Update) (string, error) {
	if update.Branch() == "" || update.Old != "" || update.New == "" || !effective.RequiresApproval {
		return "", nil
	}
	defaultBranch, err := r.DefaultBranch(ctx)
	if err != nil || defaultBranch == "" {
		return "", err
	}
	isReplaced, err := r.View.WouldReplaceDefault(ctx, update.Branch(), defaultBranch)
	if err != nil || !isReplaced {
		return "", err
	}
	return defaultBranch, nil
}

// FindBranchOf returns the branch that the detached commit head was pushed to, or "".
func (r *Resolver) FindBranchOf(ctx context.Context, head git.ID) (string, error) {
	effective, err := r.LoadRules(ctx, head, "")
	if err != nil {
		return "", err
	}
	for _, branch := range effective.ImplicitlyProtected {
		tip, err := r.FetchTip(ctx, branch)
		if err != nil {
			return "", err
		}
		isContained, err := r.Repo.IsAncestor(ctx, head, tip)
		if err != nil || isContained {
			return branch, err
		}
	}
	branches, err := r.View.ListBranches(ctx)
	if err != nil {
		return "", err
	}
	for _, branch := range branches {
		tip, err := r.View.LookupBranch(branch)
		if err != nil || tip == head {
			return branch, err
		}
	}
	return "", nil
}
