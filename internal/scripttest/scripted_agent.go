package scripttest

import (
	_ "embed"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

//go:embed agent.sh
var agentScript []byte

// installScriptedAgent adds a scripted reviewer and a notify command to the seed's policy, and writes
// a signed-off ticket. reviewLines are appended under the policy's review key.
func installScriptedAgent(ts *testscript.TestScript, negated bool, reviewLines []string) {
	checkUsage(ts, negated, "scripted [LINE...]")
	ts.Check(os.WriteFile(joinWorkPath(ts, "agent.sh"), agentScript, 0o644))
	policyLines := []string{
		"approval:", `  notify: {command: 'cat >>"$WORK/notices"; echo >>"$WORK/notices"'}`,
		"review:", `  reviewers: [{name: bot, run: 'exec sh "$WORK/agent.sh"'}]`,
	}
	writeFileLines(ts, joinWorkPath(ts, "seed", ".sentinel", "policy.yml"), os.O_APPEND, append(policyLines, reviewLines...)...)
	writeFileLines(ts, joinWorkPath(ts, "ticket.md"), os.O_TRUNC, "# Keep notes",
		"## Design", "A file.", "Signed-off-by: Ada",
		"## Acceptance criteria", "It exists.", "Signed-off-by: Ada",
		"## Build plan", "Write it.", "Signed-off-by: Ada")
}
