package reviewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/text"
)

func prepareClaude(input presetInput) (invocation, error) {
	// --tools selects the available tools, and --allowedTools only skips their permission prompt. The file tools are not in
	// --allowedTools: they need no permission inside the directory, and are then denied outside it.
	args := []string{"--print", "--output-format=json", "--json-schema=" + responseSchema, "--no-session-persistence",
		"--safe-mode", "--setting-sources=user", "--strict-mcp-config", "--disable-slash-commands"}
	switch input.Tools {
	case Editing:
		args = append(args, "--tools=Read,Grep,Glob,Edit,Write,Bash", "--allowedTools=Bash", "--permission-mode=acceptEdits")
	case Running:
		args = append(args, "--tools=Read,Grep,Glob,Bash", "--allowedTools=Bash", "--permission-mode=dontAsk")
	default:
		args = append(args, "--tools=Read,Grep,Glob", "--permission-mode=dontAsk")
	}
	if input.Budget > 0 {
		args = append(args, fmt.Sprintf("--max-budget-usd=%.4f", input.Budget))
	}
	// With attachments on, @PATH in a diff would send any file on the machine to the model.
	env := []string{"CLAUDE_CODE_DISABLE_ATTACHMENTS=1"}
	tool := proc.Tool{Args: args, Dir: input.snapshotDirectory, Stdin: strings.NewReader(input.fullPrompt), Env: env}
	return invocation{tool: tool, parseOutput: parseClaudeOutput}, nil
}

func parseClaudeOutput(output []byte) (Response, error) {
	var result struct {
		Subtype string          `json:"subtype"`
		IsError bool            `json:"is_error"`
		Result  string          `json:"result"`
		Output  json.RawMessage `json:"structured_output"`
		Cost    float64         `json:"total_cost_usd"`
	}
	if err := json.Unmarshal(output, &result); err != nil {
		return Response{}, fmt.Errorf("claude printed no result: %w", err)
	}
	response, err := parseResponse(result.Output)
	response.Cost = max(result.Cost, 0)
	if result.IsError {
		err = fmt.Errorf("claude failed: %s", text.Truncate(cmp.Or(result.Result, result.Subtype), 1000))
	}
	return response, err
}
