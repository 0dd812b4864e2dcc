package proc

import (
	"os"
	"runtime"
	"slices"
	"strings"
)

// gitConfigCount is the variable that activates GIT_CONFIG_KEY_n and GIT_CONFIG_VALUE_n.
const gitConfigCount = "GIT_CONFIG_COUNT"

// credentialVariables contain or give access to credentials, and match no pattern of IsCredentialVariable.
var credentialVariables = []string{
	"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "GIT_ASKPASS", "SUDO_ASKPASS", "GPG_AGENT_INFO",
	"VSCODE_GIT_IPC_HANDLE", "VSCODE_GIT_IPC_AUTH_TOKEN", "VSCODE_GIT_ASKPASS_MAIN", "VSCODE_GIT_ASKPASS_NODE",
	gitConfigCount, "GIT_TOKEN", "GIT_PASSWORD", "OAUTH_TOKEN", "SYSTEM_ACCESSTOKEN", "AZURE_DEVOPS_EXT_PAT",
	"CI_REPOSITORY_URL", "CI_JOB_JWT", "CI_JOB_JWT_V1", "CI_JOB_JWT_V2", "ACTIONS_ID_TOKEN_REQUEST_URL",
}

// A variable is a credential if its name has one of serviceWords and one of secretWords, as GH_ENTERPRISE_TOKEN has.
var (
	serviceWords = []string{
		"GH", "GHE", "GITHUB", "GL", "GLAB", "GITLAB", "GITEA", "TEA", "FORGEJO", "CODEBERG", "BITBUCKET", "CI", "ACTIONS", "BUILDKITE", "CIRCLE",
	}
	secretWords = []string{"TOKEN", "PAT", "PASSWORD", "SECRET", "KEY"}
)

// IsCredentialVariable reports whether the variable name gives access to a forge, a CI job or the user's SSH keys.
// Tokens of package registries, such as NPM_TOKEN, do not count: installing dependencies needs them.
func IsCredentialVariable(name string) bool {
	name = strings.ToUpper(name)
	if slices.Contains(credentialVariables, name) || isGitConfigEntry(name) {
		return true
	}
	words := strings.Split(name, "_")
	hasService := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(serviceWords, word) })
	return hasService && (slices.Contains(secretWords, words[len(words)-1]) || slices.Contains(words, "TOKEN"))
}

func isGitConfigEntry(name string) bool {
	return strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasPrefix(name, "GIT_CONFIG_VALUE_")
}

// CredentialFilter removes credentials from the environment of a process that runs a change's code.
// The zero value removes every variable for which IsCredentialVariable is true.
type CredentialFilter struct {
	Allow []string // names to pass through; GIT_CONFIG_COUNT includes its keys and values
	Deny  []string // further names to remove, unless Allow has them
}

// Environ returns UserEnviron without the variables that f removes.
func (f CredentialFilter) Environ() []string {
	return slices.DeleteFunc(UserEnviron(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return f.removes(name)
	})
}

// ListRemoved returns the names of the non-empty variables of this process that f removes.
func (f CredentialFilter) ListRemoved() []string {
	var names []string
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if value != "" && f.removes(name) {
			names = append(names, name)
		}
	}
	return names
}

func (f CredentialFilter) removes(name string) bool {
	if isGitConfigEntry(name) {
		name = gitConfigCount
	}
	if containsName(f.Allow, name) {
		return false
	}
	return IsCredentialVariable(name) || containsName(f.Deny, name)
}

// containsName compares variable names as the operating system does.
func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(candidate string) bool {
		return candidate == name || (runtime.GOOS == "windows" && strings.EqualFold(candidate, name))
	})
}

// UserEnviron returns Environ plus the git configuration that the user passes through GIT_CONFIG_COUNT.
func UserEnviron() []string {
	env := Environ()
	if count, ok := os.LookupEnv(gitConfigCount); ok {
		env = append(env, gitConfigCount+"="+count)
	}
	return env
}
