package reviewer

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// prepareCodex uses the scratch directory as the working directory, because Codex loads instructions, skills and settings from it.
func prepareCodex(input presetInput) (invocation, error) {
	schemaPath := filepath.Join(input.scratchDirectory, "answer.schema.json")
	if err := os.WriteFile(schemaPath, []byte(responseSchema), 0o600); err != nil {
		return invocation{}, err
	}
	args := []string{"exec", "--output-schema=" + schemaPath, "--color=never", "--ephemeral",
		"--skip-git-repo-check", "--ignore-user-config", "--ignore-rules"}
	// --disable fails on a Codex release that does not have the feature.
	features := []string{"apps", "plugins", "hooks", "multi_agent", "goals", "browser_use", "computer_use", "image_generation", "view_image"}
	for _, feature := range features {
		args = append(args, "--config=features."+feature+"=false")
	}
	args = append(args, `--config=web_search="disabled"`, "--config=project_doc_max_bytes=0")
	if input.Tools != ReadOnly {
		args = append(args, "--sandbox=workspace-write", "--add-dir="+input.snapshotDirectory)
	} else {
		args = append(args, "--sandbox=read-only")
	}
	tool := proc.Tool{Args: args, Dir: input.scratchDirectory, Stdin: strings.NewReader(input.fullPrompt)}
	return invocation{tool: tool, parseOutput: parseResponseWithoutCost}, nil
}

// parseResponseWithoutCost parses text that a model generated, and discards its cost because a model cannot know it.
func parseResponseWithoutCost(output []byte) (Response, error) {
	response, err := parseResponse(output)
	response.Cost = 0
	return response, err
}
