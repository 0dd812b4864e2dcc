package snapshot

import (
	"context"
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/policies"
)

// NewCredentialFilter returns the filter that policy sets for a change's code. A nil policy passes no credential.
func NewCredentialFilter(policy *policies.Policy) proc.CredentialFilter {
	if policy == nil {
		return proc.CredentialFilter{}
	}
	filter := proc.CredentialFilter{Allow: policy.Snapshot.PassEnv}
	if name, ok := strings.CutPrefix(policy.Approval.Notify.Webhook, "$"); ok {
		filter.Deny = []string{name}
	}
	return filter
}

// Run runs a tool that executes the snapshot's code or reads its configuration, without the user's credentials.
// If tool.Dir is in a Go module, its dependencies are first downloaded with them. Run is safe for concurrent use.
func (s *Snapshot) Run(ctx context.Context, tool proc.Tool) (int, error) {
	if len(s.ListRemovedVariables()) > 0 {
		if err := s.downloadGoModules(ctx, tool); err != nil {
			return 0, err
		}
	}
	tool.BaseEnv = s.credentials.Environ()
	return tool.Run(ctx)
}

// ListRemovedVariables returns the names of this process's variables that Run does not pass to a tool.
func (s *Snapshot) ListRemovedVariables() []string { return s.credentials.ListRemoved() }

// ExplainRemovedVariable returns a hint for a failed tool whose output names a variable that Run removed,
// or reports an SSH authentication failure while the agent was removed. Otherwise it returns "".
func (s *Snapshot) ExplainRemovedVariable(output string) string {
	for _, name := range s.ListRemovedVariables() {
		if strings.Contains(output, name) || (name == "SSH_AUTH_SOCK" && strings.Contains(output, "Permission denied (publickey")) {
			return fmt.Sprintf("Checks run without %s. If this one needs it, list it under snapshot.pass_env in the target branch's %s.",
				name, policies.File)
		}
	}
	return ""
}
