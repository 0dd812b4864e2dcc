package reviewer

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/policies"
)

// SelectReviewer returns the first reviewer whose paths match changedPaths. It returns the policy's first reviewer, the strictest,
// if none matches or if a gate file or a reviewer's script changed. The policy must have at least one reviewer.
func SelectReviewer(policy *policies.Policy, changedPaths []string) policies.Reviewer {
	reviewers := policy.Review.Reviewers
	sensitiveGlobs := policy.GateFiles()
	for _, reviewer := range reviewers {
		// A syntax error is reported when the command runs.
		_, _ = relocateScripts(reviewer.Run, func(script shell.ScriptPath) bool {
			sensitiveGlobs = append(sensitiveGlobs, policies.Glob("/"+script.Path))
			return false
		})
	}
	if slices.ContainsFunc(changedPaths, sensitiveGlobs.MatchPath) {
		return reviewers[0]
	}
	for _, reviewer := range reviewers {
		if len(reviewer.Paths) == 0 || slices.ContainsFunc(changedPaths, reviewer.Paths.MatchPath) {
			return reviewer
		}
	}
	return reviewers[0]
}
