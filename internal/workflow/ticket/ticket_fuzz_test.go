package ticket

import (
	"slices"
	"strings"
	"testing"
)

// FuzzBlock checks that ReplaceBlock preserves the text outside the block and is idempotent.
func FuzzBlock(f *testing.F) {
	f.Add("# Title\r\nText")
	f.Add("Before\n" + beginMarker + "\nold\n" + endMarker + "\nAfter\n" + beginMarker + "\n")
	f.Fuzz(func(t *testing.T, content string) {
		_, _ = ExtractTitle(content), ListSignOffProblems(content, []string{"Plan"})
		firstResult := ReplaceBlock(content, "state")
		if !slices.Equal(strings.Fields(RemoveBlock(firstResult)), strings.Fields(RemoveBlock(content))) {
			t.Errorf("%q becomes %q", RemoveBlock(content), RemoveBlock(firstResult))
		}
		if secondResult := ReplaceBlock(firstResult, "state"); strings.ReplaceAll(secondResult, "\r",
			"") != strings.ReplaceAll(firstResult, "\r", "") {
			t.Errorf("%q becomes %q", firstResult, secondResult)
		}
	})
}
