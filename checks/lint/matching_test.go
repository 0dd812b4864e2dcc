package lint

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

// commitFiles commits files, and returns their tree and a finding for each line that starts with "bad".
func commitFiles(fixture *gittest.Repo, files map[string][]string) (git.ID, []checks.Finding) {
	fixture.RunGit("rm", "-rqf", "--ignore-unmatch", ".")
	var findings []checks.Finding
	for name, lines := range files {
		fixture.WriteFile(name, strings.Join(lines, "\n")+"\n")
		for i, line := range lines {
			if word, _, _ := strings.Cut(line, " "); strings.HasPrefix(word, "bad") {
				message := fmt.Sprintf("see %s:%d", name, i)
				findings = append(findings, checks.Finding{Rule: word, Path: name, Line: i + 1, Source: line, Message: message})
			}
		}
	}
	fixture.Commit("Step")
	return fixture.ResolveRevision("HEAD^{tree}"), findings
}

func listNewFindings(t gittest.T, fixture *gittest.Repo, before, after map[string][]string) (positions []string) {
	from, base := commitFiles(fixture, before)
	to, head := commitFiles(fixture, after)
	diff, err := fixture.Open().Diff(context.Background(), from, to)
	if err != nil {
		t.Fatalf("%v", err)
	}
	for i, isMatched := range matchFindings(head, base, newLineMap(diff)) {
		if !isMatched {
			positions = append(positions, fmt.Sprintf("%s:%d", head[i].Path, head[i].Line))
		}
	}
	return positions
}

func TestMatchFindingsSelectsNewLine(t *testing.T) {
	fixture := gittest.New(t)
	for _, test := range []struct{ name, before, after, expected string }{
		{"a copy above", "a,b,c,bad,d", "bad,a,b,c,bad,d", "f.go:1"},
		{"a copy below", "a,bad,b,c", "x,a,bad,b,c,bad", "f.go:6"},
		{"an edit in place", "a,bad x,b", "a,bad y,b", ""},
		{"an edit that doubles it", "a,bad x,b", "a,bad y,bad z,b", "f.go:3"},
		{"another rule on the line", "a,bad x,b", "a,badder x,b", "f.go:2"},
		{"one fixed, another addedCount", "bad x,a,b,c", "a,b,c,bad y", "f.go:4"},
	} {
		before := map[string][]string{"f.go": strings.Split(test.before, ",")}
		after := map[string][]string{"f.go": strings.Split(test.after, ",")}
		positions := listNewFindings(t, fixture, before, after)
		if strings.Join(positions, " ") != test.expected {
			t.Errorf("%s: new findings at %q, expected %q", test.name, positions, test.expected)
		}
	}
}

func TestMatchFindingsIgnoresMovedLines(t *testing.T) {
	line := rapid.SampledFrom([]string{"bad x", "bad y", "badder x", "a", "b", "c"})
	gittest.CheckProperty(t, 25, func(t *rapid.T) {
		distributeLines := func(lines []string) map[string][]string {
			files := map[string][]string{}
			for _, line := range rapid.Permutation(lines).Draw(t, "order") {
				name := rapid.SampledFrom([]string{"f.go", "g.go", "d/h.go"}).Draw(t, "file")
				files[name] = append(files[name], line)
			}
			return files
		}
		lines, addedCount := rapid.SliceOfN(line, 1, 12).Draw(t, "lines"), rapid.IntRange(0, 2).Draw(t, "addedCount")
		extendedLines := append(lines, slices.Repeat([]string{"bad x"}, addedCount)...)
		positions := listNewFindings(t, gittest.New(t), distributeLines(lines), distributeLines(extendedLines))
		if len(positions) != addedCount {
			t.Fatalf("new findings at %q, expected %d", positions, addedCount)
		}
	})
}
