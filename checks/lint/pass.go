package lint

import (
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// maxFindingsStatus is the highest exit status that tools commonly use for "has findings". A higher one can be a crash.
const maxFindingsStatus = 1

// pass runs a tool with the configuration of one tree, and caches its reports. It implements toolchain.LintWorkspace.
type pass struct {
	*driver
	linter  toolchain.Linter
	configs map[string]*toolchain.Config // by directory
	// includesDirectory, if set, restricts the pass to the units in matching directories.
	includesDirectory func(dir string) (bool, error)
	// reports holds every report of this run, including those that must not be cached.
	reports map[reportKey]toolchain.LintReport
}

type reportKey struct {
	revision *toolchain.Revision
	unitID   string
}

func (d *driver) newPass(configSource git.Files) *pass {
	linter := d.tool.NewLinter(toolchain.LintEnvironment{Input: d.in, Head: d.head, ConfigSource: configSource, Warn: d.tool.Warn})
	return &pass{driver: d, linter: linter, configs: map[string]*toolchain.Config{}, reports: map[reportKey]toolchain.LintReport{}}
}

func (p *pass) findConfig(dir string) (*toolchain.Config, error) {
	if config, ok := p.configs[dir]; ok {
		return config, nil
	}
	config, err := p.linter.FindConfig(dir)
	if err != nil {
		return nil, err
	}
	p.configs[dir] = config
	return config, nil
}

// filterUnits returns those of units that have a directory for which p.includesDirectory holds.
func (p *pass) filterUnits(units []toolchain.Unit) ([]toolchain.Unit, error) {
	if p.includesDirectory == nil {
		return units, nil
	}
	var filtered []toolchain.Unit
	for _, unit := range units {
		for _, dir := range toolchain.ListDirectories(unit) {
			isIncluded, err := p.includesDirectory(dir)
			if err != nil {
				return nil, err
			}
			if isIncluded {
				filtered = append(filtered, unit)
				break
			}
		}
	}
	return filtered, nil
}

// lintSelection returns the reports for the units of selection.
func (p *pass) lintSelection(ctx context.Context, selection toolchain.Selection) ([]toolchain.LintReport, error) {
	selection.Lint = p.lintUnits
	units, err := p.linter.ListUnits(ctx, selection)
	if err != nil {
		return nil, err
	}
	return p.lintUnits(ctx, selection.Revision, units)
}

// lintUnits returns a report for each of units that the pass includes, in order. It runs the tool on those that are not cached.
func (p *pass) lintUnits(ctx context.Context, revision *toolchain.Revision, units []toolchain.Unit) ([]toolchain.LintReport, error) {
	units, err := p.filterUnits(units)
	if err != nil {
		return nil, err
	}
	var uncached []toolchain.Unit
	for _, unit := range units {
		isCached, err := p.loadReport(ctx, revision, unit)
		if err != nil {
			return nil, err
		}
		if !isCached {
			uncached = append(uncached, unit)
		}
	}
	if len(uncached) > 0 {
		if err := p.runLinter(ctx, revision, uncached); err != nil {
			return nil, err
		}
	}
	reports := make([]toolchain.LintReport, len(units))
	for i, unit := range units {
		report, ok := p.reports[reportKey{revision, unit.ID}]
		if !ok {
			return nil, fmt.Errorf("%s returned no report for %s", p.tool.Name, unit.ID)
		}
		reports[i] = report
	}
	return reports, nil
}

func (p *pass) runLinter(ctx context.Context, revision *toolchain.Revision, units []toolchain.Unit) error {
	request := toolchain.LintRequest{LintWorkspace: p, Revision: revision, Units: units, IsBase: revision != p.head}
	progress := "running " + p.tool.Name + " on " + p.linter.FormatUnits(units)
	if request.IsBase {
		progress += " of the base"
	} else if p.isComparedWithBase() {
		request.Baseline = p.base
	}
	p.in.Progress(progress)
	p.hasRunTool = true
	reports, err := p.linter.Lint(ctx, request)
	if err != nil {
		return err
	}
	for _, report := range reports {
		if !report.IsSpeculative {
			p.reports[reportKey{revision, report.Unit.ID}] = report
		}
		if report.ExitStatus > maxFindingsStatus {
			continue // compareExitStatuses caches it if the base confirms the status
		}
		if err := p.storeReport(ctx, report); err != nil {
			return err
		}
	}
	return nil
}

// IsCached implements toolchain.LintWorkspace. After an error it returns true, so that the linter does no speculative work.
func (p *pass) IsCached(ctx context.Context, revision *toolchain.Revision, unit toolchain.Unit) bool {
	isCached, err := p.loadReport(ctx, revision, unit)
	return isCached || err != nil
}

// loadReport copies the cached report for unit to p.reports, and reports whether p.reports has one.
func (p *pass) loadReport(ctx context.Context, revision *toolchain.Revision, unit toolchain.Unit) (bool, error) {
	if _, ok := p.reports[reportKey{revision, unit.ID}]; ok {
		return true, nil
	}
	if _, err := p.findConfig(toolchain.ListDirectories(unit)[0]); err != nil { // recorded first for fallBackToProposedConfig
		return false, err
	}
	inputHashes, err := p.linter.HashInputs(ctx, revision, unit)
	if err != nil {
		return false, err
	}
	for _, inputHash := range inputHashes {
		key, err := p.computeCacheKey(ctx, unit, inputHash)
		if err != nil {
			return false, err
		}
		if report, ok := cache.Get[toolchain.LintReport](p.in.Cache, key); ok {
			report.Unit = unit
			p.reports[reportKey{revision, unit.ID}] = report
			return true, nil
		}
	}
	return false, nil
}

// storeReport caches report, unless it records a failure: the cause of that may be outside the hashed inputs.
func (p *pass) storeReport(ctx context.Context, report toolchain.LintReport) error {
	isFailure := func(finding toolchain.LintFinding) bool { return finding.Failure }
	if report.InputHash == "" || report.BuildError != nil || slices.ContainsFunc(report.Findings, isFailure) {
		return nil
	}
	key, err := p.computeCacheKey(ctx, report.Unit, report.InputHash)
	if err != nil {
		return err
	}
	cache.Put(p.in.Cache, key, report)
	return nil
}

// computeCacheKey combines inputHash with the tool, the unit's ID, its configuration and the snapshot's untracked inputs.
func (p *pass) computeCacheKey(ctx context.Context, unit toolchain.Unit, inputHash string) (cache.Key, error) {
	if p.snapshotInputHash == "" {
		hash, err := snapshot.HashInputs(ctx, p.in.Repo, p.in.Policy)
		if err != nil {
			return "", err
		}
		p.snapshotInputHash = hash
	}
	var configHashes []string
	for _, dir := range toolchain.ListDirectories(unit) {
		config, err := p.findConfig(dir)
		if err != nil {
			return "", err
		}
		if config != nil && !slices.Contains(configHashes, config.Hash) {
			configHashes = append(configHashes, config.Hash)
		}
	}
	return cache.NewKey(append(configHashes, "lint", p.tool.Name, p.snapshotInputHash, unit.ID, inputHash)...), nil
}
