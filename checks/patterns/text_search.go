package patterns

import (
	"iter"
	"slices"
	"strings"
)

func containsAny(text string, substrings ...string) bool {
	return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(text, substring) })
}

// isOneOf reports whether word is an element of the space-separated list.
func isOneOf(word, list string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if candidate == word {
			return true
		}
	}
	return false
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
}

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '_' }

// iterateWords yields each run of letters, digits and underscores with its offset.
func iterateWords(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for end := 0; end < len(text); end++ {
			start := end
			for end < len(text) && isWordByte(text[end]) {
				end++
			}
			if end > start && !yield(start, text[start:end]) {
				return
			}
		}
	}
}

// containsAtWordStart reports whether text contains substring other than as the suffix of a longer word:
// "eval(" does not match "retrieval(".
func containsAtWordStart(text, substring string) bool {
	for offset := 0; ; {
		i := strings.Index(text[offset:], substring)
		if i < 0 {
			return false
		}
		offset += i
		if offset == 0 || !isAlphanumeric(substring[0]) || !isAlphanumeric(text[offset-1]) {
			return true
		}
		offset++
	}
}

// stripWhitespace removes all whitespace and a byte order mark from text.
func stripWhitespace(text string) string {
	return strings.Join(strings.Fields(strings.TrimPrefix(text, byteOrderMark)), "")
}

const byteOrderMark = "\uFEFF"
