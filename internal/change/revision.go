package change

import (
	"context"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// UnknownRevisionError reports a name that neither the clone nor the view has.
type UnknownRevisionError struct{ error }

func (e *UnknownRevisionError) Unwrap() error { return e.error }

// ParseSpec returns the Spec for a user's arguments. revision is a local or remote branch, any
// other revision, or empty for the current branch. base is the value of --base, and may be empty.
func (r *Resolver) ParseSpec(ctx context.Context, revision, base string) (Spec, error) {
	spec, err := r.parseHead(ctx, revision)
	if err != nil || base == "" {
		return spec, err
	}
	spec.Target, spec.TargetTip, err = r.ResolveBase(ctx, base)
	return spec, err
}

func (r *Resolver) parseHead(ctx context.Context, revision string) (Spec, error) {
	if revision == "" || revision == "HEAD" {
		head, err := r.Repo.Lookup("HEAD")
		if err != nil {
			return Spec{}, err
		}
		if head == "" {
			return Spec{}, problem.Usagef("there is no commit yet").WithNextStep("sentinel check --staged")
		}
		return NewSpec(r.Repo.Branch, head), nil
	}
	branch, head, err := r.resolveRevision(ctx, revision, true)
	if err != nil {
		return Spec{}, err
	}
	return NewSpec(branch, head), nil
}

// ResolveBase returns the commit that revision names, and its branch if it is one. The remote's branch takes precedence.
func (r *Resolver) ResolveBase(ctx context.Context, revision string) (branch string, commit git.ID, err error) {
	branch = strings.TrimPrefix(revision, upstreamRemote+"/")
	if upstream := r.openUpstreamView(); upstream != nil && !isRevisionExpression(branch) {
		forkTip, _ := r.View.LookupBranch(branch) // resolveRevision reports a read error
		commit, err = upstream.LookupBranch(branch)
		if err != nil || (commit != "" && (branch != revision || forkTip == "")) {
			return branch, commit, err
		}
	}
	return r.resolveRevision(ctx, revision, false)
}

// resolveRevision resolves branches before tags, so that no tag can shadow a branch.
// With preferNewer, a local branch takes precedence over the remote's if it is newer.
func (r *Resolver) resolveRevision(ctx context.Context, revision string, preferNewer bool) (branch string, commit git.ID, err error) {
	branch, localTip, err := r.parseBranchName(revision)
	if err != nil {
		return "", "", err
	}
	if err := r.Prefetch(ctx, branch); err != nil {
		return "", "", err
	}
	var remoteTip git.ID
	if branch != "" {
		remoteTip, err = r.View.FetchBranch(ctx, branch)
		if err != nil {
			return "", "", err
		}
	}
	switch {
	case remoteTip != "" && (localTip == "" || (!preferNewer && r.View.Name != "")):
		return branch, remoteTip, nil
	case localTip != "" && (remoteTip == "" || remoteTip == localTip):
		return branch, localTip, nil
	case localTip != "":
		commit, err = r.SelectNewerTip(ctx, branch, localTip, remoteTip)
		return branch, commit, err
	}
	for _, name := range []string{"refs/remotes/" + revision, revision} {
		commit, err = r.Repo.LookupCommit(name)
		if err != nil || commit != "" {
			return "", commit, err
		}
	}
	return "", "", &UnknownRevisionError{problem.Usagef("there is no branch or commit %q", revision).WithNextStep("git fetch")}
}

// parseBranchName returns the branch that revision could name and its local tip. Both are empty for a revision expression.
func (r *Resolver) parseBranchName(revision string) (branch string, localTip git.ID, err error) {
	branch = strings.TrimPrefix(revision, git.BranchPrefix)
	localTip, err = r.Repo.Lookup(git.BranchPrefix + branch)
	if err != nil {
		return "", "", err
	}
	remoteBranch, hasRemotePrefix := strings.CutPrefix(strings.TrimPrefix(revision, "refs/remotes/"), r.View.Name+"/")
	if hasRemotePrefix && localTip == "" {
		branch = remoteBranch
	}
	if isRevisionExpression(branch) {
		return "", "", nil
	}
	return branch, localTip, nil
}

func isRevisionExpression(name string) bool {
	return name == "HEAD" || strings.ContainsAny(name, "~^:") || strings.Contains(name, "@{")
}

// SelectNewerTip returns localTip if the local branch has ever contained remoteTip, or was
// created after the remote's branch had landed. Otherwise it returns remoteTip.
func (r *Resolver) SelectNewerTip(ctx context.Context, branch string, localTip, remoteTip git.ID) (git.ID, error) {
	isAhead, err := r.Repo.IsAncestor(ctx, remoteTip, localTip)
	if err != nil || isAhead {
		return localTip, err
	}
	wasAtRemoteTip, err := r.Repo.IsInReflog(ctx, git.BranchPrefix+branch, remoteTip)
	if err != nil {
		return "", err
	}
	if wasAtRemoteTip || r.hasLandedIn(ctx, NewSpec(branch, remoteTip), localTip) {
		return localTip, nil
	}
	return remoteTip, nil
}

// hasLandedIn reports whether the change spec is known to have landed in the history of commit.
func (r *Resolver) hasLandedIn(ctx context.Context, spec Spec, commit git.ID) bool {
	spec.TargetTip = commit
	resolved, err := r.Resolve(ctx, spec)
	if err != nil {
		return false
	}
	history, err := resolved.Records.LoadHistory(ctx, resolved.Subject)
	if err != nil || len(history.Active) > 0 {
		return false
	}
	return history.Landed || (r.Options.IsMergedOnForge != nil && r.Options.IsMergedOnForge(ctx, resolved))
}
