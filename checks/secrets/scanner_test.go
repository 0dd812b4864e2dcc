package secrets

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/gittest"
)

// generateMatch appends to builder a random string that is likely to match parsed.
func generateMatch(builder *strings.Builder, parsed *syntax.Regexp, random *rand.Rand) {
	repeatSubexpression := func(minCount, maxCount int) {
		if maxCount < 0 || maxCount > minCount+20 {
			maxCount = minCount + 20
		}
		for range minCount + random.IntN(maxCount-minCount+1)*random.IntN(2) {
			generateMatch(builder, parsed.Sub[0], random)
		}
	}
	switch parsed.Op {
	case syntax.OpLiteral:
		if word := string(parsed.Rune); parsed.Flags&syntax.FoldCase != 0 && random.IntN(2) == 0 {
			builder.WriteString(strings.ToLower(word))
		} else {
			builder.WriteString(word)
		}
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		class := syntax.Inst{Rune: parsed.Rune}
		for range 1000 {
			if r := '\t' + random.Int32N('~'-'\t'); (r >= ' ' || r <= '\n') && (parsed.Op != syntax.OpCharClass || class.MatchRune(r)) {
				builder.WriteRune(r)
				break
			}
		}
	case syntax.OpStar:
		repeatSubexpression(0, -1)
	case syntax.OpPlus:
		repeatSubexpression(1, -1)
	case syntax.OpQuest:
		repeatSubexpression(0, 1)
	case syntax.OpRepeat:
		repeatSubexpression(parsed.Min, parsed.Max)
	case syntax.OpAlternate:
		generateMatch(builder, parsed.Sub[random.IntN(len(parsed.Sub))], random)
	default:
		for _, sub := range parsed.Sub {
			generateMatch(builder, sub, random)
		}
	}
}

func generateRuleMatch(entry catalogEntry, random *rand.Rand) string {
	parsed, _ := syntax.Parse(entry.spec().Regex, syntax.Perl)
	var builder strings.Builder
	generateMatch(&builder, parsed, random)
	return builder.String()
}

var encoders = []func(string) string{
	func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
	func(s string) string { return hex.EncodeToString([]byte(s)) },
	func(s string) string { return fmt.Sprintf(`%s%%%02x%s`, s[:len(s)/2], s[len(s)/2], s[len(s)/2+1:]) },
	func(s string) string { return fmt.Sprintf(`%s\u%04x%s`, s[:len(s)/2], s[len(s)/2], s[len(s)/2+1:]) },
}

func TestEncodedTokenIsFound(t *testing.T) {
	scanner := newTextScanner(newRuleset(defaultCatalog()))
	for i, encodeInner := range encoders {
		for j, encodeOuter := range encoders[:3] {
			content := "value " + encodeOuter(encodeInner(token)) + "\n"
			if matches := scanner.findMatches(content, textOrigin{}); len(matches) == 0 || matches[0].value != token {
				t.Errorf("encoders %d and %d: matches = %+v, expected the token", i, j, matches)
			}
		}
	}
}

// The scanner passes only excerpts to a rule's pattern, and must find the same values as the pattern finds in the
// full text.
func TestExcerptsYieldEveryMatch(t *testing.T) {
	scanner := newTextScanner(newRuleset(defaultCatalog()))
	random := rand.New(rand.NewPCG(1, 2))
	filler := strings.Repeat("ordinary text\n", 90)
	matchedRuleCount := 0
	for i, entry := range defaultCatalog().entries {
		rule := scanner.rules[i]()
		if rule.Regex == "" || rule.SkipReport || rule.isContextual || len(entry.keywords) == 0 {
			continue
		}
		content := filler + generateRuleMatch(entry, random) + "\n" + filler + entry.keywords[0] + "\n"
		expected := rule.extractMatches(rule.pattern(), content, span{0, len(content)})
		triggeredRules := scanner.findTriggeredRules(content, nil)
		actual := scanner.findRuleMatches(i, decodedRegion{text: content}, textOrigin{})
		for _, ruleIndex := range triggeredRules {
			scanner.keywordSpans[ruleIndex] = nil
		}
		for _, match := range expected {
			matchedRuleCount++
			if !slices.ContainsFunc(actual, func(other secretMatch) bool { return other.secret == match.secret }) {
				t.Errorf("%s misses %q", entry.id, match.value)
			}
		}
	}
	if matchedRuleCount < 250 {
		t.Errorf("the samples matched only %d rules", matchedRuleCount)
	}
}

func TestSecretIsFoundBeyondKeywordLimit(t *testing.T) {
	keywordLines := strings.Repeat("ghp_ is how a token of GitHub's starts, and no secret\n", 2*maxKeywordSpans)
	matches := newTextScanner(newRuleset(defaultCatalog())).findMatches(keywordLines+gittest.GenerateToken()+"\n"+keywordLines, textOrigin{})
	if len(matches) != 1 || matches[0].line != 2*maxKeywordSpans {
		t.Errorf("matches = %+v, expected one after the keyword lines", matches)
	}
}

// A custom rule can be any regular expression. Each of its matches must lie within a candidate span.
func TestCandidatesContainEveryMatch(t *testing.T) {
	quantifiers := []string{"", "", "?", "*", "+", "+?", "{1,3}", "{0,2}?"}
	fragments := []string{"ab", "a", "b", "c", "AB", " ", "\n", "é", "ж", "\xff"}
	atoms := []string{
		"ab", "ba", "a", "[ab]", ".", `\s`, "é", "[^é]",
		"(?i:AB)", "(?:ab|c)", "(?:a|bc+?)", `(?:\b)`, "(?:$)", "(?m:^)", "(?s:.)",
	}
	gittest.CheckProperty(t, 2000, func(t *rapid.T) {
		var pattern string
		for range rapid.IntRange(1, 4).Draw(t, "atoms") {
			pattern += rapid.SampledFrom(atoms).Draw(t, "atom") + rapid.SampledFrom(quantifiers).Draw(t, "times")
		}
		content := strings.Join(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 20).Draw(t, "text"), "")
		var starts []span
		index := newKeywordIndex([]catalogEntry{{keywords: []string{"ab"}}})
		index.forEachKeyword(content, func(_, offset int) { starts = append(starts, span{offset, offset}) })
		candidates := newAutomaton(newProgram(pattern, []string{"ab"})).findCandidates(content, starts)
		for _, match := range compilePattern(pattern).FindAllStringIndex(content, -1) {
			if !slices.ContainsFunc(candidates, func(candidate span) bool { return candidate.start <= match[0] && match[1] <= candidate.end }) {
				t.Fatalf("%s matches %q at %v, outside %v", pattern, content, match, candidates)
			}
		}
	})
}
