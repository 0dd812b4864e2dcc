package proc

import (
	"os"
	"slices"
)

// IsAgentSession reports whether a coding agent started this process.
func IsAgentSession() bool {
	return slices.ContainsFunc(AgentVariables, func(name string) bool { return os.Getenv(name) != "" })
}
