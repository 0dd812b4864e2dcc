package workflow

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/page"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
)

// LoadPageSource collects the inputs of the run's page. If the change cannot be resolved, the source's ChangeError is set.
func (r Runner) LoadPageSource(ctx context.Context, runStore *store.Store, run *state.Run, mode handlers.NetworkMode) (page.Source, error) {
	source := page.Source{Run: run, ReadProof: runStore.ReadProof}
	source.Change, source.ChangeError = r.resolveDisplayedChange(ctx, run, mode)
	if source.Change == nil || run.IsMerged() {
		return source, nil
	}
	remoteTip, err := source.Change.Session.FetchRemoteTip(ctx, run.Branch)
	if err != nil {
		return page.Source{}, err
	}
	localTip, err := r.Repo.Lookup(git.BranchPrefix + run.Branch)
	if err != nil {
		return page.Source{}, err
	}
	for _, tip := range []git.ID{remoteTip, localTip} {
		isNew, err := runStore.IsNewCommit(ctx, run, tip)
		if err != nil {
			return page.Source{}, err
		}
		if isNew {
			source.NewerTip = tip
			break
		}
	}
	return source, nil
}

func (r Runner) resolveDisplayedChange(ctx context.Context, run *state.Run, mode handlers.NetworkMode) (*handlers.Change, error) {
	commit, err := r.Repo.LookupCommit(string(run.CurrentCommit()))
	if err != nil {
		return nil, err
	}
	if commit == "" {
		return nil, problem.Blockedf("the run's commit %s is missing from this clone", run.CurrentCommit().Short())
	}
	spec := handlers.NewCurrentSpec(run)
	change, err := r.ResolveChange(ctx, spec, mode)
	if err != nil {
		return nil, err
	}
	if !change.IsEmpty() || run.IsMerged() {
		return change, nil
	}
	spec.TargetTip = run.Base // the change landed outside the run, so it is compared with its recorded base
	return r.ResolveChange(ctx, spec, handlers.Offline)
}
