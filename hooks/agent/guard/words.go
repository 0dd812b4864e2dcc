package guard

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// programVariableMarker prefixes the name of an inherited variable that is named after a program, such as $GIT.
const programVariableMarker = shell.Inherited + "\uf8f4"

// formatWords joins words for a message, with an ellipsis for each unknown part.
func formatWords(words []string) string {
	replacer := strings.NewReplacer(programVariableMarker, "$", shell.Computed, "…", shell.Inherited, "…", shell.NonOption, "…")
	return replacer.Replace(strings.Join(words, " "))
}

// containsAnyWord reports whether any of words is an item of the space-separated list.
func containsAnyWord(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return text.IsOneOf(word, list) })
}

// containsAnySubstring reports whether content, in lower case, contains any item of the space-separated list.
func containsAnySubstring(content, list string) bool {
	content = strings.ToLower(content)
	return slices.ContainsFunc(strings.Fields(list), func(item string) bool { return strings.Contains(content, item) })
}

// wordAt returns words[index], or "" if index is out of range.
func wordAt(words []string, index int) string {
	if index < 0 || index >= len(words) {
		return ""
	}
	return words[index]
}

// wordsFrom returns words[index:], or an empty slice if index is past the end.
func wordsFrom(words []string, index int) []string { return words[min(index, len(words)):] }
