package checks

import (
	"context"
	"strings"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// Change is the difference between two trees that the checks evaluate. Its functions compute their result once.
type Change struct {
	Repo  *git.Repo
	Stage policies.Stage
	// Base is the tree that the change starts from.
	Base git.ID
	// Upstream lists the trees that a staged merge merges in. Their content is pre-existing, like that of Base.
	Upstream []git.ID
	// Head is the evaluated commit. It is empty for a staged change.
	Head git.ID
	// IsWholeTree is set if every file is evaluated. Base is then the empty tree.
	IsWholeTree bool
	// HasTemporaryIndex is set for `git commit -a` and `git commit PATH`, whose index git discards on a refusal.
	HasTemporaryIndex bool
	// Messages is published text that is not in a commit, such as a tag's message.
	Messages []string

	// Rules is the tree of the target branch, or the change's own if there is no target yet.
	Rules git.Files
	// IsBootstrap is set while the target has no policy. The change's own rule files may then add rules.
	IsBootstrap bool

	// Tree returns the evaluated tree. For a staged change it starts a process, so a scan uses Diff and Files instead.
	Tree func() (git.ID, error)
	// Diff returns the net diff from Base, without the lines that Upstream has.
	Diff func() ([]git.FileDiff, error)
	// Files returns the files of the evaluated tree.
	Files func() (git.Files, error)
	// Commits returns the commits that the change would publish, oldest first. A staged change has none.
	Commits func() ([]git.Commit, error)
}

// NewCommittedChange returns the change from the tree base to the commit commits.Head.
func NewCommittedChange(ctx context.Context, repo *git.Repo, base git.ID, commits git.Range) *Change {
	c := &Change{Repo: repo, Stage: policies.Push, Base: base, Head: commits.Head}
	c.Tree = sync.OnceValues(func() (git.ID, error) { return repo.ResolveTree(c.Head) })
	c.Commits = sync.OnceValues(func() ([]git.Commit, error) { return repo.ListCommits(ctx, commits) })
	c.Files = func() (git.Files, error) {
		tree, err := c.Tree()
		if err != nil {
			return git.Files{}, err
		}
		return repo.Files(tree), nil
	}
	c.Diff = sync.OnceValues(func() ([]git.FileDiff, error) {
		tree, err := c.Tree()
		if err != nil {
			return nil, err
		}
		return repo.Diff(ctx, base, tree)
	})
	return c
}

// NewStagedChange returns the change from the tree base to the index.
func NewStagedChange(ctx context.Context, repo *git.Repo, base git.ID, upstream []git.ID) *Change {
	c := &Change{Repo: repo, Stage: policies.Commit, Base: base, Upstream: upstream}
	diffFromBase := sync.OnceValues(func() ([]git.FileDiff, error) { return repo.DiffIndex(ctx, base) })
	c.Commits = func() ([]git.Commit, error) { return nil, nil }
	c.Files = sync.OnceValues(func() (git.Files, error) {
		diff, err := diffFromBase()
		if err != nil {
			return git.Files{}, err
		}
		return repo.Files(base).WithDiff(diff), nil
	})
	c.Tree = sync.OnceValues(func() (git.ID, error) {
		files, err := c.Files()
		if err != nil {
			return "", err
		}
		return files.WriteTree(ctx)
	})
	c.Diff = sync.OnceValues(func() ([]git.FileDiff, error) {
		diff, err := diffFromBase()
		if err != nil {
			return nil, err
		}
		for _, tree := range upstream {
			upstreamDiff, err := repo.DiffIndex(ctx, tree)
			if err != nil {
				return nil, err
			}
			diff = intersectDiffs(diff, upstreamDiff)
		}
		return diff, nil
	})
	return c
}

// intersectDiffs returns the files and added lines of diff that otherDiff also has. Both end at the same tree, so their line numbers agree.
func intersectDiffs(diff, otherDiff []git.FileDiff) []git.FileDiff {
	otherLinesByPath := map[string]map[int]bool{}
	for _, file := range otherDiff {
		otherLinesByPath[file.Path] = map[int]bool{}
		for _, hunk := range file.Hunks {
			for lineNumber := range hunk.Lines() {
				otherLinesByPath[file.Path][lineNumber] = true
			}
		}
	}
	var intersection []git.FileDiff
	for _, file := range diff {
		if otherLines, ok := otherLinesByPath[file.Path]; ok {
			file.Hunks, file.Added = filterLines(file.Hunks, otherLines)
			intersection = append(intersection, file)
		}
	}
	return intersection
}

// filterLines returns hunks reduced to the line numbers in isSelected.
func filterLines(hunks []git.Hunk, isSelected map[int]bool) (filtered []git.Hunk, lineCount int) {
	for _, hunk := range hunks {
		lines := strings.SplitAfter(hunk.Text, "\n")
		for start, end := 0, 0; end < len(lines); end++ {
			if end < len(lines)-1 && isSelected[hunk.Line+end] {
				continue
			}
			if end > start {
				filtered = append(filtered, git.Hunk{Line: hunk.Line + start, Text: strings.Join(lines[start:end], "")})
				lineCount += end - start
			}
			start = end + 1
		}
	}
	return filtered, lineCount
}
