package shell

import (
	"strings"
	"testing"
)

func TestRelocateScriptsRewritesOnlyExecutedPaths(t *testing.T) {
	relocation := Relocation{RootVariable: "ROOT", ConfigDir: ".sentinel", Filter: func(s ScriptPath) bool { return !s.IsBareName }}
	for source, expected := range map[string]string{
		`./review.sh src/a.go`:                       `T/review.sh src/a.go`,
		`"tools/my review" --strict`:                 `T/'tools/my review' --strict`,
		`tools/my\ review`:                           `T/'tools/my review'`,
		`MODE=1 bash -eu ci/review.sh notes.txt`:     `MODE=1 bash -eu T/ci/review.sh notes.txt`,
		`timeout 60 env A=b/c python3.12 check.py`:   `timeout 60 env A=b/c python3.12 T/check.py`,
		`deno run --allow-read ./review.ts a.txt`:    `deno run --allow-read T/review.ts a.txt`,
		`cat a/b.txt | tools/x && . lib.sh`:          `cat a/b.txt | T/tools/x && . T/lib.sh`,
		`echo "$(tools/x)"`:                          `echo "$(T/tools/x)"`,
		`bash -ec "tools/x a/b.txt"`:                 `bash -ec 'T/tools/x a/b.txt'`,
		`cd tools && ./x`:                            `cd tools && T/tools/x`,
		`sh "$PWD/x.sh"`:                             `sh T/x.sh`,
		`"$(git rev-parse --show-toplevel)"/tools/x`: `T/tools/x`,
		`llm --prompt .sentinel/prompt.md`:           `llm --prompt T/.sentinel/prompt.md`,
		`llm <./.sentinel/prompt.md`:                 `llm <T/.sentinel/prompt.md`,
		`grep -r TODO src/ notes.txt`:                `grep -r TODO src/ notes.txt`,
		`/usr/bin/review; sh "$HOME/x.sh" a.txt`:     `/usr/bin/review; sh "$HOME/x.sh" a.txt`,
		`sh /opt/x.sh a.txt; ../x`:                   `sh /opt/x.sh a.txt; ../x`,
	} {
		rewritten, err := RelocateScripts(source, relocation)
		actual := strings.ReplaceAll(rewritten, `"$ROOT"`, "T")
		if err != nil || actual != expected {
			t.Errorf("%s: got %s (%v), expected %s", source, actual, err, expected)
		}
	}
}
