package vulnerabilities

import (
	"strings"
	"testing"
)

// Output without a config message must be an error, and an ignored id must never be reported.
func FuzzGovulncheck(f *testing.F) {
	f.Add(`{"config":{}} {"osv":{"id":"GO-1","aliases":["CVE-1"]}} ` +
		`{"finding":{"osv":"GO-2","trace":[{"module":"m","package":"m/p","function":"F","position":{"filename":"a.go","line":3}}]}}`)
	f.Fuzz(func(t *testing.T, output string) {
		exposures, err := parseExposures(strings.NewReader(output), ".", []string{"GO-1"})
		if err == nil && !strings.Contains(strings.ToLower(output), "config") && !strings.Contains(output, `\u`) {
			t.Error("output without a config message was accepted")
		}
		for _, parsed := range exposures {
			if parsed.ID == "GO-1" || parsed.Line < 0 {
				t.Errorf("unexpected exposure %+v", parsed)
			}
		}
	})
}
