package hooks

import (
	"slices"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// FuzzUpdates checks that every non-empty input line yields an update, since a dropped ref would not be evaluated.
func FuzzUpdates(f *testing.F) {
	commitID, zeroID := strings.Repeat("a", 40), strings.Repeat("0", 40)
	f.Add("main@{1 day ago} " + commitID + " refs/heads/b " + zeroID + "\n(delete) " + zeroID + " refs/tags/c " + commitID + "\n")
	f.Add(zeroID + " " + commitID + " refs/heads/b\n")
	f.Fuzz(func(t *testing.T, input string) {
		expected := len(slices.DeleteFunc(strings.Split(input, "\n"), func(line string) bool { return line == "" || line == "\r" }))
		if actual, err := ReadPrePush(strings.NewReader(input), "main"); err == nil && len(actual) != expected {
			t.Errorf("pre-push has %d updates of %d", len(actual), expected)
		}
		if actual, err := ReadPreReceive(strings.NewReader(input)); err == nil && len(actual) != expected {
			t.Errorf("pre-receive has %d updates of %d", len(actual), expected)
		}
	})
}

// FuzzMessage checks that cleanMessage only removes text.
func FuzzMessage(f *testing.F) {
	f.Add("Subject \n\n\nBody\n; note\n;"+scissorsLine+"diff\n", "auto", true)
	f.Fuzz(func(t *testing.T, message, comment string, edited bool) {
		for line := range strings.Lines(cleanMessage(message, git.Config{{Key: "core.commentchar", Value: comment}}, edited)) {
			if !strings.Contains(message, strings.TrimSuffix(line, "\n")) {
				t.Errorf("%q is not in the message", line)
			}
		}
	})
}
