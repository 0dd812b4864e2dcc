// Package patterns reports added lines that match a built-in or a custom rule.
//
// A keyword prefilter selects the candidate files. Only those are read in full and
// tokenized into code, comments and strings.
package patterns

import (
	"context"
	"fmt"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/allow"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// Check refuses a change that adds a forbidden line.
var Check = checks.Check{
	Name:   "patterns",
	IsScan: true,
	Stages: func(p *policies.Policy) policies.Stages { return p.Patterns.Stages },
	Run:    runCheck,
}

// maxListedFindings limits the findings per rule and file. The last finding states the remaining count.
const maxListedFindings = 100

func runCheck(ctx context.Context, in *checks.Input) (checks.Result, error) {
	diff, err := in.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	if len(diff) == 0 {
		return checks.NewSkippedResult("nothing changed"), nil
	}
	custom, err := loadCustomRules(in, diff)
	if err != nil {
		return checks.Result{}, err
	}
	rules := append(compileBuiltins(in.Policy.Patterns.Builtin), compileDistinct(custom.specs)...)
	scanner := &changeScanner{in: in, rules: rules, definingPaths: custom.definingPaths, constants: map[string]goConstants{}}
	hits := make([][]ruleHit, len(diff))
	addedLineCount := 0
	for i, file := range diff {
		hits[i], err = scanner.scanAddedLines(ctx, file)
		if err != nil {
			return checks.Result{}, err
		}
		addedLineCount += file.Added
	}
	if err := scanner.filterPreexisting(ctx, diff, hits); err != nil {
		return checks.Result{}, err
	}
	if scanner.readErr != nil {
		return checks.Result{}, scanner.readErr
	}
	summary := text.FormatCount(addedLineCount, "added line") + ", " + text.FormatCount(len(scanner.rules), "rule")
	result := checks.Result{Findings: custom.notices, Summary: summary}
	for i, file := range diff {
		result.Findings = append(result.Findings, buildFindings(file.Path, hits[i])...)
	}
	return result, nil
}

func buildFindings(path string, hits []ruleHit) []checks.Finding {
	var findings []checks.Finding
	counts := map[*compiledRule]int{}
	isBlocking := map[*compiledRule]bool{} // warnings must not use up the limit before a blocking finding
	lastIndex := map[*compiledRule]int{}
	for _, hit := range hits {
		directive, hasDirective := allow.Find(hit.text, hit.rule.id)
		if directive.Reason != "" {
			findings = append(findings, allow.NewFinding(path, hit.line, hit.text, directive))
			continue
		}
		counts[hit.rule]++
		isFirstBlocking := !hit.isInTest && !isBlocking[hit.rule]
		isBlocking[hit.rule] = isBlocking[hit.rule] || !hit.isInTest
		if counts[hit.rule] > maxListedFindings && !isFirstBlocking {
			continue
		}
		message := hit.rule.message
		if hasDirective {
			message += "; " + allow.MissingReasonMessage
		}
		severity := hit.rule.severity
		if hit.isInTest {
			severity = policies.Low
		}
		lastIndex[hit.rule] = len(findings)
		findings = append(findings, checks.Finding{
			Rule: hit.rule.id, Severity: severity, Path: path, Line: hit.line, Message: message, Source: hit.text,
		})
	}
	for rule, count := range counts {
		if count > maxListedFindings {
			findings[lastIndex[rule]].Message += fmt.Sprintf(" (and %s in this file)", text.FormatCount(count-maxListedFindings, "more line"))
		}
	}
	return findings
}
