package lint

import (
	"testing"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// fileDefinition reports each line of its arguments that is listed in the .wordsrc of its working directory.
const fileDefinition = `
files: ["*.txt"]
detect: [.wordsrc, "project.toml#tool.words"]
install: install words
fix: for file in {files}; do echo fixed >>"$file"; done
lint:
  run: touch .wordsrc; grep -HnFx -f .wordsrc {files} | sed 's/:\([a-z]*\)$/:1:found [\1]/'
  format: lines
`

// projectDefinition takes no files, and skips a directory that has a .wordsignore.
const projectDefinition = `
files: ["*.txt"]
detect: [.wordsrc]
config_files: [.wordsignore]
lint:
  run: for dir in . sub; do test -e $dir/.wordsignore || grep -HnFx -f .wordsrc $dir/*.txt; done | sed 's/:\([a-z]*\)$/:1:found [\1]/'
  format: lines
`

func mustParseTool(t *testing.T, definition string) Tool {
	t.Helper()
	spec, err := tools.Parse("words", []byte(definition))
	if err != nil {
		t.Fatal(err)
	}
	spec.Program = "sh"
	policy := policies.Default()
	policy.Tools.Required = []policies.ToolName{"words"}
	return newDefinitionTool(policy, spec)
}

func TestDefinitionRunsWhereConfigured(t *testing.T) {
	type files = treeContent
	tests := []struct {
		name, definition string
		base, head       files
		scope            policies.Scope
		expected         string
	}{
		{name: "not configured", head: files{"a.txt": "bad"}, expected: "skipped"},
		{name: "new finding", base: files{".wordsrc": "bad", "a.txt": "bad ok"}, head: files{"a.txt": "bad ok bad"}, expected: "a.txt:3:bad"},
		{
			name: "nearest directory", base: files{"app/.wordsrc": "bad"}, head: files{"app/x/a.txt": "bad", "b.txt": "bad"},
			expected: "app/x/a.txt:1:bad",
		},
		{name: "section", base: files{"project.toml": "[tool.words]"}, head: files{"a.txt": "ok"}},
		{name: "other section", base: files{"project.toml": "[tool.wordsmith]"}, head: files{"a.txt": "ok"}, expected: "skipped"},
		{name: "vendored file", base: files{".wordsrc": "bad"}, head: files{"vendor/a.txt": "bad"}, expected: "skipped"},
		{name: "first config", head: files{".wordsrc": "bad", "a.txt": "bad"}, expected: "a.txt:1:bad"},
		{name: "deleted config", base: files{".wordsrc": "bad"}, head: files{".wordsrc": "", "a.txt": "bad"}, expected: "a.txt:1:bad"},
		{name: "nested config", base: files{".wordsrc": "bad"}, head: files{"x/.wordsrc": "y", "x/a.txt": "bad"}, expected: "x/a.txt:1:bad"},
		{
			name: "scope all", base: files{".wordsrc": "bad", "a.txt": "bad"}, head: files{"b.txt": "ok"},
			scope: policies.ScopeAll, expected: "a.txt:1:bad",
		},
		{
			name: "project with a new ignore file", definition: projectDefinition, base: files{".wordsrc": "bad", "a.txt": "bad"},
			head: files{"sub/.wordsignore": "x", "sub/b.txt": "ok bad"}, expected: "sub/b.txt:2:bad",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			in := newInput(t, test.base, nil, test.head)
			if test.scope != "" {
				in.Policy.Lint.Scope = test.scope
			}
			if test.definition == "" {
				test.definition = fileDefinition
			}
			result, err := Run(t.Context(), in, mustParseTool(t, test.definition))
			if outcome := formatOutcome(result, err); outcome != test.expected {
				t.Errorf("got %q (error %v, summary %q); expected %q", outcome, err, result.Summary, test.expected)
			}
		})
	}
}

func TestMissingProgramNamesInstallCommand(t *testing.T) {
	in := newInput(t, treeContent{".wordsrc": "bad"}, nil, treeContent{"a.txt": "ok"})
	tool := mustParseTool(t, "files: [\"*.txt\"]\ndetect: [.wordsrc]\ninstall: install words\nlint: {run: 'no-such-tool {files}', format: lines}")
	if _, err := Run(t.Context(), in, tool); err == nil || problem.Classify(err).Next != "install words" {
		t.Errorf("got the error %v; expected one with the next step \"install words\"", err)
	}
}

func TestFixAppliesOnTopOfEarlierFixes(t *testing.T) {
	in := newInput(t, treeContent{".wordsrc": "bad"}, nil, treeContent{"a.txt": "original"})
	tree, err := in.Tree()
	if err != nil {
		t.Fatal(err)
	}
	files, err := in.Repo.Files(tree).ListRecursive(".")
	if err != nil {
		t.Fatal(err)
	}
	edits, err := Fix(t.Context(), in, mustParseTool(t, fileDefinition), tree, files, map[string]string{"a.txt": "earlier\n"})
	if err != nil || len(edits) != 1 || edits[0].Path != "a.txt" || edits[0].After != "earlier\nfixed\n" {
		t.Errorf("got %+v, %v; expected one edit that appends to the earlier fix", edits, err)
	}
}
