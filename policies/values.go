package policies

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// Stage is a point in the git workflow at which checks run.
type Stage string

// The stages. `check`, `ci` and `request-review` run the push stage.
const (
	Commit Stage = "commit"
	Push   Stage = "push"
	// CommitMsg is valid only for commands, so Values omits it.
	CommitMsg Stage = "commit-msg"
)

// Values implements Enum.
func (Stage) Values() []string { return []string{string(Commit), string(Push)} }

// Stages lists the stages at which a check runs. An empty list disables the check.
type Stages []Stage

// Severity ranks a finding.
type Severity string

// The severities, highest first.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

// Values implements Enum.
func (Severity) Values() []string {
	return []string{string(Critical), string(High), string(Medium), string(Low), string(Info)}
}

// IsAtLeast reports whether s is at least as severe as other. An unknown severity ranks highest.
func (s Severity) IsAtLeast(other Severity) bool {
	return slices.Index(s.Values(), string(s)) <= slices.Index(s.Values(), string(other))
}

// Glob is a pattern in which * matches within one path segment and ** matches across segments.
type Glob string

// Validate implements Validator.
func (g Glob) Validate() error {
	const maxBraceGroups = 16 // each group can double the matching time
	if strings.Count(string(g), "{") > maxBraceGroups {
		return fmt.Errorf("the glob has more than the limit of %d {…} groups", maxBraceGroups)
	}
	if g == "" || !doublestar.ValidatePattern(string(g)) {
		return fmt.Errorf("%q is not a valid glob", string(g))
	}
	// A negated glob, or one with backslashes as separators, would silently match nothing.
	if g[0] == '!' {
		return fmt.Errorf("%q: a glob cannot be negated; use the exclude key", string(g))
	}
	for _, escaped := range strings.Split(string(g), `\`)[1:] {
		if strings.IndexAny(escaped, "*?[]{},! ") != 0 {
			return fmt.Errorf("%s: put / between directories, also on Windows", string(g))
		}
	}
	return nil
}

// Globs is a list of patterns of which one must match.
type Globs []Glob

// Match reports whether a whole name, such as a branch's, matches.
func (gs Globs) Match(name string) bool {
	return slices.ContainsFunc(gs, func(g Glob) bool { return doublestar.MatchUnvalidated(string(g), name) })
}

// MatchPath reports whether file matches, as in a .gitignore: a pattern without a slash
// matches at any depth, and a pattern that matches a directory matches all files under it.
func (gs Globs) MatchPath(file string) bool {
	return slices.ContainsFunc(gs, func(g Glob) bool {
		pattern := strings.TrimSuffix(string(g), "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
	})
}

// IncludesPath reports whether file matches as in MatchPath. An empty list matches every file.
func (gs Globs) IncludesPath(file string) bool { return len(gs) == 0 || gs.MatchPath(file) }

// Duration is a length of time written with its unit, such as 90s or 1h30m.
type Duration time.Duration

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	parsed, err := time.ParseDuration(node.Value)
	if err != nil || parsed < 0 {
		return fmt.Errorf("expected a duration such as 90s or 5m, found %s", describeNode(node))
	}
	*d = Duration(parsed)
	return nil
}

func (d Duration) String() string {
	formatted := time.Duration(d).String()
	if strings.HasSuffix(formatted, "m0s") {
		return strings.Replace(strings.TrimSuffix(formatted, "0s"), "h0m", "h", 1)
	}
	return formatted
}

// Percent is a percentage from 0 to 100.
type Percent float64

// Validate implements Validator.
func (p Percent) Validate() error {
	if p >= 0 && p <= 100 {
		return nil
	}
	return errors.New("must be from 0 to 100")
}

// Count is a non-negative integer.
type Count int

// Validate implements Validator.
func (c Count) Validate() error {
	if c < 0 {
		return errors.New("must not be negative")
	}
	return nil
}
