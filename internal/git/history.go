package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// Range selects the commits that are reachable from Head and from none of the excluded commits.
type Range struct {
	Head        ID
	Exclude     []ID // an empty or unknown id excludes nothing
	FirstParent bool
	Path        string // if set, only commits that change this path are selected

	extraHeads []ID
}

// newRevListSpec returns a `git rev-list` command for the range, with options.
func (c Range) newRevListSpec(options ...string) commandSpec {
	revisions := slices.DeleteFunc(append([]ID{c.Head}, c.extraHeads...), func(id ID) bool { return id == "" })
	for _, id := range c.Exclude {
		if id != "" {
			revisions = append(revisions, "^"+id)
		}
	}
	args := append([]string{"rev-list"}, options...)
	if c.FirstParent {
		args = append(args, "--first-parent")
	}
	if len(c.Exclude) > 1 {
		args = append(args, "--ignore-missing")
	}
	args = append(args, "--stdin", "--")
	if c.Path != "" {
		args = append(args, c.Path)
	}
	return commandSpec{args: args, stdin: newLineReader(revisions)}
}

// ListCommits returns the commits of commitRange, parents before children.
func (r *Repo) ListCommits(ctx context.Context, commitRange Range) ([]Commit, error) {
	if commitRange.Head == "" || slices.Contains(commitRange.Exclude, commitRange.Head) {
		return nil, nil
	}
	if len(commitRange.Exclude) == 1 && commitRange.Path == "" {
		if commits := r.readShortLinearHistory(commitRange.Exclude[0], commitRange.Head); commits != nil {
			return commits, nil
		}
	}
	return r.runRevList(ctx, commitRange, fullCommitFormat)
}

// The formats that runRevList parses.
const (
	fullCommitFormat = "%H %T %P%n%an <%ae>%n%B"
	idsOnlyFormat    = "%H %T %P%n%n"
)

func (r *Repo) runRevList(ctx context.Context, commitRange Range, format string) ([]Commit, error) {
	spec := commitRange.newRevListSpec("--topo-order", "--reverse", "--no-commit-header", "--encoding=UTF-8", "--format="+format+"%x00")
	output, err := r.runCommand(ctx, spec)
	if err != nil {
		return nil, err
	}
	commits := make([]Commit, 0, strings.Count(output, "\x00"))
	for entry := range strings.SplitSeq(output, "\x00\n") {
		if entry == "" {
			continue
		}
		fields := strings.SplitN(entry, "\n", 3)
		ids := splitIDs(fields[0])
		if len(fields) != 3 || len(ids) < 2 {
			return nil, fmt.Errorf("unexpected entry in git's log: %q", fields[0])
		}
		commits = append(commits, Commit{ID: ids[0], Tree: ids[1], Parents: ids[2:], Author: ParsePerson(fields[1]), Message: fields[2]})
	}
	return commits, nil
}

// readShortLinearHistory returns the commits from base (exclusive) to head if they are few and include
// no merge, as on most branches, and otherwise nil. Reading them is faster than starting `git rev-list`.
func (r *Repo) readShortLinearHistory(base, head ID) []Commit {
	const maxCommits = 8
	var commits []Commit
	for current := head; current != base; current = commits[0].Parents[0] {
		commit, err := r.ReadCommit(current)
		if err != nil || len(commit.Parents) != 1 || len(commits) == maxCommits || commit.hasEncodingHeader {
			return nil
		}
		commits = slices.Insert(commits, 0, commit)
	}
	return commits
}

// HasTree reports whether any commit that is reachable from head has tree.
func (r *Repo) HasTree(ctx context.Context, head, tree ID) (bool, error) {
	output, err := r.runCommand(ctx, Range{Head: head}.newRevListSpec("--no-commit-header", "--format=%T"))
	if err != nil {
		return false, err
	}
	return slices.Contains(splitIDs(output), tree), nil
}

// FindMergeBases returns the best common ancestors of a and b. There are none for unrelated histories.
func (r *Repo) FindMergeBases(ctx context.Context, a, b ID) ([]ID, error) {
	if a == b || r.readShortLinearHistory(a, b) != nil {
		return []ID{a}, nil
	}
	output, err := r.runGit(ctx, "merge-base", "--all", string(a), string(b))
	if err != nil && !hasExitStatus(err, 1) {
		return nil, err
	}
	return splitIDs(output), nil
}

// FindNearestMergeBase returns the best common ancestor of head and any of tips, or the empty ID.
func (r *Repo) FindNearestMergeBase(ctx context.Context, head ID, tips []ID) (ID, error) {
	return r.runMergeBase(ctx, append([]ID{head}, tips...))
}

func (r *Repo) runMergeBase(ctx context.Context, commits []ID, options ...string) (ID, error) {
	args := append([]string{"merge-base"}, options...)
	for _, commit := range commits {
		args = append(args, string(commit))
	}
	mergeBase, err := r.runForID(ctx, commandSpec{args: args})
	if err != nil && !hasExitStatus(err, 1) {
		return "", err
	}
	return mergeBase, nil
}

// IsAncestor reports whether commit is reachable from head. It returns false if the repository lacks either.
func (r *Repo) IsAncestor(ctx context.Context, commit, head ID) (bool, error) {
	if commit == "" || head == "" {
		return false, nil
	}
	if commit == head {
		return true, nil
	}
	for _, id := range []ID{commit, head} {
		resolved, err := r.LookupCommit(string(id))
		if err != nil || resolved == "" {
			return false, err
		}
	}
	_, err := r.runGit(ctx, "merge-base", "--is-ancestor", string(commit), string(head))
	if hasExitStatus(err, 1) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, nil
}

// IsRangeTruncated reports whether commitRange includes a boundary commit of a shallow clone.
func (r *Repo) IsRangeTruncated(ctx context.Context, commitRange Range) (bool, error) {
	if !r.Shallow || commitRange.Head == "" {
		return false, nil
	}
	output, err := r.runCommand(ctx, commitRange.newRevListSpec("--max-parents=0"))
	if err != nil {
		return false, err
	}
	for _, id := range splitIDs(output) {
		commit, err := r.ReadCommit(id)
		if err != nil {
			return false, err
		}
		if len(commit.Parents) > 0 { // rev-list hides the parents of a boundary commit; the object still names them
			return true, nil
		}
	}
	return false, nil
}

func splitIDs(output string) []ID {
	var ids []ID
	for field := range strings.FieldsSeq(output) {
		ids = append(ids, ID(field))
	}
	return ids
}
