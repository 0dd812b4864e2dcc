package toolchain

import "testing"

func TestDetectInfrastructureError(t *testing.T) {
	tests := []struct {
		output   string
		expected InfrastructureError
	}{
		{"m/a: /go/pkg/tool/compile: signal: killed", ProcessKilled},
		{"    a_test.go:9: child: signal: killed", ""},
		{"a.go:3:8: example.com/d@v1.0.0: reading file:///d.zip: not found", DownloadFailed},
		{"a.go:3:8: exit status 128:\n\tfatal: could not read Username: terminal prompts disabled", DownloadFailed},
		{"go: download go1.99 for linux/amd64: toolchain not available", DownloadFailed},
		{"npm error code ENOTFOUND", DownloadFailed},
		{"    a_test.go:9: dial tcp: connection refused", ""},
		{"panic: dial tcp: connection refused", ""},
		{"a.go:3:8: undefined: missing", ""},
		{"panic: test timed out after 2s", TestTimeout},
		{"write /tmp/x: no space left on device", DiskFull},
	}
	for _, test := range tests {
		if actual := DetectInfrastructureError(test.output); actual != test.expected {
			t.Errorf("%q: cause is %q, expected %q", test.output, actual, test.expected)
		}
	}
}
