package review_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func newRecordStore(repo *git.Repo) *review.RecordStore {
	return &review.RecordStore{Repo: repo, Notes: review.NewNotes(repo), Cache: cache.NewMemoryStore(), Policy: policies.Default(),
		IsProtected: func(branch string) bool { return branch == "main" }}
}

// newHeadSubject returns HEAD as a change whose target is main.
func newHeadSubject(t gittest.T, fixture *gittest.Repo, repo *git.Repo) review.Subject {
	ids := strings.Fields(fixture.RunGit("rev-parse", "main", "main...HEAD", "HEAD^{tree}"))
	head, base := git.ID(ids[1]), git.ID(strings.TrimPrefix(ids[3], "^"))
	baseTree, err := repo.ResolveTree(base)
	if err != nil {
		t.Fatalf("%v", err)
	}
	subject := review.Subject{BranchNames: []string{"fix"}, Target: "main", TargetTip: git.ID(ids[0]),
		Base: review.Revision{Commit: base, Tree: baseTree}, Head: review.Revision{Commit: head, Tree: git.ID(ids[4])}}
	subject.Content = func() (review.Fingerprint, error) {
		diff, err := repo.Diff(context.Background(), subject.Base.Tree, subject.Head.Tree)
		return review.ComputeFingerprint(diff), err
	}
	return subject
}

const blockCount, linesPerBlock = 8, 5

// commitBlockEdit edits the middle of the block of lines with the index block, and commits it with the message side.
func commitBlockEdit(t *rapid.T, fixture *gittest.Repo, side string, block int) {
	name := rapid.SampledFrom([]string{"a.txt", "b.txt"}).Draw(t, "file")
	data, _ := os.ReadFile(filepath.Join(fixture.Dir, name))
	lines := strings.Split(string(data), "\n")
	index := slices.Index(lines, fmt.Sprintf("%s %d 0", name, block)) + 2
	addedLines := make([]string, rapid.IntRange(1, 3).Draw(t, "added"))
	for i := range addedLines {
		addedLines[i] = fmt.Sprintf("%s %s %d %d", side, name, block, i)
	}
	fixture.WriteFile(name, strings.Join(slices.Replace(lines, index, index+rapid.IntRange(0, 1).Draw(t, "removed"), addedLines...), "\n"))
	fixture.Commit(side)
}

// A record stays fresh after a rebase or merge, even if its head commit was pruned. Any other edit makes it stale.
func TestRecordStaysFreshOnlyAfterCleanRebase(t *testing.T) {
	gittest.CheckProperty(t, 25, func(t *rapid.T) {
		fixture := gittest.New(t)
		for _, name := range []string{"a.txt", "b.txt"} {
			var content strings.Builder
			for i := range blockCount * linesPerBlock {
				fmt.Fprintf(&content, "%s %d %d\n", name, i/linesPerBlock, i%linesPerBlock)
			}
			fixture.WriteFile(name, content.String())
		}
		fixture.WriteFile(".gitattributes", "* merge=union\n") // the merge driver must not hide a conflict
		fixture.Commit("Start")
		blockOrder := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7}).Draw(t, "blocks")
		fixture.RunGit("checkout", "-q", "-b", "fix")
		for _, block := range blockOrder[:rapid.IntRange(1, 2).Draw(t, "branch")] {
			commitBlockEdit(t, fixture, "branch", block)
		}
		originalRepo := fixture.Open()
		reviewedSubject := newHeadSubject(t, fixture, originalRepo)
		content, _ := reviewedSubject.Content()
		record := review.Record{Target: "main", Base: reviewedSubject.Base, Head: reviewedSubject.Head, Content: content}

		fixture.RunGit("checkout", "-q", "main")
		for _, block := range blockOrder[4:][:rapid.IntRange(1, 2).Draw(t, "upstream")] {
			commitBlockEdit(t, fixture, "upstream", block)
		}
		fixture.RunGit("checkout", "-q", "fix")
		if rapid.Bool().Draw(t, "merge") {
			fixture.RunGit("merge", "-q", "--no-edit", "main")
		} else {
			fixture.RunGit("rebase", "-q", "main")
			fixture.RunGit("reflog", "expire", "--expire=all", "--all")
			fixture.RunGit("prune")
		}
		repo := fixture.Open()
		computeStaleReason := func() string {
			subject := newHeadSubject(t, fixture, repo)
			subject.Content = func() (review.Fingerprint, error) { return content, nil } // equal fingerprints alone must not make the record fresh
			reason, err := newRecordStore(repo).StaleReason(t.Context(), record, subject)
			if err != nil {
				t.Fatalf("%v", err)
			}
			return reason
		}
		if rebasedContent, _ := newHeadSubject(t, fixture, repo).Content(); rebasedContent != content {
			t.Fatalf("the fingerprint changed from %x to %x", content, rebasedContent)
		}
		if reason := computeStaleReason(); reason != "" {
			t.Fatalf("a rebased change is stale: %s", reason)
		}

		switch rapid.IntRange(0, 3).Draw(t, "tampering") {
		case 0:
			commitBlockEdit(t, fixture, "more", blockOrder[3])
			fixture.RunGit("reset", "-q", "--soft", "HEAD~1")
		case 1: // reverts the upstream commit
			fixture.RunGit("revert", "--no-commit", "main")
		case 2:
			fixture.RunGit("update-index", "--chmod=+x", "a.txt")
		case 3:
			fixture.RunGit("mv", "b.txt", "c.txt")
		}
		fixture.RunGit("commit", "-q", "--amend", "--no-edit", "--allow-empty")
		if computeStaleReason() == "" {
			t.Fatalf("a tampered change is fresh")
		}
	})
}
