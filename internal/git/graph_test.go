package git_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

// createCommit writes an empty commit with parents, dateOffset seconds after a fixed date. serial makes its id unique.
func createCommit(r *gittest.Repo, serial, dateOffset int, parents ...git.ID) git.ID {
	object := "tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\n"
	for _, parent := range parents {
		object += "parent " + string(parent) + "\n"
	}
	object += fmt.Sprintf("author A <a@example.com> %d +0000\ncommitter A <a@example.com> %[1]d +0000\n\n%d\n", 1e9+dateOffset, serial)
	return git.ID(r.RunGitWithInput(object, "hash-object", "-w", "-t", "commit", "--stdin"))
}

// The merge bases and commits computed for the heads together equal those that git returns for each head.
func TestForkPointsMatchPerHeadQueries(t *testing.T) {
	resolvedCount := 0
	gittest.CheckProperty(t, 12, func(rt *rapid.T) {
		r := gittest.New(rt)
		var commits []git.ID
		for n := range 14 {
			var parents []git.ID
			if n > 0 {
				parents = rapid.SliceOfNDistinct(rapid.SampledFrom(commits[max(n-5, 0):]), min(n%9, 1), 3, rapid.ID).Draw(rt, "parents")
			}
			commits = append(commits, createCommit(r, n, n, parents...))
		}
		repo, tip := r.Open(), rapid.SampledFrom(commits).Draw(rt, "tip")
		forks, err := repo.FindForkPoints(t.Context(), tip, commits)
		if err != nil {
			rt.Fatal(err)
		}
		for _, head := range commits {
			base := forks.MergeBases[head]
			if base == "" {
				continue
			}
			resolvedCount++
			if expected, err := repo.FindMergeBases(t.Context(), tip, head); err != nil || !slices.Equal(expected, []git.ID{base}) {
				rt.Fatalf("the merge base of %s is %s; expected %s, %v", head, base, expected, err)
			}
			expected, err := repo.ListCommits(t.Context(), git.Range{Head: head, Exclude: []git.ID{tip}})
			if actual := forks.ListCommits(head); err != nil || (len(actual)+len(expected) > 0 && !reflect.DeepEqual(actual, expected)) {
				rt.Fatalf("the log of %s is %v; expected %v, %v", head, actual, expected, err)
			}
		}
	})
	if resolvedCount < 100 && !testing.Short() { // -short runs a fifth of the cases
		t.Errorf("the batch query resolved %d merge bases, expected at least 100", resolvedCount)
	}
}

// Git stops excluding the target's history when its commit dates decrease. A merge base
// that is too old would hide that a branch reverts the target's changes.
func TestForkPointsIgnoreCommitDates(t *testing.T) {
	r := gittest.New(t)
	root := createCommit(r, 0, 100)
	base := createCommit(r, 1, 200, root)
	tip := base
	for n := range 12 {
		tip = createCommit(r, 2+n, n, tip)
	}
	head, otherHead := createCommit(r, 20, 300, base), createCommit(r, 21, 300, root)
	repo := r.Open()
	forks, err := repo.FindForkPoints(t.Context(), tip, []git.ID{head, otherHead})
	bases := forks.MergeBases
	if err != nil || (bases[head] != "" && bases[head] != base) || (bases[otherHead] != "" && bases[otherHead] != root) {
		t.Errorf("actual %v, %v; expected %s and %s, or no merge base", bases, err, base, root)
	}
}

// Pooled processes return the same diffs as new ones, also after a query that failed.
func TestPooledDiffProcessesMatchNewProcesses(t *testing.T) {
	r := gittest.New(t)
	commits := []git.ID{r.Commit("Start")}
	for _, content := range []string{"end\n", "end", "", "a\x00\nend\n"} {
		r.WriteFile("end", content)
		commits = append(commits, r.Commit("Edit"))
	}
	repo := r.Open()
	collectDiffs := func() (diffs []git.FileDiff) {
		for i, commit := range commits[1:] {
			diff, err := repo.Diff(t.Context(), commits[i], commit)
			patchErr := repo.StreamPatches(t.Context(), []git.ID{commit}, func(_ git.ID, file git.FileDiff) error {
				diff = append(diff, file)
				return nil
			})
			if err != nil || patchErr != nil || len(diff) != 2 || !reflect.DeepEqual(diff[0], diff[1]) {
				t.Fatalf("actual %+v, %v, %v", diff, err, patchErr)
			}
			if repo.StreamPatches(t.Context(), commits, func(git.ID, git.FileDiff) error { return git.ErrNotFound }) == nil {
				t.Fatal("the callback's error was not returned")
			}
			diffs = append(diffs, diff...)
		}
		return diffs
	}
	expected := collectDiffs()
	defer repo.PoolDiffProcesses()()
	if actual := collectDiffs(); !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual %+v; expected %+v", actual, expected)
	}
}
