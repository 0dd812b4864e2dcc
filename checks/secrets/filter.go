package secrets

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"
)

// filterSubject is a match and its context, as input to an allowlist or a filter.
type filterSubject struct {
	textOrigin
	text  string
	match secretMatch
}

// findLines returns the lines of the match, without the final line break.
func (s filterSubject) findLines() span {
	lines := extendToLines(s.text, s.match.fullMatch)
	lines.end = lines.start + len(strings.TrimSuffix(lines.substring(s.text), "\n"))
	return lines
}

// filterFunctions is the complete set of functions that a betterleaks filter can call, in addition to the
// built-in ones of its expression language. None performs I/O.
var filterFunctions = sync.OnceValue(func() map[string]any {
	containsFold := func(value, term string) bool { return strings.Contains(strings.ToLower(value), strings.ToLower(term)) }
	return map[string]any{
		"entropy":       computeEntropy,
		"matchesAny":    newListPredicate(func(value, pattern string) bool { return compileCached(pattern).MatchString(value) }),
		"containsAny":   newListPredicate(containsFold),
		"startsWithAny": newListPredicate(strings.HasPrefix),
		"intersects":    newListPredicate(func(value, candidate string) bool { return value == candidate }),
		"findMatch":     func(value, pattern string) string { return compileCached(pattern).FindString(value) },
		"setConfidence": func(confidence string) string { return confidence },
		// betterleaks computes these two with a tokenizer, whose vocabulary takes longer to load than a commit to scan.
		"failsTokenEfficiency": func(value string) bool { return !isRandom(value) },
		"tokenRatio": func(value string) float64 {
			const randomBytesPerToken, proseBytesPerToken = 1.5, 4.0
			if isRandom(value) {
				return randomBytesPerToken
			}
			return proseBytesPerToken
		},
	}
})

// newListPredicate returns a filter function that reports whether isMatch holds for any value and any term.
func newListPredicate(isMatch func(value, term string) bool) func(values, terms any) bool {
	return func(values, terms any) bool {
		return slices.ContainsFunc(toStrings(values), func(value string) bool {
			return slices.ContainsFunc(toStrings(terms), func(term string) bool { return isMatch(value, term) })
		})
	}
}

// toStrings returns the strings in operand, which is a string or a list.
func toStrings(operand any) (values []string) {
	switch operand := operand.(type) {
	case string:
		return []string{operand}
	case []string:
		return operand
	case []any:
		for _, element := range operand {
			values = append(values, toStrings(element)...)
		}
	}
	return values
}

var filterPatternCache sync.Map // maps an expression to its *regexp.Regexp

// compileCached compiles pattern once. If pattern is invalid it panics, which the filter's VM returns as an error.
func compileCached(pattern string) *regexp.Regexp {
	cached, _ := filterPatternCache.Load(pattern)
	compiled, isCached := cached.(*regexp.Regexp)
	if !isCached {
		compiled = regexp.MustCompile(pattern)
		filterPatternCache.Store(pattern, compiled)
	}
	return compiled
}

func newFilterEnvironment(subject filterSubject) map[string]any {
	lines := subject.findLines()
	environment := map[string]any{
		"filter":     filterFunctions(), // the namespace of the functions in betterleaks 1
		"attributes": map[string]string{"path": subject.path, "git.sha": string(subject.commit)},
		"finding": map[string]any{
			"secret": subject.match.value, "rule_id": subject.match.rule, "fragment_raw": subject.text,
			"match": subject.match.fullMatch.substring(subject.text), "line": lines.substring(subject.text),
			"match_start_idx": subject.match.fullMatch.start, "match_end_idx": subject.match.fullMatch.end,
			"match_line_start_idx": lines.start, "match_line_end_idx": lines.end,
		},
	}
	maps.Copy(environment, filterFunctions())
	return environment
}

func compileFilter(expression string) (*vm.Program, error) {
	return expr.Compile(expression, expr.Env(newFilterEnvironment(filterSubject{})))
}

// evaluateFilter reports whether program discards subject.
func evaluateFilter(program *vm.Program, subject filterSubject) bool {
	result, err := expr.Run(program, newFilterEnvironment(subject))
	isDiscarded, _ := result.(bool)
	return err == nil && isDiscarded
}
