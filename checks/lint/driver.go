package lint

import (
	"context"
	"path"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// driver is the state of one tool's run on one change.
type driver struct {
	in   *checks.Input
	tool Tool
	head *toolchain.Revision
	base *toolchain.Revision
	// enforced uses the target's configuration, and proposed the head's. baseConfig only resolves the base's.
	enforced, proposed, baseConfig *pass
	// snap is the open snapshot, or nil.
	snap         *snapshot.Snapshot
	snapshotName string
	// snapshotInputHash covers the inputs of every snapshot that git does not store. It is computed on first use.
	snapshotInputHash string
	// fixedContent maps paths to the content that earlier fixes gave them.
	fixedContent map[string]string
	hasRunTool   bool
}

func newDriver(in *checks.Input, tool Tool, head *toolchain.Revision) *driver {
	d := &driver{in: in, tool: tool, head: head, base: toolchain.NewRevision(in.Repo, in.Base)}
	d.enforced = d.newPass(in.Rules)
	d.proposed = d.newPass(head.Files)
	d.baseConfig = d.newPass(d.base.Files)
	return d
}

// Run lints the change with tool. The target's configuration always applies. A configuration
// that the change adds or edits applies as well, so it can add findings and cannot remove any.
func Run(ctx context.Context, in *checks.Input, tool Tool) (checks.Result, error) {
	diff, err := in.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	files, err := in.Files()
	if err != nil {
		return checks.Result{}, err
	}
	d := newDriver(in, tool, &toolchain.Revision{Files: files, ResolveTree: in.Tree})
	defer d.closeSnapshot()
	result, err := d.evaluateConfigs(ctx, diff)
	if unchecked, ok := d.reportUnchecked(ctx, diff, err); ok {
		return unchecked, nil
	}
	if runErr := toolchain.AsRunError(err); runErr != nil && runErr.IsInconclusive {
		return checks.Result{Status: checks.Inconclusive, Summary: formatRunError(tool, runErr)}, nil
	}
	if err != nil {
		return checks.Result{}, err
	}
	return d.buildResult(result), nil
}

// LintUnits returns the reports of tool for units of revision, without comparing them with a base.
// isCached is set if the tool did not run.
func LintUnits(
	ctx context.Context, in *checks.Input, tool Tool, revision *toolchain.Revision, units []toolchain.Unit,
) (reports []toolchain.LintReport, isCached bool, err error) {
	d := newDriver(in, tool, revision)
	defer d.closeSnapshot()
	reports, err = d.enforced.lintUnits(ctx, revision, units)
	if err != nil {
		return nil, false, err
	}
	return reports, !d.hasRunTool, nil
}

func (d *driver) evaluateConfigs(ctx context.Context, diff []git.FileDiff) (evaluation, error) {
	enforced, err := d.enforced.evaluateChange(ctx, diff)
	if runErr := toolchain.AsRunError(err); runErr != nil && runErr.IsConfigUnusable {
		return d.fallBackToProposedConfig(ctx, diff, err)
	}
	if err != nil {
		return evaluation{}, err
	}
	isProposed, err := d.restrictToProposedConfigs(diff)
	if err != nil {
		return evaluation{}, err
	}
	if !isProposed {
		return enforced, nil
	}
	proposed, err := d.proposed.evaluateChange(ctx, diff)
	if err != nil {
		return evaluation{}, err
	}
	return d.mergeEvaluations(enforced, proposed), nil
}

// restrictToProposedConfigs limits d.proposed to the units whose configuration the change adds or edits.
// It reports whether a file of diff has such a configuration.
func (d *driver) restrictToProposedConfigs(diff []git.FileDiff) (bool, error) {
	d.proposed.includesDirectory = d.hasProposedConfig
	for _, file := range diff {
		if !d.proposed.linter.IsAffectedBy(file) {
			continue
		}
		if isProposed, err := d.hasProposedConfig(path.Dir(file.Path)); isProposed || err != nil {
			return isProposed, err
		}
	}
	return false, nil
}

// hasProposedConfig reports whether the head's configuration for dir is a first one, or an edit that the target does not have.
// A configuration that differs only because the target has advanced is not proposed.
func (d *driver) hasProposedConfig(dir string) (bool, error) {
	proposed, err := d.proposed.findConfig(dir)
	if err != nil || proposed == nil || proposed.IsDefault {
		return false, err
	}
	enforced, err := d.enforced.findConfig(dir)
	if err != nil || isSameConfig(proposed, enforced) {
		return false, err
	}
	if enforced == nil || enforced.IsDefault {
		return true, nil
	}
	base, err := d.baseConfig.findConfig(dir)
	if err != nil {
		return false, err
	}
	return !isSameConfig(proposed, base), nil
}

func isSameConfig(a, b *toolchain.Config) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Hash == b.Hash
}

// fallBackToProposedConfig lints with the head's configuration alone, after the target's failed with cause.
// That happens when a change upgrades or removes the tool or a plugin. It returns cause if the configurations are equal.
func (d *driver) fallBackToProposedConfig(ctx context.Context, diff []git.FileDiff, cause error) (evaluation, error) {
	isEdited := false
	for dir, enforced := range d.enforced.configs {
		proposed, err := d.proposed.findConfig(dir)
		if err != nil {
			return evaluation{}, err
		}
		isEdited = isEdited || (enforced != nil && !isSameConfig(enforced, proposed))
	}
	if !isEdited {
		return evaluation{}, cause
	}
	result, err := d.proposed.evaluateChange(ctx, diff)
	if err != nil {
		return evaluation{}, err
	}
	result.notices = append(result.notices, d.newConfigNotice("", "does not work with what is installed", problem.Classify(cause).Error()))
	return result, nil
}

// newConfigNotice returns the finding that reports the use of the change's configuration in place of the target's.
func (d *driver) newConfigNotice(filePath, reason, detail string) checks.Finding {
	return checks.Finding{
		Rule: d.tool.Name + "-config", Severity: policies.Low, Path: filePath, Detail: detail,
		Message: "the target's " + d.tool.Name + " configuration " + reason + ", so the change's own was used",
	}
}

// isComparedWithBase reports whether pre-existing findings are excluded from the result.
func (d *driver) isComparedWithBase() bool {
	return d.in.Policy.Lint.Scope == policies.ScopeNew && !d.in.IsWholeTree
}

// chooseSelectionMode applies the stage and lint.scope.
func (d *driver) chooseSelectionMode() toolchain.SelectionMode {
	switch {
	case d.in.IsWholeTree || (d.in.Stage == policies.Push && d.in.Policy.Lint.Scope == policies.ScopeAll):
		return toolchain.SelectAll
	case d.in.Stage == policies.Push:
		return toolchain.SelectDependents
	}
	return toolchain.SelectFiles
}

// listChangedEntries returns the head's entry for each path in diff. The ID is empty for a path that the change removes.
func listChangedEntries(diff []git.FileDiff) []git.Entry {
	var entries []git.Entry
	isListed := map[string]bool{}
	for _, file := range diff {
		if file.Status != git.Deleted {
			entries = append(entries, git.Entry{Path: file.Path, Mode: file.Mode, ID: file.ID})
			isListed[file.Path] = true
		}
	}
	for _, file := range diff {
		if slices.Contains([]git.Status{git.Deleted, git.Renamed}, file.Status) && !isListed[file.OldPath] {
			entries = append(entries, git.Entry{Path: file.OldPath})
			isListed[file.OldPath] = true
		}
	}
	return entries
}
