// Package text formats and escapes strings for output, and reads user-supplied files with a size limit.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	xunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode converts data to UTF-8 according to its byte order mark, and removes the mark.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(xunicode.BOMOverride(xunicode.UTF8.NewDecoder()), data)
	if err != nil {
		return "", err
	}
	return string(decoded), nil
}

// SplitLines splits input at each LF, CRLF or CR.
func SplitLines(input string) []string {
	return strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(input), "\n")
}

// FormatCount formats count with the singular or plural of noun: "1 file", "2 files".
func FormatCount(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Truncate truncates input at a character boundary to at most maxBytes, including an ellipsis.
func Truncate(input string, maxBytes int) string {
	const ellipsis = "…"
	if len(input) <= maxBytes {
		return input
	}
	end := max(maxBytes-len(ellipsis), 0)
	for end > 0 && !utf8.RuneStart(input[end]) {
		end--
	}
	return input[:end] + ellipsis
}

// EscapeControlCharacters replaces the control and bidirectional formatting characters in input, except tab, with Go escape sequences.
func EscapeControlCharacters(input string) string {
	if !strings.ContainsFunc(input, func(r rune) bool { return r > '~' || r < ' ' && r != '\t' }) {
		return input
	}
	var escaped strings.Builder
	for _, r := range input {
		if r != '\t' && (unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// SanitizeLine escapes the control characters in input for use within one terminal line. It also inserts
// a backslash in any text that a GitHub or Gitea Actions runner would parse as a workflow command.
func SanitizeLine(input string) string {
	input = strings.ReplaceAll(EscapeControlCharacters(input), "##[", `##\[`)
	if strings.HasPrefix(strings.TrimSpace(input), "::") {
		return strings.Replace(input, "::", `:\:`, 1)
	}
	return input
}

// SanitizeLines sanitizes each line of input for a terminal, and preserves its line breaks.
func SanitizeLines(input string) string {
	lines := strings.Split(strings.ReplaceAll(input, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = SanitizeLine(line)
	}
	return strings.Join(lines, "\n")
}

// QuoteShellWord quotes input, if necessary, as one word for a POSIX shell.
func QuoteShellWord(input string) string {
	needsQuoting := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:@%+=,", r)
	}
	if input != "" && !strings.ContainsFunc(input, needsQuoting) {
		return input
	}
	return "'" + strings.ReplaceAll(input, "'", `'\''`) + "'"
}
