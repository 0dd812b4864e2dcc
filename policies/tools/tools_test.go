package tools

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestDefinitionsAreValid(t *testing.T) {
	for _, d := range loadDefinitions() {
		t.Run(d.name, func(t *testing.T) {
			spec, err := Parse(d.name, []byte(d.source))
			if err != nil {
				t.Fatal(err)
			}
			if scanned := d.scanList("files"); !slices.Equal(scanned, spec.Files) {
				t.Errorf("files must be a list of double-quoted globs on one line: scanned %q, parsed %q", scanned, spec.Files)
			}
			for _, glob := range slices.Concat(spec.Files, spec.ListConfigGlobs()) {
				if _, err := path.Match(glob, ""); err != nil || strings.Contains(glob, "{") || strings.Contains(glob, "**") {
					t.Errorf("%q is not a valid glob; only *, ? and [...] are supported", glob)
				}
			}
			if signs := slices.Concat(spec.Detect, spec.ConfigFiles); strings.Contains(strings.Join(signs, ""), "/") {
				t.Errorf("detect and config_files take file names without a directory; got %q", signs)
			}
			if spec.FileLocal != nil {
				if _, err := regexp.Compile(spec.FileLocal.Unless); err != nil {
					t.Errorf("file_local.unless: %v", err)
				}
			}
			if value, _ := d.findValue("lint"); spec.Lint != nil && spec.Lint.Builtin && !strings.Contains(value, "builtin: true") {
				t.Error("a built-in linter must have lint: {builtin: true} on one line")
			}
			if spec.Lint == nil || spec.Lint.Builtin {
				return
			}
			if spec.Lint.Run == "" || spec.Install == "" || len(spec.Detect) == 0 || len(spec.Files) == 0 {
				t.Error("a linter requires files, detect, install and lint.run")
			}
			if !slices.Contains([]string{"lines", "sarif", "checkstyle", FormatFiles}, spec.Lint.Format) {
				t.Errorf("lint.format is %q; expected lines, sarif, checkstyle or files", spec.Lint.Format)
			}
			if scanned := d.scanList("  commands"); !slices.Equal(scanned, spec.Lint.Commands) {
				t.Errorf("lint.commands must be a list of double-quoted strings on one line: scanned %q", scanned)
			}
			patterns := []string{spec.Lint.Unformatted, spec.Lint.Unparsable, spec.Lint.Fixable, spec.Lint.Incomplete, spec.Lint.Missing}
			for _, pattern := range slices.AppendSeq(patterns, maps.Values(spec.Lint.Unless)) {
				if _, err := regexp.Compile(pattern); err != nil {
					t.Errorf("lint: %v", err)
				}
			}
			if spec.Init != nil && spec.Init.Run != "" {
				t.Error("with both lint and init.run, the tool would run twice")
			}
		})
	}
}

func TestParseRejectsUnknownKey(t *testing.T) {
	if _, err := Parse("example", []byte("lint: {command: x}\n")); err == nil || !strings.Contains(err.Error(), "example.yml") {
		t.Fatalf("got error %v; expected one that names example.yml", err)
	}
}

func TestListForFilesFiltersBySectionAndGlob(t *testing.T) {
	tests := []struct {
		section, path, tool string
		expected            bool
	}{
		{"lint", "cmd/main.go", "golangci-lint", false},
		{"init", "notes.txt", "black", false},
		{"init", "a/b.py", "black", true},
		{"file_local", "notes.txt", "typos", true},
		{"file_local", "a/b.py", "flake8", false},
	}
	for _, test := range tests {
		if listed := slices.Contains(ListForFiles(test.section, []string{test.path}), Lookup(test.tool)); listed != test.expected {
			t.Errorf("ListForFiles(%q, %q) lists %s: %t; expected %t", test.section, test.path, test.tool, listed, test.expected)
		}
	}
}

func TestMatchPathSuffix(t *testing.T) {
	tests := []struct {
		glob, path string
		expected   bool
	}{
		{"*.yml", "a.yml", true},
		{"*.yml", "a/b/c.yml", true},
		{"*.yml", "a.yml/b", false},
		{"workflows/*.yml", "workflows/a.yml", true},
		{"workflows/*.yml", ".github/workflows/a.yml", true},
		{"workflows/*.yml", "my-workflows/a.yml", false},
		{"a/b/*.yml", "c.yml", false},
	}
	for _, test := range tests {
		if matched := MatchPathSuffix([]string{test.glob}, test.path); matched != test.expected {
			t.Errorf("glob %q on %q: got %t; expected %t", test.glob, test.path, matched, test.expected)
		}
	}
}
