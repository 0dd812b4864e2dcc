package git

import (
	"bufio"
	"strings"
	"testing"
)

// For truncated or corrupt input, the parser does not panic, and the hunks contain as many lines as FileDiff.Added counts.
func FuzzParsePatches(f *testing.F) {
	oldID, newID := strings.Repeat("a", 40), strings.Repeat("b", 40)
	f.Add(":100644 100644 " + oldID + " " + newID + " M\x00f\x00\x00diff --git a/f b/f\n--- a/f\n+++ b/f\n" +
		"@@ -1 +1,2 @@\n-old\n+new\n+more\n\\ No newline at end of file\n")
	f.Add(oldID + "\x00::100644 100644 100644 " + oldID + " " + oldID + " " + newID + " MM\x00f\x00--- a/f\n+++ b/f\n" +
		"@@@ -1 -1 +1,2 @@@\n +theirs\n++own\n")
	f.Add(":100644 100644 " + oldID + " " + newID + " R90\x00old\x00n\tw\x00--- a/old\n+++ \"b/n\\tw\"\n@@ -0,0 +1 @@\n+\x00\n")
	f.Fuzz(func(t *testing.T, output string) {
		input := bufio.NewReaderSize(strings.NewReader(output), 16)
		_ = parsePatches(input, func(ID) int { return 0 }, nil, func(_ ID, file FileDiff) error {
			storedLineCount := 0
			for _, hunk := range file.Hunks {
				storedLineCount += strings.Count(hunk.Text, "\n")
			}
			if storedLineCount > file.Added || storedLineCount < file.Added && !file.Binary {
				t.Errorf("%q has %d lines in its hunks, but Added is %d", file.Path, storedLineCount, file.Added)
			}
			return nil
		})
	})
}

func FuzzParsePerson(f *testing.F) {
	f.Add("Ada Lovelace <ada@example.com> 1700000000 +0100")
	f.Add("> <")
	f.Fuzz(func(t *testing.T, line string) {
		if p := ParsePerson(line); !strings.Contains(line, p.Name) || !strings.Contains(line, p.Email) {
			t.Errorf("%+v is not a substring of %q", p, line)
		}
	})
}
