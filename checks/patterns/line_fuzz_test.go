package patterns

import (
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// FuzzSource checks, for every language, that the text of a hit equals the input line with its number.
func FuzzSource(f *testing.F) {
	f.Add("package a\nconst n = 6\nfunc f() { time.Sleep(n * time.Second); os.Chmod(`a`, 0o777) } /* TODO: later */\n")
	f.Add("\tsudo chmod -R a+w \"$x\" && sleep 1m # FIXME\nsleep 2.minutes if 'a\\'\nsetTimeout(() => {}, 60_000)\n")
	f.Add(strings.Repeat("<", 7) + " ours\r\nThread.sleep(Duration::from_secs(9u64))\r\n=======\n" + strings.Repeat(">", 7) + " theirs")
	f.Fuzz(func(t *testing.T, content string) {
		in := &checks.Input{Change: &checks.Change{Files: func() (git.Files, error) { return git.Files{}, git.ErrNotFound }}}
		scanner := &changeScanner{in: in, constants: map[string]goConstants{}}
		lines := strings.Split(content, "\n")
		for i := range languages {
			source := &sourceFile{changeScanner: scanner, path: "a", content: content, language: &languages[i].language}
			_ = source.isGenerated()
			hits, _ := source.applyRules(t.Context(), compileBuiltins(policies.Builtins{}))
			for _, hit := range hits {
				if hit.text != strings.TrimRight(lines[hit.line-1], "\r") {
					t.Errorf("%s: line %d is not %q", hit.rule.id, hit.line, hit.text)
				}
			}
		}
	})
}
