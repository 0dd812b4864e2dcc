package lint

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
)

// mergeEvaluations adds the findings of proposed to those of enforced. It drops an enforced result
// only for a unit that the target's configuration cannot parse and the change's can.
func (d *driver) mergeEvaluations(enforced, proposed evaluation) evaluation {
	var merged evaluation
	isAnalyzed, isReplaced := map[string]bool{}, map[string]bool{}
	for _, report := range proposed.reports {
		isAnalyzed[report.Unit.ID] = report.BuildError == nil && !report.IsIgnored
	}
	for _, report := range enforced.reports {
		if report.BuildError != nil && report.BuildError.MayBeCausedByConfig && isAnalyzed[report.Unit.ID] {
			isReplaced[report.Unit.ID] = true
			merged.notices = append(merged.notices, d.newConfigNotice(report.Unit.ID, "cannot parse this file", ""))
		} else {
			merged.reports = append(merged.reports, report)
		}
	}
	merged.reports = append(merged.reports, proposed.reports...)
	isReported := map[checks.Finding]bool{}
	for _, finding := range enforced.findings {
		if !isReplaced[finding.unitID] {
			isReported[finding.Finding] = true
			merged.findings = append(merged.findings, finding)
		}
	}
	for _, finding := range proposed.findings {
		if !isReported[finding.Finding] {
			merged.findings = append(merged.findings, finding)
		}
	}
	return merged
}

// buildResult converts outcome to the result of a check.
func (d *driver) buildResult(outcome evaluation) checks.Result {
	if len(outcome.reports) == 0 {
		if len(outcome.notices) > 0 {
			return checks.Result{Summary: d.tool.Name + " is no longer configured", Findings: outcome.notices}
		}
		return checks.NewSkippedResult("none of its files changed")
	}
	result := checks.Result{Cached: !d.hasRunTool}
	for _, finding := range outcome.findings {
		if finding.isPreexisting {
			continue
		}
		result.Findings = append(result.Findings, finding.Finding)
		if finding.IsFixable {
			result.Next = d.in.FixCommand()
		}
	}
	result.Summary = d.tool.SummaryPrefix + d.enforced.linter.FormatUnits(listLintedUnits(outcome.reports))
	if preexistingCount := len(outcome.findings) - len(result.Findings); preexistingCount > 0 {
		result.Summary += ", " + text.FormatCount(preexistingCount, "older finding") + " not counted"
	}
	explainBuildErrors(&result, outcome.reports)
	for _, report := range outcome.reports {
		for _, notice := range report.Notices {
			if !slices.Contains(result.Findings, notice) {
				result.Findings = append(result.Findings, notice)
			}
		}
	}
	result.Findings = append(result.Findings, outcome.notices...)
	return result
}

// listLintedUnits returns the distinct units of reports that the tool did not ignore.
func listLintedUnits(reports []toolchain.LintReport) []toolchain.Unit {
	var units []toolchain.Unit
	isListed := map[string]bool{}
	for _, report := range reports {
		if !report.IsIgnored && !isListed[report.Unit.ID] {
			isListed[report.Unit.ID] = true
			units = append(units, report.Unit)
		}
	}
	return units
}

// explainBuildErrors accounts for the units that could not be analysed. A new error gets a hint. A pre-existing one makes
// result inconclusive if the change edits the unit or the snapshot may be the cause, and is otherwise a low finding.
func explainBuildErrors(result *checks.Result, reports []toolchain.LintReport) {
	newErrorIndex := slices.IndexFunc(result.Findings, func(finding checks.Finding) bool { return finding.Failure })
	for _, report := range reports {
		buildError := report.BuildError
		if buildError == nil {
			continue
		}
		if newErrorIndex >= 0 {
			newError := &result.Findings[newErrorIndex]
			newError.Detail = cmp.Or(newError.Detail, buildError.IgnoredFilesHint, buildError.UntrackedFilesHint)
			continue
		}
		cause := checks.Finding{Rule: "typecheck", Path: report.Unit.ID, Message: "a dependency does not compile"}
		if len(report.Findings) > 0 {
			cause = report.Findings[0].Finding
		}
		if buildError.IsEdited || buildError.IgnoredFilesHint != "" {
			remedy := cmp.Or(buildError.IgnoredFilesHint, buildError.Remedy, "Fix that error, or list the path under lint.exclude in "+policies.File+".")
			result.Status = checks.Inconclusive
			result.Summary = fmt.Sprintf("%s.\n%s:%d: %s\n%s", buildError.Message, cause.Path, cause.Line, cause.Message, remedy)
			return
		}
		notice := checks.Finding{
			Rule: cause.Rule, Severity: policies.Low, Path: cause.Path, Line: cause.Line, Message: buildError.Message, Detail: cause.Message,
		}
		if notice.Message != "" && !slices.Contains(result.Findings, notice) {
			result.Findings = append(result.Findings, notice)
		}
	}
}

// formatRunError names the tool if the check runs several, which is when the tool has a SummaryPrefix.
func formatRunError(tool Tool, runErr *toolchain.RunError) string {
	if tool.SummaryPrefix == "" {
		return runErr.Error()
	}
	return tool.Name + ": " + runErr.Error()
}
