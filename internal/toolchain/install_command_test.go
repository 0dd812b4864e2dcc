package toolchain

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFormatInstallCommand(t *testing.T) {
	const npmInstall = "npm install --save-dev typescript"
	tests := []struct {
		files             map[string]string
		install, expected string
	}{
		{nil, "pip install ruff", "pip install ruff"},
		{map[string]string{"uv.lock": ""}, "pip install ruff", "uv pip install ruff"},
		{map[string]string{"web/package.json": "{}"}, npmInstall, "cd web && npm add -D typescript"},
		{map[string]string{"pnpm-lock.yaml": "", "web/package.json": `{"devDependencies": {"typescript": "5"}}`}, npmInstall, "pnpm install"},
	}
	for _, test := range tests {
		workTree := t.TempDir()
		if err := os.Mkdir(filepath.Join(workTree, "web"), 0o700); err != nil {
			t.Fatal(err)
		}
		for name, content := range test.files {
			if err := os.WriteFile(filepath.Join(workTree, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if actual := formatInstallCommand(workTree, "web", test.install); actual != test.expected {
			t.Errorf("with %v: got %q; expected %q", test.files, actual, test.expected)
		}
	}
}
