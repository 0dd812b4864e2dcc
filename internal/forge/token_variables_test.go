package forge

import (
	"testing"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

func TestEveryTokenVariableIsRemovedFromChecks(t *testing.T) {
	for _, name := range TokenVariables() {
		if !proc.IsCredentialVariable(name) {
			t.Errorf("proc.IsCredentialVariable(%q) = false, expected true", name)
		}
	}
}
