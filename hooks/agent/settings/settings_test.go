package settings

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

// drawSettingsFile generates a settings file with random members, whitespace, comments and line endings.
func drawSettingsFile(t *rapid.T) string {
	drawOneOf := func(options ...string) string { return rapid.SampledFrom(options).Draw(t, "part") }
	separators, comma := []string{"", " ", "\n", "\n\t", "\n    "}, ""
	if rapid.Bool().Draw(t, "comments") {
		separators, comma = append(separators, " // note\n", " /* note */ "), drawOneOf("", ",")
	}
	drawContainer := func(open, end string, parts ...string) string {
		var members []string
		for _, part := range parts {
			if rapid.Bool().Draw(t, "keep") {
				members = append(members, drawOneOf(separators...)+part)
			}
		}
		if len(members) > 0 {
			members[len(members)-1] += comma
		}
		return open + strings.Join(members, ",") + drawOneOf(separators...) + end
	}
	drawHookList := func() string {
		return drawContainer("[", "]", `{"hooks":[{"command":"a && b"}]}`, `{"command": "\u00e9"}`)
	}
	text := drawContainer("{", "}", `"z": 1.50`, `"version": 1`, `"mcpServers":`+drawContainer("{", "}", `"other": {}`),
		`"hooks": `+drawContainer("{", "}", `"Stop": `+drawHookList(), `"stop": `+drawHookList(), `"BeforeTool": `+drawHookList(), `"Other": []`), `"a": null`)
	return drawOneOf("", "\ufeff") + strings.ReplaceAll(text+drawOneOf("", "\n"), "\n", drawOneOf("\n", "\r\n"))
}

func isSubsequence(subsequence, sequence string) bool {
	for i := 0; i < len(sequence) && subsequence != ""; i++ {
		if sequence[i] == subsequence[0] {
			subsequence = subsequence[1:]
		}
	}
	return subsequence == ""
}

func TestInstallOnlyInsertsAndUninstallRestoresBytes(t *testing.T) {
	gittest.CheckProperty(t, 100, func(rt *rapid.T) {
		dir := t.TempDir()
		repo := &git.Repo{WorkTree: dir, CommonDir: filepath.Join(dir, ".git")}
		agents := []Agent{rapid.SampledFrom(ListAgents()[:4]).Draw(rt, "agent")}
		path, before := filepath.Join(dir, agents[0].files[0].path), drawSettingsFile(rt)
		if err := writeFileAtomically(path, before); err != nil {
			rt.Fatal(err)
		}
		if _, err := Install(repo, agents); err != nil {
			rt.Fatal(err)
		}
		installed, _ := os.ReadFile(path)
		if !isSubsequence(before, string(installed)) || !strings.Contains(string(installed), hookCommand) ||
			json.Valid([]byte(before)) != json.Valid(installed) {
			rt.Fatalf("%q became %q", before, installed)
		}
		if edits, err := Install(repo, agents); len(edits) > 0 || err != nil {
			rt.Fatalf("a second run made %v, %v", edits, err)
		}
		// Another clone has no backup.
		withoutBackup, err := applyEditor(fileState{string(installed), true}, agents[0].files[0].removeEntries)
		_, _, parseErr := parseObject(strings.TrimPrefix(withoutBackup.Text, "\ufeff"))
		if err != nil || (withoutBackup.Exists && parseErr != nil) ||
			strings.Contains(withoutBackup.Text, "sentinel") || strings.Count(withoutBackup.Text, "note") != strings.Count(before, "note") ||
			strings.Count(withoutBackup.Text, "command") != strings.Count(before, "command") {
			rt.Fatalf("%q was restored without a backup as %q, %v", before, withoutBackup.Text, err)
		}
		if _, err := Uninstall(repo, agents); err != nil {
			rt.Fatal(err)
		}
		if after, _ := os.ReadFile(path); string(after) != before {
			rt.Fatalf("%q was restored as %q", before, after)
		}
	})
}

func TestCodexConfigRoundTrip(t *testing.T) {
	for _, before := range []string{"", "a = 1", "a = 1\n", "# note\r\n[mcp_servers.other]\r\ncommand = 'x'\r\n\r\n", "mcp_servers.other.command = 'x'\n"} {
		installed, err := codexConfig{}.addEntries(before)
		if table, _ := parseCodexTable(installed); err != nil || table["command"] != "sentinel" {
			t.Errorf("%q became %q, %v", before, installed, err)
		}
		if after, err := (codexConfig{}).removeEntries(installed); after != before || err != nil {
			t.Errorf("%q was restored as %q, %v", before, after, err)
		}
	}
}
