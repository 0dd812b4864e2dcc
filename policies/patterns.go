package policies

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// DefaultStandardsDirectory is the default value of patterns.sources.
const DefaultStandardsDirectory = "docs/standards"

// The ids of the built-in rules.
const (
	LongSleep      = "long-sleep"
	DeferredTodo   = "deferred-todo"
	Chmod777       = "chmod-777"
	ConflictMarker = "conflict-marker"
)

// Patterns configures the scan for forbidden patterns.
type Patterns struct {
	Stages  Stages   `yaml:"stages" doc:"When the check runs."`
	Rules   Rules    `yaml:"rules" doc:"The team's own rules."`
	Sources []string `yaml:"sources" doc:"Files and directories that hold more rules."`
	Exclude Globs    `yaml:"exclude" doc:"Files that no rule covers."`
	Builtin Builtins `yaml:"builtin" doc:"Changes to the built-in rules."`
}

// Validate implements Validator.
func (p Patterns) Validate() error {
	for _, source := range p.Sources {
		if source == "" || !fs.ValidPath(path.Clean(source)) || strings.ContainsAny(source, `*\`) {
			return &KeyError{"sources", fmt.Sprintf("%q is not a file or directory inside the repository, such as %s", source, DefaultStandardsDirectory)}
		}
	}
	return nil
}

// Builtins holds the policy's overrides for each built-in rule.
type Builtins struct {
	LongSleep      Builtin `yaml:"long-sleep" doc:"A constant sleep of 5 seconds or more."`
	DeferredTodo   Builtin `yaml:"deferred-todo" doc:"A TODO or FIXME comment that puts work off."`
	Chmod777       Builtin `yaml:"chmod-777" doc:"World-writable permissions."`
	ConflictMarker Builtin `yaml:"conflict-marker" doc:"A marker left by a merge conflict."`
}

// Builtin disables a built-in rule, or overrides its paths and severity.
type Builtin struct {
	Enabled  *bool    `yaml:"enabled" doc:"Whether the rule applies. Default: true."`
	Paths    Globs    `yaml:"paths" doc:"The files that the rule covers. Default: all."`
	Exclude  Globs    `yaml:"exclude" doc:"Files that the rule leaves out."`
	Severity Severity `yaml:"severity" doc:"Default: high."`
}

// Rules is a list of rules, with unique ids.
type Rules []Rule

// Validate implements Validator.
func (rs Rules) Validate() error {
	seen := map[string]bool{}
	for i, rule := range rs {
		if seen[rule.ID] {
			return &KeyError{fmt.Sprintf("[%d].id", i), fmt.Sprintf("another rule already has the id %q", rule.ID)}
		}
		seen[rule.ID] = true
	}
	return nil
}

// Rule forbids a pattern in added lines.
type Rule struct {
	ID       string   `yaml:"id" doc:"The name in reports and in sentinel:allow."`
	Regex    string   `yaml:"regex" doc:"An RE2 expression. Give this or text."`
	Text     string   `yaml:"text" doc:"Literal text. Give this or regex."`
	Message  string   `yaml:"message" doc:"Why it is forbidden, and what to do instead."`
	Paths    Globs    `yaml:"paths" doc:"The files that the rule covers. Default: all."`
	Exclude  Globs    `yaml:"exclude" doc:"Files that the rule leaves out."`
	Severity Severity `yaml:"severity" doc:"Default: high."`
}

// Validate implements Validator.
func (r *Rule) Validate() error {
	// Remove the trailing line break of a YAML block scalar.
	r.Regex = strings.TrimRight(r.Regex, "\n")
	r.Text = strings.TrimRight(r.Text, "\n")
	isInvalidIDRune := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_./", c)
	}
	switch {
	case r.ID == "":
		return &KeyError{"id", "a rule needs an id, such as no-println"}
	case strings.ContainsFunc(r.ID, isInvalidIDRune) || strings.TrimRight(r.ID, "-./") != r.ID:
		return &KeyError{"id", fmt.Sprintf("%q is not one word of letters, digits and dashes, such as no-println", r.ID)}
	case slices.Contains([]string{LongSleep, DeferredTodo, Chmod777, ConflictMarker}, r.ID):
		return &KeyError{"id", fmt.Sprintf("%s is a built-in rule: choose another id, or change it under patterns.builtin", r.ID)}
	case r.Regex != "" && r.Text != "":
		return &KeyError{"text", "give regex or text, not both"}
	case r.Regex == "" && r.Text == "":
		return errors.New("a rule needs regex or text")
	case strings.Contains(r.Text, "\n"):
		return &KeyError{"text", "a rule sees one line at a time, so text with a line break never matches"}
	case strings.ContainsAny(r.Regex, "\n\b"):
		return &KeyError{"regex", `it contains a line break or a backspace: write it on one line in single quotes, where \b stays as it is`}
	}
	if _, err := syntax.Parse(r.Regex, syntax.Perl); err != nil {
		reason := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		if strings.Contains(reason, "`(?") {
			reason += " (RE2 has no lookahead or lookbehind)"
		}
		return &KeyError{"regex", reason}
	}
	return nil
}
