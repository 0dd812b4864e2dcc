package secrets

import (
	"encoding/base64"
	"math"
	"slices"
	"strings"
)

// confidence is the certainty that a match is a secret.
type confidence int

const (
	notSecret confidence = iota
	// possibleSecret blocks in production code and settings, and is a warning in tests and documentation.
	possibleSecret
	// certainSecret blocks in every file.
	certainSecret
)

const (
	minPasswordBytes       = 8
	minRandomPasswordBytes = 12
	minRandomKeyBytes      = 16
)

// commonSuccessors holds, for each letter from a to z, the letters that often follow it in English words and in
// identifiers.
var commonSuccessors = [26]string{
	"bcdfgiklmnprstuvwyz", "abeilorsu", "acehiklorstuy", "adegilorsuy", "abcdefghilmnopqrstuvwxy", "aefilortuy", "aeghilnorsuy",
	"aeiortuy", "abcdefgklmnoprstvz", "aeou", "aeilnsy", "adefiklostuvy", "abeimopsu", "acdefgiklnostuvy", "abcdefgiklmnoprstuvwxy",
	"aehiloprstuy", "u", "abcdefgiklmnoprstuvy", "acehiklmnopstuwy", "acehiloprstuwy", "abcdefgilmnprst", "aeio", "aehinors", "ceipt",
	"ceimnops", "aei",
}

func isDigit(b byte) bool        { return b-'0' < 10 }
func isUpper(b byte) bool        { return b-'A' < 26 }
func isLower(b byte) bool        { return b-'a' < 26 }
func isLetter(b byte) bool       { return isUpper(b) || isLower(b) }
func isAlphanumeric(b byte) bool { return isLetter(b) || isDigit(b) }

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func containsAny(text string, substrings ...string) bool {
	return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(text, substring) })
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// isListed reports whether word is in list, whose words are each surrounded by spaces.
func isListed(word, list string) bool { return strings.Contains(list, " "+word+" ") }

// splitWords returns the runs of letters in text in lower case, split at the boundaries of camel case.
func splitWords(text string) (words []string) {
	for end := 0; end < len(text); {
		start := end
		for end < len(text) && isUpper(text[end]) {
			end++
		}
		if end-start > 1 && end < len(text) && isLower(text[end]) {
			end-- // the last capital starts the next word
		} else {
			for end < len(text) && isLower(text[end]) {
				end++
			}
		}
		if end == start {
			end++
			continue
		}
		words = append(words, strings.ToLower(text[start:end]))
	}
	return words
}

// isPronounceable reports whether word, in lower case, consists of common letter pairs.
func isPronounceable(word string) bool {
	const lettersPerRarePair = 6
	rarePairCount := 0
	for i := 1; i < len(word); i++ {
		if strings.IndexByte(commonSuccessors[word[i-1]-'a'], word[i]) < 0 {
			rarePairCount++
		}
	}
	return len(word) >= 3 && strings.ContainsAny(word, "aeiouy") && rarePairCount <= len(word)/lettersPerRarePair
}

// computeWordRatio returns the fraction of the letters of value that are in pronounceable words.
func computeWordRatio(value string) float64 {
	var letterCount, wordLetterCount int
	for _, word := range splitWords(value) {
		letterCount += len(word)
		if isPronounceable(word) {
			wordLetterCount += len(word)
		}
	}
	if letterCount == 0 {
		return 1
	}
	return float64(wordLetterCount) / float64(letterCount)
}

// normalizeLeetspeak replaces each digit or symbol that substitutes for a letter inside a word.
func normalizeLeetspeak(value string) string {
	const substitutes, letters = "013457@$", "oieastas"
	normalized := []byte(value)
	for i := 1; i+1 < len(value); i++ {
		if j := strings.IndexByte(substitutes, value[i]); j >= 0 && isLetter(normalized[i-1]) && !isDigit(value[i+1]) {
			normalized[i] = letters[j]
		}
	}
	return string(normalized)
}

// computeEntropy returns the Shannon entropy of value in bits per byte.
func computeEntropy(value string) (entropy float64) {
	var counts [256]int
	for i := range len(value) {
		counts[value[i]]++
	}
	for _, count := range counts {
		if count > 0 {
			probability := float64(count) / float64(len(value))
			entropy -= probability * math.Log2(probability)
		}
	}
	return entropy
}

// isRandom reports whether value looks like the output of a random generator, as opposed to words or filler.
func isRandom(value string) bool {
	const minEntropy, maxWordRatio, maxNormalizedWordRatio = 2.7, 0.55, 0.75
	if computeEntropy(value) < minEntropy || hasFiller(value) {
		return false
	}
	if strings.Trim(value, "0123456789abcdefABCDEF-") == "" {
		return hasDigit(value) && strings.Trim(value, "0123456789-") != ""
	}
	if isSingleCase := value == strings.ToUpper(value) || value == strings.ToLower(value); isSingleCase && !hasDigit(value) &&
		findNameEnd(value, 0) == len(value) && strings.Contains(value, "_") { // the name of a constant
		return false
	}
	if !hasDigit(value) && computeWordRatio(strings.ToLower(value)) > maxWordRatio && strings.Contains(value, "-") { // words in mixed case
		return false
	}
	return computeWordRatio(value) < maxWordRatio && computeWordRatio(normalizeLeetspeak(value)) < maxNormalizedWordRatio
}

// hasFiller reports whether a quarter of value is in runs such as "xxxx", "1234", "abcd" or "a1b2c3".
func hasFiller(value string) bool {
	const minRunBytes = 5
	value = strings.ToLower(value)
	for _, pattern := range []struct{ stride, increment int }{{1, 0}, {1, 1}, {2, 1}} {
		fillerBytes := 0
		runBytes := pattern.stride
		for i := pattern.stride; i <= len(value); i++ {
			if i < len(value) && int(value[i]) == int(value[i-pattern.stride])+pattern.increment {
				runBytes++
				continue
			}
			if runBytes >= minRunBytes+pattern.stride-1 {
				fillerBytes += runBytes
			}
			runBytes = pattern.stride
		}
		if fillerBytes > 0 && 4*fillerBytes >= len(value) {
			return true
		}
	}
	return false
}

// decodeBase64Text returns the printable text that value encodes, with or without padding.
func decodeBase64Text(value string) (decoded string, isText bool) {
	for _, alphabet := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		if data, err := alphabet.DecodeString(strings.TrimRight(value, "=")); err == nil && len(data) > 0 && isPrintable(data) {
			return string(data), true
		}
	}
	return "", false
}

// decodeCredential returns the password if value is "user:password" in base64, the text if it is other text in
// base64, and otherwise value.
func decodeCredential(value string) (credential string, isDecoded bool) {
	decoded, isText := decodeBase64Text(value)
	if !isText || len(value) < minPasswordBytes || len(value) < minRandomKeyBytes && len(value)%4 != 0 {
		return value, false
	}
	if _, password, hasUser := strings.Cut(decoded, ":"); hasUser && !strings.Contains(decoded, "://") {
		decoded = password
	}
	return strings.TrimSpace(decoded), true
}

// gradeKey grades a value that is a secret only if it is random.
func gradeKey(value string) confidence {
	credential, isDecoded := decodeCredential(value)
	switch {
	case isDecoded && !isSample(value):
		return gradePlainPassword(credential)
	case len(value) < minRandomKeyBytes || !isRandom(value) || isNonSecret(value):
		return notSecret
	}
	return certainSecret
}

// gradePassword grades a value that a person may have chosen.
func gradePassword(value string) confidence {
	if isSample(value) {
		return notSecret
	}
	credential, _ := decodeCredential(value)
	return gradePlainPassword(credential)
}

func gradePlainPassword(value string) confidence {
	const minPassphraseWords = 3
	if len(value) < minPasswordBytes || isNonSecret(value) {
		return notSecret
	}
	if len(value) >= minRandomPasswordBytes && isRandom(value) && !isIdentifierPath(value) {
		return certainSecret
	}
	words := splitWords(value)
	switch {
	case len(words) == 0 || isPlaceholder(value) || isIdentifierPath(value) || strings.ContainsAny(value, " \t()[]{}<>|\\,/"):
		return notSecret
	case findNameEnd(value, 0) == len(value) && hasAnySuffix(strings.ToLower(value), "password", "secret", "token", "key"):
		return notSecret // the name of a secret
	case hasDigit(value) || strings.ContainsAny(value[1:], "!@#$%^&*"):
		return possibleSecret
	case len(words) >= minPassphraseWords && !strings.ContainsAny(value, "_.:") && !slices.ContainsFunc(words, isCredentialWord):
		return possibleSecret
	}
	return notSecret
}

// isIdentifierPath reports whether value is a dotted name or a path, such as "var.db1_pw" or "certs/db2".
func isIdentifierPath(value string) bool {
	const maxElementBytes = 15
	elements := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("./_:-", r) })
	isName := func(element string) bool {
		name := strings.TrimRight(element, "0123456789")
		isPlain := findRunEnd(name, 0, base64Byte) == len(name) && !hasDigit(name)
		return isPlain && (len(name) <= maxElementBytes && name == strings.ToLower(name) || computeWordRatio(name) > 0.5)
	}
	return len(elements) > 1 && strings.ContainsAny(value, "./:") && !slices.ContainsFunc(elements, func(e string) bool { return !isName(e) })
}
