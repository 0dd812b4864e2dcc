package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// Escaped input has no control characters and cannot close its code block; truncation preserves valid UTF-8.
func FuzzEscapes(f *testing.F) {
	f.Add("::error ##[x]\x1b[2J\u202e\r\n```\n1. @ada <b> \xff", uint8(9))
	f.Fuzz(func(t *testing.T, input string, limit uint8) {
		for _, line := range []string{SanitizeLine(input), EscapeMarkdown(input)} {
			if strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) || strings.Contains(line, "##[") {
				t.Errorf("%q contains a control character or a workflow command", line)
			}
		}
		fence, body, _ := strings.Cut(FormatCodeBlock(input), "text\n")
		if strings.Index(body, fence) != len(body)-len(fence) {
			t.Errorf("%q contains the closing fence before its end", body)
		}
		truncated := Truncate(input, int(limit)+3)
		if len(truncated) > int(limit)+3 || utf8.ValidString(input) && !utf8.ValidString(truncated) {
			t.Errorf("truncating to %d bytes returned %q", int(limit)+3, truncated)
		}
	})
}
