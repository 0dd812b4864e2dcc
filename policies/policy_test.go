package policies_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/version"
	"github.com/sentinel-gate/sentinel/policies"
)

func mustParse(t *testing.T, content string) *policies.Policy {
	t.Helper()
	p, err := policies.Parse("policy.yml", []byte(content))
	if err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	return p
}

// encodeVariants returns content with different line endings, byte order marks and encodings.
func encodeVariants(t *testing.T, content string) []string {
	crlf := strings.ReplaceAll(content, "\n", "\r\n")
	utf16Content, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	return []string{content, crlf, "\uFEFF" + crlf, strings.TrimSuffix(content, "\n"), utf16Content}
}

func TestEmptyPolicyEqualsDefault(t *testing.T) {
	for _, content := range []string{"", "\uFEFF", "# nothing\n", "---\n", "lint:\nreview:\n  required:\n"} {
		actual := mustParse(t, content)
		actual.Source = policies.Source{}
		if !reflect.DeepEqual(actual, policies.Default()) {
			t.Errorf("%q gives %+v", content, actual)
		}
	}
}

func TestUnsetKeysKeepDefaults(t *testing.T) {
	expected := policies.Default()
	expected.Target = "ствол"
	expected.Lint.Stages = policies.Stages{}
	expected.Review.Required = policies.RequiredNever
	expected.Approval.Hasty.Within = policies.Duration(90 * time.Second)
	expected.Patterns.Rules = policies.Rules{{ID: "a", Text: "b("}}
	for _, content := range encodeVariants(t, "target: ствол\nlint: {stages: []}\nreview:\n  required: False\napproval:\n  hasty: {within: 90s}\n"+
		"patterns:\n  rules:\n  - id: a\n    text: |\n      b(\n") {
		actual := mustParse(t, content)
		if line := actual.Source.Lines["patterns.rules[0].text"]; line != 10 {
			t.Errorf("%q: the last key is on line %d", content, line)
		}
		actual.Source = policies.Source{}
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("%q gives %+v", content, actual)
		}
	}
}

func TestParseErrorsNameLineAndCause(t *testing.T) {
	const rule = "patterns:\n  rules:\n  - id: a\n"
	for content, expected := range map[string]string{
		"\ncoverge: {}\n":                         `2: unknown key "coverge"; the nearest known key is "coverage"`,
		"coverage:\n  maxDrop: 1\n":               `2: coverage: unknown key "maxDrop"; the nearest known key is "max_drop"`,
		"target: a\ntarget: b\n":                  `2: the key "target" is already set on line 1`,
		"target: a\n---\ntarget: b\n":             "3: a second YAML document",
		"- a\n":                                   "1: expected keys with values, found a list",
		"lint:\n\tscope: all\n":                   "2: not valid YAML",
		"lint:\n  stages: push\n":                 "2: lint.stages: expected a list",
		"lint:\n  stages: [pre-push]\n":           `2: lint.stages[0]: "pre-push" is not one of commit, push`,
		"lint:\n  timeout: 10\n":                  "2: lint.timeout: expected a duration",
		"coverage:\n  max_drop: 1,5\n":            "2: coverage.max_drop: expected a number",
		"coverage:\n  max_drop: .nan\n":           "2: coverage.max_drop: must be from 0 to 100",
		"approval:\n  count: 1.5\n":               "2: approval.count: expected a whole number",
		"approval:\n  owners: true\n  count: 0\n": "3: approval.count: must be at least 1",
		"complexity:\n  max_lines: -1\n":          "2: complexity.max_lines: must not be negative",
		"protected: ['[']\n":                      `1: protected[0]: "[" is not a valid glob`,
		"min_version: soon\n":                     `1: min_version: "soon" is not a version`,
		"patterns:\n  sources: [../rules]\n":      `2: patterns.sources: "../rules" is not a file or directory inside`,
		"patterns:\n  builtin: {longsleep: {}}\n": `2: patterns.builtin: unknown key "longsleep"; the nearest known key is "long-sleep"`,
		"patterns:\n  rules:\n  - text: a\n":      "3: patterns.rules[0].id: a rule needs an id",
		"patterns:\n  rules: [{id: chmod-777}]\n": "2: patterns.rules[0].id: chmod-777 is a built-in rule",

		"```yaml\ntarget: a\n```\n":       "1: not valid YAML: remove the Markdown fence",
		"target:\u00a0a\nlint: {}\n":      "1: not valid YAML: the line contains a no-break space",
		"paths: {forbidden: [a\\b]}\n":    "1: paths.forbidden[0]: a\\b: put / between directories",
		"protected: ['!a']\n":             `1: protected[0]: "!a": a glob cannot be negated`,
		"licenses: {allow: [Apache 2]}\n": `1: licenses.allow[0]: "Apache 2" is not one SPDX id`,
		"licenses: {except: [a@1.0]}\n":   "1: licenses.except[0]: expected a name without a version",

		rule:                                         "3: patterns.rules[0]: a rule needs regex or text",
		rule + "    regex: a\n    text: a\n":         "5: patterns.rules[0].text: give regex or text, not both",
		rule + "    regex: a(?!b)\n":                 "4: patterns.rules[0].regex: invalid or unsupported Perl syntax: `(?!` (RE2 has no lookahead",
		rule + "    regex: \"\\bfoo\"\n":             "4: patterns.rules[0].regex: it contains a line break or a backspace",
		rule + "    text: a\n  - {id: a, text: b}\n": `5: patterns.rules[1].id: another rule already has the id "a"`,
	} {
		for _, variant := range encodeVariants(t, content) {
			_, err := policies.Parse("policy.yml", []byte(variant))
			if err == nil || problem.Classify(err).Kind != problem.Usage || !strings.HasPrefix(err.Error(), "policy.yml:"+expected) {
				t.Errorf("%q: got %v, expected %s", variant, err, expected)
			}
		}
	}
}

func TestOversizePolicyIsRejected(t *testing.T) {
	globs := "[" + strings.Repeat("a,", 1000) + "a]"
	aliases := "protected: &g " + globs + "\napproval:\n  groups:\n" + strings.Repeat("  - {name: a, members: *g}\n", 300)
	for _, content := range []string{strings.Repeat("#\n", 1<<20), aliases} {
		if _, err := policies.Parse("policy.yml", []byte(content)); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("got %v", err)
		}
	}
}

func TestMinVersion(t *testing.T) {
	mustParse(t, "min_version: "+version.Sentinel)
	mustParse(t, "min_version: v0.0")
	for _, content := range encodeVariants(t, "a_later_key: 1\nmin_version: 999.1\n") {
		_, err := policies.Parse("policy.yml", []byte(content))
		if err == nil || problem.Classify(err).Kind != problem.Blocked || !strings.Contains(err.Error(), "policy.yml:2: this policy needs Sentinel 999.1") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestGlobsMatchPathsAsGitignoreDoes(t *testing.T) {
	for _, test := range []struct {
		glob                    policies.Glob
		matchingPath, otherPath string
	}{
		{"*.go", "a/b.go", "a/b.go.txt"},
		{"docs/", "a/docs/b", "docs.md"},
		{"/docs", "docs/a", "a/docs/b"},
		{"./cmd/*.go", "cmd/a.go", "cmd/a/b.go"},
		{"cmd/**/*.go", "cmd/a.go", "a/cmd/b.go"},
	} {
		if globs := (policies.Globs{test.glob}); !globs.MatchPath(test.matchingPath) || globs.MatchPath(test.otherPath) {
			t.Errorf("%s must match %s and not %s", test.glob, test.matchingPath, test.otherPath)
		}
	}
}
