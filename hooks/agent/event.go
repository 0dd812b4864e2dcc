// Package agent handles the hook events of coding agents. It checks their tool calls, and
// prevents them from leaving a change that is in correction.
package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/hooks/agent/guard"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// maxEventBytes is the size limit of an event, which can contain a whole file.
const maxEventBytes = 64 << 20

// eventType is the point in an agent's turn at which an event is sent.
type eventType int

const (
	otherEvent eventType = iota
	beforeTool
	afterTool
	beforeTurn // a session starts, or a person sends a prompt
	endOfTurn
)

// event is the union of the agents' hook payloads. Their fields differ mostly in name,
// and Cursor also runs Claude Code's hooks, so one type decodes them all.
type event struct {
	Name         string          `json:"hook_event_name"`
	Session      string          `json:"session_id"`
	Conversation string          `json:"conversation_id"`
	Dir          string          `json:"cwd"`
	Roots        []string        `json:"workspace_roots"`
	Mode         string          `json:"permission_mode"`
	Tool         string          `json:"tool_name"`
	Input        json.RawMessage `json:"tool_input"`
	// Cursor sets Command to the shell command, or Command or URL to the location of an MCP server.
	Command string `json:"command"`
	URL     string `json:"url"`

	CursorVersion string `json:"cursor_version"`

	IsContinued bool   `json:"stop_hook_active"`
	LoopCount   int    `json:"loop_count"`
	Status      string `json:"status"`
}

func readEvent(in io.Reader) (event, error) {
	data, err := io.ReadAll(io.LimitReader(in, maxEventBytes+1))
	if err != nil {
		return event{}, err
	}
	if len(data) > maxEventBytes {
		return event{}, fmt.Errorf("it is larger than %d MiB", maxEventBytes>>20)
	}
	decoded, err := text.Decode(data)
	if err != nil {
		return event{}, err
	}
	var e event
	if err := json.Unmarshal([]byte(decoded), &e); err != nil {
		return event{}, err
	}
	if e.Name == "" {
		return event{}, errors.New("it has no hook_event_name")
	}
	if e.Dir == "" && len(e.Roots) > 0 {
		e.Dir = e.Roots[0]
	}
	e.Session = cmp.Or(e.Session, e.Conversation)
	e.Dir, err = filepath.Abs(e.Dir)
	if err != nil {
		return event{}, err
	}
	return e, nil
}

func (e event) classifyEvent() eventType {
	switch strings.ToLower(e.Name) {
	case "pretooluse", "beforetool", "beforeshellexecution", "beforemcpexecution", "tool_call":
		return beforeTool
	case "posttooluse", "posttoolusefailure", "aftertool":
		return afterTool
	case "sessionstart", "userpromptsubmit", "beforeagent", "before_agent_start":
		return beforeTurn
	case "stop", "afteragent", "agent_end":
		return endOfTurn
	}
	return otherEvent
}

// toolInput holds a tool's arguments undecoded, because the type of an argument depends on the tool.
type toolInput map[string]json.RawMessage

// lookupString returns the first of the named arguments that is a string.
func (in toolInput) lookupString(names ...string) string {
	for _, name := range names {
		var value string
		if json.Unmarshal(in[name], &value) == nil && value != "" {
			return value
		}
	}
	return ""
}

// parseCommand returns the "command" or "cmd" argument as shell text. It accepts a string or an array of words.
func (in toolInput) parseCommand() (string, error) {
	if command := in.lookupString("command", "cmd"); command != "" || bytes.Equal(in["command"], []byte(`""`)) {
		return command, nil
	}
	var words []string
	if json.Unmarshal(in["command"], &words) != nil || len(words) == 0 {
		return "", errors.New("the call has no command")
	}
	return shell.Join(words), nil
}

// analyzeToolCall passes the event's tool call to the analysis of g that fits the tool.
func (e event) analyzeToolCall(g guard.Guard) (guard.Analysis, error) {
	if e.Name == "beforeShellExecution" {
		return g.AnalyzeShell(e.Command), nil
	}
	if e.Tool == "" {
		return guard.Analysis{}, errors.New("the call names no tool")
	}
	var in toolInput
	var stringInput string // a patch, or the JSON of an MCP call as Cursor encodes it
	if json.Unmarshal(e.Input, &stringInput) == nil {
		e.Input = []byte(stringInput)
	}
	_ = json.Unmarshal(e.Input, &in) // input that is not an object has no arguments
	if dir := in.lookupString("workdir", "working_directory", "dir_path", "cwd"); filepath.IsAbs(dir) {
		g.Dir = dir
	} else {
		g.Dir = filepath.Join(g.Dir, dir)
	}
	name := strings.ToLower(e.Tool)
	switch name {
	case "bash", "shell", "run_shell_command", "exec_command", "shell_command", "local_shell", "powershell":
		command, err := in.parseCommand()
		if err != nil {
			return guard.Analysis{}, err
		}
		if name == "powershell" {
			command = strings.ReplaceAll(command, `\`, "/")
		}
		return g.AnalyzeShell(command), nil
	case "apply_patch", "applypatch":
		return g.AnalyzePatch(cmp.Or(in.lookupString("command", "patch", "input"), stringInput)), nil
	case "agent", "task":
		if in.lookupString("isolation") == "worktree" {
			return guard.Analysis{Tasks: []guard.Task{{Dir: g.Dir}}}, nil
		}
	}
	if command := in.lookupString("command"); command != "" && isShellTool(name) {
		return g.AnalyzeShell(command), nil
	}
	filePath := strings.TrimPrefix(in.lookupString("file_path", "path", "notebook_path", "target_file"), "@")
	return g.AnalyzeTool(guard.Tool{
		Name:       e.Tool,
		Method:     in.lookupString("method", "action"),
		Head:       in.lookupString("head", "source_branch", "sourceBranch", "branch"),
		Base:       in.lookupString("base", "target_branch", "targetBranch"),
		Paths:      []string{filePath, in.lookupString("source"), in.lookupString("destination")},
		IsSentinel: e.isSentinelTool(),
	}), nil
}

func isShellTool(tool string) bool {
	for _, word := range []string{"monitor", "shell", "bash", "terminal", "command", "process"} {
		if strings.Contains(tool, word) {
			return true
		}
	}
	return false
}

// isSentinelTool reports whether the tool belongs to Sentinel's MCP server. Cursor omits the server from a tool's name.
func (e event) isSentinelTool() bool {
	if server := e.Command + e.URL; server != "" {
		return strings.Contains(server, "sentinel")
	}
	name := strings.TrimPrefix(e.Tool, "MCP:")
	return strings.HasPrefix(name, "mcp__sentinel__") || strings.HasPrefix(name, "mcp_sentinel_") ||
		name == "merge_pr" || name == "request_review"
}

func findHomeDir() string {
	dir, _ := os.UserHomeDir() // without a home directory, ~ expands to no guarded file
	return dir
}
