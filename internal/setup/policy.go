// Package setup writes a repository's first policy, and adds to its approvers.
package setup

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

const policyHeader = "# Sentinel's policy. Every key is optional, and the copy on the target branch is the one in force.\n"

const standardSettings = `review:
  exempt: ["wip/**"] # these branches need only the scans until they land
`

const strictSettings = `lint:
  scope: all # any finding blocks, old or new
review:
  freshness: commit # a marker names the exact commit
  block_at: info # any open comment blocks
`

const (
	squashOnlySetting  = "  squash_only: true # a protected branch takes only signed squashes\n"
	allowAuthorSetting = "  allow_author: true # there is one approver; take this out once there are more\n"
)

// Options select the content of a new policy.
type Options struct {
	Strict bool
	Force  bool // replace an existing policy
	// Pipeline supplies the forge, and whether its reviews count as approvals.
	Pipeline Pipeline
}

func resolveWorkingPath(repo *git.Repo, name string) (string, error) {
	if repo.WorkTree == "" {
		return "", problem.Usagef("this repository has no working tree").WithNextStep("run this in a clone")
	}
	return filepath.Join(repo.WorkTree, filepath.FromSlash(name)), nil
}

// readWorkingFile returns the content of name in the working tree, or nil if it does not exist.
func readWorkingFile(repo *git.Repo, name string) ([]byte, error) {
	path, err := resolveWorkingPath(repo, name)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// writeWorkingFile atomically replaces name in the working tree. It follows no link out of the tree.
func writeWorkingFile(repo *git.Repo, name, content string) error {
	root, err := os.OpenRoot(repo.WorkTree)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if err := root.WriteFile(name+".sentinel-draft", []byte(content), 0o666); err != nil {
		return errors.Join(err, root.Remove(name+".sentinel-draft"))
	}
	return root.Rename(name+".sentinel-draft", name)
}

// WritePolicy writes a policy for the detected languages and tools. If a policy
// exists and options.Force is not set, it only validates that one, and returns a nil Survey.
func WritePolicy(ctx context.Context, repo *git.Repo, options Options) (*DetectionResult, error) {
	existing, err := readWorkingFile(repo, policies.File)
	if err != nil {
		return nil, err
	}
	if existing != nil && !options.Force {
		_, err := policies.Parse(policies.File, existing)
		return nil, err
	}
	signers, err := readSigners(repo)
	if err != nil {
		return nil, err
	}
	d, err := buildDraft(ctx, repo)
	if err != nil {
		return nil, err
	}
	content, approvalSettings := policyHeader+standardSettings, ""
	if options.Strict {
		content, approvalSettings = policyHeader+strictSettings, squashOnlySetting
	}
	if len(signers.People) == 1 {
		approvalSettings += allowAuthorSetting
	}
	if options.Pipeline.ForgeApprovals {
		content += "forge:\n  kind: " + options.Pipeline.Forge + "\n"
		approvalSettings += "  forge: true # reviews on the forge count\n"
	}
	if approvalSettings != "" {
		content += "approval:\n" + approvalSettings
	}
	if err := writeWorkingFile(repo, policies.File, content+d.encodeSections()); err != nil {
		return nil, err
	}
	return &d.DetectionResult, nil
}

// encodeSections returns the YAML for the results of detection and import.
func (d *draft) encodeSections() string {
	var content string
	if slices.Contains(d.Detected, "Go") || d.suite.run != "" || len(d.testFlags) > 0 {
		content = "coverage:\n  max_drop: 1.0 # percentage points of the total\n"
	}
	if len(d.testFlags) > 0 {
		flags, _ := json.Marshal(d.testFlags) // strings always encode, and JSON is valid YAML
		content += "  flags: " + string(flags) + "\n"
	}
	if d.suite.run != "" {
		content += "  suites:\n    - run: " + d.suite.run + "\n      report: " + d.suite.report + "\n"
	}
	if len(d.requiredTools) > 0 {
		content += "tools:\n  required: [" + strings.Join(d.requiredTools, ", ") + "] # a change is blocked if one is not installed\n"
	}
	if len(d.forbidden) > 0 {
		content += encodeSection("paths", struct {
			Forbidden []string `yaml:"forbidden,flow"`
		}{d.forbidden})
	}
	if d.requiresPreCommit {
		content += "pre_commit:\n  required: true # a change is blocked if the hooks cannot be installed\n"
	}
	if d.enablesVulnCheck {
		content += "vulnerabilities:\n  stages: [push]\n"
	}
	for i, generated := range d.commands {
		if slices.Equal(generated.Stages, []string{"commit", "push"}) { // the default
			d.commands[i].Stages = nil
		}
	}
	if len(d.commands) > 0 {
		content += encodeSection("commands", d.commands)
	}
	return content
}

func encodeSection[T any](key string, value T) string {
	var output strings.Builder
	encoder := yaml.NewEncoder(&output)
	encoder.SetIndent(2)
	_ = errors.Join(encoder.Encode(map[string]T{key: value}), encoder.Close()) // strings and lists always encode
	return output.String()
}

// validateSection returns an error if value is not valid as the policy's section key.
func validateSection[T any](key string, value T) error {
	_, err := policies.Parse("", []byte(encodeSection(key, value)))
	if err != nil {
		parts := strings.SplitN(err.Error(), ": ", 3) // drop the position and the key, which refer to no file
		return errors.New("the policy cannot hold it: " + parts[len(parts)-1])
	}
	return nil
}
