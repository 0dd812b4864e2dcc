package text

import (
	"strings"
	"unicode"
)

const zeroWidthSpace = '\u200b'

// EscapeMarkdown escapes the untrusted input for use within one line of Markdown, including a
// table cell. The result starts no markup, HTML, link, mention or forge command.
func EscapeMarkdown(input string) string {
	var escaped strings.Builder
	atLineStart := true // only digits precede, so a list, a thematic break or a slash command could start
	for _, r := range BreakAutolinks(strings.TrimSpace(input)) {
		if strings.ContainsRune("\\`*_[]{<>|&~$#", r) || (atLineStart && strings.ContainsRune("-+=./):", r)) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
		atLineStart = atLineStart && unicode.IsDigit(r)
	}
	return escaped.String()
}

// BreakAutolinks sanitizes input as one line and inserts a zero-width space in each mention, reference and
// URL. A backslash is not sufficient: forges also create links in titles and in rendered text.
func BreakAutolinks(input string) string {
	var result strings.Builder
	runes := []rune(SanitizeLine(input))
	for i, r := range runes {
		result.WriteRune(r)
		if isAutolinkTrigger(runes, i) {
			result.WriteRune(zeroWidthSpace)
		}
	}
	return result.String()
}

// isAutolinkTrigger reports whether a forge could create a link from runes[index] and the rune after it.
func isAutolinkTrigger(runes []rune, index int) bool {
	if index+1 == len(runes) || runes[index+1] == ' ' {
		return false
	}
	switch runes[index] {
	case ':':
		return !unicode.IsDigit(runes[index+1]) // FILE:LINE stays intact, so that it can be copied
	case '.':
		return index >= 3 && strings.EqualFold(string(runes[index-3:index]), "www")
	case '[':
		return runes[index+1] == '[' // Gitea's [[link]]
	}
	return strings.ContainsRune("@#!~%&$", runes[index])
}

// EscapeMarkdownLines escapes each line of the untrusted input for Markdown, and preserves its line breaks and paragraphs.
func EscapeMarkdownLines(input string) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(input, "\r\n", "\n")), "\n")
	for i, line := range lines {
		lines[i] = EscapeMarkdown(line)
		if i > 0 && lines[i] != "" && lines[i-1] != "" {
			lines[i-1] += "  "
		}
	}
	return strings.Join(lines, "\n")
}

// FormatCodeBlock formats the untrusted input as a code block whose fence is longer than any run of backticks in it.
func FormatCodeBlock(input string) string {
	longestRun := 2
	for backticks := range strings.FieldsFuncSeq(input, func(r rune) bool { return r != '`' }) {
		longestRun = max(longestRun, len(backticks))
	}
	fence := strings.Repeat("`", longestRun+1)
	return fence + "text\n" + SanitizeLines(input) + "\n" + fence
}
