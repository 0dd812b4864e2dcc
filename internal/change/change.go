package change

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Spec identifies a committed change.
type Spec struct {
	// BranchNames begin with the name that the remote has for the change.
	BranchNames []string
	Head        git.ID
	// Target, if set, replaces the target that would be chosen. TargetTip, if set, replaces its tip.
	Target    string
	TargetTip git.ID
}

// NewSpec returns the Spec of the commit head on branch, which may be empty.
func NewSpec(branch string, head git.ID) Spec {
	if branch == "" {
		return Spec{Head: head}
	}
	return Spec{BranchNames: []string{branch}, Head: head}
}

// Branch returns the name that the remote has for the change, or "" for a commit without one.
func (s Spec) Branch() string { return review.Subject{BranchNames: s.BranchNames}.Branch() }

// Change is a committed change with its target, base and rules.
type Change struct {
	review.Subject
	Resolver *Resolver
	Rules    *rules.Rules
	Records  *review.RecordStore
	// Delta is what the checks receive: the diff from the base and the commits.
	Delta *checks.Change
	// HasTwoBases is set if there are several merge bases, and so no single diff to review.
	HasTwoBases bool
	// LandedParent is the tip of a landed parent branch whose commits the change still contains, or "".
	LandedParent git.ID

	listOtherTargets func() ([]string, error) // as in targetChoice
}

// Resolve finds the target, base and rules of the change that spec identifies.
func (r *Resolver) Resolve(ctx context.Context, spec Spec) (*Change, error) {
	if err := r.Prefetch(ctx, spec.Target); err != nil {
		return nil, err
	}
	choice, effective, err := r.resolveTarget(ctx, spec)
	if err != nil {
		return nil, err
	}
	spec.Target = choice.branch
	if spec.TargetTip == "" {
		spec.TargetTip, err = r.FindTargetTip(ctx, spec)
		if err != nil {
			return nil, err
		}
	}
	bases, err := r.FindMergeBases(ctx, spec.TargetTip, spec.Head)
	if err != nil {
		return nil, err
	}
	var base git.ID
	if len(bases) > 0 {
		base = bases[0]
	}
	resolved, err := r.NewChange(ctx, spec, base, effective)
	if err != nil {
		return nil, err
	}
	resolved.HasTwoBases = len(bases) > 1
	resolved.listOtherTargets = choice.listAlternatives
	if choice.landedParent != "" {
		commits, err := resolved.Delta.Commits()
		if err != nil {
			return nil, err
		}
		if slices.Contains(git.ListCommitIDs(commits), choice.landedParent) {
			resolved.LandedParent = choice.landedParent
		}
	}
	if err := r.ValidateRuleEdits(effective, r.Repo.Files(resolved.Base.Tree), r.Repo.Files(resolved.Head.Tree)); err != nil {
		return nil, err
	}
	return resolved, nil
}

// resolveTarget returns the target of spec and its rules.
func (r *Resolver) resolveTarget(ctx context.Context, spec Spec) (targetChoice, *rules.Rules, error) {
	effective, err := r.LoadRules(ctx, spec.Head, spec.Target)
	if err != nil {
		return targetChoice{}, nil, err
	}
	if err := r.excludeAbandonedChanges(ctx, spec, effective); err != nil {
		return targetChoice{}, nil, err
	}
	if spec.Target != "" {
		return targetChoice{branch: spec.Target}, effective, nil
	}
	choice, err := r.chooseTarget(ctx, spec, effective)
	if err != nil || choice.branch == effective.DefaultTarget {
		return choice, effective, err
	}
	effective, err = r.LoadRules(ctx, spec.Head, choice.branch)
	return choice, effective, err
}

// NewChange returns the change from the commit base to spec.Head, without resolving anything.
func (r *Resolver) NewChange(ctx context.Context, spec Spec, base git.ID, effective *rules.Rules) (*Change, error) {
	baseTree, err := r.Repo.ResolveTree(base)
	if err != nil {
		return nil, err
	}
	headTree, err := r.Repo.ResolveTree(spec.Head)
	if err != nil {
		return nil, err
	}
	records, err := r.OpenRecords(ctx, effective)
	if err != nil {
		return nil, err
	}
	delta := checks.NewCommittedChange(ctx, r.Repo, baseTree, git.Range{Head: spec.Head, Exclude: []git.ID{spec.TargetTip}})
	if forks := r.shared.batch.forksByTip[spec.TargetTip]; forks.MergeBases[spec.Head] != "" {
		delta.SetCommits(forks.ListCommits(spec.Head))
	}
	subject := review.Subject{
		BranchNames: spec.BranchNames,
		Target:      spec.Target,
		TargetTip:   spec.TargetTip,
		Base:        review.Revision{Commit: base, Tree: baseTree},
		Head:        review.Revision{Commit: spec.Head, Tree: headTree},
		Content: func() (review.Fingerprint, error) {
			diff, err := delta.Diff()
			return review.ComputeFingerprint(diff), err
		},
	}
	return &Change{Subject: subject, Resolver: r, Rules: effective, Records: records, Delta: delta}, nil
}

// SelectRange returns the change that consists of commitRange, a part of c, under the same rules.
func (c *Change) SelectRange(ctx context.Context, commitRange review.Subject) *Change {
	commits := git.Range{Head: commitRange.Head.Commit, Exclude: []git.ID{commitRange.Base.Commit}}
	return &Change{
		Subject:  commitRange,
		Resolver: c.Resolver,
		Rules:    c.Rules,
		Records:  c.Records,
		Delta:    checks.NewCommittedChange(ctx, c.Resolver.Repo, commitRange.Base.Tree, commits),
	}
}

// IsEmpty reports whether the target already contains every commit.
func (c *Change) IsEmpty() bool { return c.Base.Commit == c.Head.Commit }

// DescribeEmpty returns the message for a change that IsEmpty.
func (c *Change) DescribeEmpty() string {
	return fmt.Sprintf("%s has no commit that %s lacks", c.Name(), c.FormatTarget())
}

// Name returns the branch, or else the abbreviated head commit.
func (c *Change) Name() string { return cmp.Or(c.Branch(), c.Head.Commit.Short()) }

// FormatTarget returns the name of the target for a message.
func (c *Change) FormatTarget() string { return c.Resolver.FormatBranch(c.Target) }

// ListPaths returns the files that the change touches. A renamed file has both of its names.
func (c *Change) ListPaths(ctx context.Context) ([]string, error) {
	store := c.Resolver.Options.Cache
	key := cache.NewKey("paths", string(c.Base.Tree), string(c.Head.Tree))
	if paths, isCached := cache.Get[[]string](store, key); isCached {
		return paths, nil
	}
	entries, err := c.Resolver.Repo.ListChangedEntries(ctx, c.Base.Tree, c.Head.Tree)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		paths = append(paths, entry.Path)
	}
	cache.Put(store, key, paths)
	return paths, nil
}

// RequireUnambiguousTarget returns an error that asks for --base if another branch could be the target.
func (c *Change) RequireUnambiguousTarget() error {
	if c.listOtherTargets == nil {
		return nil
	}
	otherTargets, err := c.listOtherTargets()
	if err != nil || len(otherTargets) == 0 {
		return err
	}
	return problem.Usagef("the target of %s is ambiguous: it could be %s or %s",
		c.Name(), c.Target, text.Truncate(strings.Join(otherTargets, " or "), 200)).
		WithNextStep("repeat the command with --base " + text.QuoteShellWord(c.Target) + ", or with --base " + text.QuoteShellWord(otherTargets[0]))
}

// HasSameBaseOffline reports whether an offline command would find the change's base.
func (c *Change) HasSameBaseOffline(ctx context.Context) bool {
	view, err := OpenOfflineView(ctx, c.Resolver.Repo)
	if err != nil {
		return false
	}
	tip, err := view.LookupBranch(c.Target)
	if err != nil {
		return false
	}
	if tip == c.TargetTip || tip == "" {
		return tip == c.TargetTip
	}
	bases, err := c.Resolver.FindMergeBases(ctx, tip, c.Head.Commit)
	return err == nil && (slices.Contains(bases, c.Base.Commit) || (len(bases) == 0 && c.Base.Commit == ""))
}
