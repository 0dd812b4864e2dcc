package main

import (
	"fmt"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/handler/verify"
	"github.com/sentinel-gate/sentinel/internal/report"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/stats"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

const maxPrintedRules = 10

type statsCmd struct{ formatFlag }

func (*statsCmd) Help() string {
	return "Reviews are counted from the records, which sentinel sync fetches. Refusals are this clone's.\n\nExample:\n\n  sentinel stats --format json"
}

func (c *statsCmd) Run(a *app) error {
	summary, err := collectStats(a)
	if err != nil {
		return c.reportFailure(a, err)
	}
	if c.isJSON() {
		return report.WriteJSON(a.stdout, summary)
	}
	printRow := func(label, format string, args ...any) { a.printLine("%-18s %s", label, fmt.Sprintf(format, args...)) }
	printRow("Reviews", "%d of %s: %d approved, %d asked for changes, %d inconclusive",
		summary.ReviewCount, text.FormatCount(summary.ChangeCount, "change"), summary.ApprovalCount, summary.RoundCount, summary.InconclusiveCount)
	if summary.ReviewCount > 0 {
		printRow("Rounds", "%.1f a change, and at most %d", float64(summary.RoundCount)/float64(summary.ChangeCount), summary.MaxRoundCount)
		printRow("After an approval", "%d of %d approved again", summary.ReapprovalCount, summary.FollowUpCount)
		printRow("Full", "%s", formatCostSummary(summary.Full))
		printRow("Incremental", "%s", formatCostSummary(summary.Incremental))
	}
	printRow("Refusals", "%d", summary.RefusalCount)
	for _, rule := range summary.Rules[:min(len(summary.Rules), maxPrintedRules)] {
		a.printLine("%7d  %s", rule.RefusalCount, rule.Rule)
	}
	return nil
}

func formatCostSummary(summary stats.CostSummary) string {
	if summary.PricedCount == 0 {
		return text.FormatCount(summary.ReviewCount, "review")
	}
	line := fmt.Sprintf("%s for $%.2f, $%.2f each", text.FormatCount(summary.ReviewCount, "review"), summary.TotalCost, summary.MeanCost)
	if summary.PricedCount < summary.ReviewCount {
		line += fmt.Sprintf(" of the %d that stated a cost", summary.PricedCount)
	}
	return line
}

func collectStats(a *app) (stats.Stats, error) {
	env, err := a.openEnv()
	if err != nil {
		return stats.Stats{}, err
	}
	refusals, err := verify.ListEvents(a.ctx, env, audit.Filter{Kinds: []audit.Kind{audit.Refusal}})
	if err != nil {
		return stats.Stats{}, err
	}
	summary := stats.New(refusals)
	addChange := func(history review.History, _ *policies.Policy) { summary.AddChange(history) }
	if _, err := verify.VisitHistories(a.ctx, env, "", addChange); err != nil {
		return stats.Stats{}, err
	}
	return summary, nil
}
