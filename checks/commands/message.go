package commands

import (
	"cmp"
	"context"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// checkMessages runs command on the message being committed, or on the message of each commit being published.
func checkMessages(ctx context.Context, in *checks.Input, command policies.Command) (checks.Result, error) {
	commits, err := in.ListCheckedMessages()
	if err != nil {
		return checks.Result{}, err
	}
	if len(commits) == 0 {
		return checks.NewSkippedResult("no commit message to check"), nil
	}
	revision, err := selectSettingsRevision(in)
	if err != nil {
		return checks.Result{}, err
	}
	units := make([]toolchain.Unit, len(commits))
	for i, commit := range commits {
		units[i].ID = commit.Message
	}
	reports, isCached, err := lint.LintUnits(ctx, in, NewTool(command), revision, units)
	if err != nil {
		return checks.Result{}, err
	}
	result := checks.Result{Summary: text.FormatCount(len(commits), "message"), Cached: isCached}
	for i, commit := range commits {
		for _, finding := range reports[i].Findings {
			finding.Commit, finding.Source = commit.ID, commit.Subject()
			result.Findings = append(result.Findings, finding.Finding)
			result.Next = cmp.Or(result.Next, in.FormatRewordCommand(commit.ID))
		}
	}
	return result, nil
}

// selectSettingsRevision returns the tree in which a message command runs: the target's, which is the same for
// every commit. While the target has no policy, the command comes from the change, and so do its settings.
func selectSettingsRevision(in *checks.Input) (*toolchain.Revision, error) {
	if in.IsBootstrap {
		files, err := in.Files()
		if err != nil {
			return nil, err
		}
		return &toolchain.Revision{Files: files, ResolveTree: in.Tree}, nil
	}
	root, err := in.Rules.FindEntry(".")
	if err != nil {
		return nil, err
	}
	return toolchain.NewRevision(in.Repo, root.ID), nil
}
