package patterns

import (
	"fmt"
	"strings"
	"testing"
)

func TestParseMarkdownRules(t *testing.T) {
	// In content, ' is a backtick. expected lists the literals, then each notice as @LINE.
	for name, test := range map[string]struct{ content, expected string }{
		"inline":                    {"Forbidden: 'a', 'b' or 'c' (use 'd')", "a b c"},
		"bullet list":               {"Forbidden:\n\n- 'a'\n* 'b' (use 'c')\n\n+ **'d'**\n\nAllowed:\n- 'e'", "a b d"},
		"numbered list":             {"**Forbidden:**\n1. 'a'\n2) 'b' / 'c'", "a b c"},
		"task list":                 {"Forbidden:\n- [ ] 'a'\n- [x] ❌ 'b'", "a b"},
		"block quote":               {"> Forbidden:\n>\n> - 'a'\n> - 'b'", "a b"},
		"next line":                 {"Forbidden:\n'a' (use 'b')", "a"},
		"one entry per line":        {"Forbidden:\\\n'a' (slow)\n'b'\n'c'\n\n'd'", "a b c d"},
		"wrapped enumeration":       {"Forbidden: 'a',\n'b' or\n'c'", "a b c"},
		"wrapped message":           {"Forbidden: 'a' (use\n'b')\n\nForbidden:\n'c' (use\n'd')", "a c"},
		"wrapped item":              {"Forbidden:\n- 'a',\n  'b': use\n  'c'\n- 'd'", "a b d"},
		"label in a list":           {"- Forbidden:\n  - 'a'\n\t- why\n- 'b'", "a"},
		"nested explanation":        {"Forbidden:\n- 'a'\n  - 'b' replaces it\n\n  '''\n  x\n  '''\n- 'c'", "a c"},
		"grouped items":             {"Forbidden:\n- Logging\n  - 'a'\n  - 'b'\n- Exits:\n  - 'c'", "a b c"},
		"heading":                   {"## 3. Forbidden calls\n\nDo not use:\n\n- 'a'\n\n## Allowed\n- 'b'", "a"},
		"setext heading":            {"FORBIDDEN\n---------\n- 'a'", "a"},
		"heading above labels":      {"# Forbidden\n\nForbidden: 'a'", "a"},
		"heading with alternatives": {"# Forbidden\n\nNo globals. Use instead:\n- 'a'", "@1"},
		"sentence":                  {"The following calls are forbidden:\n- 'a'", "a"},
		"introduction":              {"Forbidden: these calls:\n- 'a'", "a"},
		"dash":                      {"Forbidden — 'a'\n**Forbidden** 'b'", "a b"},
		"table":                     {"Forbidden:\n\n| Call | Use |\n|---|---|\n| 'a' | 'b' |\n| 'c' | |", "a c"},
		"table header":              {"| Forbidden | Use |\n|:--|--|\n| 'a' | 'b' |\n\n| Allowed |\n|-|\n| 'c' |", "a"},
		"label in a table row":      {"| Forbidden: 'a' | slow |\n| 'b' | fast |", "a"},
		"comment in a list":         {"Forbidden:\n- 'a'\n<!-- - 'b' -->\n- 'c'", "a c"},
		"list after an inline rule": {"Forbidden: 'a'. Use one of:\n- 'b'", "a"},
		"no code span":              {"# Go\nForbidden: global state", "@2"},
		"list without code spans":   {"Forbidden:\n- panic\n- exit", "@1"},
		"item without a rule":       {"Forbidden:\n- 'a'\n- calls to 'b'\n- 'c", "a @3 @4"},
		"code block":                {"Forbidden:\n'''go\npanic(1)\n'''\n- 'a'", "@1"},
		"condition":                 {"Forbidden in tests:\n- 'a'\n\nIn handlers these are forbidden: 'b'", "@1 @4"},
		"prose":                     {"Not forbidden: 'a'\n\n~~Forbidden:~~ 'b'\n\nThis is\nforbidden.\n- 'c'\n\n## 403 Forbidden\n- 'd'", ""},
	} {
		t.Run(name, func(t *testing.T) {
			parsed, err := parseMarkdownRules("go.md", strings.ReplaceAll(test.content, "'", "`"))
			if err != nil {
				t.Fatal(err)
			}
			var actual []string
			for _, spec := range parsed.rules {
				actual = append(actual, spec.Text)
			}
			for _, notice := range parsed.notices {
				actual = append(actual, fmt.Sprintf("@%d", notice.Line))
			}
			if strings.Join(actual, " ") != test.expected {
				t.Errorf("rules and notices = %q, expected %q", actual, test.expected)
			}
		})
	}
}
