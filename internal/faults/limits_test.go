//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Input that exceeds a limit produces an error that names the limit, and no panic.
func TestLimits(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, "")
	const checkCommand, nestingDepth = "sentinel check --staged --only secrets,patterns", 4_000_000
	for _, test := range []struct{ file, content, command, expectedOutput string }{
		{".gitleaks.toml", "a = " + strings.Repeat("[", nestingDepth), checkCommand, "limit of 100000 opening brackets"},
		{".codex/config.toml", "a = " + strings.Repeat("[", nestingDepth), "sentinel agent install", "limit of 100000 opening brackets"},
		{".mcp.json", `{"a":` + strings.Repeat("[", nestingDepth), "sentinel agent install", "limit of 100000 opening brackets"},
		{".sentinel/policy.yml", strings.Repeat("#", 1<<20+1), checkCommand, "limit of 1 MiB"},
		{".sentinel/policy.yml", "a: " + strings.Repeat("[", 20_000), checkCommand, "max depth of 10000"},
		{".sentinel/policy.yml", "commands: [{name: a, run: '" + strings.Repeat("( ", 20_000) + "'}]", checkCommand, "deeper than 10000"},
		{".sentinel/policy.yml", "protected: ['" + strings.Repeat("{,}", 17) + "']", checkCommand, "limit of 16"},
		{"docs/standards/a.md", "Forbidden: " + strings.Repeat("`a`, ", 10_001), checkCommand, "limit of 10000 rules"},
		{"findings.json", "[" + strings.Repeat(" ", 512<<10) + "]", "sentinel mark --reviewer a --findings findings.json", "limit of 512 KiB"},
	} {
		name := filepath.Join(s.root, "dev", test.file)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(test.content), 0o600); err != nil {
			t.Fatal(err)
		}
		s.expectFailure("git add .; "+test.command, test.expectedOutput)
		s.mustRun("git reset -q --hard")
	}
	s.expectOutput(`{ printf 'a = '; head -c 4000000 /dev/zero | tr '\0' '['; } >lefthook.toml; git add .; sentinel init`, "limit of 100000 opening brackets")
}

func TestInfiniteFileIsReadOnlyToItsLimit(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, workflowHeader+buildStep+workflowFooter+branchSetup)
	for option, limit := range map[string]string{
		"check --only coverage --coverage-report": "512 MiB",
		"check --policy":               "1 MiB",
		"mark --reviewer a --findings": "512 KiB",
		"approver add --key":           "1 MiB",
		"init --key":                   "1 MiB",
		"request-review --file":        "64 KiB",
		"publish --from":               "16 MiB",
		"run start own --ticket":       "256 KiB",
	} {
		s.expectFailure("sentinel "+option+" /dev/zero", limit)
	}
}

// The number of stored reports is limited, so those of deleted branches do not accumulate.
func TestReportsAreBounded(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, `mkdir -p .git/sentinel/reports; (cd .git/sentinel/reports; mkdir $(seq 300); touch -d yesterday *)
git switch -qc topic; echo 'chmod 7''77 a' >a.sh; git add .; git commit -qm Open`)
	s.expectFailure("sentinel check", "chmod-777")
	s.expectOutput(`[ "$(ls .git/sentinel/reports | wc -l)" = 200 ]; sentinel status`, "CORRECTION")
}
