package git_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

func formatAddedLines(commit git.ID, file git.FileDiff) []string {
	lines := []string{fmt.Sprintf("%s%c %s", commit, file.Status, file.Path)}
	for _, hunk := range file.Hunks {
		for lineNumber, line := range hunk.Lines() {
			lines = append(lines, fmt.Sprintf("%d:%s", lineNumber, line))
		}
	}
	return lines
}

func TestDiffParsesSpecialCharactersInPathsAndContent(t *testing.T) {
	r := gittest.New(t)
	r.WriteFile("old", "a\nb\nc\nd\n")
	r.WriteFile("link", "text\n")
	base := r.Commit("base")
	r.RunGit("mv", "old", "re named")
	r.WriteFile("re named", "a\nb\nc\nd\n-- a/x\n")
	r.WriteFile("-ж $\n\"x", "++ b/y\r\ndiff --git\nlast")
	if err := os.Remove(filepath.Join(r.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("elsewhere", filepath.Join(r.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	diff, err := r.Open().Diff(t.Context(), base, r.Commit("head"))
	if err != nil {
		t.Fatal(err)
	}
	var actual []string
	for _, file := range diff {
		actual = append(actual, formatAddedLines("", file)...)
	}
	expected := []string{"A -ж $\n\"x", "1:++ b/y", "2:diff --git", "3:last", "T link", "1:elsewhere", "R re named", "5:-- a/x"}
	if !slices.Equal(actual, expected) {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func TestMergePatchesContainOnlyLinesAbsentFromAllParents(t *testing.T) {
	r := gittest.New(t)
	r.WriteFile("f", "1\n2\n3\n")
	r.Commit("base")
	r.RunGit("checkout", "-qb", "side")
	r.WriteFile("f", "1\nside\n3\n")
	r.WriteFile("g", "side only\n")
	r.Commit("side")
	r.RunGit("checkout", "-q", "main")
	r.WriteFile("f", "1\nmain\n3\n")
	r.Commit("main")
	if _, err := r.TryGit("merge", "side"); err == nil {
		t.Fatal("the merge had no conflict")
	}
	r.WriteFile("f", "1\nmain\nnew\nside\n3\n")
	r.WriteFile("h", "smuggled\n")
	merge := r.Commit("merge")
	var actual []string
	err := r.Open().StreamPatches(t.Context(), []git.ID{merge}, func(commit git.ID, file git.FileDiff) error {
		actual = append(actual, formatAddedLines(commit, file)...)
		return nil
	})
	expected := []string{string(merge) + "M f", "3:new", string(merge) + "M h", "1:smuggled"}
	if err != nil || !slices.Equal(actual, expected) {
		t.Errorf("actual %q, %v; expected %q", actual, err, expected)
	}
}

// Each added line has the right line number, and the line hashes of consecutive diffs add up to that of the combined diff.
func TestDiffLineNumbersAndHashAdditivity(t *testing.T) {
	r := gittest.New(t)
	repo := r.Open()
	lineGenerator := rapid.SliceOfN(rapid.SampledFrom([]string{"", "a", "b", "-- a/f", "++ b/f", "@@ -1 +1 @@", `\ x`, "abcd"}), 0, 8)
	gittest.CheckProperty(t, 25, func(t *rapid.T) {
		var commits []git.ID
		var lines []string
		for range 3 {
			lines = lineGenerator.Draw(t, "lines")
			r.WriteFile("f", strings.Join(lines, "\n"))
			commits = append(commits, r.Commit("step"))
		}
		hashDiff := func(from, to git.ID) (lineHash uint64) {
			diff, err := repo.Diff(t.Context(), from, to)
			if err != nil {
				t.Fatal(err)
			}
			for _, file := range diff {
				lineHash += file.LineHash
				for _, hunk := range file.Hunks {
					for lineNumber, line := range hunk.Lines() {
						if to == commits[2] && lines[lineNumber-1] != line {
							t.Fatalf("line %d is %q, not %q", lineNumber, lines[lineNumber-1], line)
						}
					}
				}
			}
			return lineHash
		}
		if hashDiff(commits[0], commits[1])+hashDiff(commits[1], commits[2]) != hashDiff(commits[0], commits[2]) {
			t.Fatal("the line hashes of two consecutive diffs do not add up to that of the combined diff")
		}
	})
}
