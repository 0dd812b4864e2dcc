package push

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// resolvedPush is a push with the rules of the default target, and its refs in the order of evaluation.
type resolvedPush struct {
	session *session.Session
	rules   *rules.Rules
	updates []change.Update
	// isFirstPush is set if the remote has no branch. baselineRef is then the ref that becomes its default branch.
	isFirstPush bool
	baselineRef string

	// resolver and published include the refs that have been evaluated.
	resolver  *change.Resolver
	published *change.PublishedSet
}

func resolvePush(ctx context.Context, opened *session.Session, updates []change.Update) (*resolvedPush, error) {
	resolver := opened.Resolver
	if err := resolver.Prefetch(ctx); err != nil {
		return nil, err
	}
	head := resolver.LookupLocalRef("HEAD")
	if i := slices.IndexFunc(updates, isBranchUpdate); i >= 0 {
		head = updates[i].New
	}
	effective, err := resolver.LoadRules(ctx, head, "")
	if err != nil {
		return nil, err
	}
	branches, err := opened.View.ListBranches(ctx)
	if err != nil {
		return nil, err
	}
	tips, err := opened.View.ListTips(ctx)
	if err != nil {
		return nil, err
	}
	resolved := &resolvedPush{
		session:     opened,
		rules:       effective,
		updates:     slices.Clone(updates),
		isFirstPush: !slices.ContainsFunc(branches, func(branch string) bool { return !effective.IsRecordsRef(git.BranchPrefix + branch) }),
		resolver:    resolver,
		published:   change.NewPublishedSet(tips, updates),
	}
	if resolved.isFirstPush {
		resolved.baselineRef = resolved.selectBaselineRef()
	}
	slices.SortStableFunc(resolved.updates, func(a, b change.Update) int { return resolved.rankUpdate(a) - resolved.rankUpdate(b) })
	return resolved, nil
}

func isBranchUpdate(update change.Update) bool { return update.Branch() != "" && update.New != "" }

// selectBaselineRef returns the pushed branch that is likeliest to become the remote's default branch, or "".
func (p *resolvedPush) selectBaselineRef() string {
	candidates := slices.DeleteFunc(slices.Clone(p.updates), func(update change.Update) bool {
		return !isBranchUpdate(update) || p.rules.IsRecordsRef(update.Ref)
	})
	if len(candidates) == 0 {
		return ""
	}
	view := p.session.View
	return slices.MinFunc(candidates, func(a, b change.Update) int { return view.RankAsDefault(a.Branch()) - view.RankAsDefault(b.Branch()) }).Ref
}

// rankUpdate orders the records first, since the other refs need them, and a target before the branches that are based on it.
func (p *resolvedPush) rankUpdate(update change.Update) int {
	branch := update.Branch()
	switch {
	case p.rules.IsRecordsRef(update.Ref):
		return 0
	case update.Ref == p.baselineRef || (branch != "" && branch == p.rules.DefaultTarget):
		return 1
	case branch != "" && p.rules.IsProtected(branch):
		return 2
	case branch != "":
		return 3
	}
	return 4
}
