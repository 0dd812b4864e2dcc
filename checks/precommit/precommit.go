// Package precommit runs a repository's own pre-commit configuration in a snapshot, through prek or pre-commit.
package precommit

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// Name is the name of the check and of its section in the policy.
const Name = "pre_commit"

const messagePath = ".git/COMMIT_EDITMSG"

// Check runs the hooks of the target's configuration, and those of the change's own if it edits that file.
var Check = checks.Check{Name: Name, Stages: listStages, IsApplicable: isApplicable, Run: runCheck}

func listStages(policy *policies.Policy) policies.Stages {
	stages := policy.PreCommit.Stages
	if slices.Contains(stages, policies.Commit) {
		return append(slices.Clone(stages), policies.CommitMsg)
	}
	return stages
}

// isApplicable reports whether a configuration applies to in that no command runs.
func isApplicable(in *checks.Input) bool {
	configs, err := listConfigs(in, "any")
	if err != nil {
		return true // runCheck reports it
	}
	return len(configs) > 0 && !isRunByCommand(in)
}

// isRunByCommand reports whether a command of a landed policy runs the framework itself.
func isRunByCommand(in *checks.Input) bool {
	return !in.IsBootstrap && slices.ContainsFunc(in.Policy.Commands, func(command policies.Command) bool {
		line := string(command.Run)
		return !command.RunsInWorkingTree() && (strings.Contains(line, "pre-commit run") || strings.Contains(line, "prek run"))
	})
}

// HasMessageHooks reports whether the check has a hook for the message of the commit that in describes.
func HasMessageHooks(in *checks.Input) bool {
	configs, _ := listConfigs(in, messageHookType) // the check reports an unreadable configuration
	return slices.Contains(in.Policy.PreCommit.Stages, policies.Commit) && slices.ContainsFunc(configs, func(config *Config) bool {
		return len(config.SelectHooks(messageHookType, in.Policy, in.IsBootstrap)) > 0
	})
}

func runCheck(ctx context.Context, in *checks.Input) (checks.Result, error) {
	r := newRunner(in)
	defer r.close()
	hookTypes := listHookTypes(in.Stage)
	if in.Stage != policies.Commit {
		hookTypes = append(hookTypes, messageHookType)
	}
	var combiner checks.ResultCombiner
	combiner.Add(checks.NewSkippedResult("no hook to run"), nil)
	for _, hookType := range hookTypes {
		configs, err := listConfigs(in, hookType)
		if err != nil {
			return checks.Result{}, err
		}
		if len(configs) == 0 && hookType == in.DelegatedHookType {
			combiner.Add(checks.NewSkippedResult("the framework's own "+hookType+" hook runs it"), nil)
		}
		for i, config := range configs {
			result, err := r.checkConfig(ctx, config, hookType)
			// A change must be able to replace a configuration that no longer installs.
			isReplaced := i > 0
			if errors.Is(err, errNotInstalled) && (!in.Policy.PreCommit.Required || isReplaced) {
				result, err = newUncheckedResult(err), nil
			}
			combiner.Add(result, err)
		}
	}
	result, err := combiner.Combine()
	if err != nil {
		return checks.Result{}, err
	}
	result.Findings = removeDuplicates(result.Findings)
	return result, nil
}

// removeDuplicates drops the repeated findings of a hook that both configurations have.
func removeDuplicates(findings []checks.Finding) []checks.Finding {
	var unique []checks.Finding
	for _, finding := range findings {
		if !slices.Contains(unique, finding) {
			unique = append(unique, finding)
		}
	}
	return unique
}

func newUncheckedResult(err error) checks.Result {
	reason, detail, _ := strings.Cut(err.Error(), "\n")
	finding := newUncheckedFinding(reason + "; run: " + problem.Classify(err).Next)
	finding.Detail = detail
	return checks.Result{Summary: "unchecked", Findings: []checks.Finding{finding}}
}

func newUncheckedFinding(message string) checks.Finding {
	return toolchain.NewUncheckedFinding(policies.PreCommitConfigFile, message)
}

// checkConfig runs the hooks of config for hookType.
func (r *runner) checkConfig(ctx context.Context, config *Config, hookType string) (checks.Result, error) {
	if config.ParseError != nil && hookType == commitHookType {
		return reportInvalidConfig(config)
	}
	run := invocation{config: config, hookType: hookType, hooks: config.SelectHooks(hookType, r.in.Policy, r.in.IsBootstrap)}
	if len(run.hooks) == 0 {
		return checks.NewSkippedResult(""), nil
	}
	if r.program == "" {
		return checks.Result{}, newMissingRunnerError()
	}
	uncheckedFindings := r.removeUnavailableHooks(&run)
	checkHooks := r.checkFiles
	if hookType == messageHookType {
		checkHooks = r.checkMessages
	}
	result, err := checkHooks(ctx, run)
	if err != nil {
		return checks.Result{}, err
	}
	result.Findings = append(result.Findings, uncheckedFindings...)
	return result, nil
}

func reportInvalidConfig(config *Config) (checks.Result, error) {
	if !config.isProposed {
		return checks.Result{}, problem.Blockedf("%w: the target's configuration is invalid: %w", errNotInstalled, config.ParseError).
			WithNextStep("pre-commit validate-config " + policies.PreCommitConfigFile)
	}
	return checks.Result{Summary: "invalid configuration", Findings: []checks.Finding{{
		Rule: "invalid-config", Severity: policies.High, Path: policies.PreCommitConfigFile, Message: config.ParseError.Error(),
	}}}, nil
}

// removeUnavailableHooks removes the hooks whose program is missing from run, unless the policy requires them.
// It returns a finding for each.
func (r *runner) removeUnavailableHooks(run *invocation) []checks.Finding {
	if r.in.Policy.PreCommit.Required {
		return nil
	}
	var findings []checks.Finding
	run.hooks = slices.DeleteFunc(run.hooks, func(hook Hook) bool {
		program := findMissingProgram(r.in, hook)
		if program != "" {
			findings = append(findings, newUncheckedFinding("the hook "+hook.ID+" did not run: install "+program))
		}
		return program != ""
	})
	return findings
}

func (r *runner) checkFiles(ctx context.Context, run invocation) (checks.Result, error) {
	diff, err := r.in.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	if len(diff) == 0 {
		return checks.NewSkippedResult("no file changed"), nil
	}
	for _, file := range diff {
		if file.Status != git.Deleted {
			run.files = append(run.files, file.Path)
		}
	}
	run.tree, err = r.in.Tree()
	if err != nil {
		return checks.Result{}, err
	}
	stateParts := []string{string(r.in.Base)}
	if run.hookType == pushHookType {
		stateParts = append(stateParts, string(r.in.Head))
	}
	keyParts, err := r.listKeyParts(ctx, run, stateParts...)
	if err != nil {
		return checks.Result{}, err
	}
	result := checks.Result{Summary: run.hookType + " hooks on " + text.FormatCount(len(run.files), "file")}
	branchKey := cache.NewKey(append(keyParts, r.getBranch())...)
	if _, result.Cached = cache.Get[bool](r.in.Cache, branchKey); result.Cached {
		return result, nil
	}
	r.in.Progress("running " + result.Summary)
	if err := r.checkout(ctx, run); err != nil {
		return checks.Result{}, err
	}
	prelude, err := r.prepareRepository(run.hookType)
	if err != nil {
		return checks.Result{}, err
	}
	failures, err := r.executeWithIndexCheck(ctx, run, prelude)
	if err != nil {
		return checks.Result{}, err
	}
	for _, failure := range failures {
		result.Findings = append(result.Findings, r.convertFailure(failure, run.files))
		if failure.hasModifiedFiles && run.hookType == commitHookType {
			result.Next = r.in.FixCommand()
		}
	}
	if len(failures) == 0 { // a pass on a branch also serves the push of that commit, which has no branch
		cache.Put(r.in.Cache, branchKey, true)
		cache.Put(r.in.Cache, cache.NewKey(append(keyParts, "")...), true)
	}
	return result, nil
}

// executeWithIndexCheck is execute, with a further failure if a hook stages an edit.
func (r *runner) executeWithIndexCheck(ctx context.Context, run invocation, prelude string) ([]hookFailure, error) {
	index, err := os.Stat(r.snap.Path(indexPath))
	if err != nil {
		return nil, err
	}
	failures, err := r.execute(ctx, run, prelude)
	if err != nil {
		return nil, err
	}
	stagingFailures, err := r.findStagedEdits(ctx, run.tree, index)
	if err != nil {
		return nil, err
	}
	return append(failures, stagingFailures...), nil
}

// checkMessages runs the hooks on each message, among the files of the tree that the configuration comes from.
func (r *runner) checkMessages(ctx context.Context, run invocation) (checks.Result, error) {
	commits, err := r.in.ListCheckedMessages()
	if err != nil {
		return checks.Result{}, err
	}
	if len(commits) == 0 {
		return checks.NewSkippedResult("no commit message to check"), nil
	}
	run.tree, err = r.findConfigTree(ctx, run.config)
	if err != nil {
		return checks.Result{}, err
	}
	keyParts, err := r.listKeyParts(ctx, run)
	if err != nil {
		return checks.Result{}, err
	}
	result := checks.Result{Summary: text.FormatCount(len(commits), "message"), Cached: true}
	for _, commit := range commits {
		key := cache.NewKey(append(keyParts, commit.Message)...)
		if _, isCached := cache.Get[bool](r.in.Cache, key); isCached {
			continue
		}
		result.Cached = false
		if err := r.checkout(ctx, run); err != nil {
			return checks.Result{}, err
		}
		if err := r.snap.WriteFile(messagePath, []byte(commit.Message)); err != nil {
			return checks.Result{}, err
		}
		failures, err := r.execute(ctx, run, "")
		if err != nil {
			return checks.Result{}, err
		}
		if len(failures) == 0 {
			cache.Put(r.in.Cache, key, true)
		}
		for _, failure := range failures {
			finding := r.convertFailure(failure, nil)
			finding.Commit, finding.Source = commit.ID, commit.Subject()
			result.Findings = append(result.Findings, finding)
			result.Next = cmp.Or(result.Next, r.in.FormatRewordCommand(commit.ID))
		}
	}
	return result, nil
}

func (r *runner) findConfigTree(ctx context.Context, config *Config) (git.ID, error) {
	if config.isProposed {
		return r.in.Tree()
	}
	return r.in.Rules.WriteTree(ctx)
}

// listKeyParts returns the cache key parts for run, with extraParts. The slice has no spare capacity, so appending copies it.
func (r *runner) listKeyParts(ctx context.Context, run invocation, extraParts ...string) ([]string, error) {
	script, err := r.newScript(run.config.FormatRunCommand(r.program, snapshotConfigPath, run.hookType, run.hooks), run.hooks)
	if err != nil {
		return nil, err
	}
	includedFilesHash, err := snapshot.HashInputs(ctx, r.in.Repo, r.in.Policy)
	if err != nil {
		return nil, err
	}
	parts := []string{Name, string(run.config.Content), string(run.tree), includedFilesHash}
	return slices.Clip(slices.Concat(parts, run.files, extraParts, script.ComputeFingerprint(r.in.Repo))), nil
}

// convertFailure returns the finding for failure. Its id depends on files, so a waiver covers no other file.
func (r *runner) convertFailure(failure hookFailure, files []string) checks.Finding {
	id := cmp.Or(failure.id, "hook")
	finding := checks.Finding{
		Rule: id, Severity: policies.High, Failure: true, Identity: strings.Join(files, "\x00"),
		Message: id + " failed",
		Detail:  toolchain.Output{Stdout: failure.output}.FormatExcerpt(r.snap, r.in.Redact),
	}
	if failure.hasModifiedFiles {
		finding.Message = id + " would change files"
	}
	return finding
}
