package change

import (
	"context"
	"slices"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// inferTarget chooses the target of a branch that has no record, from its history and the branch that it was created from.
func (f targetFinder) inferTarget(ctx context.Context) (targetChoice, error) {
	candidates, err := f.listOtherProtected(ctx)
	if err != nil {
		return targetChoice{}, err
	}
	readOrigin := sync.OnceValues(func() (branchOrigin, error) { return f.findOrigin(ctx) })
	choice := targetChoice{branch: f.rules.DefaultTarget}
	if len(candidates) > 0 {
		choice.branch, err = f.findClosestBranch(ctx, f.spec.Head, f.rules.DefaultTarget, candidates)
		if err != nil {
			return choice, err
		}
		origin, err := readOrigin()
		if err != nil {
			return choice, err
		}
		choice.hasEvidence = choice.branch != f.rules.DefaultTarget || origin.protected != ""
		if origin.protected != "" && origin.protected != choice.branch {
			tied, err := f.filterSameBase(ctx, choice.branch, []string{origin.protected})
			if err != nil {
				return choice, err
			}
			if len(tied) == 0 {
				conflict := newAmbiguousChoice(choice.branch, origin.protected)
				conflict.hasEvidence = true
				return conflict, nil
			}
			choice.branch = origin.protected
		}
	}
	choice.listAlternatives = func() ([]string, error) {
		origin, err := readOrigin()
		if err != nil {
			return nil, err
		}
		alternative := origin.alternative
		if alternative == "" && len(candidates) > 0 {
			alternative, err = f.findLaterBase(ctx, choice.branch)
			if err != nil {
				return nil, err
			}
		}
		if alternative != "" {
			return []string{alternative}, nil
		}
		if origin.protected != "" {
			return nil, nil
		}
		return f.filterSameBase(ctx, choice.branch, append(candidates, f.rules.DefaultTarget))
	}
	return choice, nil
}

// listOtherProtected returns the remote's protected branches other than the default target.
func (f targetFinder) listOtherProtected(ctx context.Context) ([]string, error) {
	branches := slices.Clone(f.rules.ImplicitlyProtected)
	if f.rules.ProtectedPatterns != nil {
		var err error
		branches, err = f.listTargetBranches(ctx)
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(branches, func(name string) bool { return name == f.rules.DefaultTarget || !f.rules.IsProtected(name) }), nil
}

// filterSameBase returns the candidates that have the same merge base with the change as target has.
func (f targetFinder) filterSameBase(ctx context.Context, target string, candidates []string) ([]string, error) {
	findBases := func(branch string) ([]git.ID, error) {
		tip, err := f.FetchTip(ctx, branch)
		if err != nil || tip == "" {
			return nil, err
		}
		return f.FindMergeBases(ctx, tip, f.spec.Head)
	}
	expected, err := findBases(target)
	if err != nil || len(expected) == 0 {
		return nil, err
	}
	var tied []string
	for _, candidate := range candidates {
		if candidate == target {
			continue
		}
		bases, err := findBases(candidate)
		if err != nil {
			return nil, err
		}
		if slices.Equal(bases, expected) {
			tied = append(tied, candidate)
		}
	}
	return tied, nil
}
