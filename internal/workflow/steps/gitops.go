package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// proposeVersion runs the zone's image command, pushes a branch that sets the version to its gitops repository, and opens
// a pull request if that repository is on a forge.
func (a *attempt) proposeVersion(ctx context.Context, zone *workflows.Zone) (state.Outcome, error) {
	address := os.ExpandEnv(zone.Gitops)
	gitopsRepo, err := a.Repo.CreateTemporaryRepo(ctx, address)
	if err != nil {
		return state.Outcome{}, problem.Blockedf("cannot read the gitops repository of %s: %w", zone.Name, err)
	}
	defer gitopsRepo.Close()
	view, err := remote.NewLiveView(ctx, gitopsRepo, address)
	if err != nil {
		return state.Outcome{}, err
	}
	target, targetTip, err := resolveGitopsTarget(ctx, view, zone)
	if err != nil {
		return state.Outcome{}, err
	}
	oldContent, err := gitopsRepo.Files(targetTip).Read(zone.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return state.Outcome{}, err
	}
	newContent, err := replaceVersion(string(oldContent), zone, a.run.Tag)
	if err != nil {
		return state.Outcome{}, err
	}
	proposal := forge.PullRequestOptions{
		Branch: fmt.Sprintf("sentinel/%s-%s", zone.Name, a.run.Tag),
		Target: target,
		Title:  fmt.Sprintf("Promote %s to %s", a.run.Tag, zone.Name),
		Body:   "It is the commit " + string(a.run.MergedCommit) + ".",
	}
	if newContent == string(oldContent) { // the proposal is already merged
		return state.Outcome{Status: checks.Passed, ProposalLink: proposal.Branch}, nil
	}
	if proposalTip, _ := view.LookupBranch(proposal.Branch); proposalTip == "" { // LookupBranch cannot fail on a live view
		if zone.Image != "" {
			if outcome, err := a.runPrivilegedCommand(ctx, zone.Image); err != nil || outcome.Status != checks.Passed {
				return outcome, err
			}
		}
		files := []git.FileContent{{Path: zone.File, Data: []byte(newContent)}}
		commit, err := gitopsRepo.CommitFiles(ctx, targetTip, proposal.Title+"\n\n"+proposal.Body+"\n", files)
		if err != nil {
			return state.Outcome{}, err
		}
		if err := view.Connection.Push(ctx, git.RefUpdate{Ref: git.BranchPrefix + proposal.Branch, New: commit}); err != nil {
			return state.Outcome{}, err
		}
	}
	link, err := a.openGitopsPullRequest(ctx, gitopsRepo, address, proposal)
	if err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Status: checks.Passed, ProposalLink: link}, nil
}

// resolveGitopsTarget returns the name and the tip of the zone's branch in the gitops repository.
func resolveGitopsTarget(ctx context.Context, view *remote.View, zone *workflows.Zone) (string, git.ID, error) {
	defaultBranch, err := view.DefaultBranch(ctx)
	if err != nil {
		return "", "", err
	}
	branch := cmp.Or(zone.Branch, defaultBranch)
	tip, err := view.FetchBranch(ctx, branch)
	if err != nil {
		return "", "", err
	}
	if tip == "" {
		return "", "", problem.Blockedf("the gitops repository of %s has no branch %q", zone.Name, branch)
	}
	return branch, tip, nil
}

// openGitopsPullRequest returns the URL of the proposal's pull request, or its branch name if address is not on a forge.
func (a *attempt) openGitopsPullRequest(ctx context.Context, repo *git.Repo, address string, proposal forge.PullRequestOptions) (string, error) {
	_, locateErr := forge.ResolveSite(address, repo.Config, a.Rules.Policy.Forge.Kind)
	isOnForge := locateErr == nil && forge.IsConfigured(a.Repo, a.Rules.Policy)
	if !isOnForge {
		return proposal.Branch, nil
	}
	client, err := forge.Connect(ctx, repo, address, a.Rules.Policy)
	if err != nil {
		return "", err
	}
	pullRequest, err := forge.EnsurePullRequest(ctx, client, proposal)
	if err != nil {
		return "", err
	}
	return pullRequest.URL, nil
}

// replaceVersion replaces the capture group of zone.Pattern in content with tag, or all of content if there is no pattern.
func replaceVersion(content string, zone *workflows.Zone, tag string) (string, error) {
	if zone.Pattern == "" {
		if len(strings.Fields(content)) > 1 {
			return "", problem.Blockedf("%s contains more than a version: set a pattern for the zone %s", zone.File, zone.Name)
		}
		return tag + "\n", nil
	}
	matches := regexp.MustCompile(zone.Pattern).FindAllStringSubmatchIndex(content, 2) // Zone.Validate has compiled it
	if len(matches) != 1 || matches[0][2] < 0 {
		return "", problem.Blockedf("the pattern of the zone %s must match exactly once in %s", zone.Name, zone.File)
	}
	return content[:matches[0][2]] + tag + content[matches[0][3]:], nil
}
