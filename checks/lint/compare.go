package lint

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// evaluation is the outcome of a pass.
type evaluation struct {
	reports  []toolchain.LintReport // of the head
	findings []classifiedFinding
	// notices are findings about the run itself.
	notices []checks.Finding
}

// classifiedFinding is a finding of the head, and whether the base has it.
type classifiedFinding struct {
	toolchain.LintFinding
	unitID        string
	isPreexisting bool
}

func isNew(finding classifiedFinding) bool { return !finding.isPreexisting }

// evaluateChange lints the head, and classifies its findings against each tree that the change starts from.
func (p *pass) evaluateChange(ctx context.Context, diff []git.FileDiff) (evaluation, error) {
	if !slices.ContainsFunc(diff, p.linter.IsAffectedBy) {
		return evaluation{}, nil
	}
	selection := toolchain.Selection{Revision: p.head, Mode: p.chooseSelectionMode(), Files: listChangedEntries(diff)}
	reports, err := p.lintSelection(ctx, selection)
	if err != nil {
		return evaluation{}, err
	}
	result := evaluation{reports: reports, findings: p.collectFindings(p.head, reports)}
	if !p.isComparedWithBase() {
		return result, nil
	}
	var baseReports []toolchain.LintReport
	for _, tree := range p.in.ListBaseTrees() {
		if tree == p.in.Repo.EmptyTree() || !slices.ContainsFunc(result.findings, isNew) {
			continue
		}
		treeReports, err := p.markPreexisting(ctx, tree, result)
		if err != nil {
			return evaluation{}, err
		}
		baseReports = append(baseReports, treeReports...)
	}
	if err := p.compareExitStatuses(ctx, result, baseReports); err != nil {
		return evaluation{}, err
	}
	return result, nil
}

// collectFindings returns the findings of reports that are not excluded, with their source lines from revision.
// A finding that several reports share, such as one in go.mod, is taken from the first.
func (p *pass) collectFindings(revision *toolchain.Revision, reports []toolchain.LintReport) []classifiedFinding {
	var findings []classifiedFinding
	firstReport := map[toolchain.LintFinding]int{}
	sources := sourceReader{files: revision.Files, lines: map[string][]string{}}
	for index, report := range reports {
		for _, finding := range report.Findings {
			if first, ok := firstReport[finding]; ok && first != index {
				continue
			}
			firstReport[finding] = index
			if !finding.Failure && p.tool.Exclude.MatchPath(finding.Path) {
				continue
			}
			finding.Source = sources.readLine(finding.Path, finding.Line)
			findings = append(findings, classifiedFinding{LintFinding: finding, unitID: report.Unit.ID})
		}
	}
	return findings
}

// markPreexisting lints tree, and marks those of head.findings that it has. It returns the reports for tree.
func (p *pass) markPreexisting(ctx context.Context, tree git.ID, head evaluation) ([]toolchain.LintReport, error) {
	diff, err := p.diffFromTree(ctx, tree)
	if err != nil {
		return nil, err
	}
	revision := p.base
	if tree != p.in.Base {
		revision = toolchain.NewRevision(p.in.Repo, tree)
	}
	files, err := listBaseEntries(revision, head, diff)
	if err != nil {
		return nil, err
	}
	reports, err := p.lintSelection(ctx, toolchain.Selection{Revision: revision, Files: files, IsBase: true})
	isBaseUnrunnable := toolchain.AsRunError(err) != nil // the change may be what repairs it
	if err != nil && !isBaseUnrunnable {
		return nil, err
	}
	lines := newLineMap(diff)
	isBroken := map[string]bool{}
	for _, report := range reports {
		isBroken[lines.mapPath(report.Unit.ID)] = report.BuildError != nil
	}
	isMatched := matchFindings(unwrapFindings(head.findings), unwrapFindings(p.collectFindings(revision, reports)), lines)
	for i, finding := range head.findings {
		// Without a base result for its unit, a finding is attributed to the change only if the change wrote its line.
		isUnknown := isBaseUnrunnable || isBroken[finding.unitID] || (len(reports) == 0 && !lines.isChanged(finding.Path))
		if isMatched[i] || (isUnknown && !finding.Failure && p.isOnUnchangedLine(finding.Finding, lines)) {
			head.findings[i].isPreexisting = true
		}
	}
	return reports, nil
}

// diffFromTree returns the unfiltered diff from tree to the head.
func (p *pass) diffFromTree(ctx context.Context, tree git.ID) ([]git.FileDiff, error) {
	if len(p.in.Upstream) == 0 {
		return p.in.Diff()
	}
	return p.in.Repo.DiffIndex(ctx, tree)
}

// listBaseEntries returns the entries of base in which the findings of head can have been: their files,
// the other files of their units, and the files that were renamed or lost lines.
func listBaseEntries(base *toolchain.Revision, head evaluation, diff []git.FileDiff) ([]git.Entry, error) {
	paths := map[string]bool{}
	for _, finding := range head.findings {
		paths[finding.Path] = true
	}
	for _, report := range head.reports {
		if len(report.Findings) > 0 {
			for _, name := range report.Unit.Files {
				paths[name] = true
			}
		}
	}
	for _, file := range diff {
		if file.Removed > 0 || file.Status == git.Renamed {
			paths[file.OldPath] = true
		}
	}
	delete(paths, "")
	var entries []git.Entry
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		entry, err := base.FindEntry(name)
		if err != nil {
			return nil, err
		}
		entry.Path = name
		entries = append(entries, entry)
	}
	return entries, nil
}

// isOnUnchangedLine reports whether the head stores the file of finding, and the change did not write its line.
// A finding without a line counts as changed if its file is.
func (p *pass) isOnUnchangedLine(finding checks.Finding, lines lineMap) bool {
	entry, _ := p.head.FindEntry(finding.Path) // after a failed lookup the finding counts as new
	if finding.Line == 0 {
		return entry.Mode.IsRegular() && !lines.isChanged(finding.Path)
	}
	return entry.Mode.IsRegular() && lines.findHunk(finding.Path, finding.Line) == 0
}

// compareExitStatuses returns an inconclusive error if the head has no new finding but a higher status than the base, as after
// a crash that follows the pre-existing findings. Equal statuses show that neither run crashed, so their reports are cached.
func (p *pass) compareExitStatuses(ctx context.Context, head evaluation, baseReports []toolchain.LintReport) error {
	if len(baseReports) == 0 {
		return nil
	}
	byStatus := func(a, b toolchain.LintReport) int { return a.ExitStatus - b.ExitStatus }
	headStatus := slices.MaxFunc(head.reports, byStatus).ExitStatus
	baseStatus := slices.MaxFunc(baseReports, byStatus).ExitStatus
	if headStatus > baseStatus && !slices.ContainsFunc(head.findings, isNew) {
		err := fmt.Errorf("it ended with status %d, and with %d before the change, but reported no new finding; run it yourself to see why",
			headStatus, baseStatus)
		return &toolchain.RunError{Err: err, IsInconclusive: true}
	}
	if headStatus != baseStatus || headStatus <= maxFindingsStatus {
		return nil
	}
	for _, report := range slices.Concat(head.reports, baseReports) {
		if err := p.storeReport(ctx, report); err != nil {
			return err
		}
	}
	return nil
}

func unwrapFindings(findings []classifiedFinding) []checks.Finding {
	unwrapped := make([]checks.Finding, len(findings))
	for i, finding := range findings {
		unwrapped[i] = finding.Finding
	}
	return unwrapped
}
