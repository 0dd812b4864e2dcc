package golang

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/policies"
)

// ruleTypecheck is the linter name under which golangci-lint reports a compile error.
const ruleTypecheck = "typecheck"

// Lint implements toolchain.Linter.
func (l *Linter) Lint(ctx context.Context, request toolchain.LintRequest) ([]toolchain.LintReport, error) {
	var reports []toolchain.LintReport
	err := l.forEachBatch(ctx, request, func(batch lintBatch) error {
		for _, pkg := range batch.packages {
			if err := l.maskGeneratedHeaders(batch.exemptions[pkg.Dir].newlyGeneratedFiles); err != nil {
				return err
			}
		}
		batchReports, err := l.lintWithTagFallback(ctx, batch, request.IsBase)
		if err != nil {
			return err
		}
		for _, pkg := range batch.packages {
			index := slices.IndexFunc(batchReports, func(report toolchain.LintReport) bool { return report.Unit.ID == pkg.Dir })
			if batchReports[index].BuildError != nil {
				continue
			}
			if err := l.lintExcludedFiles(ctx, batch, pkg, &batchReports[index]); err != nil {
				return err
			}
		}
		reports = append(reports, batchReports...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return reports, nil
}

// lintWithTagFallback lints batch, and repeats the packages that do not compile with the build tags of the
// change's configuration. Those tags cannot hide the files of a package that compiles without them.
func (l *Linter) lintWithTagFallback(ctx context.Context, batch lintBatch, isBase bool) ([]toolchain.LintReport, error) {
	reports, brokenPackages, err := l.lintPackages(ctx, batch, isBase)
	if err != nil || len(brokenPackages) == 0 {
		return reports, err
	}
	tags, err := l.listProposedBuildTags(batch.packages[0].Module.Dir)
	if err != nil || len(tags) == 0 {
		return reports, err
	}
	batch.packages = brokenPackages
	retried, _, err := l.lintPackages(ctx, batch, isBase, "--build-tags="+strings.Join(tags, ","))
	if err != nil {
		return nil, err
	}
	for i := range retried {
		retried[i].InputHash = "" // the hash does not cover the tags
	}
	reports = slices.DeleteFunc(reports, func(report toolchain.LintReport) bool { return report.BuildError != nil })
	return append(reports, retried...), nil
}

// lintPackages returns a report for each package of batch, and the packages that do not compile.
// A compile error or an empty package suppresses all other findings of a run, so the remaining packages run again.
func (l *Linter) lintPackages(
	ctx context.Context, batch lintBatch, isBase bool, extraFlags ...string,
) (reports []toolchain.LintReport, brokenPackages []*gocode.Package, err error) {
	for len(batch.packages) > 0 {
		issues, finished, err := l.runLinters(ctx, batch, extraFlags...)
		if err != nil {
			return nil, nil, err
		}
		findings := l.convertIssues(issues, batch.packages[0])
		compileErrors := slices.DeleteFunc(slices.Clone(findings), func(finding toolchain.LintFinding) bool { return !finding.Failure })
		if len(compileErrors) > 0 {
			finished = listBrokenPackages(batch.packages, compileErrors)
			brokenReports, err := l.reportBrokenPackages(ctx, batch, finished, compileErrors, isBase)
			if err != nil {
				return nil, nil, err
			}
			reports = append(reports, brokenReports...)
			brokenPackages = append(brokenPackages, finished...)
		} else {
			reports = append(reports, l.splitByPackage(batch, finished, findings)...)
		}
		isFinished := func(pkg *gocode.Package) bool { return slices.Contains(finished, pkg) }
		batch.packages = slices.DeleteFunc(slices.Clone(batch.packages), isFinished)
	}
	return reports, brokenPackages, nil
}

// convertIssues converts the issues of a run in the module of pkg.
func (l *Linter) convertIssues(issues []golangciIssue, pkg *gocode.Package) []toolchain.LintFinding {
	var findings []toolchain.LintFinding
	for _, issue := range issues {
		diagnostics := []gocode.Diagnostic{{Path: issue.Pos.Filename, Line: issue.Pos.Line, Message: l.workspace.RelativizePaths(issue.Text)}}
		if issue.FromLinter == ruleTypecheck {
			// golangci-lint reports the compiler's whole output as one issue, on line 1 of some file.
			if parsed := l.workspace.ParseDiagnostics(pkg, pkg.Module.Dir, strings.TrimPrefix(issue.Text, ": ")); len(parsed) > 0 {
				diagnostics = parsed
			}
		}
		for _, diagnostic := range diagnostics {
			message := diagnostic.Message
			if strings.HasPrefix(issue.Text, "could not import") && strings.Count(message, ")") > strings.Count(message, "(") {
				message = strings.TrimSuffix(message, ")")
			}
			finding := toolchain.LintFinding{IsFixable: isFormatter(issue.FromLinter), Finding: checks.Finding{
				Rule: issue.FromLinter, Severity: policies.High, Failure: issue.FromLinter == ruleTypecheck,
				Path: diagnostic.Path, Line: diagnostic.Line, Message: l.env.Redact(message),
			}}
			if !finding.Failure || !slices.Contains(findings, finding) { // each importer repeats a compile error
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

// splitByPackage returns a report for each of packages. A finding outside them, such as in go.mod, is in every report.
func (l *Linter) splitByPackage(batch lintBatch, packages []*gocode.Package, findings []toolchain.LintFinding) []toolchain.LintReport {
	findingsByDir := map[string][]toolchain.LintFinding{}
	for _, pkg := range packages {
		findingsByDir[pkg.Dir] = nil
	}
	var sharedFindings []toolchain.LintFinding
	for _, finding := range findings {
		dir := path.Dir(finding.Path)
		if _, ok := findingsByDir[dir]; ok && path.Ext(finding.Path) == ".go" {
			findingsByDir[dir] = append(findingsByDir[dir], finding)
		} else {
			sharedFindings = append(sharedFindings, finding)
		}
	}
	reports := make([]toolchain.LintReport, len(packages))
	for i, pkg := range packages {
		reports[i] = toolchain.LintReport{
			Unit: batch.units[pkg.Dir], InputHash: l.hashPackage(pkg, batch.custom, batch.exemptions[pkg.Dir]),
			Findings: slices.Concat(findingsByDir[pkg.Dir], sharedFindings),
		}
	}
	return reports
}

// reportBrokenPackages returns a report for each of packages, with its own compile errors first.
func (l *Linter) reportBrokenPackages(
	ctx context.Context, batch lintBatch, packages []*gocode.Package, compileErrors []toolchain.LintFinding, isBase bool,
) ([]toolchain.LintReport, error) {
	diff, err := l.env.Diff()
	if err != nil {
		return nil, err
	}
	reports := make([]toolchain.LintReport, len(packages))
	for i, pkg := range packages {
		findings := filterCompileErrors(pkg, compileErrors)
		buildError := &toolchain.BuildError{
			Message:  pkg.ImportPath() + " cannot be linted: it did not compile before this change, and still does not",
			IsEdited: pkg.IsEditedBy(diff),
		}
		if i == 0 { // one report has the errors outside every package, and the hints, which each start git
			for _, finding := range compileErrors {
				if !slices.Contains(findings, finding) {
					findings = append(findings, finding)
				}
			}
			if !isBase {
				output := fmt.Sprint(findings)
				buildError.IgnoredFilesHint = cmp.Or(l.explainEmbedErrors(ctx, findings), l.workspace.ExplainIgnoredFiles(ctx, pkg, output))
				buildError.UntrackedFilesHint = l.workspace.ExplainUntrackedFiles(ctx, pkg, output)
			}
		}
		reports[i] = toolchain.LintReport{Unit: batch.units[pkg.Dir], Findings: findings, BuildError: buildError}
	}
	return reports, nil
}

// listBrokenPackages returns those of packages that compileErrors affect. If the errors are in an external dependency, that is all of them.
func listBrokenPackages(packages []*gocode.Package, compileErrors []toolchain.LintFinding) []*gocode.Package {
	compiles := func(pkg *gocode.Package) bool { return len(filterCompileErrors(pkg, compileErrors)) == 0 }
	if broken := slices.DeleteFunc(slices.Clone(packages), compiles); len(broken) > 0 {
		return broken
	}
	return packages
}

// filterCompileErrors returns those of compileErrors that are in pkg or in the non-test files of its dependencies.
func filterCompileErrors(pkg *gocode.Package, compileErrors []toolchain.LintFinding) []toolchain.LintFinding {
	isImported := map[string]bool{}
	for _, dependency := range pkg.ListDependencies() {
		isImported[dependency.Dir] = true
	}
	return slices.DeleteFunc(slices.Clone(compileErrors), func(finding toolchain.LintFinding) bool {
		dir := path.Dir(finding.Path)
		return dir != pkg.Dir && (!isImported[dir] || strings.HasSuffix(finding.Path, "_test.go"))
	})
}
