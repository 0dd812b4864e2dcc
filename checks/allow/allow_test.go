package allow_test

import (
	"slices"
	"testing"

	"github.com/sentinel-gate/sentinel/checks/allow"
)

func TestParse(t *testing.T) {
	for line, expected := range map[string][]allow.Directive{
		"x()":                                    nil,
		"// sentinel:allow":                      nil,
		"// sentinel:allowed a b":                nil,
		"/* sentinel:allow */ a b":               nil,
		"// sentinel:allow a-b it is slow\r":     {{"a-b", "it is slow"}},
		"# sentinel:allow\ta: так надо":          {{"a", "так надо"}},
		"# sentinel:allow a -- see #12":          {{"a", "see #12"}},
		"# sentinel:allow a":                     {{"a", ""}},
		"# sentinel:allow a ...":                 {{"a", ""}},
		"/* sentinel:allow a */ run()":           {{"a", ""}},
		"<!-- sentinel:allow a-->text":           {{"a", ""}},
		"<!-- sentinel:allow a a sample --> x":   {{"a", "a sample"}},
		"// sentinel:allow a sentinel:allow b c": {{"a", ""}, {"b", "c"}},
	} {
		if actual := allow.Parse(line); !slices.Equal(actual, expected) {
			t.Errorf("Parse(%q) = %q, expected %q", line, actual, expected)
		}
	}
}

func TestFindPrefersDirectiveWithReason(t *testing.T) {
	line := "// sentinel:allow a sentinel:allow b why sentinel:allow a"
	if directive, ok := allow.Find(line, "a", "b"); !ok || directive.Reason != "why" {
		t.Errorf("Find = %q, %v; expected the directive with a reason", directive, ok)
	}
	if directive, ok := allow.Find(line, "c"); ok {
		t.Errorf("Find = %q for a rule id that is not on the line", directive)
	}
}
