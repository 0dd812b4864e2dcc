package page

import (
	"strings"
	"testing"
)

// FuzzPageDiff checks that the text of every row occurs in the patch.
func FuzzPageDiff(f *testing.F) {
	f.Add("diff --git \"a/a\\\\\" \"b/a\\\\\"\n--- \"a/a\\\\\"\n+++ \"b/a\\\\\"\n@@ -1,2 +1,2 @@\n a\r\n-b\n+c\\\\\n\\ No newline at end of file\n")
	f.Fuzz(func(t *testing.T, patch string) {
		files, _ := parsePatch(patch)
		for _, file := range files {
			for _, row := range buildRows(file) {
				if row.Class != "hunk" && !strings.Contains(patch, row.Text) {
					t.Errorf("the row %q is not in the patch", row.Text)
				}
			}
		}
	})
}
