//go:build linux

package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/forge/forgetest"
	"github.com/sentinel-gate/sentinel/policies"
)

// After a kill, a second publish leaves each finding on the pull request exactly once.
// The state of a forge cannot be restored, so each round creates a new pull request.
func TestKillWhilePublishing(t *testing.T) {
	t.Parallel()
	project := forgetest.New(t, policies.GitHub)
	s := newSandbox(t, `mkdir .sentinel; echo 'forge: {kind: github}' >.sentinel/policy.yml; git add .; git commit -qm Policy
git remote set-url origin `+project.RemoteURL("dev")+`; git config --global --unset remote.origin.receivepack; git push -q`)
	s.env = append(s.env, project.Environ("dev")...)
	const publish = "sentinel publish --from ../verdict"
	var duration time.Duration
	for round := range 1 + getRoundCount(3) {
		name := fmt.Sprint("topic", round)
		s.mustRun(`git switch -qc ` + name + ` main; seq 2 >new.txt; git add .; git commit -qm ` + name + `; git push -q origin HEAD
cat >../verdict <<END
{"version": 1, "verdict": "failed", "head": "$(git rev-parse HEAD)", "checks": [{"name": "lint", "status": "failed", "findings": [
{"id": "a", "rule": "r", "severity": "high", "path": "new.txt", "line": 1, "message": "One"},
{"id": "b", "rule": "r", "severity": "high", "path": "new.txt", "line": 2, "message": "Two"},
{"id": "c", "rule": "r", "severity": "high", "path": "README.md", "line": 1, "message": "Outside the diff"}]}]}
END`)
		pull, err := project.NewClient("dev").CreatePullRequest(t.Context(), forge.PullRequestOptions{Branch: name, Target: "main", Title: name})
		if err != nil {
			t.Fatal(err)
		}
		if round > 0 {
			_ = s.startAndKill(publish, round%2 == 0, func() { time.Sleep(time.Duration(s.rand.Float64() * float64(duration))) })
		}
		startTime := time.Now()
		s.mustRun(publish)
		if round == 0 {
			duration = time.Since(startTime)
		}
		threads, threadsErr := project.NewClient("dev").ListThreads(t.Context(), pull)
		comments, err := project.NewClient("dev").ListComments(t.Context(), pull)
		if len(threads) != 2 || len(comments) != 1 {
			t.Fatalf("round %d left %d threads (%v) and %d comments (%v)", round, len(threads), threadsErr, len(comments), err)
		}
	}
}
