package proc

import (
	"os"
	"slices"
	"strings"
)

// hookVariables are the variables that git sets for a hook to identify the repository and the
// commit in progress. A test that inherited them would modify the user's clone.
var hookVariables = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT",
	"GIT_OBJECT_DIRECTORY", "GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_GRAFT_FILE",
	"GIT_INDEX_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_PREFIX",
	"GIT_INTERNAL_SUPER_PREFIX", "GIT_SHALLOW_FILE", "GIT_COMMON_DIR", "GIT_QUARANTINE_PATH",
	"GIT_NAMESPACE", "GIT_AUTHOR_DATE", "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_EDITOR",
	"GIT_REFLOG_ACTION",
}

// AgentVariables are set by coding agents for the commands that they run.
// CLAUDECODE is excluded because it is also set in users' IDE terminals.
var AgentVariables = []string{
	"AI_AGENT", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "CODEX_SANDBOX",
	"CURSOR_AGENT", "GEMINI_CLI", "PI_CODING_AGENT",
}

// Environ returns this process's environment without hookVariables.
func Environ() []string { return RemoveVariables(os.Environ(), hookVariables...) }

// RemoveVariables returns a copy of env without the variables in names.
func RemoveVariables(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}
