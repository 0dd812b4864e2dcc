package policies

import (
	"regexp"
	"testing"
)

// Parse returns a policy, or an error that names a line.
func FuzzPolicy(f *testing.F) {
	f.Add([]byte("target: main\nprotected: [main, 'release/**']\nlint: {stages: [commit], timeout: 1m}\ncoverage: {max_drop: 1.5}\npaths: {max_size: 5MB}\n"))
	f.Add([]byte("patterns:\n  rules:\n    - &r {id: a, regex: 'a+', message: m, paths: ['*.go']}\n    - *r\nmin_version: 0.1.0\n"))
	f.Add([]byte("commands: [{name: a, run: 'x {files} | y', format: lines}]\nreview: {required: protected, reviewers: [{name: r, run: z}]}\n"))
	f.Add([]byte("approval:\n  groups: [{name: g, members: [a@example.com]}]\n  hasty: {within: 1m}\nrecords: {ref: refs/notes/x}\n---\n"))
	locationPattern := regexp.MustCompile(`^policy\.yml:\d+: |upgrade Sentinel`)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse("policy.yml", data); err != nil && !locationPattern.MatchString(err.Error()) {
			t.Errorf("the error names no line: %v", err)
		}
	})
}
