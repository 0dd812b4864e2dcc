package review

import (
	"strings"
	"testing"
)

// A rule requires at least one approval, and only from owners that occur in the file.
func FuzzOwners(f *testing.F) {
	f.Add("* @ada\n/docs/**/é\\ [a].md bo@example.com # why\n", "docs/a.md")
	f.Add("^[Docs][2] @writers\n*.md\n!/docs/old/\n[docs]\n{a} @ada,@@developer\n", "docs/old/a.md")
	f.Add("/ @ada\n/#\n// @bo\n", "a")
	f.Fuzz(func(t *testing.T, content, path string) {
		content = strings.ToValidUTF8(content, "") // text.Decode returns valid UTF-8
		for _, name := range []string{".github/CODEOWNERS", ".gitlab/CODEOWNERS"} {
			for _, section := range parseOwners(ownersSource{path: name, content: content}).sections {
				if rule := section.findRule(path); rule != nil {
					for _, owner := range rule.owners {
						if rule.approvalCount < 1 || owner == "" || !strings.Contains(content, owner) {
							t.Errorf("the rule requires %d approvals from %q", rule.approvalCount, owner)
						}
					}
				}
			}
		}
	})
}
