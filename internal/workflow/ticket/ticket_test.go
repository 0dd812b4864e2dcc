package ticket

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestListSignOffProblems(t *testing.T) {
	for content, isSignedOff := range map[string]bool{
		"## Design\nA file.\nSigned-off-by: Ada":                    true,
		"### 1. **design:**\nA file.\n\n**Signed off by:** @ada":    true,
		"Design\n------\nA file.\n### More\n- [x] Signed off by Bo": true,
		"## Design\nA file.\n- [ ] Signed off by Ada":               false,
		"## Design\nA file.\nSigned-off-by:":                        false,
		"## Design\nA file.\nSigned off: not yet":                   false,
		"## Design\nA file.\n<!--\nSigned-off-by: Ada\n-->":         false,
		"## Design\nA file.\n```\nSigned-off-by: Ada\n```":          false,
		"## Design\nA file.\n## Other\nSigned-off-by: Ada":          false,
		"## Design\nSigned-off-by: Ada":                             false,
	} {
		for _, variant := range []string{content, content + "\n", strings.ReplaceAll(content, "\n", "\r\n")} {
			if problems := ListSignOffProblems(RemoveBlock(variant), []string{"Design"}); (len(problems) == 0) != isSignedOff {
				t.Errorf("ListSignOffProblems(%q) = %q", variant, problems)
			}
		}
	}
}

func TestUpdateFilePreservesUserText(t *testing.T) {
	for _, original := range []string{"# T\ntext", "\ufeff# T\r\ntext\r\n", "# T\ncaf\xe9\n", "# T\n" + beginMarker + "\nmine\n",
		"# T\n" + endMarker + "\nmine\n",
		"# T\n```\n" + beginMarker + "\nmine\n" + endMarker + "\n```\n", "# T\n```\nnever closed\n"} {
		path := filepath.Join(t.TempDir(), "ticket.md")
		if err := os.WriteFile(path, []byte(original), 0o644); err != nil {
			t.Fatal(err)
		}
		for _, block := range []string{"first\n", "second\n"} {
			if err := UpdateFile(path, 1<<10, block); err != nil {
				t.Fatal(err)
			}
		}
		data, _ := os.ReadFile(path)
		updated := string(data)
		if !strings.HasPrefix(updated, original) || strings.Contains(updated, "first") || !strings.Contains(updated, "second") ||
			RemoveBlock(updated) != RemoveBlock(original) {
			t.Errorf("%q became %q", original, updated)
		}
		if strings.Contains(original, "\r") && strings.Count(updated, "\n") != strings.Count(updated, "\r\n") {
			t.Errorf("%q has mixed line endings", updated)
		}
	}
}
