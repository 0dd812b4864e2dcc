package change

import (
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// branchOrigin is the shared branch that a local branch was created from.
type branchOrigin struct {
	protected string
	// alternative is a branch that may be the intended target, or only a source of commits.
	alternative string
}

// findOrigin follows the branch's upstream, or else its reflog, through local branches to a shared one.
func (f targetFinder) findOrigin(ctx context.Context) (branchOrigin, error) {
	const maxLocalAncestors = 8
	if len(f.spec.BranchNames) == 0 || f.Options.IsEnforcing {
		return branchOrigin{}, nil
	}
	visited := slices.Clone(f.spec.BranchNames)
	branch := visited[len(visited)-1]
	for range maxLocalAncestors {
		upstream := strings.TrimPrefix(f.Repo.Config.Get("branch."+branch+".merge"), git.BranchPrefix)
		if f.rules.IsProtected(upstream) && !slices.Contains(visited, upstream) {
			return branchOrigin{protected: upstream}, nil
		}
		log, err := f.Repo.ReadBranchLog(ctx, branch)
		if err != nil {
			return branchOrigin{}, err
		}
		visited = append(visited, log.FormerNames...)
		source := upstream
		if upstream == "" || slices.Contains(visited, upstream) {
			source, err = f.findStartBranch(ctx, branch, log)
			if err != nil {
				return branchOrigin{}, err
			}
		}
		if source == "" || slices.Contains(visited, source) {
			break
		}
		origin, err := f.classifySource(ctx, source)
		if err != nil || origin != (branchOrigin{}) {
			return origin, err
		}
		visited = append(visited, source)
		branch = source
	}
	return branchOrigin{}, nil
}

// findStartBranch returns the branch that branch was created from, or "".
func (f targetFinder) findStartBranch(ctx context.Context, branch string, log git.BranchLog) (string, error) {
	if log.StartPoint != "HEAD" {
		return f.trimRemotePrefix(log.StartPoint), nil
	}
	headLog, err := f.Repo.ReadHeadLog(ctx, branch, log)
	if err != nil || headLog.PreviousBranch != "" {
		return headLog.PreviousBranch, err
	}
	// `git worktree add -b` logs no checkout. HEAD was on a local branch that has been at the start commit.
	localBranches, err := f.Repo.ListRefs(ctx, git.BranchPrefix)
	if err != nil {
		return "", err
	}
	var matches []string
	for ref := range localBranches {
		candidate := strings.TrimPrefix(ref, git.BranchPrefix)
		if !f.rules.IsFinalTarget(candidate) {
			continue
		}
		wasAtStart, err := f.Repo.IsInReflog(ctx, ref, log.StartCommit)
		if err != nil {
			return "", err
		}
		if wasAtStart {
			matches = append(matches, candidate)
		}
	}
	if len(matches) != 1 {
		return "", nil
	}
	return matches[0], nil
}

// classifySource returns the origin that the branch source stands for, or none if the search must continue from source.
func (f targetFinder) classifySource(ctx context.Context, source string) (branchOrigin, error) {
	tip, err := f.FetchTip(ctx, source)
	if err != nil {
		return branchOrigin{}, err
	}
	if tip != "" && f.rules.IsFinalTarget(source) {
		return branchOrigin{protected: source}, nil
	}
	record, err := f.records.FindLastRecord(source)
	if err != nil {
		return branchOrigin{}, err
	}
	// Without a remote, every local branch would count as shared.
	isOpenAndShared := tip != "" && f.View.Name != "" && !f.rules.IsExempt(source)
	if isOpenAndShared && record != nil {
		hasLanded, err := f.hasBranchLanded(ctx, *record, tip)
		if err != nil {
			return branchOrigin{}, err
		}
		isOpenAndShared = !hasLanded
	}
	switch {
	case isOpenAndShared:
		return branchOrigin{alternative: source}, nil
	case record != nil && f.rules.IsFinalTarget(record.Target):
		return branchOrigin{protected: record.Target}, nil
	}
	return branchOrigin{}, nil
}

// findLaterBase returns a protected branch other than target that the branch was last reset to or rebased onto, or "".
func (f targetFinder) findLaterBase(ctx context.Context, target string) (string, error) {
	if len(f.spec.BranchNames) == 0 || f.Options.IsEnforcing {
		return "", nil
	}
	branch := f.spec.BranchNames[len(f.spec.BranchNames)-1]
	log, err := f.Repo.ReadBranchLog(ctx, branch)
	if err != nil {
		return "", err
	}
	headLog, err := f.Repo.ReadHeadLog(ctx, branch, log)
	if err != nil {
		return "", err
	}
	for _, revisions := range [][]string{log.ResetTargets, headLog.RebaseTargets} {
		for _, revision := range slices.Backward(revisions) {
			base := f.trimRemotePrefix(revision)
			if base == target {
				break
			}
			if f.rules.IsProtected(base) {
				return base, nil
			}
		}
	}
	return "", nil
}

// trimRemotePrefix returns the branch name in a revision such as origin/main or refs/heads/main.
func (f targetFinder) trimRemotePrefix(revision string) string {
	revision = strings.TrimPrefix(revision, "refs/remotes/")
	for _, remoteName := range f.Repo.Config.ListRemotes() {
		if branch, ok := strings.CutPrefix(revision, remoteName+"/"); ok {
			revision = branch
			break
		}
	}
	if isRevisionExpression(revision) {
		return ""
	}
	return strings.TrimPrefix(revision, git.BranchPrefix)
}
