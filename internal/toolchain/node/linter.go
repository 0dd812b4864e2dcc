// Package node implements the toolchain interfaces for JavaScript and TypeScript: it runs a
// repository's own eslint, and finds the scripts that import a changed file.
package node

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// LinterName is the name of eslint's definition.
const LinterName = "eslint"

// ruleParseError is the rule id for a file that eslint cannot parse.
const ruleParseError = "parse-error"

// Linter is the toolchain.Linter for eslint. A unit is a file: its ID is the path, and its InputHash is the blob id.
type Linter struct {
	*configResolver
	env        toolchain.LintEnvironment
	toolHashes map[*eslintConfig]string
	index      *importIndex // nil until loadIndex has succeeded
	// workspaceDirs and builds memoise listWorkspacePackages and findBuilds.
	workspaceDirs map[string][]string
	builds        map[string]workspaceBuilds
}

// NewLinter returns the Linter for eslint.
func NewLinter(env toolchain.LintEnvironment) toolchain.Linter { return newLinter(env) }

func newLinter(env toolchain.LintEnvironment) *Linter {
	return &Linter{
		configResolver: newConfigResolver(&treeReader{repo: env.Repo}, env.ConfigSource),
		env:            env, toolHashes: map[*eslintConfig]string{}, workspaceDirs: map[string][]string{}, builds: map[string]workspaceBuilds{},
	}
}

// IsAffectedBy implements toolchain.Linter.
func (l *Linter) IsAffectedBy(file git.FileDiff) bool {
	return slices.ContainsFunc([]string{file.Path, file.OldPath}, func(name string) bool {
		return hasScriptExtension(name) || isConfigFile(name) || isCompilerConfig(name) || l.isLintable(name)
	})
}

// FormatUnits implements toolchain.Linter.
func (l *Linter) FormatUnits(units []toolchain.Unit) string {
	return text.FormatCount(len(units), "file")
}

// FindConfig implements toolchain.Linter.
func (l *Linter) FindConfig(dir string) (*toolchain.Config, error) {
	config := l.resolveConfig(dir)
	if config == nil || l.err != nil {
		return nil, l.err
	}
	return &config.Config, nil
}

func (l *Linter) resolveFileConfig(name string) *eslintConfig { return l.resolveConfig(path.Dir(name)) }

// isLintable reports whether the file name is offered to eslint.
func (l *Linter) isLintable(name string) bool {
	return (hasScriptExtension(name) || listLanguagePlugins(path.Ext(name)) != nil) &&
		toolchain.IsFirstParty(name) && !l.env.Policy.Lint.Exclude.MatchPath(name) && l.resolveFileConfig(name).mayCover(name)
}

// selectUnits returns a unit for each distinct lintable file among files.
func (l *Linter) selectUnits(files []git.Entry) []toolchain.Unit {
	var units []toolchain.Unit
	isSelected := map[string]bool{}
	for _, file := range files {
		if file.ID != "" && file.Mode.IsRegular() && !isSelected[file.Path] && l.isLintable(file.Path) {
			isSelected[file.Path] = true
			units = append(units, toolchain.Unit{ID: file.Path, InputHash: string(file.ID), Files: []string{file.Path}})
		}
	}
	return units
}

// ListUnits implements toolchain.Linter.
func (l *Linter) ListUnits(ctx context.Context, selection toolchain.Selection) ([]toolchain.Unit, error) {
	files, err := selection.ListRegularFiles()
	if err != nil {
		return nil, err
	}
	if selection.Mode == toolchain.SelectDependents {
		dependents, err := l.listDependents(ctx, selection, l.selectUnits(files))
		if err != nil {
			return nil, err
		}
		files = append(files, dependents...)
	}
	units := l.selectUnits(files)
	if l.err != nil {
		return nil, l.err
	}
	return units, nil
}

// recordToolHash stores in l.toolHashes a hash of eslint, Node and the packages that are installed for config.
func (l *Linter) recordToolHash(config *eslintConfig) error {
	if _, ok := l.toolHashes[config]; ok {
		return nil
	}
	eslintDir, err := l.findInstallation(config.Dir)
	if err != nil {
		return err
	}
	parts := []string{cache.FingerprintFile(filepath.Join(eslintDir, manifestName)), cache.FingerprintFile(toolchain.FindProgram("node"))}
	for _, dir := range toolchain.ListAncestors(config.Dir) {
		parts = append(parts, snapshot.FingerprintNodeModules(filepath.Join(l.repo.WorkTree, dir, "node_modules")))
	}
	l.toolHashes[config] = string(cache.NewKey(parts...))
	return nil
}

// HashInputs implements toolchain.Linter. It omits the hash of the whole tree unless
// the rules are expected to need it, because naming a staged tree starts a process.
func (l *Linter) HashInputs(ctx context.Context, revision *toolchain.Revision, unit toolchain.Unit) ([]string, error) {
	config := l.resolveFileConfig(unit.ID)
	if err := l.recordToolHash(config); err != nil {
		return nil, err
	}
	hashes := []string{l.hashUnit(ctx, revision, unit, false)}
	if l.needsFullSnapshot(config) {
		hashes = append(hashes, l.hashUnit(ctx, revision, unit, true))
	}
	if l.err != nil {
		return nil, l.err
	}
	return hashes, nil
}

// hashUnit covers the file's content or, with readsOtherFiles, the whole tree and the builds that the file can import.
// recordToolHash must have succeeded for the unit's configuration.
func (l *Linter) hashUnit(ctx context.Context, revision *toolchain.Revision, unit toolchain.Unit, readsOtherFiles bool) string {
	toolHash := l.toolHashes[l.resolveFileConfig(unit.ID)]
	if !readsOtherFiles {
		return toolHash + unit.InputHash
	}
	tree, err := revision.ResolveTree()
	l.recordError(err)
	return toolHash + string(tree) + l.findBuilds(ctx, unit.ID).hash
}

// needsFullSnapshot predicts whether the rules of config read other files. A wrong prediction costs only time.
func (l *Linter) needsFullSnapshot(config *eslintConfig) bool {
	if config.needsFullSnapshot == nil {
		observed, ok := cache.Get[bool](l.env.Cache, l.computeObservationKey(config))
		config.needsFullSnapshot = new(config.readsUnknownFiles || observed || (!ok && config.mentionsAny("projectService")))
	}
	return *config.needsFullSnapshot
}

// computeObservationKey returns the cache key of whether the rules of config were observed to read other files.
func (l *Linter) computeObservationKey(config *eslintConfig) cache.Key {
	return cache.NewKey("eslint reads other files", config.Hash, l.toolHashes[config])
}

// Lint implements toolchain.Linter.
func (l *Linter) Lint(ctx context.Context, request toolchain.LintRequest) ([]toolchain.LintReport, error) {
	jobs, err := l.groupIntoJobs(request)
	if err != nil {
		return nil, err
	}
	var reports []toolchain.LintReport
	for _, job := range jobs {
		results, err := l.runJob(ctx, job)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			reports = append(reports, l.convertResult(ctx, request.Revision, result))
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	return reports, nil
}

func (l *Linter) convertResult(ctx context.Context, revision *toolchain.Revision, result fileResult) toolchain.LintReport {
	const severityError = 2
	name := result.unit.ID
	report := toolchain.LintReport{
		Unit: result.unit, IsSpeculative: result.isSpeculative, IsIgnored: result.IsIgnored,
		ReadsOtherFiles: !result.IsFileLocal || l.resolveFileConfig(name).readsUnknownFiles,
	}
	report.InputHash = l.hashUnit(ctx, revision, result.unit, report.ReadsOtherFiles)
	for _, message := range result.Messages {
		finding := checks.Finding{
			Rule: cmp.Or(message.RuleID, LinterName), Severity: policies.Medium, Path: name, Line: message.Line, Message: message.Message,
		}
		if message.Severity == severityError {
			finding.Severity = policies.High
		}
		if isUnresolvedImport(finding) {
			finding.Detail = "If the import is of a generated file, build it and list it under snapshot.include."
		}
		if message.Fatal {
			finding.Rule, finding.Failure = ruleParseError, true
			report.BuildError = &toolchain.BuildError{IsEdited: l.hasAddedLines(name), MayBeCausedByConfig: true}
			if report.BuildError.IsEdited { // a dependent can be outside every TypeScript project, which is not worth a notice
				report.BuildError.Message = "eslint could not parse " + name + " before this change, and still cannot"
			}
		}
		isFixable := message.Fix != nil && finding.Severity == policies.High
		report.Findings = append(report.Findings, toolchain.LintFinding{Finding: finding, IsFixable: isFixable})
	}
	if report.ReadsOtherFiles && len(report.Findings) > 0 {
		for _, build := range l.listChangedBuilds(ctx, name) {
			report.InputHash = "" // the notice depends on the diff
			report.Notices = append(report.Notices, toolchain.NewUncheckedFinding(build,
				"the base was also linted with this ignored build, so a finding that a new type in it causes on an unchanged line counts as older"))
		}
	}
	return report
}

func (l *Linter) hasAddedLines(name string) bool {
	diff, err := l.env.Diff()
	l.recordError(err)
	return slices.ContainsFunc(diff, func(file git.FileDiff) bool { return file.Path == name && file.Added > 0 })
}

func isUnresolvedImport(finding checks.Finding) bool {
	isInMessage := func(phrase string) bool { return strings.Contains(finding.Message, phrase) }
	return strings.HasSuffix(finding.Rule, "/no-unresolved") ||
		slices.ContainsFunc([]string{"could not be resolved", "error typed", "`error` type"}, isInMessage)
}

// Fix implements toolchain.Linter.
func (l *Linter) Fix(ctx context.Context, request toolchain.LintRequest) ([]toolchain.Edit, error) {
	jobs, err := l.groupIntoJobs(request)
	if err != nil {
		return nil, err
	}
	var edits []toolchain.Edit
	for _, job := range jobs {
		job.appliesFixes = true
		results, err := l.runJob(ctx, job)
		if err != nil {
			return nil, err
		}
		for _, result := range results {
			if result.Output == nil {
				continue
			}
			// Node decodes every file as UTF-8, so its output would corrupt a file in another encoding.
			if original := l.readUnit(request, result.unit); utf8.ValidString(original) {
				edits = append(edits, toolchain.Edit{Path: result.unit.ID, Before: original, After: *result.Output})
			}
		}
	}
	if l.err != nil {
		return nil, l.err
	}
	return edits, nil
}

// readUnit returns the content of unit after the earlier fixes of request.
func (l *Linter) readUnit(request toolchain.LintRequest, unit toolchain.Unit) string {
	if content, ok := request.FixedContent[unit.ID]; ok {
		return content
	}
	blob, err := l.repo.Read(unit.InputHash)
	l.recordError(err)
	return string(blob.Data)
}
