// Package doctor verifies the hooks, the policy and the tools that the gate depends on, and repairs what it can.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/coverage"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang"
	"github.com/sentinel-gate/sentinel/policies"
)

// setup is a repository's policy and target branch, resolved without network access.
type setup struct {
	repo      *git.Repo
	resolver  *change.Resolver
	policy    *policies.Policy // the default policy if the effective one cannot be read
	targetTip git.ID           // empty if there is no target
	// targetResult and policyResult report on the resolution.
	targetResult, policyResult checks.Result
	// linterStatus is set by examineTools.
	linterStatus golang.LinterStatus
}

// Examine returns a verdict with one result for each part of the set-up, and changes nothing.
// An invalid policy has the status Failed; every other problem has the status Blocked.
func Examine(ctx context.Context, repo *git.Repo) gate.Verdict {
	return buildVerdict(loadSetup(ctx, repo).examineAll(ctx))
}

// Fix reinstalls the hooks, installs a missing or outdated golangci-lint and warms the caches,
// then examines the set-up. A failed step does not stop the others.
func Fix(ctx context.Context, repo *git.Repo, observer checks.Observer, log io.Writer) gate.Verdict {
	failures := map[string]error{"hooks": hooks.Install(ctx, repo, hooks.Options{Server: hooks.Inspect(repo).IsServer})}
	s := loadSetup(ctx, repo)
	s.examineTools(ctx)
	if s.linterStatus.NeedsInstall {
		fmt.Fprintln(log, "Building golangci-lint, which takes a few minutes.")
		failures[golang.LinterName] = golang.InstallGolangciLint(ctx, s.linterStatus.GoVersion, log)
	}
	results := s.examineAll(ctx)
	for i, result := range results {
		if err := failures[result.Name]; err != nil {
			results[i] = newResult(result.Name, "", err)
		}
	}
	if verdict := buildVerdict(results); !verdict.Passed() {
		return verdict
	}
	return buildVerdict(append(results, s.warmCaches(ctx, observer)))
}

func (s *setup) examineAll(ctx context.Context) []checks.Result {
	gitVersion, err := git.DetectVersion(ctx)
	results := []checks.Result{newResult("git", gitVersion, err), examineHooks(s.repo), s.targetResult, s.policyResult}
	return append(results, s.examineTools(ctx)...)
}

// buildVerdict combines results. Its next step is that of the first problem, or else the first advice of a passed result.
func buildVerdict(results []checks.Result) gate.Verdict {
	verdict := gate.Verdict{Version: 1, Outcome: checks.Passed, State: review.StateDraft, Checks: results}
	advice := ""
	for i, result := range results {
		results[i].Findings = []checks.Finding{}
		advice = cmp.Or(advice, result.Next)
		if !result.Status.OK() && verdict.Outcome != checks.Failed {
			verdict.Outcome = result.Status
			verdict.Next = cmp.Or(verdict.Next, result.Next)
		}
	}
	verdict.Next = cmp.Or(verdict.Next, advice)
	return verdict
}

// newResult returns a passed result with summary, or the result for err if it is not nil.
func newResult(name, summary string, err error) checks.Result {
	if err == nil {
		return checks.Result{Name: name, Status: checks.Passed, Summary: summary}
	}
	cause := problem.Classify(err)
	if cause.Kind == problem.Usage {
		nextStep := cmp.Or(cause.Next, "fix that, then run: sentinel doctor")
		return checks.Result{Name: name, Status: checks.Failed, Summary: cause.Error(), Next: nextStep}
	}
	return checks.Result{Name: name, Status: checks.Blocked, Summary: cause.Error(), Next: cause.Next}
}

func newSkippedResult(name, reason string) checks.Result {
	return checks.Result{Name: name, Status: checks.Skipped, Summary: reason}
}

func examineHooks(repo *git.Repo) checks.Result {
	status := hooks.Inspect(repo)
	if status.State != hooks.Installed {
		return newResult("hooks", "", problem.Blockedf("%s", status.Detail).WithNextStep(status.NextCommand))
	}
	return checks.Result{Name: "hooks", Status: checks.Passed, Summary: cmp.Or(status.Detail, "installed"), Next: status.NextCommand}
}

func loadSetup(ctx context.Context, repo *git.Repo) *setup {
	s := &setup{
		repo: repo, policy: policies.Default(),
		targetResult: newSkippedResult("target", "it depends on the policy"),
		policyResult: newSkippedResult("policy", "it is read from the target"),
	}
	if err := s.resolveTarget(ctx); err != nil {
		if problem.Classify(err).Kind == problem.Usage {
			s.policyResult = newResult("policy", "", err)
			return s
		}
		s.targetResult = newResult("target", "", err)
	}
	if err := validateWorkingPolicy(repo); err != nil {
		s.policyResult = newResult("policy", "", err)
	}
	return s
}

// resolveTarget finds the target and its policy as a check of HEAD would.
func (s *setup) resolveTarget(ctx context.Context) error {
	opened, err := session.Env{Repo: s.repo}.Open(ctx, session.Options{})
	if err != nil {
		return err
	}
	s.resolver = opened.Resolver
	head, err := s.repo.Lookup("HEAD")
	if err != nil {
		return err
	}
	if head == "" {
		s.targetResult = newSkippedResult("target", "there is no commit yet")
		s.policyResult = newResult("policy", "the defaults", nil)
		return nil
	}
	spec, err := s.resolver.ParseSpec(ctx, "", "")
	if err != nil {
		return err
	}
	subject, err := s.resolver.Resolve(ctx, spec)
	if err != nil {
		return err
	}
	target := s.resolver.FormatBranch(subject.Target)
	policySource := policies.File + " on " + s.resolver.FormatBranch(subject.Rules.SourceBranch)
	if subject.Rules.IsBootstrap {
		policySource = target + " has none, so the defaults or a change's own apply"
	}
	s.policy = subject.Rules.Policy
	s.targetResult = newResult("target", target, nil)
	s.policyResult = newResult("policy", policySource, nil)
	s.targetTip, err = s.resolver.FetchTip(ctx, subject.Target)
	return err
}

// validateWorkingPolicy parses the policy in the working tree, which may not be committed yet.
func validateWorkingPolicy(repo *git.Repo) error {
	if repo.WorkTree == "" {
		return nil
	}
	data, err := os.ReadFile(filepath.Join(repo.WorkTree, policies.File))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = policies.Parse(policies.File, data)
	return err
}

// warmCaches lints and tests the target's tip, which is the base of the next change.
// Findings there are pre-existing, so only a blocked check is reported.
func (s *setup) warmCaches(ctx context.Context, observer checks.Observer) checks.Result {
	enabledChecks := s.listEnabledChecks(lint.Check, coverage.Check)
	skippedResult := newSkippedResult("caches", "there is nothing to warm")
	if len(enabledChecks) == 0 || s.targetTip == "" {
		return skippedResult
	}
	options := session.Options{Evaluation: evaluation.Options{Only: enabledChecks}}
	opened := session.Env{Repo: s.repo, Observer: observer}.NewSession(s.resolver.View, options)
	verdict, err := opened.Evaluator.EvaluateTree(ctx, opened.Resolver, change.Spec{Head: s.targetTip})
	if err != nil {
		return newResult("caches", "", err)
	}
	target := s.targetResult.Summary
	for _, result := range verdict.Checks {
		if result.Status == checks.Blocked {
			return newResult("caches", "", problem.Blockedf("%s cannot run on %s: %s", result.Name, target, result.Summary).WithNextStep(result.Next))
		}
	}
	if !slices.ContainsFunc(verdict.Checks, func(result checks.Result) bool { return result.Status != checks.Skipped }) {
		return skippedResult
	}
	return newResult("caches", "warm for "+target, nil)
}
