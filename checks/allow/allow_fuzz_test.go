package allow

import (
	"strings"
	"testing"
)

// FuzzDirectives checks that the rule and reason of each directive are substrings of the line.
func FuzzDirectives(f *testing.F) {
	f.Add("x() /* " + Marker + " sleep: it polls */ y() // " + Marker + " todo")
	f.Fuzz(func(t *testing.T, line string) {
		directives := Parse(line)
		if len(directives) > strings.Count(line, Marker) {
			t.Errorf("more directives than markers: %v", directives)
		}
		for _, directive := range directives {
			isInLine := strings.Contains(line, directive.Rule) && strings.Contains(line, directive.Reason)
			hasValidReason := directive.Reason == "" || strings.ContainsFunc(directive.Reason, isAlphanumeric)
			if directive.Rule == "" || !isInLine || !hasValidReason {
				t.Errorf("invalid directive %+v", directive)
			}
		}
	})
}
