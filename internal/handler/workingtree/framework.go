package workingtree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// selectFrameworkHooks returns the target's pre-commit configuration and its hooks for stage, if the landed policy requires it.
func selectFrameworkHooks(effective *rules.Rules, stage policies.Stage) (*precommit.Config, []precommit.Hook) {
	settings := effective.Policy.PreCommit
	if effective.IsBootstrap || !settings.Required || len(settings.Stages) == 0 {
		return nil, nil
	}
	config, err := precommit.ReadConfig(effective.Files)
	if err != nil || config == nil { // the pre_commit check reports err
		return nil, nil
	}
	return config, config.SelectHooks(string(stage), effective.Policy, false)
}

// formatFrameworkVariables returns shell text that exports git's arguments for stage under the framework's names.
func formatFrameworkVariables(stage policies.Stage) string {
	switch stage {
	case policies.PostCheckout:
		return `export PRE_COMMIT_FROM_REF="$1" PRE_COMMIT_TO_REF="$2" PRE_COMMIT_CHECKOUT_TYPE="$3"; `
	case policies.PostMerge:
		return `export PRE_COMMIT_IS_SQUASH_MERGE="$1"; `
	case policies.PostRewrite:
		return `export PRE_COMMIT_REWRITE_COMMAND="$1"; `
	case policies.PrepareCommitMsg:
		return `export ${2:+PRE_COMMIT_COMMIT_MSG_SOURCE="$2"} ${3:+PRE_COMMIT_COMMIT_OBJECT_NAME="$3"} PRE_COMMIT=1; `
	}
	return ""
}

func (e *executor) runFrameworkHooks(ctx context.Context) error {
	config, hooks := selectFrameworkHooks(e.rules, e.Stage)
	if e.IsDelegated {
		return nil
	}
	hooks = slices.DeleteFunc(hooks, func(hook precommit.Hook) bool {
		line := hook.Entry
		if text.IsOneOf(hook.Language, "script unsupported_script") {
			line = "./" + line
		}
		err := e.requireLandedScripts(line, ".")
		if err != nil {
			e.report(hook.ID, err)
		}
		return err != nil
	})
	if len(hooks) == 0 {
		return nil
	}
	program := precommit.FindRunner(e.repo)
	if program == "" {
		return errors.New("neither prek nor pre-commit is on PATH; run: " + precommit.InstallCommand)
	}
	temp, err := cache.NewTempDir(cache.Dir())
	if err != nil {
		return err
	}
	defer temp.Remove()
	configPath := filepath.Join(temp.Dir, policies.PreCommitConfigFile)
	if err := os.WriteFile(configPath, config.Content, 0o600); err != nil {
		return err
	}
	// Hooks of these stages receive no tracked file. --all-files only prevents the runner from stashing unstaged edits.
	line := formatFrameworkVariables(e.Stage) + config.FormatRunCommand(program, configPath, string(e.Stage), hooks) + " --all-files"
	if e.Stage == policies.PrepareCommitMsg {
		line += ` --commit-msg-filename "$1"`
	}
	return e.runShell(ctx, line, policies.Command{Name: precommit.Name, Timeout: e.rules.Policy.PreCommit.Timeout})
}
