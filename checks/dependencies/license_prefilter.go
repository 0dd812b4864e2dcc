package dependencies

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/google/licensecheck"
)

var commonLicenseScanner = sync.OnceValues(func() (*licensecheck.Scanner, error) {
	return licensecheck.NewScanner(slices.DeleteFunc(licensecheck.BuiltinLicenses(), func(l licensecheck.License) bool {
		return l.LRE == "" || !slices.Contains([]string{"MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "ISC", "MPL-2.0"}, l.ID)
	}))
})

// compileMutex limits memory use to one temporary scanner at a time.
var compileMutex sync.Mutex

// scanLicenseText returns the licence coverage of content. Compiling all known licences takes about a second
// and 100 MB, so it first tries the common licences, and then compiles only the patterns that pass
// mayMatchPattern.
func scanLicenseText(content string) (licensecheck.Coverage, error) {
	const fullCoveragePercent = 99
	scanner, err := commonLicenseScanner()
	if err != nil {
		return licensecheck.Coverage{}, err
	}
	if coverage := scanner.Scan([]byte(content)); coverage.Percent >= fullCoveragePercent {
		return coverage, nil
	}
	compileMutex.Lock()
	defer compileMutex.Unlock()
	textPairs := map[wordPair]bool{}
	for pair := range iterateWordPairs(strings.ToLower(content)) {
		textPairs[pair] = true
	}
	scanner, err = licensecheck.NewScanner(slices.DeleteFunc(licensecheck.BuiltinLicenses(), func(license licensecheck.License) bool {
		return license.ID != "MIT" && !mayMatchPattern(textPairs, license.LRE) // NewScanner requires at least one pattern
	}))
	if err != nil {
		return licensecheck.Coverage{}, err
	}
	return scanner.Scan([]byte(content)), nil
}

// mayMatchPattern reports whether textPairs contains two thirds of the word pairs that pattern requires. A
// match contains all of them, except for misspellings and markup.
func mayMatchPattern(textPairs map[wordPair]bool, pattern string) bool {
	var requiredCount, presentCount int
	for part := range iterateRequiredParts(strings.ToLower(pattern)) {
		for pair := range iterateWordPairs(part) {
			requiredCount++
			if textPairs[pair] {
				presentCount++
			}
		}
	}
	return 3*presentCount >= 2*requiredCount
}

// iterateRequiredParts yields the substrings of pattern outside its ((groups)) and //** comments **//.
func iterateRequiredParts(pattern string) iter.Seq[string] {
	return func(yield func(string) bool) {
		depth := 0
		start := 0
		for i := 0; i < len(pattern); i++ {
			switch rest := pattern[i:]; {
			case strings.HasPrefix(rest, "//**"):
				if depth == 0 && !yield(pattern[start:i]) {
					return
				}
				comment, _, _ := strings.Cut(rest, "**//")
				i += len(comment) + 3
				start = min(i+1, len(pattern))
			case strings.HasPrefix(rest, "(("):
				depth++
				if depth == 1 && !yield(pattern[start:i]) {
					return
				}
				i++
			case strings.HasPrefix(rest, "))") && depth > 0:
				depth--
				start = i + 2
				i++
			}
		}
		yield(pattern[start:])
	}
}

// wordPair is two consecutive words.
type wordPair [2]string

func iterateWordPairs(text string) iter.Seq[wordPair] {
	return func(yield func(wordPair) bool) {
		var previousWord string
		for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return !unicode.IsLetter(c) }) {
			if previousWord != "" && !yield(wordPair{previousWord, word}) {
				return
			}
			previousWord = word
		}
	}
}
