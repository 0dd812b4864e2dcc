package format

import (
	"testing"
)

// No input panics a parser, and ParseLines returns only diagnostics for files of the tree.
func FuzzParseDiagnostics(f *testing.F) {
	f.Add("a.go:3:1: warning: m\n/snap/a.go(4,2): error m\nfile:///snap/a.go:5 m\n")
	f.Add(`{"version":"2.1.0","runs":[{"tool":{"driver":{"rules":[{"id":"r"}]}},"artifacts":[{"location":{"uri":"a.go"}}],"results":[{"ruleIndex":0,"level":"note",` +
		`"message":{"text":"m {0}","arguments":["x"]},"locations":[{"physicalLocation":{"artifactLocation":{"index":0,"uriBaseId":"B"},"region":{"startLine":3}}}]}]}]}`)
	f.Add(`<?xml version="1.0"?><checkstyle><file name="a.go"><error line="3" severity="error" message="m" source="r"/></file></checkstyle>`)
	locator := Locator{Root: "/snap", HasFile: func(name string) bool { return name == "a.go" }}
	f.Fuzz(func(t *testing.T, output string) {
		_, _ = ParseSARIF(output)
		_, _ = ParseCheckstyle(output)
		for _, diagnostic := range ParseLines(output, locator) {
			if name, _ := locator.ResolvePath(diagnostic.Path); name != "a.go" || diagnostic.Line < 0 || diagnostic.Message == "" {
				t.Errorf("invalid diagnostic %+v", diagnostic)
			}
		}
	})
}
