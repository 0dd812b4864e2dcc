package git

import (
	"context"
	"slices"
	"strings"
)

// BranchPrefix is the prefix of every local branch's ref.
const BranchPrefix = "refs/heads/"

// Refs maps full ref names to the objects that they point to.
type Refs map[string]ID

// ListRefs returns the refs below prefix, which ends in a slash. It omits symbolic refs, and never returns nil.
func (r *Repo) ListRefs(ctx context.Context, prefix string) (Refs, error) {
	output, err := r.runGit(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", "--", prefix)
	if err != nil {
		return Refs{}, err
	}
	refs := Refs{}
	for line := range strings.Lines(output) {
		if fields := strings.Split(strings.TrimRight(line, " \n"), " "); len(fields) == 2 {
			refs[fields[1]] = ID(fields[0])
		}
	}
	return refs, nil
}

// ReadSymbolicRef returns the ref that name points to, or "" if name is not a symbolic ref.
func (r *Repo) ReadSymbolicRef(ctx context.Context, name string) (string, error) {
	if name == "refs/remotes/origin/HEAD" && r.originHead != "" {
		return r.originHead, nil
	}
	target, err := r.runGit(ctx, "symbolic-ref", "-q", name)
	if err != nil && !hasExitStatus(err, 1) {
		return "", err
	}
	return target, nil
}

// CompareAndSwapRef sets the ref name to newID if its value is oldID, and fails otherwise. An empty oldID requires that the ref not exist.
func (r *Repo) CompareAndSwapRef(ctx context.Context, name string, oldID, newID ID) error {
	return r.runLockingCommand(ctx, r.runner, commandSpec{
		config: []string{"core.filesRefLockTimeout=2000"},
		args:   []string{"update-ref", "-m", "sentinel", "--", name, string(newID), string(oldID)},
	})
}

// IsCheckedOut reports whether the branch ref is checked out in any worktree.
func (r *Repo) IsCheckedOut(ctx context.Context, ref string) (bool, error) {
	attributes, err := r.runForList(ctx, commandSpec{args: []string{"worktree", "list", "--porcelain", "-z"}})
	if err != nil {
		return false, err
	}
	return slices.Contains(attributes, "branch "+ref), nil
}

// IsInReflog reports whether the reflog of ref contains commit.
func (r *Repo) IsInReflog(ctx context.Context, ref string, commit ID) (bool, error) {
	output, err := r.runGit(ctx, "rev-list", "--walk-reflogs", ref, "--")
	if err != nil {
		return false, err
	}
	return slices.Contains(splitIDs(output), commit), nil
}
