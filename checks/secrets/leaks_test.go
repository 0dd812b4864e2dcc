package secrets

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

var placeholderPattern = regexp.MustCompile(`\{\{([A-Z])(\d+)\}\}`)

// expandPlaceholders replaces the placeholders that testdata/leaks.txtar describes with fake secrets.
func expandPlaceholders(template string, random *rand.Rand) string {
	const digits, upper, lower = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"
	const alphanumeric = digits + upper + lower
	generateString := func(alphabet string, length int) string {
		characters := make([]byte, length)
		for i := range characters {
			characters[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(characters)
	}
	generateBase64 := func(byteCount int) string {
		data := make([]byte, byteCount)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		return base64.StdEncoding.EncodeToString(data)
	}
	return placeholderPattern.ReplaceAllStringFunc(template, func(placeholder string) string {
		kind := placeholder[2]
		length, _ := strconv.Atoi(placeholder[3 : len(placeholder)-2])
		switch kind {
		case 'B':
			return generateBase64(length)
		case 'C':
			return base64.StdEncoding.EncodeToString([]byte("deploy:" + generateString(alphanumeric, length)))
		case 'E':
			return base64.StdEncoding.EncodeToString([]byte(generateString(alphanumeric, length)))
		case 'K':
			return generateBase64(48) + "\n" + generateBase64(48) + "\n" + generateBase64(48)
		case 'P':
			return "PRIVATE" + " KEY"
		case 'W':
			words := []string{"Winter", "Falcon", "Harbor", "Maple", "Orange", "Rocket"}
			return fmt.Sprintf("%s%s%d!", words[random.IntN(len(words))], words[random.IntN(len(words))], 1970+random.IntN(60))
		}
		return generateString(map[byte]string{
			'A': alphanumeric, 'D': digits, 'H': digits + "abcdef", 'L': alphanumeric + "-_", 'S': alphanumeric + "!@#$%^&*(-_=+)",
			'U': upper + "234567",
		}[kind], length)
	})
}

// countBlocked returns, for each file of the archive at path, how many of sampleCount instances have a blocking hit.
func countBlocked(t *testing.T, path string, sampleCount int) map[string]int {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	scanner := newTextScanner(newRuleset(defaultCatalog()))
	random := rand.New(rand.NewPCG(1, 2))
	counts := map[string]int{}
	for _, file := range archive.Files {
		_, filePath, _ := strings.Cut(file.Name, "/")
		counts[file.Name] = 0
		for range sampleCount {
			hits := scanner.scanText(expandPlaceholders(string(file.Data), random), 1, textOrigin{path: filePath})
			if slices.ContainsFunc(hits, func(hit secretHit) bool { return !hit.isWarning() }) {
				counts[file.Name]++
			}
		}
	}
	return counts
}

func TestLeaksBlock(t *testing.T) {
	const sampleCount, minBlockedCount = 50, 45
	for name, count := range countBlocked(t, "testdata/leaks.txtar", sampleCount) {
		if count < minBlockedCount {
			t.Errorf("%s: %d of %d instances block", name, count, sampleCount)
		}
	}
}

func TestNonSecretsDoNotBlock(t *testing.T) {
	for name, count := range countBlocked(t, "testdata/non_secrets.txtar", 20) {
		if count > 0 {
			t.Errorf("%s: %d instances block", name, count)
		}
	}
}
