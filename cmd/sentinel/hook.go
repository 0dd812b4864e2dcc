package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/check"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/push"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/workingtree"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/pushargs"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// connectionIdleTimeout is the time after which a forge can close the connection that git keeps open during the hook.
const connectionIdleTimeout = time.Minute

type hookCmd struct {
	Event string   `arg:"" enum:"pre-commit,pre-merge-commit,commit-msg,pre-push,pre-receive,prepare-commit-msg,post-commit,post-checkout,post-merge,post-rewrite" help:"The hook."`
	Args  []string `arg:"" optional:"" passthrough:"" help:"What git passes to it."`
}

func (*hookCmd) Help() string {
	return "The installed hooks call this.\n\nExample:\n\n  sentinel hook pre-commit"
}

func (c *hookCmd) Run(a *app) error {
	if slices.Contains(policies.WorkingTreeStages, policies.Stage(c.Event)) {
		a.reportError(c.runWorkingTreeCommands(a)) // the exit status stays 0, since these hooks evaluate nothing
		return nil
	}
	env, err := a.openEnv()
	if err != nil {
		return err
	}
	startTime := time.Now()
	verdicts, err := c.evaluateHook(a, env)
	var exitStatus problem.Kind
	for _, verdict := range verdicts {
		action := "commit"
		if c.Event == "pre-push" || c.Event == "pre-receive" {
			action = "push of " + verdict.Branch
		}
		report.Text{Action: action, Brief: true}.Write(a.stderr, verdict)
		if !verdict.Passed() && exitStatus != problem.Refused {
			exitStatus = verdict.ExitStatus()
		}
	}
	switch {
	case err != nil:
		return err
	case exitStatus != 0:
		return exitStatusError(exitStatus)
	case c.Event == "pre-push" && time.Since(startTime) > connectionIdleTimeout:
		_, _ = a.stderr.WriteString("sentinel: if the remote has hung up in the meantime, push again: the results are cached, so it will be instant\n")
	}
	return nil
}

func (c *hookCmd) runWorkingTreeCommands(a *app) error {
	env, err := a.openEnv()
	if err != nil {
		return err
	}
	return workingtree.Run(a.ctx, env, workingtree.Request{
		Stage: policies.Stage(c.Event), Args: c.Args, IsDelegated: hooks.HasPreCommitFrameworkHook(env.Repo, c.Event), Output: a.stderr,
	})
}

// installWorkingTreeHooks installs the hooks at which the landed policy has commands for the working tree, and returns their events.
func (a *app) installWorkingTreeHooks() ([]string, error) {
	env, err := a.openEnv()
	if err != nil {
		return nil, err
	}
	events, err := workingtree.LoadEvents(a.ctx, env)
	if err != nil {
		return nil, nil //nolint:nilerr // the next commit reports why the policy cannot be loaded, and installs these hooks
	}
	return events, hooks.SetOptionalEvents(a.ctx, env.Repo, events)
}

func (c *hookCmd) evaluateHook(a *app, env session.Env) ([]gate.Verdict, error) {
	if c.Event == "pre-receive" {
		updates, err := hooks.ReadPreReceive(a.stdin)
		if err != nil {
			return nil, err
		}
		return push.RunPreReceive(a.ctx, env, updates)
	}
	skippedNames, err := evaluation.ReadSkippedChecks()
	if err != nil {
		return nil, err
	}
	options := evaluation.Options{Skip: skippedNames}
	if hooks.HasPreCommitFrameworkHook(env.Repo, c.Event) {
		options.DelegatedHookType = c.Event
	}
	switch c.Event {
	case "pre-push":
		return c.evaluatePush(a, env, options)
	case "commit-msg":
		return c.evaluateMessage(a, env, options)
	}
	return c.evaluateCommit(a, env, options)
}

func (c *hookCmd) evaluatePush(a *app, env session.Env, options evaluation.Options) ([]gate.Verdict, error) {
	if len(c.Args) != 2 {
		return nil, problem.Usagef("git gives pre-push the remote's name and URL")
	}
	updates, err := hooks.ReadPrePush(a.stdin, env.Repo.Branch)
	if err != nil {
		return nil, err
	}
	return push.RunPrePush(a.ctx, env, push.Request{
		RemoteName: c.Args[0], RemoteURL: c.Args[1], Updates: updates, IsDryRun: pushargs.IsDryRun(),
		Skip: options.Skip, DelegatedHookType: options.DelegatedHookType,
	})
}

func (c *hookCmd) evaluateMessage(a *app, env session.Env, options evaluation.Options) ([]gate.Verdict, error) {
	if len(c.Args) != 1 {
		return nil, problem.Usagef("git gives commit-msg the file that holds the message")
	}
	message, err := hooks.ReadMessage(env.Repo, c.Args[0])
	if err != nil {
		return nil, err
	}
	verdict, err := check.RunCommitMessage(a.ctx, env, message, options)
	if err != nil {
		return nil, err
	}
	return []gate.Verdict{verdict}, nil
}

func (c *hookCmd) evaluateCommit(a *app, env session.Env, options evaluation.Options) ([]gate.Verdict, error) {
	if c.Event == "pre-commit" {
		fixReport, err := check.FixBeforeCommit(a.ctx, env, options)
		printFixReport(a, fixReport) // a fix that failed refuses nothing: the checks decide
		if err != nil {
			return nil, err
		}
	}
	result, err := check.RunPreCommit(a.ctx, env, options)
	if err != nil {
		return nil, err
	}
	hooks.RecordMessageRules(env.Repo, result.Verdict.IsMessagePending)
	if err := hooks.SetOptionalEvents(a.ctx, env.Repo, result.WorkingTreeEvents); err != nil {
		fmt.Fprintln(a.stderr, "sentinel: the hooks for the policy's commands were not updated:", text.SanitizeLine(err.Error()))
	}
	return []gate.Verdict{result.Verdict}, nil
}
