package reviewer

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/policies"
)

// The environment variables that contain the snapshot directories of the change and of the target.
const (
	changeVariable = "SENTINEL_SNAPSHOT"
	targetVariable = "SENTINEL_TARGET"
)

// prepareCommand prepares the reviewer's run command. It checks out the target only if the command line refers to it.
func (a Agent) prepareCommand(ctx context.Context, directory string, request Request) (invocation, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return invocation{}, err
	}
	commandLine, err := useTargetScripts(a.Run, a.TargetFiles, directory)
	if err != nil {
		return invocation{}, err
	}
	tool := proc.Tool{
		Path: "sh", Args: []string{"-c", commandLine}, Dir: directory,
		Env: []string{changeVariable + "=" + directory}, Stdin: bytes.NewReader(append(input, '\n')),
	}
	if !strings.Contains(commandLine, targetVariable) {
		return invocation{tool: tool, parseOutput: parseResponse}, nil
	}
	targetRoot, err := a.TargetFiles.FindEntry(".")
	if err != nil {
		return invocation{}, err
	}
	targetCheckout, err := openCheckout(ctx, a.Repo, targetRoot.ID, snapshot.Options{Purpose: "review-target"})
	if err != nil {
		return invocation{}, err
	}
	tool.Env = append(tool.Env, targetVariable+"="+targetCheckout.Dir)
	return invocation{tool: tool, parseOutput: parseResponse, cleanUp: targetCheckout.Close}, nil
}

// relocateScripts rewrites each script path in commandLine that filter selects to the target's copy.
func relocateScripts(commandLine string, filter func(shell.ScriptPath) bool) (string, error) {
	relocation := shell.Relocation{RootVariable: targetVariable, ConfigDir: path.Dir(policies.File), Filter: filter}
	relocated, err := shell.RelocateScripts(commandLine, relocation)
	if err != nil {
		return "", problem.Usagef("%s: a reviewer's run is not a valid shell command: %w", policies.File, err)
	}
	return relocated, nil
}

// useTargetScripts rewrites commandLine to run the target's copy of each script. A script that exists only in
// changeDirectory is rewritten too, so that the command fails instead of running it.
func useTargetScripts(commandLine string, targetFiles git.Files, changeDirectory string) (string, error) {
	var readErr error
	relocated, err := relocateScripts(commandLine, func(script shell.ScriptPath) bool {
		targetEntry, err := targetFiles.FindEntry(script.Path)
		if err != nil {
			readErr = err
			return false
		}
		info, statErr := os.Stat(filepath.Join(changeDirectory, filepath.FromSlash(script.Path)))
		existsInChange := statErr == nil
		if script.IsBareName {
			return targetEntry.Mode.IsRegular() || (existsInChange && !info.IsDir())
		}
		return targetEntry.ID != "" || existsInChange || strings.HasPrefix(script.Path, "node_modules/")
	})
	if err != nil {
		return "", err
	}
	if readErr != nil {
		return "", readErr
	}
	return relocated, nil
}
