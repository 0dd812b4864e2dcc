// Package session opens what a handler works with: a view of the remote, a resolver and
// an evaluator, and for one change its review status and the means to add records to it.
package session

import (
	"cmp"
	"context"
	"errors"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/secrets"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/forgereview"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// Env is the repository that a command runs in, and the receiver of its progress.
type Env struct {
	Repo     *git.Repo
	Observer checks.Observer
}

// NetworkMode says whether a command contacts the remote.
type NetworkMode int

// The values of NetworkMode.
const (
	// Offline goes online only for a branch that the clone has never fetched.
	Offline NetworkMode = iota
	// OnlineIfRemote goes online for a branch that is not local.
	OnlineIfRemote
	// Online always contacts the remote.
	Online
	// OnlineNewest is Online, and selects the remote's tip of the current branch if that is newer.
	OnlineNewest
)

// Options configure a Session.
type Options struct {
	Network NetworkMode
	// Remote is the name or URL to contact. It defaults to the clone's default remote.
	Remote     string
	Resolution change.Options
	Evaluation evaluation.Options
	// IsAudit is set when landed history is evaluated.
	IsAudit bool
}

// NewEnforcingOptions returns Options that trust nothing on this machine: no cached result, and no record that the remote lacks.
func NewEnforcingOptions() Options {
	return Options{Network: Online, Resolution: change.Options{IsEnforcing: true, Cache: cache.NewMemoryStore()}}
}

// Session serves one command. It does not notice later changes to the repository or the remote.
type Session struct {
	Repo      *git.Repo
	View      *remote.View
	Resolver  *change.Resolver
	Evaluator *evaluation.Evaluator
	Forge     *forgereview.Client
}

// Open returns a Session on the view that options select.
func (env Env) Open(ctx context.Context, options Options) (*Session, error) {
	var view *remote.View
	var err error
	if options.Network >= Online {
		view, err = remote.NewLiveView(ctx, env.Repo, cmp.Or(options.Remote, remote.DefaultName(env.Repo)))
	} else {
		view, err = change.OpenOfflineView(ctx, env.Repo)
	}
	if err != nil {
		return nil, err
	}
	return env.NewSession(view, options), nil
}

// NewSession returns a Session on view. It ignores options.Network and options.Remote.
func (env Env) NewSession(view *remote.View, options Options) *Session {
	forge := forgereview.NewClient(env.Repo, view, options.IsAudit)
	options.Resolution.IsMergedOnForge = forge.IsMerged
	options.Evaluation.Observer = env.Observer
	resolver := change.NewResolver(env.Repo, view, options.Resolution)
	evaluator := evaluation.NewEvaluator(forge, resolver.Options.Cache, options.Evaluation)
	return &Session{Repo: env.Repo, View: view, Resolver: resolver, Evaluator: evaluator, Forge: forge}
}

// Selector names a change as a user does.
type Selector struct {
	Branch string // or any revision; empty for the current branch
	Base   string // the value of --base, or empty
}

// OpenSelected opens a Session and parses selector. It goes online if options.Network requires that for this selector.
func (env Env) OpenSelected(ctx context.Context, selector Selector, options Options) (*Session, change.Spec, error) {
	opened, err := env.Open(ctx, options)
	if err != nil {
		return nil, change.Spec{}, err
	}
	if options.Network == OnlineNewest && selector.Branch == "" {
		selector.Branch = env.Repo.Branch
	}
	spec, err := opened.Resolver.ParseSpec(ctx, selector.Branch, selector.Base)
	_, requiresRemote := errors.AsType[*change.UnknownRevisionError](err)
	if options.Network == OnlineIfRemote && err == nil && spec.Branch() != "" {
		requiresRemote = opened.Resolver.LookupLocalRef(git.BranchPrefix+spec.Branch()) != spec.Head
	}
	if requiresRemote && options.Network < Online {
		options.Network = Online
		return env.OpenSelected(ctx, selector, options)
	}
	return opened, spec, err
}

// FindChange resolves selector and loads the review status of that change.
func (env Env) FindChange(ctx context.Context, selector Selector, network NetworkMode) (*Change, error) {
	opened, spec, err := env.OpenSelected(ctx, selector, Options{Network: network})
	if err != nil {
		return nil, err
	}
	return opened.LoadChange(ctx, spec)
}

// PublishRecords sends the records in selection to the remote. It does nothing offline.
func (s *Session) PublishRecords(ctx context.Context, effective *rules.Rules, selection review.Selection) (review.PublishResult, error) {
	if !s.Resolver.IsOnline() {
		return review.PublishResult{}, nil
	}
	records, err := s.Resolver.OpenRecords(ctx, effective)
	if err != nil {
		return review.PublishResult{}, err
	}
	records.Redact = secrets.NewRedactor(nil)
	return records.PublishRecords(ctx, s.View, effective.RecordsRef(), selection)
}
