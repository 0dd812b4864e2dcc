package precommit

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

const indexPath = ".git/index"

// prepareRepository gives the snapshot's repository the state that hooks of hookType query through git. For pre-commit
// HEAD is the base, so the change is staged; for pre-push it is the pushed commit. It returns shell text that exports the pushed range.
func (r *runner) prepareRepository(hookType string) (prelude string, err error) {
	head, err := r.findBaseCommit()
	if err != nil {
		return "", err
	}
	if hookType == pushHookType {
		if head != "" {
			prelude = "export PRE_COMMIT_FROM_REF=" + string(head) + " PRE_COMMIT_TO_REF=" + string(r.in.Head) + "; "
		}
		head = r.in.Head
	}
	if head == "" {
		head, err = r.createBaseCommit()
		if err != nil {
			return "", err
		}
	}
	if err := errors.Join(os.RemoveAll(r.snap.Path(".git/refs/heads")), r.copyRefs()); err != nil {
		return "", err
	}
	branch := r.getBranch()
	if branch == "" {
		return prelude, r.snap.WriteFile(".git/HEAD", []byte(head+"\n"))
	}
	return prelude, errors.Join(
		r.snap.WriteFile(".git/"+git.BranchPrefix+branch, []byte(head+"\n")),
		r.snap.WriteFile(".git/HEAD", []byte("ref: "+git.BranchPrefix+branch+"\n")),
	)
}

// getBranch returns the branch that receives the commit. It returns "" for a merge and for a
// committed change, to which hooks such as no-commit-to-branch do not apply.
func (r *runner) getBranch() string {
	if r.in.Stage != policies.Commit || len(r.in.Upstream) > 0 {
		return ""
	}
	return r.in.Repo.Branch
}

// findBaseCommit returns the commit that has the base's tree and that the change builds on, or "" if there is none.
// For a whole tree, in which no file is new, it returns the head.
func (r *runner) findBaseCommit() (git.ID, error) {
	switch {
	case r.in.IsWholeTree:
		return r.in.Head, nil
	case r.in.Head == "":
		return r.in.Repo.Lookup("HEAD")
	}
	commits, err := r.in.Commits()
	if err != nil {
		return "", err
	}
	for _, commit := range commits {
		for _, parent := range commit.Parents {
			tree, err := r.in.Repo.ResolveTree(parent)
			if err != nil {
				return "", err
			}
			if tree == r.in.Base {
				return parent, nil
			}
		}
	}
	return "", nil
}

// createBaseCommit writes a root commit with the base's tree in the snapshot's repository.
func (r *runner) createBaseCommit() (git.ID, error) {
	if err := r.in.Repo.InitCheckoutRepo(r.in.Base, r.snap.Dir); err != nil {
		return "", err
	}
	content, err := os.ReadFile(r.snap.Path(".git/refs/heads/snapshot"))
	if err != nil {
		return "", err
	}
	return git.ID(strings.TrimSpace(string(content))), nil
}

// formatPackedRefs returns the remote-tracking branches and the tags of repo in the format of git's packed-refs file.
func formatPackedRefs(ctx context.Context, repo *git.Repo) (string, error) {
	refs, err := repo.ListRefs(ctx, "refs/remotes/")
	if err != nil {
		return "", err
	}
	tags, err := repo.ListRefs(ctx, "refs/tags/")
	if err != nil {
		return "", err
	}
	maps.Copy(refs, tags)
	const defaultBranchRef = "refs/remotes/origin/HEAD"
	defaultBranch, err := repo.ReadSymbolicRef(ctx, defaultBranchRef)
	if err != nil {
		return "", err
	}
	if id, ok := refs[defaultBranch]; ok {
		refs[defaultBranchRef] = id
	}
	var content strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		content.WriteString(string(refs[name]) + " " + name + "\n")
	}
	return content.String(), nil
}

// copyRefs copies the clone's remote-tracking branches, its tags and its shallow boundary.
func (r *runner) copyRefs() error {
	packedRefs, err := r.awaitPackedRefs()
	if err != nil {
		return err
	}
	if err := r.snap.WriteFile(".git/packed-refs", []byte(packedRefs)); err != nil {
		return err
	}
	boundary, err := os.ReadFile(filepath.Join(r.in.Repo.CommonDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return r.snap.WriteFile(".git/shallow", boundary)
}

// findStagedEdits returns a failure if a hook has staged an edit to tree, as with git add. The runner counts that as a pass,
// but the commit would not have the edit. previousIndex describes the index file before the run.
func (r *runner) findStagedEdits(ctx context.Context, tree git.ID, previousIndex fs.FileInfo) ([]hookFailure, error) {
	index, err := os.Stat(r.snap.Path(indexPath))
	if err == nil && os.SameFile(index, previousIndex) && index.ModTime().Equal(previousIndex.ModTime()) {
		return nil, nil
	}
	script, err := r.newScript("git diff-index --cached --exit-code --name-only "+string(tree), nil)
	if err != nil {
		return nil, err
	}
	outputs, err := script.Run(ctx, r.snap, nil, "")
	if err != nil {
		return nil, err
	}
	if outputs[0].ExitStatus == 0 {
		return nil, nil
	}
	return []hookFailure{{id: "git-add", hasModifiedFiles: true, output: outputs[0].Stdout + outputs[0].Stderr}}, nil
}
