package patterns_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/gittest"
)

const (
	forbiddenLine = "chmod 777 x\n"
	fillerLines   = "echo 1\necho 2\necho 3\necho 4\n"
)

func TestPreexistingViolations(t *testing.T) {
	for name, test := range map[string]struct {
		before, after fileContents
		expected      []string
	}{
		"moved":              {fileContents{"a.sh": forbiddenLine + fillerLines}, fileContents{"a.sh": fillerLines + forbiddenLine}, nil},
		"indented, and CRLF": {fileContents{"a.sh": forbiddenLine}, fileContents{"a.sh": "\tchmod  777 x\r\n"}, nil},
		"renamed": {
			fileContents{"a.sh": forbiddenLine + fillerLines},
			fileContents{"b.sh": forbiddenLine + fillerLines + forbiddenLine},
			[]string{"b.sh:6 chmod-777"},
		},
		"copied": {
			fileContents{"a.sh": forbiddenLine + fillerLines},
			fileContents{"a.sh": forbiddenLine, "b.sh": forbiddenLine},
			[]string{"b.sh:1 chmod-777"},
		},
		"edited": {fileContents{"a.sh": forbiddenLine}, fileContents{"a.sh": "chmod 777 y\n"}, []string{"a.sh:1 chmod-777"}},
		"moved out of prose": {
			fileContents{"a.md": forbiddenLine + fillerLines},
			fileContents{"a.md": fillerLines, "b.sh": forbiddenLine},
			[]string{"b.sh:1 chmod-777"},
		},
		"moved, and copied": {
			fileContents{"b.sh": forbiddenLine + fillerLines},
			fileContents{"a.sh": forbiddenLine, "b.sh": fillerLines + forbiddenLine},
			[]string{"a.sh:1 chmod-777"},
		},
		"a new call with an old constant": {
			fileContents{"p/a.go": "package p\nconst d = 9e9\n"},
			fileContents{"p/a.go": "package p\nconst d = 9e9\n", "p/b.go": "package p\nfunc f() { time.Sleep(d) }\n"},
			[]string{"p/b.go:2 long-sleep"},
		},
		"out of a comment": {
			fileContents{"a.go": "/*\nos.Chmod(p, 0777)\n*/\n"}, fileContents{"a.go": "\tos.Chmod(p, 0777)\n"}, []string{"a.go:1 chmod-777"},
		},
		"a conflict in an old code block and a lock file": {
			fileContents{"a.md": "```\nx\n```\n", "go.sum": "x\n"},
			fileContents{"a.md": "```\n<<<<<<< HEAD\nx\n```\n", "go.sum": "<<<<<<< HEAD\nx\n"},
			[]string{"a.md:2 conflict-marker", "go.sum:1 conflict-marker"},
		},
	} {
		t.Run(name, func(t *testing.T) { assertFindings(t, test.before, test.after, test.expected...) })
	}
}

func TestMergeResolutionMayIndentUpstreamViolation(t *testing.T) {
	testRepo := gittest.New(t)
	testRepo.WriteFile("a.sh", fillerLines)
	testRepo.Commit("Start")
	testRepo.WriteFile("a.sh", forbiddenLine+fillerLines)
	upstream := testRepo.ResolveRevision(string(testRepo.Commit("Upstream")) + "^{tree}")
	testRepo.RunGit("reset", "-q", "--hard", "HEAD~")
	testRepo.WriteFile("a.sh", "  "+forbiddenLine+fillerLines+"sleep 9\n")
	testRepo.RunGit("add", "-A")
	result, err := runOnIndex(t, testRepo, "", upstream)
	if actual := formatFindings(result); err != nil || !slices.Equal(actual, []string{"a.sh:6 long-sleep"}) {
		t.Errorf("findings = %q, error = %v; expected only long-sleep on line 6", actual, err)
	}
}

// For any permutation and indentation of the lines across files, only the additional violations are reported.
func TestOnlyAdditionalViolationsAreReported(t *testing.T) {
	gittest.CheckProperty(t, 25, func(t *rapid.T) {
		distributeLines := func(lines []string) fileContents {
			files := fileContents{}
			for _, line := range rapid.Permutation(lines).Draw(t, "order") {
				filePath := fmt.Sprintf("%d.sh", rapid.IntRange(0, 3).Draw(t, "file"))
				files[filePath] += strings.Repeat(" ", rapid.IntRange(0, 1).Draw(t, "indent")) + line
			}
			return files
		}
		baseLines := rapid.SliceOfN(rapid.SampledFrom([]string{forbiddenLine, "sleep 9\n", fillerLines, "true\n"}), 1, 12).Draw(t, "lines")
		additionalCount := rapid.IntRange(0, 2).Draw(t, "extra")
		headLines := slices.Concat(baseLines, slices.Repeat([]string{forbiddenLine}, additionalCount))
		result, err := runOnTrees(t, distributeLines(baseLines), distributeLines(headLines))
		if err != nil || len(result.Findings) != additionalCount {
			t.Fatalf("findings = %q, error = %v; expected %d findings", formatFindings(result), err, additionalCount)
		}
	})
}

func TestAllowDirective(t *testing.T) {
	baseLine := "sleep 7 # sentinel:allow long-sleep it was here before\n"
	result := assertFindings(t, fileContents{"a.sh": baseLine}, fileContents{"a.sh": "  " + baseLine +
		"sleep 9 # sentinel:allow long-sleep the device needs it\n" +
		"sleep 9 # sentinel:allow long-sleep\n" +
		"sleep 9 # sentinel:allow chmod-777 another rule\n" +
		"# TODO: fix later sentinel:allow deferred-todo it has an owner\n",
	}, "a.sh:2 allow", "a.sh:3 long-sleep", "a.sh:4 long-sleep", "a.sh:5 allow")
	if actual := result.Findings[1].Message; !strings.Contains(actual, "gives no reason") {
		t.Errorf("message = %q, expected it to report the missing reason", actual)
	}
	assertFindings(t, fileContents{"a.sh": baseLine}, fileContents{"a.sh": "sleep 7\n"}, "a.sh:1 long-sleep")
}

func TestFindingsBeyondLimitAreCounted(t *testing.T) {
	result, err := runOnTrees(t, nil, fileContents{"a.sh": strings.Repeat(forbiddenLine, 130)})
	if err != nil || len(result.Findings) != 100 || !strings.Contains(result.Findings[99].Message, "30 more lines") {
		t.Errorf("%d findings, error = %v; expected 100, the last with the remaining count", len(result.Findings), err)
	}
}
