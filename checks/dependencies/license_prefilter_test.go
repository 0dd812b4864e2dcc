package dependencies

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/licensecheck"
)

// The inputs are generated from the licensecheck patterns, with the first alternative of each group and one
// word for each wildcard.
func TestPrefilteredScanMatchesFullScan(t *testing.T) {
	comments := regexp.MustCompile(`(?s)//\*\*.*?\*\*//`)
	wildcards := regexp.MustCompile(`__\d+__`)
	group := regexp.MustCompile(`(?s)\(\(((?:[^(|]|\([^(])*?)(?:\|\|(?:[^(]|\([^(])*?)?\)\)(?:\?\?)?`)
	recognizedCount := 0
	for i, license := range licensecheck.BuiltinLicenses() {
		if license.LRE == "" || i%10 != 0 {
			continue
		}
		content := wildcards.ReplaceAllString(comments.ReplaceAllString(license.LRE, " "), " Acme ")
		for group.MatchString(content) {
			content = group.ReplaceAllString(content, " $1 ")
		}
		content = strings.ReplaceAll(content, "icense", "icence") + "\nSee also https://opensource.org/licenses/zlib"
		expected := licensecheck.Scan([]byte(content))
		if actual, err := scanLicenseText(content); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: coverage = %v, error = %v; expected %v", license.ID, actual, err, expected)
		}
		if expected.Percent > 75 {
			recognizedCount++
		}
	}
	if recognizedCount < 30 {
		t.Errorf("only %d generated texts were recognized as licences", recognizedCount)
	}
}
