package setup

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestFixScriptAcceptsFindingsExitStatus(t *testing.T) {
	cases := map[string]string{
		"ruff check --fix --exit-non-zero-on-fix {files}": "ruff check --fix --exit-non-zero-on-fix {files} || test $? = 1",
		"stylelint --fix {files} && prettier -w {files}":  "{ stylelint --fix {files} || test $? = 2; } && prettier -w {files}",
		"black {files}": "black {files}",
	}
	for _, run := range slices.Sorted(maps.Keys(cases)) {
		if actual := buildFixScript(run); actual != cases[run] {
			t.Errorf("got %s, expected %s", actual, cases[run])
		}
	}
}

func TestRewritesFilesUsesToolDefinitions(t *testing.T) {
	for line, expected := range map[string]bool{
		"black a.py":         true,
		"black --check a.py": false,
		"npx prettier -w .":  true,
		"grep -w word":       false,
		"any-tool --fix":     true,
	} {
		if actual := rewritesFiles(strings.Fields(line)); actual != expected {
			t.Errorf("%s: got %t, expected %t", line, actual, expected)
		}
	}
}

func TestFindReplacementAppliesConditions(t *testing.T) {
	d := &draft{files: []string{"eslint.config.js"}}
	for line, expected := range map[string]string{
		"golangci-lint run":                "the lint check",
		"golangci-lint fmt":                "",
		"go":                               "",
		"go test ./...":                    "the coverage check, at push",
		"npx eslint .":                     "the lint check",
		"eslint -c other.js":               "",
		"eslint --fix --cache {files}":     "the lint check",
		"eslint --max-warnings 0":          "",
		"golangci-lint run --enable=gosec": "",
		"go test -race ./...":              "the coverage check, at push, with coverage.flags -race",
		"go test -tags slow ./...":         "",
		"go test ./internal/...":           "",
		"TZ=UTC go test ./...":             "",
		"trufflehog git":                   "the secrets check, with betterleaks' rules",
	} {
		actual := ""
		if r := d.findReplacement(strings.Fields(line)); r.name != "" {
			actual = new(draft).adoptReplacement(r)
		}
		if actual != expected {
			t.Errorf("%s: got %q, expected %q", line, actual, expected)
		}
	}
}

func TestCheckImportableRejectsGitClients(t *testing.T) {
	for script, expectsError := range map[string]bool{
		"a $(git diff)":    true,
		"npx pretty-quick": true,
		"lint --staged":    true,
		"# git\nlint .git": false,
	} {
		if err := checkImportable(script); (err != nil) != expectsError {
			t.Errorf("%q: got the error %v, expected an error: %t", script, err, expectsError)
		}
	}
}
