package verify

import (
	"cmp"
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// historyRange is the commits of branch after from, which may be empty, up to to.
type historyRange struct {
	branch   string
	from, to git.ID
}

// resolveRange reads revisions as git does, except that its end includes the remote's tip of a branch.
func resolveRange(ctx context.Context, resolver *change.Resolver, effective *rules.Rules, revisions string) (historyRange, error) {
	start, end, hasStart := strings.Cut(revisions, "..")
	if !hasStart {
		start, end = "", revisions
	}
	branch, to, err := resolveEnd(ctx, resolver, end, effective.DefaultTarget)
	if err != nil {
		return historyRange{}, err
	}
	from, err := resolveStart(ctx, resolver, start)
	if err != nil {
		return historyRange{}, err
	}
	if err := resolver.RequireHistory(ctx, git.Range{Head: to, Exclude: []git.ID{from}}); err != nil {
		return historyRange{}, err
	}
	isAncestor, err := resolver.Repo.IsAncestor(ctx, from, to)
	if err != nil {
		return historyRange{}, err
	}
	if from == to || (from != "" && !isAncestor) {
		return historyRange{}, problem.Usagef("%s holds no commits that follow its start", revisions).WithNextStep("sentinel audit verify v1.0..main")
	}
	if !effective.IsProtected(branch) && !strings.HasPrefix(end, git.BranchPrefix) { // a full ref name selects any target
		branch = effective.DefaultTarget
	}
	return historyRange{branch: branch, from: from, to: to}, nil
}

func resolveStart(ctx context.Context, resolver *change.Resolver, start string) (git.ID, error) {
	if start == "" {
		return "", nil
	}
	commit, err := resolver.Repo.LookupCommit(start)
	if err != nil || commit != "" {
		return commit, err
	}
	_, commit, err = resolver.ResolveBase(ctx, start)
	return commit, err
}

// resolveEnd returns the local tip of the branch end only if that contains the remote's.
func resolveEnd(ctx context.Context, resolver *change.Resolver, end, defaultTarget string) (branch string, commit git.ID, err error) {
	branch, commit, err = resolver.ResolveBase(ctx, cmp.Or(end, defaultTarget))
	if err != nil || branch == "" || branch != strings.TrimPrefix(end, git.BranchPrefix) {
		return branch, commit, err
	}
	localTip, err := resolver.Repo.Lookup(git.BranchPrefix + branch)
	if err != nil || localTip == "" {
		return branch, commit, err
	}
	isAhead, err := resolver.Repo.IsAncestor(ctx, commit, localTip)
	if err != nil || !isAhead {
		return branch, commit, err
	}
	return branch, localTip, nil
}
