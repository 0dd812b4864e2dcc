package secrets

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// keywordIndex finds the keywords of all rules in one pass over a text. It is a hash table keyed on the first
// three bytes, which is much cheaper to build than an Aho-Corasick automaton.
type keywordIndex struct {
	buckets        [1 << 15]int32 // the 1-based index of the first slot for each hash; 0 if there is none
	slots          []keywordSlot
	unindexedRules []int // indexes of the rules with no keyword, or with an unindexable one
}

type keywordSlot struct {
	keyword   string
	ruleIndex int
	next      int32
}

// rollHash shifts b into a hash of the last three bytes. It uses the low five bits of b, which makes it
// case-insensitive.
func rollHash(hash uint, b byte) uint { return (hash<<5 | uint(b&31)) & (1<<15 - 1) }

func newKeywordIndex(entries []catalogEntry) *keywordIndex {
	index := &keywordIndex{slots: make([]keywordSlot, 0, 2*len(entries))}
	for i, entry := range entries {
		if entry.skipReport || entry.isPathOnly {
			continue
		}
		if len(entry.keywords) == 0 || slices.ContainsFunc(entry.keywords, isUnindexable) {
			index.unindexedRules = append(index.unindexedRules, i)
			continue
		}
		for _, keyword := range entry.keywords {
			lowest := byte(0)
			highest := byte(31) // a two-byte keyword matches any third byte
			if len(keyword) > 2 {
				lowest = keyword[2] & 31
				highest = keyword[2] & 31
			}
			for thirdByte := lowest; thirdByte <= highest; thirdByte++ {
				hash := rollHash(rollHash(rollHash(0, keyword[0]), keyword[1]), thirdByte)
				index.slots = append(index.slots, keywordSlot{keyword: keyword, ruleIndex: i, next: index.buckets[hash]})
				index.buckets[hash] = int32(len(index.slots))
			}
		}
	}
	return index
}

func isUnindexable(word string) bool {
	return len(word) < 2 || strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf })
}

// forEachKeyword calls visit for each keyword occurrence in text, in order of offset.
func (index *keywordIndex) forEachKeyword(text string, visit func(ruleIndex, offset int)) {
	if len(text) < 2 {
		return
	}
	visitBucket := func(slotNumber int32, offset int) {
		for slotNumber != 0 {
			slot := &index.slots[slotNumber-1]
			if hasPrefixFold(text[offset:], slot.keyword) {
				visit(slot.ruleIndex, offset)
			}
			slotNumber = slot.next
		}
	}
	hash := rollHash(rollHash(0, text[0]), text[1])
	for i := 2; i < len(text); i++ {
		hash = rollHash(hash, text[i])
		if index.buckets[hash] != 0 {
			visitBucket(index.buckets[hash], i-2)
		}
	}
	visitBucket(index.buckets[rollHash(hash, 0)], len(text)-2)
}

// hasPrefixFold reports whether text starts with word, ignoring ASCII case. word must be lower case.
func hasPrefixFold(text, word string) bool {
	if len(text) < len(word) {
		return false
	}
	for i := range len(word) {
		if toLowerASCII(text[i]) != word[i] {
			return false
		}
	}
	return true
}

func toLowerASCII(b byte) byte {
	if b-'A' < 26 {
		return b + 'a' - 'A'
	}
	return b
}

// containsKeyword reports whether text contains one of keywords, or keywords is empty. It does not use the
// index.
func containsKeyword(text string, keywords []string) bool {
	if len(keywords) == 0 {
		return true
	}
	text = strings.ToLower(text)
	return slices.ContainsFunc(keywords, func(word string) bool { return strings.Contains(text, word) })
}
