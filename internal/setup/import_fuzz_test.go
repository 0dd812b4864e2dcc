package setup

import (
	"slices"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/shell"
)

// FuzzImports checks that any input yields commands without empty words.
func FuzzImports(f *testing.F) {
	f.Add(`A=1 npx eslint@9 --fix "$@" && go run x; prettier -w .`)
	f.Fuzz(func(t *testing.T, input string) {
		steps, _ := shell.SplitSequence(input)
		for _, c := range steps {
			if _, argsIndex := c.FindProgram(); argsIndex > len(c) || slices.Contains(c, "") {
				t.Errorf("invalid command %q", []string(c))
			}
			_, _ = deriveCommandName(c), rewritesFiles(c)
		}
		_ = checkImportable(input)
	})
}
