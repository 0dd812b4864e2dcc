package secrets

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr/vm"
)

// allowlist is a compiled gitleaks allowlist or betterleaks filter.
type allowlist struct {
	allowlistSpec
	pathPattern, valuePattern *regexp.Regexp // nil if the allowlist has no such condition
	program                   func() (*vm.Program, error)
}

func newAllowlist(spec allowlistSpec) *allowlist {
	list := &allowlist{allowlistSpec: spec}
	if len(spec.Paths) > 0 {
		list.pathPattern = compilePattern(joinPatterns(spec.Paths))
	}
	if len(spec.Regexes) > 0 {
		list.valuePattern = compilePattern(joinPatterns(spec.Regexes))
	}
	list.program = sync.OnceValues(func() (*vm.Program, error) { return compileFilter(spec.expression) })
	return list
}

func compileAllowlists(specs []allowlistSpec) (allowlists []*allowlist) {
	for _, spec := range specs {
		allowlists = append(allowlists, newAllowlist(spec))
	}
	return allowlists
}

// allowsPath reports whether the allowlist excludes every match in the file at path, in any commit.
func (a *allowlist) allowsPath(path string) bool {
	return !a.requiresAllConditions() && a.pathPattern != nil && path != "" && a.pathPattern.MatchString(path)
}

// allowsMatch reports whether the allowlist excludes subject. A filter that fails excludes nothing.
func (a *allowlist) allowsMatch(subject filterSubject) bool {
	if a.expression != "" {
		program, err := a.program()
		return err == nil && evaluateFilter(program, subject)
	}
	var conditions []bool
	if len(a.Commits) > 0 {
		isListed := func(commit string) bool { return strings.EqualFold(strings.TrimSpace(commit), string(subject.commit)) }
		conditions = append(conditions, subject.commit != "" && slices.ContainsFunc(a.Commits, isListed))
	}
	if a.pathPattern != nil {
		conditions = append(conditions, subject.path != "" && a.pathPattern.MatchString(subject.path))
	}
	if a.valuePattern != nil {
		target := a.selectTarget(subject)
		conditions = append(conditions, target != "" && a.valuePattern.MatchString(target))
	}
	if len(a.StopWords) > 0 {
		value := strings.ToLower(subject.match.value)
		isInValue := func(word string) bool { return strings.Contains(value, strings.ToLower(word)) }
		conditions = append(conditions, slices.ContainsFunc(a.StopWords, isInValue))
	}
	if a.requiresAllConditions() {
		return !slices.Contains(conditions, false)
	}
	return slices.Contains(conditions, true)
}

// selectTarget returns the text to which the regexes of the allowlist apply.
func (a *allowlist) selectTarget(subject filterSubject) string {
	switch a.RegexTarget {
	case "match":
		return subject.match.fullMatch.substring(subject.text)
	case "line":
		return subject.findLines().substring(subject.text)
	}
	return subject.match.value
}

// joinPatterns joins patterns into one alternation as gitleaks does, so a flag set in one pattern applies to
// the following ones.
func joinPatterns(patterns []string) string { return "(?:" + strings.Join(patterns, "|") + ")" }
