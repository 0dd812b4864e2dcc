// Package complexity reports a change's churn and its effect on the cyclomatic complexity of Go functions, and
// enforces the policy's limits on both.
package complexity

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// Check measures a change. It refuses the change only if the policy sets a limit.
var Check = checks.Check{
	Name:   "complexity",
	IsScan: true,
	Stages: func(p *policies.Policy) policies.Stages { return p.Complexity.Stages },
	Run:    runCheck,
}

func runCheck(ctx context.Context, in *checks.Input) (checks.Result, error) {
	diff, err := in.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	if len(diff) == 0 {
		return checks.NewSkippedResult("nothing changed"), nil
	}
	limits := in.Policy.Complexity
	report := &checks.Complexity{Functions: []checks.Function{}}
	result := checks.Result{Complexity: report}
	var baseFunctions, headFunctions []*goFunction
	for _, file := range diff {
		if ctx.Err() != nil {
			return checks.Result{}, context.Cause(ctx)
		}
		if checks.IsVendored(file.Path) || limits.Exclude.MatchPath(file.Path) {
			continue
		}
		base, head, err := readVersions(in, file)
		if err != nil {
			return checks.Result{}, err
		}
		if head.isGenerated || file.Status == git.Deleted && base.isGenerated {
			continue
		}
		report.Files++
		if !file.Binary {
			report.Added += file.Added
			report.Removed += file.Removed
		}
		if reason := cmp.Or(head.skipReason, base.skipReason); reason != "" {
			result.Findings = append(result.Findings, checks.Finding{
				Rule: "not-measured", Severity: policies.Info, Path: file.Path,
				Message: "the functions of this file are not measured: " + reason,
			})
			continue
		}
		baseFunctions = append(baseFunctions, base.functions...)
		headFunctions = append(headFunctions, head.functions...)
	}
	for _, pair := range matchFunctions(baseFunctions, headFunctions) {
		if pair.base.textHash != pair.head.textHash {
			report.Functions = append(report.Functions, pair.toMetrics())
			result.Findings = append(result.Findings, pair.checkLimits(limits)...)
		}
	}
	slices.SortFunc(report.Functions, func(a, b checks.Function) int {
		return cmp.Or((b.After-b.Before)-(a.After-a.Before), strings.Compare(a.Path, b.Path), a.Line-b.Line)
	})
	if lineCount := report.Added + report.Removed; !in.IsWholeTree && exceedsLimit(lineCount, limits.MaxLines) {
		result.Findings = append(result.Findings, checks.Finding{
			Rule: "change-size", Severity: policies.High,
			Message: fmt.Sprintf("the change adds and removes %d lines, and the limit is %d: split it into smaller changes",
				lineCount, limits.MaxLines),
		})
	}
	result.Summary = formatSummary(report)
	return result, nil
}

func exceedsLimit(value int, limit policies.Count) bool { return limit > 0 && value > int(limit) }

func (p functionPair) toMetrics() checks.Function {
	function := p.head
	if function.complexity == 0 {
		function = p.base
	}
	return checks.Function{Path: function.path, Line: function.line, Name: function.name, Before: p.base.complexity, After: p.head.complexity}
}

// checkLimits reports a function only if its complexity increased, so one that is already above the limit can
// be edited and moved.
func (p functionPair) checkLimits(limits policies.Complexity) []checks.Finding {
	metrics := p.toMetrics()
	description := fmt.Sprintf("the complexity of %s rises from %d to %d", metrics.Name, metrics.Before, metrics.After)
	if metrics.Before == 0 {
		description = fmt.Sprintf("%s has a complexity of %d", metrics.Name, metrics.After)
	}
	var message string
	switch {
	case metrics.After > metrics.Before && exceedsLimit(metrics.After, limits.MaxFunction):
		message = fmt.Sprintf("%s, and the limit is %d: split the function", description, limits.MaxFunction)
	case metrics.Before > 0 && exceedsLimit(metrics.After-metrics.Before, limits.MaxIncrease):
		message = fmt.Sprintf("%s, and one change may add %d: move the new branches into a function of their own",
			description, limits.MaxIncrease)
	default:
		return nil
	}
	const ruleID = "complexity"
	directive, hasDirective := allow.Find(p.head.firstLine, ruleID)
	if directive.Reason != "" {
		return []checks.Finding{allow.NewFinding(metrics.Path, metrics.Line, p.head.firstLine, directive)}
	}
	if hasDirective {
		message += "; " + allow.MissingReasonMessage
	}
	return []checks.Finding{{
		Rule: ruleID, Severity: policies.High, Path: metrics.Path, Line: metrics.Line, Source: p.head.firstLine, Message: message,
	}}
}

func formatSummary(report *checks.Complexity) string {
	summary := fmt.Sprintf("%s, +%d -%d lines", text.FormatCount(report.Files, "file"), report.Added, report.Removed)
	if len(report.Functions) == 0 {
		return summary
	}
	complexityDelta := 0
	for _, metrics := range report.Functions {
		complexityDelta += metrics.After - metrics.Before
	}
	return fmt.Sprintf("%s; complexity %+d in %s", summary, complexityDelta, text.FormatCount(len(report.Functions), "function"))
}
