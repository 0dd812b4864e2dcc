package handlers

import (
	"cmp"
	"context"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// Session is a view of the remote at one time. It is not safe for concurrent use.
type Session struct{ source *session.Session }

// RemoteName returns the name of the remote, or "" if there is none.
func (s *Session) RemoteName() string { return s.source.View.Name }

// Remote returns the connection to the remote. It is nil if the session is offline or there is no remote.
func (s *Session) Remote() *git.Remote { return s.source.View.Connection }

// FetchRemoteTip returns the tip of branch on the remote, or "". An online session fetches that commit.
func (s *Session) FetchRemoteTip(ctx context.Context, branch string) (git.ID, error) {
	return s.source.View.FetchBranch(ctx, branch)
}

// SelectNewerTip returns whichever of localTip and remoteTip is the more recent state of branch.
func (s *Session) SelectNewerTip(ctx context.Context, branch string, localTip, remoteTip git.ID) (git.ID, error) {
	return s.source.Resolver.SelectNewerTip(ctx, branch, localTip, remoteTip)
}

// LoadRules reads the rules at the tip of target.
func (s *Session) LoadRules(ctx context.Context, target string) (*Rules, error) {
	tip, err := s.FetchRemoteTip(ctx, target)
	if err != nil {
		return nil, err
	}
	effective, err := s.source.Resolver.LoadRules(ctx, tip, target)
	if err != nil {
		return nil, err
	}
	return newRules(effective), nil
}

// ResolveInitialChange returns the change on branch or, if branch does not exist, an empty change at the target's tip.
// target overrides the branch's usual target if it is not empty.
func (s *Session) ResolveInitialChange(ctx context.Context, branch, target string) (*Change, error) {
	effective, err := s.source.Resolver.LoadDefaultRules(ctx)
	if err != nil {
		return nil, err
	}
	if effective.IsProtected(branch) || branch == target {
		return nil, problem.Usagef("%s is a target branch, and a run needs a separate branch", branch).WithNextStep("git switch -c NAME")
	}
	localTip, err := s.source.Repo.Lookup(git.BranchPrefix + branch)
	if err != nil {
		return nil, err
	}
	remoteTip, err := s.source.View.LookupBranch(branch)
	if err != nil {
		return nil, err
	}
	spec := change.Spec{BranchNames: []string{branch}, Target: cmp.Or(target, effective.DefaultTarget)}
	if localTip != "" || remoteTip != "" {
		spec, err = s.source.Resolver.ParseSpec(ctx, branch, target)
	} else {
		spec.Head, err = s.FetchRemoteTip(ctx, spec.Target)
	}
	if err != nil {
		return nil, err
	}
	if spec.Head == "" || (target != "" && spec.Target == "") {
		return nil, problem.Usagef("the target branch %q does not exist", cmp.Or(target, effective.DefaultTarget)).WithNextStep("git fetch")
	}
	return s.resolveChange(ctx, spec)
}
