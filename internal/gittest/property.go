package gittest

import (
	"cmp"
	"flag"
	"os"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// CheckProperty checks property on caseCount cases from a fixed seed. PROPERTY_SEED and
// PROPERTY_CASES override both. It sets global flags, so the test must not be parallel.
func CheckProperty(t *testing.T, caseCount int, property func(*rapid.T)) {
	t.Helper()
	for _, setting := range [][2]string{
		{"rapid.seed", cmp.Or(os.Getenv("PROPERTY_SEED"), "1")},
		{"rapid.checks", cmp.Or(os.Getenv("PROPERTY_CASES"), strconv.Itoa(caseCount))},
		{"rapid.nofailfile", "true"},
	} {
		if err := flag.Set(setting[0], setting[1]); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
