package coverage

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// treeSummary is the union of the inputs of a tree whose units have all passed. It shows that
// an edit to a file such as a README affects no test, without loading the result of each unit.
type treeSummary struct {
	Fingerprint  string                `json:"fingerprint"`
	Inputs       *toolchain.TestInputs `json:"inputs"`
	ExternalHash string                `json:"external_hash"`
}

func (d *driver) computeSummaryKey(tree git.ID) cache.Key {
	return cache.NewKey("test summary", d.runner.Spec().Name, string(tree), fmt.Sprint(d.input.Policy.Coverage))
}

// cacheBaseSummary stores the summary of the base. Every unit must have passed on the head, and be unaffected by the change.
func (d *driver) cacheBaseSummary() {
	lister, ok := d.runner.(toolchain.BuildInputLister)
	if !ok {
		return
	}
	allInputs := []*toolchain.TestInputs{lister.ListBuildInputs(d.base.tree)}
	for _, result := range d.head.results {
		allInputs = append(allInputs, result.Inputs)
	}
	if inputs := toolchain.MergeInputs(allInputs...); !inputs.IsIncomplete {
		summary := treeSummary{Fingerprint: d.fingerprint, Inputs: inputs, ExternalHash: hashExternalInputs(inputs)}
		cache.Put(d.input.Cache, d.computeSummaryKey(d.base.tree), summary)
	}
}

// isExcludedBySummary reports whether the change edits only the content of files that the base's cached summary does not list.
func (d *driver) isExcludedBySummary(ctx context.Context) (bool, error) {
	lister, ok := d.runner.(toolchain.BuildInputLister)
	if !ok || d.input.RunsEveryTest || d.head.external != nil || len(d.input.Upstream) > 0 {
		return false, nil
	}
	mayAffectAnyUnit := func(file git.FileDiff) bool {
		isContentEdit := file.Status == git.Modified && file.Mode.IsRegular() && file.Mode == file.OldMode
		return !isContentEdit || lister.IsBuildFile(file.Path) || path.Base(file.Path) == ".gitattributes"
	}
	if slices.ContainsFunc(d.diff, mayAffectAnyUnit) {
		return false, nil
	}
	summary, ok := cache.Get[treeSummary](d.input.Cache, d.computeSummaryKey(d.base.tree))
	if !ok || slices.ContainsFunc(d.diff, func(file git.FileDiff) bool { return listsFile(summary.Inputs, file.Path) }) {
		return false, nil
	}
	if err := d.computeFingerprint(ctx); err != nil {
		return false, err
	}
	return summary.Fingerprint == d.fingerprint && summary.ExternalHash == hashExternalInputs(summary.Inputs), nil
}

// listsFile reports whether the file name is one of the paths of inputs, or is in one of its subtrees.
func listsFile(inputs *toolchain.TestInputs, name string) bool {
	isFile := func(other string) bool { return strings.EqualFold(other, name) }
	containsFile := func(subtree string) bool { return strings.HasPrefix(name+"/", subtree+"/") }
	return slices.ContainsFunc(inputs.OpenedPaths, isFile) || slices.ContainsFunc(inputs.StatPaths, isFile) ||
		slices.ContainsFunc(inputs.Subtrees, containsFile)
}
