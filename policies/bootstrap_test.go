package policies

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestBootstrapClassifiesEveryKey(t *testing.T) {
	rules := bootstrapRules()
	var keys []string
	for _, value := range Default().Values() {
		keys = append(keys, value.Key)
		if findBootstrapRule(rules, value.Key) == nil {
			t.Errorf("bootstrapRules has no entry for the key %s", value.Key)
		}
	}
	for pattern, rule := range rules {
		singleRule := map[string]bootstrapRule{pattern: rule}
		if !slices.ContainsFunc(keys, func(key string) bool { return findBootstrapRule(singleRule, key) != nil }) {
			t.Errorf("the entry %s of bootstrapRules matches no key", pattern)
		}
	}
}

func parsePolicy(t *testing.T, source string) *Policy {
	t.Helper()
	policy, err := Parse(File, []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestBootstrapAcceptsAddedChecksAndStricterValues(t *testing.T) {
	for _, source := range []string{
		"",
		"min_version: 0.1.0",
		"patterns: {stages: [push, commit], sources: [rules, docs/standards], rules: [{id: a, text: a}]}",
		"patterns: {builtin: {chmod-777: {enabled: true, severity: critical}, long-sleep: {severity: high}}}",
		"lint: {scope: all, timeout: 1h}",
		"coverage: {stages: [commit, push], max_drop: 0, min_changed: 80, timeout: 0s, flags: [-race, -tags=a]}",
		"coverage: {suites: [{run: npm test, report: lcov.info}]}",
		"commands: [{name: a, run: a}]",
		"snapshot: {include: [generated]}",
		"complexity: {max_function: 10, max_increase: 2, max_lines: 500}",
		"review: {block_at: info, freshness: commit, rounds: 1, budget: 5}",
		"forge: {kind: gitea, reviewers: [ada]}",
		"records: {ref: refs/heads/sentinel-records}",
		"paths: {forbidden: ['*.exe'], max_size: 1MB, warn_size: 1KB, max_lfs_size: 1GB}",
		"dependencies: {banned: [{name: a}], exclude: [b]}",
		"licenses: {allow: [MIT], dev: false}",
		"vulnerabilities: {stages: [push], ignore: [GO-2024-2687]}",
	} {
		proposed := parsePolicy(t, source)
		effective, overriddenKeys := Bootstrap(proposed)
		if len(overriddenKeys) > 0 || !reflect.DeepEqual(effective, proposed) {
			t.Errorf("%s: Bootstrap overrode %q, expected the proposed policy", source, overriddenKeys)
		}
	}
}

func TestBootstrapOverridesLoosenedValues(t *testing.T) {
	tests := []struct{ proposed, expectedPolicy, expectedKeys string }{
		{"{target: feature, protected: [other]}", "", "target protected"},
		{"{secrets: {stages: []}, lint: {stages: []}, coverage: {stages: []}}", "", "secrets.stages lint.stages coverage.stages"},
		{"{patterns: {stages: [commit]}, complexity: {stages: []}, paths: {stages: []}}", "", "patterns.stages complexity.stages paths.stages"},
		{"coverage: {stages: [commit]}", "coverage: {stages: [commit, push]}", "coverage.stages"},
		{"patterns: {sources: [rules]}", "patterns: {sources: [rules, docs/standards]}", "patterns.sources"},
		{"{patterns: {exclude: [a]}, lint: {exclude: [a]}, paths: {exclude: [a]}}", "", "patterns.exclude lint.exclude paths.exclude"},
		{"{coverage: {exclude: [a]}, complexity: {exclude: [a]}}", "", "coverage.exclude complexity.exclude"},
		{"patterns: {builtin: {chmod-777: {enabled: false}}}", "", "patterns.builtin.chmod-777.enabled"},
		{"patterns: {builtin: {long-sleep: {paths: [a]}}}", "", "patterns.builtin.long-sleep.paths"},
		{"patterns: {builtin: {deferred-todo: {exclude: [a]}}}", "", "patterns.builtin.deferred-todo.exclude"},
		{"patterns: {builtin: {conflict-marker: {severity: medium}}}", "", "patterns.builtin.conflict-marker.severity"},
		{"coverage: {max_drop: 1.5, cross_package: true, timeout: 1s}", "", "coverage.max_drop coverage.cross_package coverage.timeout"},
		{"coverage: {flags: [-run=None, --short, -race, -count=0, -exec=true]}", "coverage: {flags: [-race]}", "coverage.flags"},
		{
			"coverage: {suites: [{run: 'true', report: a, paths: ['*.go']}, {run: b, report: b}]}",
			"coverage: {suites: [{run: b, report: b}]}", "coverage.suites",
		},
		{"review: {required: protected, exempt: [a], block_at: critical}", "", "review.required review.exempt review.block_at"},
		{"review: {rounds: 4, reviewers: [{name: a, run: a}]}", "", "review.rounds review.reviewers"},
		{"approval: {forge: true, owners: false, hasty: {lines: 9999}}", "", "approval.forge approval.owners approval.hasty.lines"},
		{"snapshot: {pass_env: [GITHUB_TOKEN]}", "", "snapshot.pass_env"},
		{"forge: {bots: [ada]}", "", "forge.bots"},
		{"paths: {max_size: 0, warn_size: 6MB}", "", "paths.max_size paths.warn_size"},
		{"paths: {max_size: 104857601B}", "", "paths.max_size"},
	}
	for _, test := range tests {
		proposed := parsePolicy(t, test.proposed)
		effective, overriddenKeys := Bootstrap(proposed)
		if actualKeys := strings.Join(overriddenKeys, " "); actualKeys != test.expectedKeys {
			t.Errorf("%s: Bootstrap overrode %q, expected %q", test.proposed, actualKeys, test.expectedKeys)
		}
		expected := parsePolicy(t, test.expectedPolicy)
		expected.Source = proposed.Source
		if !reflect.DeepEqual(effective, expected) {
			t.Errorf("%s: the effective policy is %+v, expected %+v", test.proposed, effective, expected)
		}
		if !reflect.DeepEqual(proposed, parsePolicy(t, test.proposed)) {
			t.Errorf("%s: Bootstrap modified its argument", test.proposed)
		}
	}
}
