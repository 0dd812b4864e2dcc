package git

import (
	"context"
	"slices"
	"strings"
)

// BranchLog is what the reflog of a local branch shows. It is the zero value if there is no such branch or reflog.
type BranchLog struct {
	// Commits are all values that the branch has had.
	Commits     []ID
	FormerNames []string
	// StartPoint is the revision that the branch was last created from, as the user wrote it, and StartCommit is its commit.
	StartPoint  string
	StartCommit ID
	// ResetTargets are the revisions given to `git reset` since then.
	ResetTargets []string
}

// ReadBranchLog reads the reflog of a local branch.
func (r *Repo) ReadBranchLog(ctx context.Context, branch string) (BranchLog, error) {
	var log BranchLog
	tip, err := r.Lookup(BranchPrefix + branch)
	if err != nil || tip == "" {
		return log, err
	}
	entries, err := r.readReflog(ctx, BranchPrefix+branch)
	if err != nil {
		return log, err
	}
	for _, entry := range entries {
		log.Commits = append(log.Commits, entry.commit)
		if names, isRename := strings.CutPrefix(entry.message, "Branch: renamed "+BranchPrefix); isRename {
			formerName, _, _ := strings.Cut(names, " ")
			log.FormerNames = append(log.FormerNames, formerName)
		}
		if revision, isReset := strings.CutPrefix(entry.message, "reset: moving to "); isReset {
			log.ResetTargets = append(log.ResetTargets, revision)
		}
		// `git switch -C` and `git branch -f` log the second prefix.
		for _, prefix := range []string{"branch: Created from ", "branch: Reset to "} {
			if startPoint, isCreation := strings.CutPrefix(entry.message, prefix); isCreation {
				log.StartPoint = startPoint
				log.StartCommit = entry.commit
				log.ResetTargets = nil
			}
		}
	}
	return log, nil
}

// HeadLog is what the reflog of HEAD shows about one branch.
type HeadLog struct {
	// PreviousBranch was checked out when the branch was created. It is empty if unknown.
	PreviousBranch string
	// RebaseTargets are the revisions that the branch was rebased onto.
	RebaseTargets []string
}

// ReadHeadLog reads the reflog of HEAD for branch, whose own reflog is log.
func (r *Repo) ReadHeadLog(ctx context.Context, branch string, log BranchLog) (HeadLog, error) {
	var headLog HeadLog
	if log.StartCommit == "" {
		return headLog, nil
	}
	entries, err := r.readReflog(ctx, "HEAD", "--basic-regexp",
		"--grep-reflog=^checkout: moving from ", "--grep-reflog=(start): checkout ", "--grep-reflog=(finish): ")
	if err != nil {
		return headLog, err
	}
	names := append([]string{branch}, log.FormerNames...)
	var rebaseTarget string
	for _, entry := range entries {
		if _, revision, isStart := strings.Cut(entry.message, "(start): checkout "); isStart {
			rebaseTarget = revision
		}
		_, rebasedBranch, _ := strings.Cut(entry.message, "(finish): returning to "+BranchPrefix)
		if slices.Contains(names, rebasedBranch) && slices.Contains(log.Commits, entry.commit) {
			headLog.RebaseTargets = append(headLog.RebaseTargets, rebaseTarget)
		}
		branches, isCheckout := strings.CutPrefix(entry.message, "checkout: moving from ")
		from, to, _ := strings.Cut(branches, " to ")
		if isCheckout && headLog.PreviousBranch == "" && entry.commit == log.StartCommit && slices.Contains(names, to) {
			headLog.PreviousBranch = from
		}
	}
	return headLog, nil
}

type reflogEntry struct {
	commit  ID
	message string
}

// readReflog returns the entries of ref's reflog, oldest first.
func (r *Repo) readReflog(ctx context.Context, ref string, options ...string) ([]reflogEntry, error) {
	args := slices.Concat([]string{"log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs"}, options, []string{ref, "--"})
	output, err := r.runGit(ctx, args...)
	if err != nil {
		return nil, err
	}
	var entries []reflogEntry
	for line := range strings.Lines(output) {
		commit, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		entries = append(entries, reflogEntry{ID(commit), message})
	}
	slices.Reverse(entries)
	return entries, nil
}
