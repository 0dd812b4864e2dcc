package reviewer

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

// geminiSettings is a format string for settings.json. Its arguments are the tool list and the base name of instruction files.
const geminiSettings = `{"tools": {"core": [%s]}, "context": {"fileName": "%s.md"},
"hooksConfig": {"enabled": false}, "skills": {"enabled": false}, "experimental": {"enableAgents": false}}`

// prepareGemini uses the scratch directory as the working directory, so that Gemini loads neither the change's settings nor its .env.
func prepareGemini(input presetInput) (invocation, error) {
	tools := `"read_file", "list_directory", "glob", "grep_search"`
	approvalMode := "yolo"
	switch input.Tools {
	case Editing:
		tools += `, "write_file", "replace", "run_shell_command"`
	case Running:
		tools += `, "run_shell_command"`
	default:
		approvalMode = "default"
	}
	unusedName := rand.Text()
	settingsPath := filepath.Join(input.scratchDirectory, ".gemini", "settings.json")
	if err := os.Mkdir(filepath.Dir(settingsPath), 0o700); err != nil {
		return invocation{}, err
	}
	if err := os.WriteFile(settingsPath, fmt.Appendf(nil, geminiSettings, tools, unusedName), 0o600); err != nil {
		return invocation{}, err
	}
	// Regardless of its settings, Gemini loads a GEMINI.md from the directory of any file that it reads.
	restoreFiles, err := renameTemporarily(input.snapshotDirectory, "GEMINI.md", "."+unusedName)
	if err != nil {
		return invocation{}, err
	}
	// Gemini expands @WORD as a file attachment, which would alter the diff.
	prompt := "Each at sign below has a backslash put before it, which is not part of the text.\n\n" +
		strings.ReplaceAll(input.fullPrompt, "@", `\@`)
	args := []string{
		"--prompt=Answer with the JSON object alone.", "--output-format=json", "--approval-mode=" + approvalMode,
		"--include-directories=" + input.snapshotDirectory, "--extensions=none", "--allowed-mcp-server-names=" + unusedName,
	}
	env := []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}
	tool := proc.Tool{Args: args, Dir: input.scratchDirectory, Stdin: strings.NewReader(prompt), Env: env}
	return invocation{tool: tool, parseOutput: parseGeminiOutput, cleanUp: restoreFiles}, nil
}

// renameTemporarily appends suffix to every file named fileName under directory, and returns a function that undoes this.
func renameTemporarily(directory, fileName, suffix string) (func(), error) {
	var renamedPaths []string
	restoreFiles := func() {
		for _, path := range renamedPaths {
			_ = os.Rename(path+suffix, path) // the agent may have deleted the file
		}
	}
	err := filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(entry.Name(), fileName) {
			return err
		}
		renamedPaths = append(renamedPaths, path)
		return os.Rename(path, path+suffix)
	})
	if err != nil {
		restoreFiles()
		return nil, err
	}
	return restoreFiles, nil
}

func parseGeminiOutput(output []byte) (Response, error) {
	var result struct {
		Response string `json:"response"`
	}
	if err := json.Unmarshal(output, &result); err != nil {
		return Response{}, fmt.Errorf("gemini printed no result: %w", err)
	}
	// Gemini has no option for an output schema, and often wraps JSON in a code fence.
	content := strings.TrimSpace(result.Response)
	if body, isFenced := strings.CutPrefix(content, "```"); isFenced {
		content = strings.TrimSuffix(strings.TrimPrefix(body, "json"), "```")
	}
	return parseResponseWithoutCost([]byte(content))
}
