package toolchain

import (
	"os"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestPartialSnapshotIsSelectedOnlyForFileLocalScripts(t *testing.T) {
	const partial, full = true, false
	tests := []struct {
		run           policies.Script
		file, content string
		expected      bool
	}{
		{"npx prettier --write {files}", ".prettierrc", `{"semi": false}`, partial},
		{"prettier --check {files}", "package.json", `{"devDependencies": {"prettier": "^3"}}`, partial},
		{"prettier --check {files}", ".gitattributes", "*.png filter=lfs", partial},
		{"prettier --check {files}", ".prettierrc", `{"plugins": ["x"]}`, full},
		{"prettier --check {files}", ".prettierrc", `"@acme/style"`, full},
		{"prettier --check {files}", "package.json", `{"prettier": "@acme/style"}`, full},
		{"prettier --check {files}", "src/prettier.config.js", `module.exports = require("./base")`, full},
		{"prettier --check {files}", ".gitattributes", "* text eol=crlf", full},
		{"prettier --check {files}", ".gitattributes", "*.TXT working-tree-encoding=UTF-16", full},
		{"prettier --check . {files}", "", "", full},
		{"prettier --check src {files}", "", "", full},
		{"ruff format {files}", "pyproject.toml", "[tool.ruff]", partial},
		{"ruff format {files}", "pyproject.toml", "[tool.ruff]\nextend = 'tools/base.toml'", full},
		{"ruff check {files}", "pyproject.toml", "[tool.ruff]", full},
		{"shellcheck --format=gcc {files}", "", "", partial},
		{"shellcheck -x {files}", "", "", full},
		{"shellcheck {files}", ".shellcheckrc", "external-sources=true", full},
		{"shellcheck $OPTIONS {files}", "", "", full},
		{"SHELLCHECK_OPTS=-x shellcheck {files}", "", "", full},
		{"yamllint {files}", "", "", full}, // because YAMLLINT_CONFIG_FILE is set below
		{`test -z "$(gofmt -l {files} | tee /dev/stderr)"`, "", "", partial},
		{`out=$(gofmt -l {files}); if [ -n "$out" ]; then echo "$out"; exit 1; fi`, "", "", partial},
		{"gofmt -l {files} && go vet {files}", "", "", full},
		{"gofmt -l {files} *", "", "", full},
		{"test -f src/other && gofmt -l {files}", "", "", full},
		{"! grep -n TODO {files}", "", "", partial},
		{"! grep -rn TODO {files}", "", "", full},
		{"grep -q TODO {files} src/other", "", "", full},
		{"grep -q TODO {files} <src/other", "", "", full},
		{"for f in {files}; do cat $f.sum; done", "", "", full},
		{"sh check {files}", "", "", full},
		{"head -n 1 {message} | grep -q . || { echo no >&2; exit 1; }", "", "", partial},
		{"npx --no -- commitlint --edit {message}", ".commitlintrc", "extends: ['@commitlint/config-conventional']", partial},
		{"commitlint --edit {message}", ".commitlintrc", "extends: ['@commitlint/config-nx-scopes']", full},
	}
	t.Setenv("YAMLLINT_CONFIG_FILE", "tools/yamllint")
	fixture := gittest.New(t)
	fixture.WriteFile("src/changed.txt", "")
	fixture.WriteFile("src/other", "")
	repo := fixture.Open()
	for _, test := range tests {
		if test.file != "" {
			fixture.WriteFile(test.file, test.content)
		}
		fixture.RunGit("add", "--all")
		script, err := NewScript(policies.Default(), policies.Command{Run: test.run})
		if err != nil {
			t.Fatal(err)
		}
		tree := repo.Files(fixture.ResolveRevision(fixture.RunGit("write-tree")))
		_, isPartial, err := script.selectPartialFiles(repo, tree, []string{"src/changed.txt"})
		if isPartial != test.expected || err != nil {
			t.Errorf("%s, with %q in %q: isPartial is %v, error %v", test.run, test.content, test.file, isPartial, err)
		}
		if test.file != "" {
			_ = os.Remove(fixture.Dir + "/" + test.file)
		}
	}
}
