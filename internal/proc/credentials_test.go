package proc

import (
	"slices"
	"testing"
)

func TestCredentialFilterEnviron(t *testing.T) {
	tests := []struct {
		variable string
		filter   CredentialFilter
		expected bool
	}{
		{variable: "GH_TOKEN"},
		{variable: "GITHUB_ENTERPRISE_TOKEN"},
		{variable: "HOMEBREW_GITHUB_API_TOKEN"},
		{variable: "GITHUB_PAT"},
		{variable: "CI_JOB_TOKEN"},
		{variable: "CI_REGISTRY_PASSWORD"},
		{variable: "CI_REPOSITORY_URL"},
		{variable: "ACTIONS_ID_TOKEN_REQUEST_TOKEN"},
		{variable: "SSH_AUTH_SOCK"},
		{variable: "GIT_ASKPASS"},
		{variable: "GIT_CONFIG_COUNT"},
		{variable: "GIT_CONFIG_VALUE_0"},
		{variable: "GIT_CONFIG_PARAMETERS"},
		{variable: "CHAT_HOOK", filter: CredentialFilter{Deny: []string{"CHAT_HOOK"}}},
		{variable: "GIT_DIR", filter: CredentialFilter{Allow: []string{"GIT_DIR"}}},
		{variable: "GH_TOKEN", filter: CredentialFilter{Allow: []string{"GITHUB_TOKEN"}}},
		{variable: "GH_TOKEN", filter: CredentialFilter{Allow: []string{"GH_TOKEN"}}, expected: true},
		{variable: "GIT_CONFIG_COUNT", filter: CredentialFilter{Allow: []string{"GIT_CONFIG_COUNT"}}, expected: true},
		{variable: "GIT_CONFIG_VALUE_0", filter: CredentialFilter{Allow: []string{"GIT_CONFIG_COUNT"}}, expected: true},
		{variable: "NPM_TOKEN", expected: true},
		{variable: "NODE_AUTH_TOKEN", expected: true},
		{variable: "GITHUB_SHA", expected: true},
		{variable: "CI", expected: true},
	}
	for _, test := range tests {
		t.Run(test.variable, func(t *testing.T) {
			t.Setenv(test.variable, "1")
			if actual := slices.Contains(test.filter.Environ(), test.variable+"=1"); actual != test.expected {
				t.Errorf("filter %+v: variable present = %t, expected %t", test.filter, actual, test.expected)
			}
		})
	}
}
