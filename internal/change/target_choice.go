package change

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// targetChoice is the target of a branch for which the user gave no --base.
type targetChoice struct {
	branch string
	// hasEvidence is set when branch was not merely the default.
	hasEvidence bool
	// listAlternatives returns the other branches that could be the target. It is nil if
	// there are none, and is called only before the change is recorded or merged.
	listAlternatives func() ([]string, error)
	// landedParent is the commit that the branch was stacked on, if that parent has since landed.
	landedParent git.ID
}

func newAmbiguousChoice(branch string, alternatives ...string) targetChoice {
	return targetChoice{branch: branch, listAlternatives: func() ([]string, error) { return alternatives, nil }}
}

// chooseTarget returns the target in the branch's last record, or else the one that its origin and history show.
func (r *Resolver) chooseTarget(ctx context.Context, spec Spec, effective *rules.Rules) (targetChoice, error) {
	branch := spec.Branch()
	if effective.IsProtected(branch) {
		tip, err := r.FetchTip(ctx, branch)
		if err != nil || tip != "" {
			return targetChoice{branch: branch}, err
		}
		if branch == effective.DefaultTarget { // the policy names a target that this change creates
			return targetChoice{branch: effective.SourceBranch}, nil
		}
	}
	records, err := r.OpenRecords(ctx, effective)
	if err != nil {
		return targetChoice{}, err
	}
	finder := targetFinder{Resolver: r, spec: spec, rules: effective, records: records}
	for _, name := range spec.BranchNames {
		record, err := records.FindLastRecord(name)
		if err != nil {
			return targetChoice{}, err
		}
		// The records of a protected branch are about work on it, not about a branch that was created from it.
		if record != nil && record.Target != "" && record.Target != branch && record.Target != name {
			return finder.chooseFromRecord(ctx, *record)
		}
	}
	return finder.inferTarget(ctx)
}

// targetFinder chooses the target of one change.
type targetFinder struct {
	*Resolver
	spec    Spec
	rules   *rules.Rules
	records *review.RecordStore
}

// chooseFromRecord returns the target of record, unless record is about earlier work under the same branch name.
func (f targetFinder) chooseFromRecord(ctx context.Context, record review.Record) (targetChoice, error) {
	recorded, err := f.followParents(ctx, record)
	if err != nil || record.Head.Commit == f.spec.Head {
		return recorded, err
	}
	inferred, err := f.inferTarget(ctx)
	if err != nil || inferred.branch == recorded.branch {
		return recorded, err
	}
	tip, err := f.FetchTip(ctx, recorded.branch)
	if err != nil {
		return targetChoice{}, err
	}
	hasLanded, err := f.records.HasLanded(ctx, record, tip)
	if err != nil || hasLanded {
		return inferred, err
	}
	extendsRecord, err := f.Repo.IsAncestor(ctx, record.Head.Commit, f.spec.Head)
	if err != nil || extendsRecord {
		return recorded, err
	}
	if !f.rules.IsFinalTarget(recorded.branch) {
		isStacked, err := f.isStillStacked(ctx, record, tip, inferred.branch)
		if err != nil || !isStacked {
			return inferred, err
		}
		return recorded, nil
	}
	if inferred.hasEvidence {
		return newAmbiguousChoice(recorded.branch, inferred.branch), nil
	}
	return recorded, nil
}

// isStillStacked reports whether a rewritten branch is based on parentTip rather than on otherTarget.
func (f targetFinder) isStillStacked(ctx context.Context, record review.Record, parentTip git.ID, otherTarget string) (bool, error) {
	bases, err := f.FindMergeBases(ctx, parentTip, f.spec.Head)
	if err != nil {
		return false, err
	}
	if slices.Contains(bases, record.Base.Commit) {
		return true, nil
	}
	otherTip, err := f.FetchTip(ctx, otherTarget)
	if err != nil {
		return false, err
	}
	return f.hasNewerBase(ctx, f.spec.Head, parentTip, otherTip)
}

// followParents returns the target of record or, where that is a parent that has landed or was deleted, the parent's target.
func (f targetFinder) followParents(ctx context.Context, record review.Record) (targetChoice, error) {
	choice := targetChoice{branch: record.Target}
	current := record
	for range review.MaxStackDepth {
		if choice.branch == f.rules.DefaultTarget {
			return choice, nil
		}
		tip, err := f.FetchTip(ctx, choice.branch)
		if err != nil {
			return choice, err
		}
		if tip != "" && f.rules.IsFinalTarget(choice.branch) {
			return choice, nil
		}
		parent, err := f.records.FindParentRecord(current)
		if err != nil {
			return choice, err
		}
		if parent == nil || parent.Target == "" || parent.Target == choice.branch {
			return f.chooseUnrecordedParent(ctx, record, choice, tip)
		}
		if tip != "" {
			isFinal, err := f.isFinalParent(ctx, record, *parent, tip)
			if err != nil || isFinal {
				return choice, err
			}
		}
		current = *parent
		choice = targetChoice{branch: parent.Target, landedParent: record.Base.Commit}
	}
	return newAmbiguousChoice(f.rules.DefaultTarget, record.Target), nil
}

// isFinalParent reports whether the branch at parentTip is child's target: it has not landed, or child has landed in it.
func (f targetFinder) isFinalParent(ctx context.Context, child, parent review.Record, parentTip git.ID) (bool, error) {
	containsChild, err := f.records.HasLanded(ctx, child, parentTip)
	if err != nil || containsChild {
		return containsChild, err
	}
	hasLanded, err := f.hasBranchLanded(ctx, parent, parentTip)
	if err != nil {
		return false, err
	}
	return !hasLanded, nil
}

// hasBranchLanded reports whether the branch of record, now at tip, has landed on its recorded target or the default one.
func (f targetFinder) hasBranchLanded(ctx context.Context, record review.Record, tip git.ID) (bool, error) {
	for _, target := range slices.Compact([]string{record.Target, f.rules.DefaultTarget}) {
		targetTip, err := f.FetchTip(ctx, target)
		if err != nil {
			return false, err
		}
		if targetTip == "" || targetTip == record.TargetTip {
			continue
		}
		if tip == record.Head.Commit {
			hasLanded, err := f.records.HasLanded(ctx, record, targetTip)
			if err != nil || hasLanded {
				return hasLanded, err
			}
		}
		isContained, err := f.containsContent(ctx, targetTip, tip)
		if err != nil || isContained {
			return isContained, err
		}
	}
	return false, nil
}

// chooseUnrecordedParent handles a recorded target that has no records of its own. If it is gone, or
// the default target contains it, it may be either a landed parent or a long-lived branch.
func (f targetFinder) chooseUnrecordedParent(ctx context.Context, child review.Record, choice targetChoice, tip git.ID) (targetChoice, error) {
	if tip == "" {
		fallback := newAmbiguousChoice(f.rules.DefaultTarget, choice.branch)
		fallback.landedParent = child.Base.Commit
		return fallback, nil
	}
	defaultTip, err := f.FetchTip(ctx, f.rules.DefaultTarget)
	if err != nil {
		return choice, err
	}
	choice.listAlternatives = func() ([]string, error) {
		isContained, err := f.containsContent(ctx, defaultTip, tip)
		if err != nil || !isContained {
			return nil, err
		}
		// A branch that was created at a commit of the default target, rather than merged into it, is on its first-parent history.
		laterCommits, err := f.Repo.ListCommits(ctx, git.Range{Head: defaultTip, Exclude: []git.ID{tip}, FirstParent: true})
		if err != nil || len(laterCommits) == 0 || laterCommits[0].FirstParent() == tip {
			return nil, err
		}
		return []string{f.rules.DefaultTarget}, nil
	}
	return choice, nil
}

// HasTargetLanded reports whether the change's target is a parent branch that has itself landed.
func (c *Change) HasTargetLanded(ctx context.Context) (bool, error) {
	finder := targetFinder{Resolver: c.Resolver, rules: c.Rules, records: c.Records}
	if c.Rules.IsFinalTarget(c.Target) {
		return false, nil
	}
	parent, err := c.Records.FindLastRecord(c.Target)
	if err != nil || parent == nil || parent.Target == c.Target {
		return false, err
	}
	return finder.hasBranchLanded(ctx, *parent, c.TargetTip)
}
