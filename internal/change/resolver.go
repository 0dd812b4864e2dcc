// Package change resolves what a user, a hook or a CI job names into a change: its head, target, base and rules.
package change

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/policies"
)

// upstreamRemote is the conventional name of the remote that a fork was made from.
const upstreamRemote = "upstream"

// Options configure a Resolver.
type Options struct {
	// IsEnforcing is set in CI and on the server, where only the shared repository's records count.
	IsEnforcing bool
	// CanDeepen allows fetching the history that a shallow clone lacks. IsEnforcing implies it.
	CanDeepen bool
	// PolicyOverride, if not nil, replaces the target's policy.
	PolicyOverride *policies.Policy
	// Cache defaults to the user's cache directory.
	Cache *cache.Store
	// IsMergedOnForge, if not nil, reports whether the forge has merged a change that no record shows as landed.
	IsMergedOnForge func(context.Context, *Change) bool
}

// Resolver resolves changes against one view of the shared repository. It serves one
// command, and does not notice later changes to the repository.
type Resolver struct {
	Repo    *git.Repo
	View    *remote.View
	Options Options

	// tipOverrides replace tips of View. pendingTips are the tips that the current push will set.
	tipOverrides map[string]git.ID
	pendingTips  map[string]git.ID
	shared       *sharedState
}

// sharedState is common to a Resolver and those derived from it.
type sharedState struct {
	rulesLoader *rules.Loader
	notes       *review.Notes // nil until opened
	batch       batch
}

// NewResolver returns a Resolver for view.
func NewResolver(repo *git.Repo, view *remote.View, options Options) *Resolver {
	if options.Cache == nil {
		options.Cache = cache.Open()
	}
	return &Resolver{
		Repo:         repo,
		View:         view,
		Options:      options,
		tipOverrides: map[string]git.ID{},
		pendingTips:  map[string]git.ID{},
		shared:       &sharedState{rulesLoader: rules.NewLoader(repo, options.PolicyOverride)},
	}
}

// OpenOfflineView returns the clone's last fetched state of its default remote, or its local branches if it has fetched none.
func OpenOfflineView(ctx context.Context, repo *git.Repo) (*remote.View, error) {
	view := remote.NewOfflineView(repo, remote.DefaultName(repo))
	defaultBranch, err := view.DefaultBranch(ctx)
	if err != nil {
		return nil, err
	}
	if defaultBranch != "" {
		return view, nil
	}
	branches, err := view.ListBranches(ctx)
	if err != nil {
		return nil, err
	}
	if len(branches) == 0 {
		return remote.NewLocalView(repo), nil
	}
	return view, nil
}

// WithTip returns a Resolver for which branch is at tip, as it was before a push. An empty tip removes the branch.
func (r *Resolver) WithTip(branch string, tip git.ID) *Resolver {
	derived := *r
	derived.tipOverrides = maps.Clone(r.tipOverrides)
	derived.tipOverrides[branch] = tip
	return &derived
}

// WithPendingTip returns a Resolver that measures changes for branch against tip, which
// the current push will set. The rules still come from the branch's present tip.
func (r *Resolver) WithPendingTip(branch string, tip git.ID) *Resolver {
	derived := *r
	derived.pendingTips = maps.Clone(r.pendingTips)
	derived.pendingTips[branch] = tip
	return &derived
}

// IsOnline reports whether the view queries a remote.
func (r *Resolver) IsOnline() bool { return r.View.Connection != nil }

// DefaultBranch implements rules.Branches.
func (r *Resolver) DefaultBranch(ctx context.Context) (string, error) {
	return r.View.DefaultBranch(ctx)
}

// FormatBranch implements rules.Branches.
func (r *Resolver) FormatBranch(branch string) string { return r.View.FormatBranch(branch) }

// FetchTip returns the tip of a target branch, which it fetches if necessary, or "" if there is no such branch.
// In a fork's clone, the remote named upstream supplies the branches that the fork lacks.
func (r *Resolver) FetchTip(ctx context.Context, branch string) (git.ID, error) {
	if tip, isOverridden := r.tipOverrides[branch]; isOverridden || branch == "" {
		return tip, nil
	}
	tip, err := r.View.FetchBranch(ctx, branch)
	if upstream := r.openUpstreamView(); err == nil && tip == "" && upstream != nil {
		return upstream.LookupBranch(branch)
	}
	return tip, err
}

// openUpstreamView returns the last fetched state of a fork's upstream project, or nil if the view is not of a fork.
func (r *Resolver) openUpstreamView() *remote.View {
	if r.Options.IsEnforcing || r.View.Name == upstreamRemote || r.Repo.Config.Get("remote."+upstreamRemote+".url") == "" {
		return nil
	}
	return remote.NewOfflineView(r.Repo, upstreamRemote)
}

// listTargetBranches returns the branches for which FetchTip has a tip.
func (r *Resolver) listTargetBranches(ctx context.Context) ([]string, error) {
	branches, err := r.View.ListBranches(ctx)
	upstream := r.openUpstreamView()
	if err != nil || upstream == nil {
		return branches, err
	}
	upstreamBranches, err := upstream.ListBranches(ctx)
	if err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(slices.Values(append(branches, upstreamBranches...)))), nil
}

// Prefetch fetches branches, the default branch and the records in one request.
func (r *Resolver) Prefetch(ctx context.Context, branches ...string) error {
	if !r.IsOnline() {
		return nil
	}
	defaultBranch, err := r.View.DefaultBranch(ctx)
	if err != nil {
		return err
	}
	recordsTip, _ := r.View.LookupRef(ctx, policies.DefaultRecordsRef) // an online view answers from its listing
	ids := []git.ID{recordsTip}
	for _, branch := range slices.Concat(branches, []string{defaultBranch}) {
		tip, _ := r.View.LookupBranch(branch)
		ids = append(ids, tip)
	}
	return r.View.FetchObjects(ctx, ids...)
}

// LoadRules returns the rules for the commit head. An empty target means the default target.
func (r *Resolver) LoadRules(ctx context.Context, head git.ID, target string) (*rules.Rules, error) {
	listFiles := func() (git.Files, error) {
		tree, err := r.Repo.ResolveTree(head)
		if err != nil {
			return git.Files{}, err
		}
		return r.Repo.Files(tree), nil
	}
	return r.shared.rulesLoader.Load(ctx, r, listFiles, target)
}

// LoadDefaultRules returns the rules of the default target, for a command that is not about one change.
func (r *Resolver) LoadDefaultRules(ctx context.Context) (*rules.Rules, error) {
	head, err := r.Repo.Lookup("HEAD")
	if err != nil {
		return nil, err
	}
	if err := r.Prefetch(ctx); err != nil {
		return nil, err
	}
	return r.LoadRules(ctx, head, "")
}

// ValidateRuleEdits returns an error if the change from base to head leaves the rule files invalid.
func (r *Resolver) ValidateRuleEdits(effective *rules.Rules, base, head git.Files) error {
	return r.shared.rulesLoader.ValidateEdits(r, effective, base, head)
}

// OpenRecords opens the review records of the view and, unless the Resolver is enforcing, of the clone.
func (r *Resolver) OpenRecords(ctx context.Context, effective *rules.Rules) (*review.RecordStore, error) {
	notes, err := r.openNotes()
	if err != nil {
		return nil, err
	}
	for _, ref := range effective.RecordRefs {
		tip, err := r.View.LookupRef(ctx, ref)
		if err != nil {
			return nil, err
		}
		if err := r.View.FetchObjects(ctx, tip); err != nil {
			return nil, err
		}
		if r.IsOnline() && !r.Options.IsEnforcing {
			_ = notes.ImportRecords(ctx, r.View, tip) // only later offline commands need it, and a read-only clone cannot write it
		}
		notes.IncludeCommits(tip)
	}
	return &review.RecordStore{
		Repo:        r.Repo,
		Notes:       notes,
		Cache:       r.Options.Cache,
		Policy:      effective.Policy,
		Signers:     effective.Signers,
		IsProtected: effective.IsProtected,
		Now:         time.Now(),
	}, nil
}

func (r *Resolver) openNotes() (*review.Notes, error) {
	switch {
	case r.shared.notes != nil:
	case r.Options.IsEnforcing:
		r.shared.notes = review.NewNotes(r.Repo)
	default:
		notes, err := review.OpenNotes(r.Repo)
		if err != nil {
			return nil, err
		}
		r.shared.notes = notes
	}
	return r.shared.notes, nil
}
