package remote

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// DefaultBranch returns the default branch of the shared repository, or "" if it cannot be determined.
func (v *View) DefaultBranch(ctx context.Context) (string, error) {
	if v.assumedDefault != "" {
		return v.assumedDefault, nil
	}
	headRef, err := v.resolveHeadRef(ctx)
	if err != nil {
		return "", err
	}
	for _, branch := range v.listDefaultCandidates(headRef) {
		tip, err := v.LookupBranch(branch)
		if err != nil {
			return "", err
		}
		if tip != "" {
			return branch, nil
		}
	}
	branches, err := v.ListBranches(ctx)
	if err != nil {
		return "", err
	}
	// A single-branch clone has no remote-tracking refs for the other branches.
	hasAllBranches := v.branchPrefix == git.BranchPrefix || strings.Contains(v.repo.Config.Get("remote."+v.Name+".fetch"), "*")
	if len(branches) == 1 && hasAllBranches {
		return branches[0], nil
	}
	return "", nil
}

// resolveHeadRef returns the target of the shared repository's HEAD. It returns "" for a local view with a working tree,
// whose HEAD is only the checked-out branch.
func (v *View) resolveHeadRef(ctx context.Context) (string, error) {
	switch {
	case v.Name != "" && v.Connection == nil:
		return v.repo.ReadSymbolicRef(ctx, v.branchPrefix+"HEAD")
	case v.Name == "" && v.repo.WorkTree == "":
		return git.BranchPrefix + v.repo.Branch, nil
	}
	return v.headRef, nil
}

// listDefaultCandidates returns the possible names of the default branch, in order of precedence.
func (v *View) listDefaultCandidates(headRef string) []string {
	configuredBranch := cmp.Or(v.repo.Config.Get("init.defaultbranch"), "develop")
	return []string{strings.TrimPrefix(headRef, v.branchPrefix), "main", "master", "trunk", configuredBranch}
}

// AssumeDefault sets the default branch of an empty repository, for the rest of its first push.
func (v *View) AssumeDefault(branch string) { v.assumedDefault = branch }

// RankAsDefault returns the precedence of branch as the default branch of an empty repository. The lowest value wins.
func (v *View) RankAsDefault(branch string) int {
	headRef := v.headRef
	if v.Connection == nil {
		headRef = v.repo.Branch
	}
	return slices.Index(append(v.listDefaultCandidates(headRef), branch), branch)
}

// WouldReplaceDefault reports whether creating newBranch would replace currentDefault as the default branch.
// That is possible while the shared repository's HEAD points to no existing branch.
func (v *View) WouldReplaceDefault(ctx context.Context, newBranch, currentDefault string) (bool, error) {
	headRef := v.headRef
	if v.Connection == nil {
		localHeadRef, err := v.repo.ReadSymbolicRef(ctx, "HEAD")
		if err != nil {
			return false, err
		}
		headRef = localHeadRef
	}
	candidates := v.listDefaultCandidates(headRef)
	rank := slices.Index(candidates, currentDefault)
	return rank < 0 || slices.Contains(candidates[:rank], newBranch), nil
}
