package patterns_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/patterns"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

const minimalPolicy = "target: main\n"

func (files fileContents) mergeFiles(additional fileContents) fileContents {
	merged := maps.Clone(files)
	maps.Copy(merged, additional)
	return merged
}

func TestCustomRules(t *testing.T) {
	rules := fileContents{
		policies.File:               "patterns:\n  rules:\n  - {id: no-dump, regex: '(?i)dump\\(|spew', paths: ['*.go'], exclude: ['*_test.go']}\n",
		"docs/standards/list.yml":   "- {id: no-eval, text: eval(}\n",
		"docs/standards/a/key.yaml": "\uFEFFrules:\r\n- id: no-digits\r\n  regex: |\r\n    ^\\d+$",
		"docs/standards/other.yml":  "colours: [red]\n",
		"docs/standards/go.md": "# Go\rForbidden: `fmt.Println(` (use the logger)\r\n- **Forbidden:** `panic(`, `` a`b `` or `goto`\n" +
			"Forbidden: global state\nNot forbidden: `x`\n```\nForbidden: `x`\n```\n<!--\nForbidden: `x`\n-->\n",
	}
	result := assertFindings(t, rules, rules.mergeFiles(fileContents{
		"a.go":                  "fmt.Println(x)\npanic(x)\nDump(x)\neval(x)\nretrieval(x)\n12\r\na`b\ngoto x\n",
		"a_test.go":             "dump(x)\n",
		"vendor/a.go":           "eval(x)\n",
		"docs/standards/new.md": "Forbidden: `x` (not yet in force), unlike fmt.Println(\n",
	}), "a.go:1 no-fmt-println", "a.go:2 no-panic", "a.go:3 no-dump", "a.go:4 no-eval", "a.go:6 no-digits", "a.go:7 no-a-b", "a.go:8 no-goto",
		"docs/standards/go.md:4 no-rule")
	if actual := result.Findings[1].Message; actual != "`fmt.Println(` is forbidden by docs/standards/go.md: use the logger" {
		t.Errorf("message = %q, expected the rule file and its advice", actual)
	}
}

func TestRuleCanTargetVendoredFiles(t *testing.T) {
	rules := fileContents{"docs/standards/a.yml": "- {id: https, text: 'http:', paths: ['*.lock', '*.js', third_party]}\n"}
	assertFindings(t, rules, rules.mergeFiles(fileContents{"yarn.lock": "http:\n", "vendor/a.js": "http:\n", "third_party/a": "http:\n"}),
		"yarn.lock:1 https", "third_party/a:1 https")
}

func TestEffectiveRuleFiles(t *testing.T) {
	rule := fileContents{"docs/standards/a.md": "Forbidden: `eval(`\n"}
	code := fileContents{"a.js": "eval(x)\n"}
	policy := fileContents{policies.File: minimalPolicy}
	invalidFiles := fileContents{"docs/standards/a.md": "Forbidden: `eval(\n"}
	// Without a policy, the change's rule file applies.
	assertFindings(t, nil, rule.mergeFiles(code), "a.js:1 no-eval")
	// A rule in both versions is reported once.
	assertFindings(t, rule, code.mergeFiles(fileContents{"docs/standards/a.md": "Forbidden: `eval(`\n\n"}), "a.js:1 no-eval")
	// A deleted rule file still applies.
	assertFindings(t, policy.mergeFiles(rule), policy.mergeFiles(code), "a.js:1 no-eval")
	// The fixed version replaces an invalid one.
	assertFindings(t, policy.mergeFiles(invalidFiles), policy.mergeFiles(rule).mergeFiles(code), "a.js:1 no-eval")
	assertFindings(t, policy.mergeFiles(invalidFiles), policy)
	typo := fileContents{policies.File: "patterns:\n  sources: [doc/rules]\n"}
	assertFindings(t, typo, typo.mergeFiles(code), policies.File+":2 missing-source")
}

func TestUnlandedSourcesExemptOnlyFilesThatDefineRules(t *testing.T) {
	testRepo := gittest.New(t)
	testRepo.Commit("Base")
	testRepo.WriteFile("ci/build.yml", "run: chmod 777 out\n")
	testRepo.WriteFile("ci/banned.yml", "- {id: no-eval, text: eval(}\n")
	testRepo.RunGit("add", "-A")
	policy := policies.Default()
	policy.Patterns.Sources = []string{"ci"}
	repo := testRepo.Open()
	base := testRepo.ResolveRevision("HEAD^{tree}")
	change := checks.NewStagedChange(t.Context(), repo, base, nil)
	change.Rules = repo.Files(base)
	change.IsBootstrap = true
	result, err := patterns.Check.Run(t.Context(), &checks.Input{Change: change, Policy: policy})
	if actual := formatFindings(result); err != nil || !slices.Equal(actual, []string{"ci/build.yml:1 chmod-777"}) {
		t.Errorf("findings = %q, error = %v; expected chmod-777 in ci/build.yml only", actual, err)
	}
}

func TestBuiltinSettings(t *testing.T) {
	policy := fileContents{policies.File: "patterns:\n  exclude: [gen]\n  builtin:\n    deferred-todo: {enabled: false}\n" +
		"    long-sleep: {exclude: [e2e], severity: low}\n    chmod-777: {paths: [e2e]}\n"}
	const violations = "sleep 9\nchmod 777 x\n# TODO: fix later\n"
	headFiles := policy.mergeFiles(fileContents{"a.sh": violations, "e2e/a.sh": violations, "gen/a.sh": violations})
	result := assertFindings(t, policy, headFiles, "a.sh:1 long-sleep", "e2e/a.sh:2 chmod-777")
	if result.Findings[0].Severity != policies.Low || result.Findings[1].Severity != policies.High {
		t.Errorf("findings = %+v, expected the severities low and high", result.Findings)
	}
}

func TestInvalidRuleFiles(t *testing.T) {
	for expected, content := range map[string]string{
		"a.yml:3: rules[0].regex: missing closing )":                           "rules:\n- id: a\n  regex: f(\n",
		`a.yml:2: [0]: unknown key "regexp"; the nearest known key is "regex"`: "- id: a\n  regexp: f\n",
		`a.yml:1: unknown key "rule"`:                                          "rule:\n- {id: a, text: f}\n",
		"a.yml:2: not valid YAML":                                              "rules:\n\t- id: a\n",
		"a.md:2: expected the forbidden text between two backticks":            "\nForbidden: `f(\n",
	} {
		name, _, _ := strings.Cut(expected, ":")
		policy := fileContents{policies.File: minimalPolicy}
		invalidFiles := policy.mergeFiles(fileContents{"docs/standards/" + name: content})
		for _, before := range []fileContents{policy, invalidFiles} {
			_, err := runOnTrees(t, before, invalidFiles.mergeFiles(fileContents{"a": "a\n"}))
			if err == nil || problem.Classify(err).Kind != problem.Usage || !strings.HasPrefix(err.Error(), "docs/standards/"+expected) {
				t.Errorf("error = %v, expected %s", err, expected)
			}
		}
	}
}
