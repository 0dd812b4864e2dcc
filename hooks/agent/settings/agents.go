package settings

import (
	_ "embed" // for the skill and Pi's extension
	"slices"
)

var (
	//go:embed files/SKILL.md
	skill string
	//go:embed files/sentinel.ts
	piExtension string
)

// Agent is a coding agent that Sentinel can set up.
type Agent struct {
	Name  string // as typed in a command
	Title string
	// ManualStep is what the user must do in the agent after installation.
	ManualStep string
	files      []settingsFile // files[0] defines the hooks
}

// guardMissingMessage is the reason for denying each guarded call when the sentinel binary cannot run.
const guardMissingMessage = "This repository guards coding agents with Sentinel, and its guard did not run. " +
	"A person must install or upgrade sentinel, put it on the PATH of this agent, and run: sentinel install-hook"

const hookCommand = "sentinel agent hook "

// hookHandler is the union of the agents' JSON fields for one hook.
type hookHandler struct {
	Type           string `json:"type,omitempty"`
	Command        string `json:"command"`
	CommandWindows string `json:"commandWindows,omitempty"`
	Matcher        string `json:"matcher,omitempty"`
	FailClosed     bool   `json:"failClosed,omitempty"`
	OnFailure      string `json:"onFailure,omitempty"`
}

type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []hookHandler `json:"hooks"`
}

// buildGroupedHooks returns the hooks for an agent that uses Claude Code's schema. The hook for guardEvent denies the call
// if Sentinel cannot run. The other hooks always exit with 0, because a failure could block the user's prompt.
func buildGroupedHooks(agent, guardEvent, toolMatcher, shellMatcher string, afterToolEvents []string, otherEvents ...string) []jsonEntry {
	guard := hookHandler{Type: "command", Command: hookCommand + agent + " || { echo '" + guardMissingMessage + "' >&2; exit 2; }"}
	nonBlocking := hookHandler{Type: "command", Command: hookCommand + agent + "; exit 0"}
	if agent != "gemini" {
		guard.OnFailure = "block" // applies on a timeout
	}
	if agent == "codex" {
		guard.CommandWindows, nonBlocking.CommandWindows = hookCommand+agent, hookCommand+agent
	}
	entries := []jsonEntry{newHookEntry(guardEvent, hookGroup{toolMatcher, []hookHandler{guard}})}
	for _, event := range afterToolEvents {
		entries = append(entries, newHookEntry(event, hookGroup{shellMatcher, []hookHandler{nonBlocking}}))
	}
	for _, event := range otherEvents {
		entries = append(entries, newHookEntry(event, hookGroup{Hooks: []hookHandler{nonBlocking}}))
	}
	return entries
}

// buildCursorHooks returns Cursor's hooks. Those with FailClosed use no shell syntax, since Windows runs them in PowerShell.
func buildCursorHooks() []jsonEntry {
	const command = hookCommand + "cursor"
	const reportMissingBinary = `command -v sentinel >/dev/null || echo '{"additional_context":"` +
		command + ` cannot start. ` + guardMissingMessage + `"}'`
	return []jsonEntry{
		{key: "version", value: []byte("1"), isRequired: true},
		newHookEntry("beforeShellExecution", hookHandler{Command: command, FailClosed: true}),
		newHookEntry("beforeMCPExecution", hookHandler{Command: command, FailClosed: true}),
		newHookEntry("preToolUse", hookHandler{Command: command, Matcher: "Write|StrReplace|Edit|Delete|ApplyPatch", FailClosed: true}),
		newHookEntry("postToolUse", hookHandler{Command: command, Matcher: "Shell"}),
		newHookEntry("sessionStart", hookHandler{Command: command}, hookHandler{Command: reportMissingBinary}),
		newHookEntry("stop", hookHandler{Command: command}),
	}
}

// ListAgents returns the supported agents.
func ListAgents() []Agent {
	server := jsonEntry{section: "mcpServers", key: "sentinel", value: []byte(`{"command":"sentinel","args":["mcp"]}`)}
	sharedSkill := settingsFile{".agents/skills/sentinel/SKILL.md", generatedFile(skill)}
	claude := buildGroupedHooks("claude", "PreToolUse",
		"^(Bash|PowerShell|Monitor|Write|Edit|MultiEdit|NotebookEdit|EnterWorktree|Agent|mcp__.*)$", "Bash",
		[]string{"PostToolUse", "PostToolUseFailure"}, "SessionStart", "UserPromptSubmit", "Stop")
	codex := buildGroupedHooks("codex", "PreToolUse", "^(Bash|apply_patch|mcp__.*)$", "Bash",
		[]string{"PostToolUse"}, "SessionStart", "UserPromptSubmit", "Stop")
	gemini := buildGroupedHooks("gemini", "BeforeTool", "^(run_shell_command|write_file|replace|mcp_.*)$", "run_shell_command",
		[]string{"AfterTool"}, "BeforeAgent", "AfterAgent")
	return []Agent{
		{"claude", "Claude Code", "allow the MCP server when it asks", []settingsFile{
			{".claude/settings.json", jsonFile(claude)}, {".mcp.json", jsonFile{server}},
			{".claude/skills/sentinel/SKILL.md", generatedFile(skill)}}},
		{"codex", "Codex", "trust the project, then the hooks with /hooks; until then it skips them", []settingsFile{
			{".codex/hooks.json", jsonFile(codex)}, {".codex/config.toml", codexConfig{}}, sharedSkill}},
		{"cursor", "Cursor", "trust the workspace, and enable the MCP server", []settingsFile{
			{".cursor/hooks.json", jsonFile(buildCursorHooks())}, {".cursor/mcp.json", jsonFile{server}}, sharedSkill}},
		{"gemini", "Gemini CLI", "trust the folder", []settingsFile{
			{".gemini/settings.json", jsonFile(slices.Concat(gemini, []jsonEntry{server}))}, sharedSkill}},
		{"pi", "Pi", "restart it, or run /reload", []settingsFile{{".pi/extensions/sentinel.ts", generatedFile(piExtension)}, sharedSkill}},
	}
}
