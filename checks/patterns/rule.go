package patterns

import (
	"cmp"
	"path"
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/policies"
)

// compiledRule is the executable form of a built-in or custom rule.
type compiledRule struct {
	id, message    string
	severity       policies.Severity
	paths, exclude policies.Globs
	// keywords is the prefilter: every matching line contains one of them. If it is nil, every line is tested.
	keywords  []string
	matchLine func(*sourceLine) bool
	// isCodeOnly is set if the rule skips prose, data and unknown languages.
	isCodeOnly bool
	// warnsInTests is set if the rule has severity low in test code.
	warnsInTests bool
}

func (r *compiledRule) mayMatch(text string) bool {
	return r.keywords == nil || containsAny(text, r.keywords...)
}

// targetsExplicitly reports whether the rule's paths name the vendored or generated file at filePath
// explicitly, as go.sum and vendor do and *.go does not.
func (r *compiledRule) targetsExplicitly(filePath string) bool {
	return slices.ContainsFunc(r.paths, func(pattern policies.Glob) bool {
		glob := string(pattern)
		isExplicit := checks.IsVendored(glob) || checks.IsVendored(glob+"/file") || path.Base(glob) == path.Base(filePath)
		return isExplicit && policies.Globs{pattern}.MatchPath(filePath)
	})
}

func compileBuiltins(settings policies.Builtins) []*compiledRule {
	var rules []*compiledRule
	addRule := func(options policies.Builtin, rule compiledRule) {
		if options.Enabled == nil || *options.Enabled {
			rule.severity = cmp.Or(options.Severity, policies.High)
			rule.warnsInTests = rule.warnsInTests && options.Severity == ""
			rule.paths = options.Paths
			rule.exclude = options.Exclude
			rules = append(rules, &rule)
		}
	}
	addRule(settings.LongSleep, compiledRule{
		id: policies.LongSleep, keywords: sleepKeywords, matchLine: hasLongSleep, isCodeOnly: true, warnsInTests: true,
		message: "a fixed sleep of 5 seconds or more: wait for the event itself, with a timeout",
	})
	addRule(settings.DeferredTodo, compiledRule{
		id: policies.DeferredTodo, keywords: todoKeywords, matchLine: isDeferredTodo, isCodeOnly: true, warnsInTests: true,
		message: "this comment defers work: do the work now, or track it in an issue",
	})
	addRule(settings.Chmod777, compiledRule{
		id: policies.Chmod777, keywords: chmodKeywords, matchLine: hasWorldWritableMode, isCodeOnly: true,
		message: "this lets every user write: grant only what is needed, such as 755 or 644",
	})
	addRule(settings.ConflictMarker, compiledRule{
		id: policies.ConflictMarker, keywords: conflictKeywords, matchLine: isConflictMarker,
		message: "a merge conflict is unresolved: keep the right lines and delete the markers",
	})
	return rules
}

// compileRule compiles spec, which must have passed Validate.
func compileRule(spec policies.Rule) *compiledRule {
	rule := &compiledRule{
		id: spec.ID, severity: cmp.Or(spec.Severity, policies.High), paths: spec.Paths, exclude: spec.Exclude,
		message: cmp.Or(spec.Message, "`"+spec.Text+spec.Regex+"` is forbidden"),
	}
	if spec.Text != "" {
		rule.keywords = []string{spec.Text}
		rule.matchLine = func(line *sourceLine) bool { return containsAtWordStart(line.text, spec.Text) }
		return rule
	}
	if tree, err := syntax.Parse(spec.Regex, syntax.Perl); err == nil {
		rule.keywords = extractKeywords(tree)
	}
	expression := compileLazily(spec.Regex)
	rule.matchLine = func(line *sourceLine) bool { return expression().MatchString(line.text) }
	return rule
}

// compileLazily returns a function that compiles expression on its first call.
func compileLazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// extractKeywords returns literals such that every match of tree contains one of them, or nil if there is no
// such set.
func extractKeywords(tree *syntax.Regexp) []string {
	minLength := func(keywords []string) int {
		if keywords == nil {
			return 0
		}
		return len(slices.MinFunc(keywords, func(a, b string) int { return len(a) - len(b) }))
	}
	var keywords []string
	switch tree.Op {
	case syntax.OpLiteral:
		if slices.Contains(tree.Rune, utf8.RuneError) { // U+FFFD also matches any invalid byte
			return nil
		}
		if tree.Flags&syntax.FoldCase != 0 {
			return listCaseVariants(tree.Rune[:min(len(tree.Rune), 3)])
		}
		return []string{string(tree.Rune)}
	case syntax.OpCapture, syntax.OpPlus:
		return extractKeywords(tree.Sub[0])
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if partKeywords := extractKeywords(part); minLength(partKeywords) > minLength(keywords) {
				keywords = partKeywords
			}
		}
	case syntax.OpAlternate:
		for _, part := range tree.Sub {
			partKeywords := extractKeywords(part)
			if partKeywords == nil {
				return nil
			}
			keywords = append(keywords, partKeywords...)
		}
	}
	return keywords
}

// listCaseVariants returns every upper- and lower-case combination of word.
func listCaseVariants(word []rune) []string {
	if len(word) == 0 {
		return []string{""}
	}
	var variants []string
	for _, suffix := range listCaseVariants(word[1:]) {
		variants = append(variants, string(word[0])+suffix)
		for c := unicode.SimpleFold(word[0]); c != word[0]; c = unicode.SimpleFold(c) {
			variants = append(variants, string(c)+suffix)
		}
	}
	return variants
}
