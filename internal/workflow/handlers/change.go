package handlers

import (
	"context"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/diff"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/merge"
	"github.com/sentinel-gate/sentinel/internal/handler/request"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// ChangeSpec identifies a change by its head commit, which no ref needs to point to.
type ChangeSpec struct {
	Branch    string
	Head      git.ID
	Target    string
	TargetTip git.ID // overrides the current tip of Target if it is set
}

// NewCandidateSpec returns the spec of the run's candidate against the current tip of its target.
func NewCandidateSpec(run *state.Run) ChangeSpec {
	return ChangeSpec{Branch: run.Branch, Head: run.Head, Target: run.Target}
}

// NewCurrentSpec returns the spec of the change that the run's evidence refers to: the merged commit, or else the candidate.
func NewCurrentSpec(run *state.Run) ChangeSpec {
	if !run.IsMerged() {
		return NewCandidateSpec(run)
	}
	// The name is not a valid branch name, so it cannot collide. Against MergeParent, the records are not consumed.
	return ChangeSpec{Branch: "run:" + string(run.ID), Head: run.MergedCommit, Target: run.Target, TargetTip: run.MergeParent}
}

// Revision is a commit with its tree.
type Revision struct{ Commit, Tree git.ID }

// Change is a resolved change with its review records.
type Change struct {
	Repo      *git.Repo
	Session   *Session
	Rules     *Rules
	Branch    string
	Target    string
	TargetTip git.ID
	Base      Revision // the merge base
	Head      Revision

	source *session.Change
}

// ResolveChange resolves spec in a new session.
func (c Client) ResolveChange(ctx context.Context, spec ChangeSpec, mode NetworkMode) (*Change, error) {
	opened, err := c.OpenSession(ctx, mode)
	if err != nil {
		return nil, err
	}
	return opened.resolveChange(ctx, change.Spec{BranchNames: []string{spec.Branch}, Head: spec.Head, Target: spec.Target, TargetTip: spec.TargetTip})
}

func (s *Session) resolveChange(ctx context.Context, spec change.Spec) (*Change, error) {
	source, err := s.source.LoadChange(ctx, spec)
	if err != nil {
		return nil, err
	}
	return &Change{
		Repo: s.source.Repo, Session: s, Rules: newRules(source.Rules), source: source,
		Branch: source.Branch(), Target: source.Target, TargetTip: source.TargetTip,
		Base: Revision{Commit: source.Base.Commit, Tree: source.Base.Tree},
		Head: Revision{Commit: source.Head.Commit, Tree: source.Head.Tree},
	}, nil
}

// IsEmpty reports whether the target contains every commit of the change.
func (c *Change) IsEmpty() bool { return c.Base.Commit == c.Head.Commit }

// ListPaths returns the changed paths, including both names of a renamed file.
func (c *Change) ListPaths(ctx context.Context) ([]string, error) { return c.source.ListPaths(ctx) }

// ListCommits returns the commits that the target does not contain.
func (c *Change) ListCommits() ([]git.Commit, error) { return c.source.Delta.Commits() }

// ListGateEdits describes the edits to gate files and the new suppressions, as `sentinel approve` shows them.
func (c *Change) ListGateEdits(ctx context.Context) ([]string, error) {
	return diff.ListGateEdits(ctx, c.source)
}

// BuildCheckInput returns the input that a check receives for this change.
func (c *Change) BuildCheckInput() *checks.Input {
	return new(c.source.Session.Evaluator.NewCheckInput(c.source.Delta, c.source.Rules))
}

// FormatCommand returns the command line of a subcommand for this change. It adds --base for a target other than the
// default, because a signature for another target would not apply.
func (c *Change) FormatCommand(subcommand string) string {
	if c.Target != c.Rules.DefaultTarget {
		return c.source.FormatCommand(subcommand, "--base", text.QuoteShellWord(c.Target))
	}
	return c.source.FormatCommand(subcommand)
}

// Verdict is the gate's decision.
type Verdict struct {
	Status  checks.Status
	Summary string
	Checks  []checks.Result
	Head    git.ID // after Merge, the commit that landed
}

func convertVerdict(verdict gate.Verdict, err error) (Verdict, error) {
	if err != nil {
		return Verdict{}, err
	}
	return Verdict{Status: verdict.Outcome, Summary: verdict.Summary, Checks: verdict.Checks, Head: verdict.Head}, nil
}

// HasPassed reports whether Status is checks.Passed.
func (v Verdict) HasPassed() bool { return v.Status == checks.Passed }

// RunChecks runs the checks of the push stage without any review requirement. If names is not empty, it runs only the
// named checks that the policy has not disabled.
func (c *Change) RunChecks(ctx context.Context, names []string) (Verdict, error) {
	evaluator := c.source.Session.Evaluator
	if len(names) > 0 {
		enabledNames := evaluation.FilterEnabledChecks(c.Rules.Policy, names)
		if len(enabledNames) == 0 {
			return Verdict{Status: checks.Passed, Summary: "the policy disables the checks of this step"}, nil
		}
		evaluator = evaluator.WithOnly(enabledNames)
	}
	return convertVerdict(evaluator.EvaluateWithStatus(ctx, c.source.Change, c.source.Status, evaluation.Request{Requirement: gate.RequireChecks}))
}

// PushBranch pushes the branch and its records without requesting a review. On a forge it returns the pull request's URL.
func (c *Change) PushBranch(ctx context.Context) (string, error) {
	return request.PushWithoutRequest(ctx, c.source)
}

// RequestReview runs `sentinel request-review`.
func (c *Change) RequestReview(ctx context.Context, description string) (Verdict, error) {
	return convertVerdict(request.Run(ctx, c.source, description))
}

// Merge runs `sentinel merge` with summary as the commit message.
func (c *Change) Merge(ctx context.Context, summary string) (Verdict, error) {
	return convertVerdict(merge.Run(ctx, c.source, summary))
}
