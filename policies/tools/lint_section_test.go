package tools

import (
	"strings"
	"testing"
)

func TestListLintersStartedBy(t *testing.T) {
	tests := map[string]string{
		"uv run ruff check .":         "ruff",
		"ruff format --check":         "",
		"cargo +nightly fmt --check":  "rustfmt",
		"cargo test":                  "",
		".venv/bin/mypy src":          "mypy",
		"npx prettier@3 --check tsc":  "prettier tsc",
		"golangci-lint run --fast":    "golangci-lint",
		"cargo --offline clippy -- x": "clippy",
	}
	for line, expected := range tests {
		var names []string
		for _, spec := range ListLintersStartedBy(strings.Fields(line)) {
			names = append(names, spec.Name)
		}
		if actual := strings.Join(names, " "); actual != expected {
			t.Errorf("%q starts %q; expected %q", line, actual, expected)
		}
	}
}
