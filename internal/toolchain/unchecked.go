package toolchain

import (
	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/policies"
)

// NewUncheckedFinding returns the notice that a tool did not check filePath, which may be "". It never blocks.
func NewUncheckedFinding(filePath, message string) checks.Finding {
	return checks.Finding{Rule: "unchecked", Severity: policies.Info, Path: filePath, Message: message}
}
