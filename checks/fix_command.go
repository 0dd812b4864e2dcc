package checks

import "github.com/sentinel-gate/sentinel/policies"

// FixCommand returns the next command after a finding that a tool can fix.
func (c *Change) FixCommand() string {
	switch {
	case c.IsWholeTree:
		return "sentinel fix --all"
	case c.HasTemporaryIndex:
		return "sentinel fix"
	case c.Stage == policies.Commit:
		return "sentinel fix --staged"
	}
	return "sentinel fix, then commit the result"
}
