package coverage

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
)

// computeDelta merges the units' profiles for each revision, and applies the limits.
func (d *driver) computeDelta() checks.Result {
	// An unaffected unit has the same coverage in both revisions.
	baseResults := maps.Clone(d.head.results)
	for _, unit := range d.head.affectedUnits {
		delete(baseResults, unit.ID)
	}
	maps.Copy(baseResults, d.base.results)
	hasBaseline := slices.ContainsFunc(slices.Collect(maps.Values(baseResults)), (*toolchain.TestResult).HasProfile)
	// A unit without a profile in one revision must count as neither a gain nor a loss.
	for id, head := range d.head.results {
		if base := baseResults[id]; !head.HasProfile() || (hasBaseline && base != nil && !base.HasProfile()) {
			baseResults[id] = head
		}
	}
	before, after := mergeProfiles(baseResults), mergeProfiles(d.head.results)
	if d.omitsUnloadedFiles() && len(before) > 0 {
		d.addUnloadedFiles(before, after)
	}
	policy := d.input.Policy.Coverage
	isExcluded := policy.Exclude.MatchPath
	return applyLimits(before.ExcludeFiles(isExcluded), after.ExcludeFiles(isExcluded), d.diff, policy.MaxDrop, policy.MinChanged)
}

func mergeProfiles(report toolchain.TestReport) profile.Profile {
	var profiles []profile.Profile
	for _, result := range report {
		profiles = append(profiles, result.Profile)
	}
	return profile.Merge(profiles...)
}

func (d *driver) omitsUnloadedFiles() bool {
	return d.head.results[d.head.units[0].ID].OmitsUnloadedFiles
}

// addUnloadedFiles adds each file that is in both trees and only one profile to the other profile, as uncovered.
func (d *driver) addUnloadedFiles(before, after profile.Profile) {
	headPaths, basePaths := map[string]string{}, map[string]string{}
	for _, file := range d.diff {
		headPaths[file.OldPath] = file.Path
		basePaths[file.Path] = file.OldPath
	}
	findBlob := func(tree git.ID, name string) git.ID {
		entry, _ := d.input.Repo.Files(tree).FindEntry(name) // An unreadable entry counts as absent.
		return entry.ID
	}
	for name, blocks := range before {
		// An edited file is not added, because it may have no statements left.
		headPath := cmp.Or(headPaths[name], name)
		if len(after[headPath]) == 0 && findBlob(d.head.tree, headPath) == findBlob(d.base.tree, name) {
			after[headPath] = copyAsUncovered(blocks)
		}
	}
	for name, blocks := range after {
		if basePath := cmp.Or(basePaths[name], name); len(before[basePath]) == 0 && findBlob(d.base.tree, basePath) != "" {
			before[basePath] = copyAsUncovered(blocks)
		}
	}
}

func copyAsUncovered(blocks []profile.Block) []profile.Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Covered = false
	}
	return blocks
}

// confirmCoverageLoss reruns the units that lost coverage, so that neither nondeterministic coverage nor
// an outdated cache entry refuses a change. On the head, a block is covered if either run covered it.
func (d *driver) confirmCoverageLoss(ctx context.Context) error {
	lostCoverage := func(unit toolchain.TestUnit) bool {
		base, head := d.base.results[unit.ID], d.head.results[unit.ID]
		if base == nil || head == nil {
			return head != nil
		}
		before, after := base.Profile.CountStatements(), head.Profile.CountStatements()
		return after.Uncovered() > before.Uncovered() || (head.OmitsUnloadedFiles && after.Covered < before.Covered)
	}
	headUnits, baseUnits := filterUnits(d.head.affectedUnits, lostCoverage), filterUnits(d.base.affectedUnits, lostCoverage)
	if d.head.external == nil {
		report, err := d.rerunUnits(ctx, &d.head, headUnits)
		if err != nil {
			return err
		}
		for _, unit := range headUnits {
			result := d.head.results[unit.ID]
			result.Profile = profile.Merge(result.Profile, report[unit.ID].Profile)
			d.cacheResult(d.head.tree, unit, result)
		}
	}
	hasDrop := slices.ContainsFunc(d.computeDelta().Findings, func(finding checks.Finding) bool { return finding.Rule == ruleDrop })
	if !hasDrop || d.base.external != nil {
		return nil
	}
	report, err := d.rerunUnits(ctx, &d.base, baseUnits)
	if err != nil {
		return err
	}
	for id, result := range report {
		// A run with more failures covers less for that reason, so it does not disprove the drop.
		if result.HasProfile() && len(result.Failures) <= len(d.base.results[id].Failures) {
			d.base.results[id] = result
		}
	}
	return nil
}

// reportUnlistedFiles returns a notice for each changed source file that the head's profile
// omits, although it has a file with the same directory and extension.
func (d *driver) reportUnlistedFiles() []checks.Finding {
	if !d.omitsUnloadedFiles() {
		return nil
	}
	headProfile := mergeProfiles(d.head.results)
	buildGlob := func(name string) string { return path.Dir(name) + "/*" + path.Ext(name) }
	listedGlobs := map[string]bool{}
	for name := range headProfile {
		listedGlobs[buildGlob(name)] = true
	}
	exemptPattern := regexp.MustCompile(`(?i)test|spec|config|\.d\.[cm]?ts$|\.go$`)
	var findings []checks.Finding
	for _, file := range d.diff {
		isUnlisted := file.Added > 0 && headProfile[file.Path] == nil && listedGlobs[buildGlob(file.Path)]
		if isUnlisted && !exemptPattern.MatchString(file.Path) && !d.input.Policy.Coverage.Exclude.MatchPath(file.Path) {
			findings = append(findings, checks.Finding{
				Rule: ruleUnmeasured, Severity: policies.Low, Path: file.Path,
				Message: "the report omits this file, so it is not counted: " +
					"configure the tool to list files that no test loads, as c8 --all does",
			})
		}
	}
	return findings
}
