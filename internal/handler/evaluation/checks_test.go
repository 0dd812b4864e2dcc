package evaluation

import (
	"slices"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestNoCommandCanTakeTheNameOfABuiltInCheck(t *testing.T) {
	for _, name := range append(ListCheckNames(policies.Default()), gate.ReviewResultName, gate.ApprovalResultName) {
		if !slices.Contains(policies.ReservedNames, name) {
			t.Errorf("policies.ReservedNames lacks %s", name)
		}
	}
}
