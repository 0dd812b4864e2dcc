package patterns

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/policies"
)

// Every match of a regular expression contains one of the keywords extracted from it.
func TestKeywordPrefilterHasNoFalseNegatives(t *testing.T) {
	fragments := []string{"ab", "k", "S", "é", "|", "(?i)", "(ab|c)", "(x|)", "(yz)?", "(?:q)*", "w+", "[de]", "n{0,2}", "m{2}", "."}
	gittest.CheckProperty(t, 2000, func(t *rapid.T) {
		expression := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 1, 6).Draw(t, "pieces"), "")
		text := rapid.StringMatching(expression).Draw(t, "text")
		if rule := compileRule(policies.Rule{Regex: expression}); regexp.MustCompile(expression).MatchString(text) && !rule.mayMatch(text) {
			t.Fatalf("%q has none of %q", text, rule.keywords)
		}
	})
}
