package workflow

import (
	"cmp"
	"context"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/workflow/engine"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// Resume executes steps until none can start, and escalates overdue approvals. For a run that has ended, it only updates
// the commit links and publishes the final state.
func (r Runner) Resume(ctx context.Context, id string) (*state.Run, error) {
	return r.updateRun(ctx, id, func(e *execution) error {
		if !e.run.HasEnded() {
			return e.resumeSteps(ctx)
		}
		if e.remoteErr != nil {
			return e.remoteErr
		}
		if err := e.linkPushedCommits(ctx); err != nil {
			return err
		}
		return e.saveEndedRun(ctx)
	})
}

func (e *execution) resumeSteps(ctx context.Context) error {
	if err := e.requireActive(); err != nil {
		return err
	}
	if err := e.adoptExternalCommit(ctx); err != nil {
		return err
	}
	e.run.Notices = nil
	if err := e.verifySignedSteps(ctx); err != nil {
		return err
	}
	for _, step := range e.run.Steps {
		if step.State == state.Running {
			e.interruptedSteps = append(e.interruptedSteps, step.Name)
		}
	}
	e.run = e.scheduler.RequeueSteps(e.run)
	return e.executeSteps(ctx)
}

// adoptExternalCommit makes the branch's local or remote tip the candidate if it contains commits that the run does not have.
func (e *execution) adoptExternalCommit(ctx context.Context) error {
	if e.run.IsMerged() {
		return nil
	}
	tip, err := e.findExternalTip(ctx)
	if err != nil {
		return err
	}
	if tip == "" {
		return e.Store.RequireCandidate(&e.run)
	}
	commit := engine.ExternalCommit{ID: tip}
	commit.ContainsHead, err = e.Repo.IsAncestor(ctx, e.run.Head, tip)
	if err != nil {
		return err
	}
	if index := e.Workflow.BuildIndex(); !commit.ContainsHead && index >= 0 && e.run.Steps[index].State == state.Passed {
		commit.ContainsBuild, err = e.Repo.IsAncestor(ctx, e.run.Steps[index].Commit, tip)
		if err != nil {
			return err
		}
	}
	e.run = e.scheduler.AdoptCommit(e.run, commit)
	return nil
}

// findExternalTip returns the newer of the branch's local and remote tips, ignoring a tip that the run already has.
func (e *execution) findExternalTip(ctx context.Context) (git.ID, error) {
	localTip, err := e.Store.FindLocalTip(ctx, &e.run, e.StartedLocally)
	if err != nil {
		return "", err
	}
	remoteTip, err := e.session.FetchRemoteTip(ctx, e.run.Branch)
	if err != nil {
		return "", err
	}
	for _, tip := range []*git.ID{&localTip, &remoteTip} {
		isNew, err := e.Store.IsNewCommit(ctx, &e.run, *tip)
		if err != nil {
			return "", err
		}
		if !isNew {
			*tip = ""
		}
	}
	if localTip == "" || remoteTip == "" {
		return cmp.Or(localTip, remoteTip), nil
	}
	return e.session.SelectNewerTip(ctx, e.run.Branch, localTip, remoteTip)
}

// verifySignedSteps checks the accepted and released steps of the run against the signed records.
func (e *execution) verifySignedSteps(ctx context.Context) error {
	if !e.scheduler.NeedsSignatures(&e.run) {
		return nil
	}
	change, err := e.ResolveChange(ctx, handlers.NewCurrentSpec(&e.run), e.NetworkMode)
	if err != nil {
		return err
	}
	signatures := engine.Signatures{AcceptedGaps: change.ListAcceptedGaps(), Consumed: change.IsMerged() || change.IsEmpty()}
	for _, waiver := range change.ListWaivers() {
		signatures.WaivedFindingIDs = append(signatures.WaivedFindingIDs, waiver.FindingID)
	}
	for _, definition := range e.Workflow.Steps {
		if definition.Approval && change.IsReleased(string(definition.Zone)) {
			signatures.ReleasedZones = append(signatures.ReleasedZones, string(definition.Zone))
		}
	}
	e.run = e.scheduler.ResetUnsignedSteps(e.run, signatures)
	return nil
}

// linkPushedCommits marks the run's commits that the remote branch contains, and sets their URLs if the remote is on a forge.
func (e *execution) linkPushedCommits(ctx context.Context) error {
	commits := e.run.Commits
	if len(commits) == 0 || e.session.RemoteName() == "" {
		return nil
	}
	remoteTip, err := e.session.FetchRemoteTip(ctx, e.run.Branch)
	if err != nil || remoteTip == "" {
		return err
	}
	address, err := e.Repo.ResolveRemoteURL(ctx, e.session.RemoteName())
	if err != nil {
		return err
	}
	site, locateErr := forge.ResolveSite(address, e.Repo.Config, e.Rules.Policy.Forge.Kind)
	for i := range commits {
		commit := &commits[i]
		if commit.Pushed {
			continue
		}
		commit.Pushed, err = e.Repo.IsAncestor(ctx, commit.ID, remoteTip)
		if err != nil {
			return err
		}
		if commit.Pushed && locateErr == nil {
			commit.URL = site.CommitURL(commit.ID)
		}
	}
	if commits[len(commits)-1].Pushed {
		e.run.NextCommand = ""
		e.run.Notices = nil
	}
	return nil
}
