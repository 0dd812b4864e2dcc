package lint

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// Fix returns the edits that tool makes to files of tree, in order. fixedContent maps paths to their content after earlier fixes.
// It applies the same configurations as Run, the target's last, so it can fix the findings of both.
func Fix(
	ctx context.Context, in *checks.Input, tool Tool, tree git.ID, files []git.Entry, fixedContent map[string]string,
) ([]toolchain.Edit, error) {
	d := newDriver(in, tool, toolchain.NewRevision(in.Repo, tree))
	defer d.closeSnapshot()
	d.fixedContent = map[string]string{}
	maps.Copy(d.fixedContent, fixedContent)
	d.proposed.includesDirectory = d.hasProposedConfig
	var edits []toolchain.Edit
	for _, p := range []*pass{d.proposed, d.enforced} {
		passEdits, err := p.fixFiles(ctx, files)
		if tool.IsOptional && errors.Is(err, toolchain.ErrMissingTool) {
			tool.Warn(formatMissingTool(tool, err))
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, edit := range passEdits {
			d.fixedContent[edit.Path] = edit.After
		}
		edits = append(edits, passEdits...)
	}
	return edits, nil
}

func (p *pass) fixFiles(ctx context.Context, files []git.Entry) ([]toolchain.Edit, error) {
	isAffected := func(file git.Entry) bool {
		return p.linter.IsAffectedBy(git.FileDiff{Path: file.Path, OldPath: file.Path, Mode: file.Mode, ID: file.ID})
	}
	if !slices.ContainsFunc(files, isAffected) {
		return nil, nil
	}
	units, err := p.linter.ListUnits(ctx, toolchain.Selection{Revision: p.head, Files: files})
	if err != nil {
		return nil, err
	}
	units, err = p.filterUnits(units)
	if err != nil || len(units) == 0 {
		return nil, err
	}
	p.in.Progress("running " + p.tool.Name + " on " + p.linter.FormatUnits(units))
	return p.linter.Fix(ctx, toolchain.LintRequest{LintWorkspace: p, Revision: p.head, Units: units, FixedContent: p.fixedContent})
}
