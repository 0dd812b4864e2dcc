package change

import (
	"context"
	"maps"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// excludeAbandonedChanges detaches from the branch name of spec the changes of a previous, deleted branch of that
// name: the remote has no such branch, and the local one has never contained a commit that they have a record of.
func (r *Resolver) excludeAbandonedChanges(ctx context.Context, spec Spec, effective *rules.Rules) error {
	branch := spec.Branch()
	if r.Options.IsEnforcing || branch == "" || effective.IsProtected(branch) || r.LookupLocalRef(git.BranchPrefix+branch) != spec.Head {
		return nil
	}
	records, err := r.OpenRecords(ctx, effective)
	if err != nil {
		return err
	}
	headsByChange, err := records.ListRecordedHeads(branch)
	if err != nil {
		return err
	}
	maps.DeleteFunc(headsByChange, func(_ string, heads []git.ID) bool { return slices.Contains(heads, spec.Head) })
	if len(headsByChange) == 0 || r.isPublished(branch) {
		return nil
	}
	log, err := r.Repo.ReadBranchLog(ctx, branch)
	if err != nil || log.StartCommit == "" { // without its creation, the reflog is incomplete
		return err
	}
	for _, changeID := range slices.Sorted(maps.Keys(headsByChange)) {
		isRelated, err := r.hasContainedAny(ctx, log, headsByChange[changeID])
		if err != nil {
			return err
		}
		if !isRelated {
			records.Notes.ExcludeChange(branch, changeID)
		}
	}
	return nil
}

// isPublished reports whether the view or the default remote has branch. An unreadable ref counts as present.
func (r *Resolver) isPublished(branch string) bool {
	views := []*remote.View{r.View, remote.NewOfflineView(r.Repo, remote.DefaultName(r.Repo))}
	return slices.ContainsFunc(views, func(view *remote.View) bool {
		tip, err := view.LookupBranch(branch)
		return view.Name != "" && (err != nil || tip != "")
	})
}

// hasContainedAny reports whether the branch of log has been at one of commits, or contained one when created or now.
func (r *Resolver) hasContainedAny(ctx context.Context, log git.BranchLog, commits []git.ID) (bool, error) {
	if slices.ContainsFunc(commits, func(commit git.ID) bool { return slices.Contains(log.Commits, commit) }) {
		return true, nil
	}
	for _, commit := range commits {
		for _, descendant := range []git.ID{log.StartCommit, log.Commits[len(log.Commits)-1]} {
			isContained, err := r.Repo.IsAncestor(ctx, commit, descendant)
			if err != nil || isContained {
				return isContained, err
			}
		}
	}
	return false, nil
}

// ListRenamedChanges returns the changes that were recorded under former names of the local branch.
func (c *Change) ListRenamedChanges(ctx context.Context) ([]string, error) {
	if c.Branch() == "" || c.Records.Notes.IsEmpty() {
		return nil, nil
	}
	log, err := c.Resolver.Repo.ReadBranchLog(ctx, c.Branch())
	if err != nil {
		return nil, err
	}
	var changeIDs []string
	for _, formerName := range log.FormerNames {
		headsByChange, err := c.Records.ListRecordedHeads(formerName)
		if err != nil {
			return nil, err
		}
		for changeID, heads := range headsByChange {
			if slices.ContainsFunc(heads, func(head git.ID) bool { return slices.Contains(log.Commits, head) }) {
				changeIDs = append(changeIDs, changeID)
			}
		}
	}
	return changeIDs, nil
}
