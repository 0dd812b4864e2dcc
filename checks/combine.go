package checks

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/problem"
)

// ResultCombiner combines the results of the tools that one check runs.
type ResultCombiner struct {
	results  []Result
	usageErr error
}

// Add adds the result of one tool. A tool that fails with err does not hide the findings of the others.
func (p *ResultCombiner) Add(result Result, err error) {
	if err != nil {
		if problem.Classify(err).Kind == problem.Usage {
			p.usageErr = err
		}
		result = newBlockedResult(err)
	}
	p.results = append(p.results, result)
}

// Combine returns the check's result. If every tool was skipped, it has the last reason that was given.
func (p *ResultCombiner) Combine() (Result, error) {
	combined := Result{Cached: true}
	var summaries []string
	var skipReason string
	for _, result := range p.results {
		if result.Status == Skipped {
			skipReason = cmp.Or(result.Summary, skipReason)
			continue
		}
		summaries = append(summaries, result.Summary)
		if result.Status != "" && !result.Status.OK() {
			combined.Status = result.Status
			combined.Next = cmp.Or(result.Next, combined.Next)
		}
		combined.Next = cmp.Or(combined.Next, result.Next)
		combined.Findings = append(combined.Findings, result.Findings...)
		combined.Cached = combined.Cached && result.Cached
		combined.Coverage = combineCoverage(combined.Coverage, result.Coverage)
	}
	if summaries == nil {
		return NewSkippedResult(skipReason), nil
	}
	combined.Summary = strings.Join(summaries, "; ")
	return combined, p.usageErr
}

// combineCoverage returns the percentages of a and b, either of which may be nil, weighted by their statement counts.
func combineCoverage(a, b *Coverage) *Coverage {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &Coverage{
		Before:    computeWeightedMean(a.Before, a.Statements.Before, b.Before, b.Statements.Before),
		After:     *computeWeightedMean(&a.After, a.Statements.After, &b.After, b.Statements.After),
		Changed:   computeWeightedMean(a.Changed, a.Statements.Changed, b.Changed, b.Statements.Changed),
		Uncovered: append(slices.Clone(a.Uncovered), b.Uncovered...),
		Statements: Statements{
			Before:  a.Statements.Before + b.Statements.Before,
			After:   a.Statements.After + b.Statements.After,
			Changed: a.Statements.Changed + b.Statements.Changed,
		},
	}
}

// computeWeightedMean rounds to two decimals, and ignores a nil value.
func computeWeightedMean(a *float64, weightA int, b *float64, weightB int) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	mean := (*a*float64(weightA) + *b*float64(weightB)) / float64(weightA+weightB)
	return new(math.Round(mean*100) / 100)
}
