package workflows

import (
	"regexp"
	"testing"
)

// FuzzWorkflow checks that every parse error has a file name and a line number.
func FuzzWorkflow(f *testing.F) {
	for _, name := range listBuiltinNames("presets") {
		f.Add([]byte("extends: " + name + "\nparallel: 2\n"))
	}
	f.Add([]byte("steps:\n  - {id: a, run: make}\n  - {id: b, needs: [a], run: 'make test'}\n"))
	locationPattern := regexp.MustCompile(`^[^:]+:\d+: `)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse("flow.yml", data); err != nil && !locationPattern.MatchString(err.Error()) {
			t.Errorf("the error has no line number: %v", err)
		}
	})
}
