package text

import "strings"

// IsOneOf reports whether word is an item of the space-separated list.
// A list in a string constant needs no initialization at start-up, unlike a map.
func IsOneOf(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}
