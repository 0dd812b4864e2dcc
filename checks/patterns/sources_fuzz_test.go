package patterns

import (
	"strings"
	"testing"
)

// FuzzStandards checks that the text of each rule is a substring of the file, and that errors name the file.
func FuzzStandards(f *testing.F) {
	f.Add("- **Forbidden:** `fmt.Println(`, `` a`b `` or `c` (use the logger)\r\n```\nForbidden: `d`\n```\n<!--\n-->")
	f.Add("rules:\n  - {id: a, text: b, message: c}\n")
	f.Fuzz(func(t *testing.T, content string) {
		parsed, _ := parseMarkdownRules("go.md", content)
		for _, spec := range parsed.rules {
			if strings.TrimSpace(spec.Text) == "" || !strings.Contains(content, spec.Text) {
				t.Errorf("rule text %q is blank or not in the file", spec.Text)
			}
		}
		if _, err := parseYAMLRules("go.yml", content); err != nil && !strings.HasPrefix(err.Error(), "go.yml:") {
			t.Errorf("error lacks the file name: %v", err)
		}
	})
}
