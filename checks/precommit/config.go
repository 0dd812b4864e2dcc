package precommit

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// The hook types that the check runs. The framework names them as git does.
const (
	commitHookType  = "pre-commit"
	pushHookType    = "pre-push"
	messageHookType = "commit-msg"
)

// messageHookIDs are published hooks whose manifest, which only the runner reads, sets the stage commit-msg.
const messageHookIDs = "commitizen commitlint conventional-pre-commit gitlint committed"

// Hook is the part of a configured hook that decides when it runs. The runner interprets the rest.
type Hook struct {
	ID, Entry, Language string
	Stages              []string
	isLocal             bool
}

// Config is one version of policies.PreCommitConfigFile.
type Config struct {
	Content []byte
	Hooks   []Hook
	// ParseError is set if Content is not valid YAML. Hooks is then empty.
	ParseError error

	defaultStages, installedTypes []string
	// isProposed is set for the change's own version.
	isProposed bool
}

// ParseConfig decodes content, and converts legacy stage names to hook types.
func ParseConfig(content []byte) *Config {
	var document struct {
		DefaultStages  []string `yaml:"default_stages"`
		InstalledTypes []string `yaml:"default_install_hook_types"`
		Repos          []struct {
			Repo  string
			Hooks []Hook
		}
	}
	err := text.CheckNesting(string(content))
	if err == nil {
		err = yaml.Unmarshal(content, &document)
	}
	if err != nil {
		return &Config{Content: content, ParseError: err}
	}
	config := &Config{Content: content, defaultStages: normalizeStages(document.DefaultStages), installedTypes: document.InstalledTypes}
	for _, repo := range document.Repos {
		for _, hook := range repo.Hooks {
			hook.Stages = normalizeStages(hook.Stages)
			hook.isLocal = repo.Repo == "local"
			config.Hooks = append(config.Hooks, hook)
		}
	}
	return config
}

func normalizeStages(stages []string) []string {
	for i, stage := range stages {
		if text.IsOneOf(stage, "commit push merge-commit") {
			stages[i] = "pre-" + stage
		}
	}
	return stages
}

// ReadConfig returns the configuration in files, or nil if there is none.
func ReadConfig(files git.Files) (*Config, error) {
	content, err := files.Read(policies.PreCommitConfigFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return ParseConfig(content), nil
}

// listConfigs returns the change's configuration if the change edits it, followed by the target's.
// It omits one that the framework's own git hook has already applied.
func listConfigs(in *checks.Input, hookType string) ([]*Config, error) {
	target, err := ReadConfig(in.Rules)
	if err != nil {
		return nil, err
	}
	files, err := in.Files()
	if err != nil {
		return nil, err
	}
	head, err := ReadConfig(files)
	if err != nil {
		return nil, err
	}
	base, err := ReadConfig(in.Repo.Files(in.Base))
	if err != nil {
		return nil, err
	}
	var configs []*Config
	if head != nil && !head.isEqual(target) && !head.isEqual(base) {
		head.isProposed = true
		configs = append(configs, head)
	}
	if target != nil {
		configs = append(configs, target)
	}
	if hookType == in.DelegatedHookType {
		configs = slices.DeleteFunc(configs, head.isEqual)
	}
	return configs, nil
}

func (c *Config) isEqual(other *Config) bool {
	return c != nil && other != nil && bytes.Equal(c.Content, other.Content)
}

// isDeclaredFor reports whether the configuration alone, without a manifest, assigns hook to hookType.
func (c *Config) isDeclaredFor(hook Hook, hookType string) bool {
	switch {
	case len(hook.Stages) > 0:
		return slices.Contains(hook.Stages, hookType)
	case len(c.defaultStages) > 0:
		return slices.Contains(c.defaultStages, hookType)
	}
	return hookType == commitHookType || slices.Contains(c.installedTypes, hookType)
}

// IsCandidate reports whether the runner is given hook at hookType. The runner still applies the stages of its manifest.
func (c *Config) IsCandidate(hook Hook, hookType string) bool {
	if !hook.isLocal && len(hook.Stages) == 0 {
		isMessageHook := hookType == messageHookType && text.IsOneOf(hook.ID, messageHookIDs)
		if hookType == commitHookType || isMessageHook || slices.Contains(c.installedTypes, hookType) {
			return true
		}
	}
	// A push also runs the pre-commit hooks, so a hook of both types would run twice.
	isRepeated := hookType == pushHookType && c.isDeclaredFor(hook, commitHookType)
	return c.isDeclaredFor(hook, hookType) && !isRepeated
}

// SelectHooks returns the candidates for hookType that policy does not disable or replace with a command of the same name.
func (c *Config) SelectHooks(hookType string, policy *policies.Policy, isBootstrap bool) []Hook {
	return slices.DeleteFunc(slices.Clone(c.Hooks), func(hook Hook) bool {
		hasSameName := func(command policies.Command) bool { return command.Name == hook.ID && !command.RunsInWorkingTree() }
		isReplaced := !isBootstrap && slices.ContainsFunc(policy.Commands, hasSameName)
		return !c.IsCandidate(hook, hookType) || isReplaced || slices.Contains(policy.PreCommit.Skip, hook.ID)
	})
}

// FormatRunCommand returns the shell command in which program runs only selectedHooks of c, which is stored at configPath.
// It overrides the user's SKIP and PREK_SKIP, which would turn a hook off without a record.
func (c *Config) FormatRunCommand(program, configPath, hookType string, selectedHooks []Hook) string {
	var skippedIDs []string
	for _, hook := range c.Hooks {
		if !slices.ContainsFunc(selectedHooks, func(selected Hook) bool { return selected.ID == hook.ID }) {
			skippedIDs = append(skippedIDs, hook.ID)
		}
	}
	return "unset PREK_SKIP PREK_QUIET; SKIP=" + text.QuoteShellWord(strings.Join(skippedIDs, ",")) + " " + text.QuoteShellWord(program) +
		" run --color never --config " + text.QuoteShellWord(configPath) + " --hook-stage " + hookType
}
