package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// FuzzHookManagers checks that init generates a valid policy from any content of a hook manager's configuration file.
func FuzzHookManagers(f *testing.F) {
	names := []string{"lefthook.yml", "lefthook.toml", ".pre-commit-config.yaml", "package.json", "lint-staged.config.js", "lefthook.json"}
	for i, seed := range []string{
		"pre-commit:\n  commands:\n    a: {run: 'shellcheck {staged_files}', glob: '*.{sh,bash}', root: b/, exclude: [c], env: {D: e}}\n  jobs:\n  - group: {jobs: [{name: f, run: g}]}\n",
		"[pre-push.commands.a]\nrun = 'make test'\n",
		"exclude: ^a/\nrepos:\n- repo: local\n  hooks:\n  - {id: b, entry: c, language: pygrep, files: '\\.py$'}\n  - {id: d, entry: e, language: system, types: [python], args: [f]}\n" +
			"- repo: https://github.com/pre-commit/pre-commit-hooks\n  hooks:\n  - {id: check-added-large-files, args: [--maxkb=9]}\n",
		`{"scripts": {"a": "b"}, "lint-staged": {"*.js": ["prettier --write", "npm run a"]}, "husky": {"hooks": {"pre-commit": "lint-staged && npm run a"}}}`,
		"// a\nexport default {'*.css': 'stylelint'}\n",
		`{"commit-msg": {"commands": {"a": {"run": "b {1}"}}}}`,
	} {
		f.Add(uint8(i), seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, nameIndex uint8, content string) {
		name := names[int(nameIndex)%len(names)]
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		defer func() { _ = os.Remove(filepath.Join(dir, name)) }()
		d := &draft{repo: &git.Repo{WorkTree: dir}, files: []string{name}}
		d.importAll()
		if _, err := policies.Parse("policy.yml", []byte(d.encodeSections())); err != nil {
			t.Errorf("%v, in:\n%s", err, d.encodeSections())
		}
	})
}
