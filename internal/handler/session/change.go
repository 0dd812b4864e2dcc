package session

import (
	"context"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Change is a resolved change with its review status.
type Change struct {
	*change.Change
	Session *Session
	Status  review.Status
	// ComputeDiffStat returns the size of the change's diff, which it computes once.
	ComputeDiffStat func() (git.DiffStats, error)
}

// LoadChange resolves spec and loads its review status.
func (s *Session) LoadChange(ctx context.Context, spec change.Spec) (*Change, error) {
	resolved, err := s.Resolver.Resolve(ctx, spec)
	if err != nil {
		return nil, err
	}
	loaded := &Change{Change: resolved, Session: s}
	loaded.ComputeDiffStat = sync.OnceValues(func() (git.DiffStats, error) {
		return s.Repo.ComputeDiffStats(ctx, resolved.Base.Tree, resolved.Head.Tree)
	})
	// Most handlers run no check, so the fingerprint is computed without retaining the diff's lines.
	resolved.Content = func() (review.Fingerprint, error) {
		stat, err := loaded.ComputeDiffStat()
		return review.Fingerprint(stat.LineHash), err
	}
	if err := loaded.ReloadStatus(ctx); err != nil {
		return nil, err
	}
	return loaded, nil
}

// ReloadStatus loads Status again.
func (c *Change) ReloadStatus(ctx context.Context) error {
	status, err := c.Session.Evaluator.LoadStatus(ctx, c.Change)
	if err != nil {
		return err
	}
	c.Status = status
	return nil
}

// Evaluate returns the verdict on the change under requirement.
func (c *Change) Evaluate(ctx context.Context, requirement gate.Requirement) (gate.Verdict, error) {
	return c.Session.Evaluator.EvaluateWithStatus(ctx, c.Change, c.Status, evaluation.Request{Requirement: requirement})
}

// FormatCommand returns the sentinel command name with flags, for this change.
func (c *Change) FormatCommand(name string, flags ...string) string {
	return evaluation.NewAdvisor(c.Change).FormatCommand(name, flags...)
}

// NextCommand returns the command that advances the change from its state.
func (c *Change) NextCommand() string { return evaluation.AdviseState(c.Change, c.Status) }

// Redact removes secrets from content that is about to be recorded or sent.
func (c *Change) Redact(content string) string { return c.Session.Evaluator.Redact(c.Change, content) }

// UsesPullRequest reports whether the change is reviewed and merged through a pull request.
func (c *Change) UsesPullRequest() bool {
	return c.Session.Forge.IsEnabled(c.Rules.Policy) && !c.Rules.IsProtected(c.Branch())
}

// RequireOpen returns an error if the change has landed, is empty or cannot be reviewed.
func (c *Change) RequireOpen() error {
	switch {
	case c.Status.State == review.StateMerged:
		return problem.Refusedf("%s has already landed on %s", c.Name(), c.Target)
	case c.IsEmpty():
		return problem.Usagef("there is nothing to review: %s", c.DescribeEmpty()).WithNextStep("name the branch, as in: sentinel status BRANCH")
	}
	return c.RequireReviewable()
}

// RequireReviewable returns an error if the change has several merge bases or an ambiguous target.
func (c *Change) RequireReviewable() error {
	if c.HasTwoBases {
		return problem.Refusedf("%s", gate.DescribeTwoBases(c.Subject)).WithNextStep("git merge " + c.TargetTip.Short())
	}
	return c.RequireUnambiguousTarget()
}
