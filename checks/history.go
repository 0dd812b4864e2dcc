package checks

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// ListBaseTrees returns the trees whose content is pre-existing.
func (c *Change) ListBaseTrees() []git.ID { return append([]git.ID{c.Base}, c.Upstream...) }

// SetCommits sets the commits of the change, for a caller that has already listed them.
func (c *Change) SetCommits(commits []git.Commit) {
	c.Commits = func() ([]git.Commit, error) { return commits, nil }
}

// IsDiffOf reports whether commits is a single commit whose patch is the change's net diff.
func (c *Change) IsDiffOf(commits []git.Commit) (bool, error) {
	if len(commits) != 1 || commits[0].ID != c.Head || len(commits[0].Parents) > 1 {
		return false, nil
	}
	parentTree, err := c.Repo.ResolveTree(commits[0].FirstParent())
	if err != nil {
		return false, err
	}
	return parentTree == c.Base, nil
}

// FormatRewriteCommand returns the command that edits commit, which is one of commits, and its descendants up to head.
func FormatRewriteCommand(commit, head git.ID, commits []git.Commit) string {
	i := slices.IndexFunc(commits, func(c git.Commit) bool { return c.ID == commit })
	if commit == head {
		return "git commit --amend"
	}
	command := "git rebase --interactive "
	if slices.ContainsFunc(commits[i:], func(c git.Commit) bool { return len(c.Parents) > 1 }) {
		command += "--rebase-merges "
	}
	if len(commits[i].Parents) == 0 {
		return command + "--root"
	}
	return command + commits[i].FirstParent().Short()
}
