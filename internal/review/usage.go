package review

import "fmt"

// Usage contains the rounds and cost of a change's automatic reviews, and their limits.
type Usage struct {
	Rounds    int     `json:"rounds"`
	MaxRounds int     `json:"max_rounds"`
	Cost      float64 `json:"cost"`
	Budget    float64 `json:"budget,omitempty"`
	// maxReviewCost is the cost of the most expensive review, which is the estimate for the next one.
	maxReviewCost float64
}

// ExhaustionReason returns why no further review may start, or "" if one may.
func (u Usage) ExhaustionReason() string {
	const roundingTolerance = 1e-9
	switch {
	case u.Rounds >= u.MaxRounds && u.Rounds > 0:
		return fmt.Sprintf("the reviewer has asked for changes in %d of %d rounds", u.Rounds, u.MaxRounds)
	case u.Budget > 0 && u.Cost+u.maxReviewCost > u.Budget+roundingTolerance:
		return fmt.Sprintf("reviews have cost $%.2f, and one more could exceed the budget of $%.2f", u.Cost, u.Budget)
	}
	return ""
}

// RequiredGrant returns the additional rounds and budget that allow one more review to start.
func (u Usage) RequiredGrant() (rounds int, budget float64) {
	if u.Budget > 0 {
		budget = max(u.Cost+u.maxReviewCost-u.Budget, 0)
	}
	rounds = max(u.Rounds+1-u.MaxRounds, 0)
	if budget == 0 {
		rounds = max(rounds, 1)
	}
	return rounds, budget
}
