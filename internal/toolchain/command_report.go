package toolchain

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// The rule ids of the findings that Sentinel derives from a run.
const (
	ruleExitStatus = "exit-status"
	ruleRewrites   = "rewrites"
)

// parseOutputs builds the report of unit from the output of each batch and the files that the command rewrote.
func (l *CommandLinter) parseOutputs(
	snap *snapshot.Snapshot, revision *Revision, unit Unit, outputs []Output, rewrittenFiles []string,
) (LintReport, error) {
	var findings []checks.Finding
	for _, name := range rewrittenFiles {
		findings = append(findings, checks.Finding{
			Rule: ruleRewrites, Severity: policies.High, Failure: true, Path: name, Message: l.command.Name + " would change this file",
		})
	}
	report := LintReport{Unit: unit}
	firstBatch := map[checks.Finding]int{} // two batches can report on one file, such as a common import
	for batch, output := range outputs {
		batchFindings, err := l.parseOutput(snap, revision, unit, output)
		if err != nil {
			return LintReport{}, err
		}
		report.ExitStatus = max(report.ExitStatus, l.normalizeExitStatus(output.ExitStatus))
		if l.isIncomplete(output) {
			report.BuildError = l.newBuildError()
		}
		for _, finding := range batchFindings {
			if first, ok := firstBatch[finding]; !ok || first == batch {
				firstBatch[finding] = batch
				findings = append(findings, finding)
			}
		}
	}
	if report.BuildError != nil { // the driver reports the first finding as the cause
		slices.SortStableFunc(findings, func(a, b checks.Finding) int { return rankFailureFirst(a) - rankFailureFirst(b) })
	}
	for _, finding := range findings {
		report.Findings = append(report.Findings, LintFinding{Finding: finding, IsFixable: l.isFixable(finding)})
	}
	return report, nil
}

func rankFailureFirst(finding checks.Finding) int {
	if finding.Failure {
		return 0
	}
	return 1
}

// matchesPattern reports whether the regular expression pattern matches input. An empty pattern matches nothing.
func matchesPattern(pattern, input string) bool {
	return pattern != "" && regexp.MustCompile(pattern).MatchString(input)
}

// normalizeExitStatus maps each status that means only "has findings" to 1, and a formatter's status to 0.
func (l *CommandLinter) normalizeExitStatus(exitStatus int) int {
	switch {
	case l.options.IsFormatter():
		return 0
	case exitStatus <= l.options.MaxFindingsStatus:
		return min(exitStatus, 1)
	}
	return exitStatus
}

// isIncomplete reports whether the tool stopped at an error, before it had checked everything.
func (l *CommandLinter) isIncomplete(output Output) bool {
	return output.ExitStatus != 0 && matchesPattern(l.options.Incomplete, output.Stdout+"\n"+output.Stderr)
}

func (l *CommandLinter) newBuildError() *BuildError {
	remedy := "Fix that error."
	if l.definition != nil {
		remedy = fmt.Sprintf("Fix that error, or list %s under tools.disabled in %s.", l.definition.Name, policies.File)
	}
	return &BuildError{
		Message: l.command.Name + " stopped at an error that precedes this change, so it may have missed new ones", Remedy: remedy, IsEdited: true,
	}
}

// detectUnusableRules returns parseErr, or an error that lets the driver use the change's
// configuration if the run failed in a way that the target's can have caused.
func (l *CommandLinter) detectUnusableRules(snap *snapshot.Snapshot, unit Unit, outputs []Output, parseErr error) error {
	runErr := AsRunError(parseErr)
	// The known linters exit with 2 or 3 for an invalid configuration.
	index := slices.IndexFunc(outputs, func(output Output) bool { return output.ExitStatus == 2 || output.ExitStatus == 3 })
	if runErr == nil && (parseErr != nil || index < 0 || l.command.HasReportFormat()) {
		return parseErr
	}
	isForeign, err := l.hasForeignRules(unit)
	if err != nil {
		return err
	}
	if !isForeign {
		return parseErr
	}
	if runErr == nil {
		runErr = &RunError{Err: errors.New(outputs[index].FormatExcerpt(snap, l.env.Redact)), IsInconclusive: true}
	}
	runErr.IsConfigUnusable = true
	return runErr
}

// isFixable reports whether the command's fix may remove finding. If the check runs the fix
// itself, only a rewritten file shows that there is something to fix.
func (l *CommandLinter) isFixable(finding checks.Finding) bool {
	run, fix := string(l.command.Run), string(l.command.Fix)
	runsFix := strings.Contains(run, policies.FilesPlaceholder) && (fix == run || strings.HasPrefix(fix, run+" || "))
	if finding.Rule == format.RuleUnparsable || (l.options.Fixable != "" && !matchesPattern(l.options.Fixable, finding.Message)) {
		return false
	}
	return fix != "" && finding.Severity == policies.High && (!runsFix || finding.Rule == ruleRewrites)
}

func (l *CommandLinter) parseOutput(snap *snapshot.Snapshot, revision *Revision, unit Unit, output Output) ([]checks.Finding, error) {
	locator := format.Locator{Root: filepath.ToSlash(snap.Dir), Dir: unit.ID, HasFile: func(name string) bool {
		entry, _ := revision.FindEntry(name) // after a failed lookup the path stays as the tool printed it
		return entry.ID != "" && entry.Mode != git.ModeDir
	}}
	if output.ExitStatus != 0 {
		log := output.Stderr
		if !l.command.HasReportFormat() { // a report on standard output can quote the message from a source file
			log += output.Stdout
		}
		if err := DetectFullDisk(l.command.Name, log); err != nil {
			return nil, err
		}
	}
	var diagnostics []format.Diagnostic
	var err error
	switch l.command.Format {
	case policies.FormatLines:
		diagnostics = format.ParseLines(format.StripColors(output.Stdout+"\n"+output.Stderr), locator)
	case policies.FormatSARIF:
		diagnostics, err = format.ParseSARIF(output.Stdout)
	case policies.FormatCheckstyle:
		diagnostics, err = format.ParseCheckstyle(output.Stdout)
	case tools.FormatFiles:
		diagnostics = format.ParseFileList(format.StripColors(output.Stdout+"\n"+output.Stderr), l.options.Unformatted, l.options.Unparsable, locator)
	default:
		return l.convertExitStatus(snap, unit.Files, output), nil
	}
	if err != nil {
		err = fmt.Errorf("its output cannot be read as %s: %w (exit status %d)", l.command.Format, err, output.ExitStatus)
	} else if output.ExitStatus != 0 && len(diagnostics) == 0 {
		err = fmt.Errorf("it ended with status %d, but reported no finding in the format %s", output.ExitStatus, l.command.Format)
	} else if l.isIncomplete(output) && !slices.ContainsFunc(diagnostics, func(d format.Diagnostic) bool { return !d.IsWarning }) {
		err = fmt.Errorf("it stopped with status %d before it had checked everything", output.ExitStatus)
	}
	if err != nil {
		return nil, &RunError{Err: fmt.Errorf("%w\n%s", err, output.FormatExcerpt(snap, l.env.Redact)), IsInconclusive: true}
	}
	return l.convertDiagnostics(snap, unit, output, diagnostics, locator), nil
}

func (l *CommandLinter) convertDiagnostics(
	snap *snapshot.Snapshot, unit Unit, output Output, diagnostics []format.Diagnostic, locator format.Locator,
) []checks.Finding {
	isIncomplete := l.isIncomplete(output)
	// A policy's command that fails may be denying its warnings.
	allowsWarnings := !l.options.WarningsBlock && (output.ExitStatus == 0 || l.definition != nil)
	var findings []checks.Finding
	for _, diagnostic := range diagnostics {
		finding := checks.Finding{Rule: diagnostic.Rule, Severity: policies.High, Line: max(diagnostic.Line, 0)}
		finding.Path, _ = locator.ResolvePath(diagnostic.Path)
		if l.options.IsFormatter() && !slices.Contains(unit.Files, finding.Path) {
			continue
		}
		if l.options.IsFormatter() && diagnostic.Rule == format.RuleUnparsable {
			finding.Detail = Output{Stderr: output.Stderr}.FormatExcerpt(snap, l.env.Redact)
		}
		finding.Failure = isIncomplete && !diagnostic.IsWarning
		finding.Message = l.env.Redact(snap.RelativizePaths(cmp.Or(diagnostic.Message, diagnostic.Rule)))
		if diagnostic.IsWarning && allowsWarnings {
			finding.Severity = policies.Medium
		}
		if finding.Rule == "" { // the message then separates this finding's waiver from others on its line
			finding.Rule = l.command.Name
			finding.Identity = strings.Join(strings.FieldsFunc(finding.Message, unicode.IsDigit), "")
		}
		findings = append(findings, finding)
	}
	return findings
}

// convertExitStatus returns a finding if output has a failing status. Its id depends on files, so a waiver covers no other file.
func (l *CommandLinter) convertExitStatus(snap *snapshot.Snapshot, files []string, output Output) []checks.Finding {
	if output.ExitStatus == 0 {
		return nil
	}
	return []checks.Finding{{
		Rule: ruleExitStatus, Severity: policies.High, Failure: true, Identity: strings.Join(files, "\x00"),
		Message: fmt.Sprintf("%s ended with status %d", l.command.Name, output.ExitStatus),
		Detail:  output.FormatExcerpt(snap, l.env.Redact),
	}}
}
