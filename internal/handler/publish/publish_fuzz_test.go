package publish

import (
	"strings"
	"testing"
)

// The change's own code may have written a verdict, so its head must be an id.
func FuzzVerdict(f *testing.F) {
	f.Add([]byte(`{"version":1,"verdict":"failed","head":"` + strings.Repeat("a", 40) + `","checks":[{"name":"lint","status":"failed","findings":[{"line":3}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if v, err := ParseVerdict("verdict.json", data); err == nil && strings.Trim(string(v.Head), "0123456789abcdef") != "" {
			t.Errorf("%q is taken for an id", v.Head)
		}
	})
}
