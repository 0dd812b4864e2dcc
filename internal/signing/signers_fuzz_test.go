package signing

import (
	"slices"
	"strings"
	"testing"
)

// FuzzSigners checks that each name belongs to exactly one Person; otherwise a quorum could count an approver twice.
func FuzzSigners(f *testing.F) {
	key := " ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + strings.Repeat("A", 42)
	f.Add([]byte("# Approvers\r\nada@example.com,ada" + key + "A\nADA@example.com" + key + "B comment\n"))
	f.Add([]byte(`"bo, cy" namespaces="git,sent*",valid-after="20270101Z"` + key + "A"))
	f.Fuzz(func(t *testing.T, data []byte) {
		signers, err := Parse("signers", data)
		if err != nil && !strings.HasPrefix(err.Error(), "signers:") {
			t.Errorf("the error names no line: %v", err)
		}
		for i, person := range signers.People {
			if slices.ContainsFunc(signers.People[:i], func(other Person) bool { return slices.ContainsFunc(person.Names, other.HasName) }) {
				t.Errorf("%s is two people", person.Name())
			}
		}
	})
}

func TestParseRejectsTooManyKeys(t *testing.T) {
	line := "ada@example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + strings.Repeat("A", 43) + "\n"
	if _, err := Parse("signers", []byte(strings.Repeat(line, maxKeys+1))); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got the error %v, expected one that names the limit", err)
	}
}
