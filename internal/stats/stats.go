// Package stats aggregates review records and the audit log.
package stats

import (
	"cmp"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Stats contains statistics on the reviews that Sentinel ran and on the gate's refusals.
type Stats struct {
	Version           int `json:"version"`
	ChangeCount       int `json:"changes"` // changes with at least one review
	ReviewCount       int `json:"reviews"`
	ApprovalCount     int `json:"approvals"`
	InconclusiveCount int `json:"inconclusive"`
	// RoundCount is the number of requests for changes, and MaxRoundCount is its maximum for one change.
	RoundCount    int `json:"rounds"`
	MaxRoundCount int `json:"most_rounds"`
	// FollowUpCount is the number of verdicts that directly follow an approval. ReapprovalCount is how many of those approve.
	FollowUpCount   int `json:"reviews_after_approvals"`
	ReapprovalCount int `json:"approvals_after_approvals"`

	Full        CostSummary `json:"full"`
	Incremental CostSummary `json:"incremental"`

	RefusalCount int         `json:"refusals"`
	Rules        []RuleCount `json:"rules"` // in descending order of RefusalCount
}

// CostSummary is the cost of one kind of review, in US dollars.
type CostSummary struct {
	ReviewCount int `json:"reviews"`
	// PricedCount is the number of reviews that reported a cost. MeanCost covers only those.
	PricedCount int     `json:"priced"`
	TotalCost   float64 `json:"cost"`
	MeanCost    float64 `json:"mean_cost"`
}

// RuleCount is the number of refusals that a rule contributed to.
type RuleCount struct {
	Rule         string `json:"rule"`
	RefusalCount int    `json:"refusals"`
}

// New returns statistics that count the given refusal events and no reviews.
func New(refusals []audit.Event) Stats {
	countByRule := map[string]int{}
	for _, refusal := range refusals {
		for _, rule := range refusal.Rules {
			countByRule[rule]++
		}
	}
	rules := []RuleCount{}
	for rule, count := range countByRule {
		rules = append(rules, RuleCount{Rule: rule, RefusalCount: count})
	}
	slices.SortFunc(rules, func(a, b RuleCount) int { return cmp.Or(b.RefusalCount-a.RefusalCount, cmp.Compare(a.Rule, b.Rule)) })
	return Stats{Version: 1, RefusalCount: len(refusals), Rules: rules}
}

// AddChange adds the reviews in the history of one change.
func (s *Stats) AddChange(history review.History) {
	previousReviewCount := s.ReviewCount
	roundCount := 0
	followsApproval := false
	for _, entry := range history.Active {
		if entry.Kind != review.Marker || !entry.RanBySentinel {
			continue
		}
		s.ReviewCount++
		if entry.InterdiffBase == "" {
			s.Full.addReview(entry.Cost)
		} else {
			s.Incremental.addReview(entry.Cost)
		}
		switch entry.Verdict {
		case review.Approved:
			s.ApprovalCount++
			if followsApproval {
				s.ReapprovalCount++
			}
		case review.ChangesRequested:
			roundCount++
		default:
			s.InconclusiveCount++
			continue
		}
		if followsApproval {
			s.FollowUpCount++
		}
		followsApproval = entry.Verdict == review.Approved
	}
	if s.ReviewCount > previousReviewCount {
		s.ChangeCount++
	}
	s.RoundCount += roundCount
	s.MaxRoundCount = max(s.MaxRoundCount, roundCount)
}

func (s *CostSummary) addReview(cost float64) {
	s.ReviewCount++
	if cost > 0 {
		s.PricedCount++
		s.TotalCost += cost
		s.MeanCost = s.TotalCost / float64(s.PricedCount)
	}
}
