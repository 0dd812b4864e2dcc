// Package diff handles `sentinel diff`, and computes what a reviewer or an approver is shown.
package diff

import (
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Diff is the part of a change that a reviewer has not yet read.
type Diff struct {
	Version int `json:"version"`
	// Since is the reviewed commit that the diff starts from. It is empty for the whole change.
	Since git.ID `json:"since,omitempty"`
	// Scope describes what the diff covers, and why.
	Scope        string `json:"scope"`
	FileCount    int    `json:"files"`
	AddedLines   int    `json:"added"`
	RemovedLines int    `json:"removed"`
	Patch        string `json:"patch"`
}

// FindLastReview returns the last review by a person, or else the last conclusive marker, or nil.
func FindLastReview(reviewStatus review.Status) *review.Entry {
	var lastMarker *review.Entry
	for _, entry := range slices.Backward(reviewStatus.Active) {
		switch {
		case entry.Inherited:
		case entry.Kind == review.Approval || entry.Kind == review.Objection:
			return &entry
		case lastMarker == nil && entry.Kind == review.Marker && entry.Verdict != review.Inconclusive:
			lastMarker = &entry
		}
	}
	return lastMarker
}

// Compute returns what is new in subject since lastReview. It returns the whole change
// if lastReview is nil, or if its content cannot be rebuilt.
func Compute(ctx context.Context, subject *session.Change, lastReview *review.Entry) (Diff, error) {
	result := Diff{Version: 1, Scope: "the whole change"}
	fromTree := subject.Base.Tree
	if lastReview != nil {
		reviewedTree, err := findReviewedTree(ctx, subject, *lastReview)
		if err != nil {
			return Diff{}, err
		}
		if reviewedTree == "" {
			result.Scope = "the whole change, as the content of " + describeReview(*lastReview) + " cannot be rebuilt on this base"
		} else {
			fromTree = reviewedTree
			result.Since = lastReview.Head.Commit
			result.Scope = "what is new since " + describeReview(*lastReview)
		}
	}
	stat, err := computeStat(ctx, subject, fromTree)
	if err != nil || stat.Files == 0 {
		return result, err
	}
	patch, err := subject.Session.Repo.FormatPatchWithSizeHint(ctx, fromTree, subject.Head.Tree, stat)
	if err != nil {
		return Diff{}, err
	}
	result.FileCount = stat.Files
	result.AddedLines = stat.Added
	result.RemovedLines = stat.Removed
	result.Patch = subject.Redact(patch)
	return result, nil
}

func findReviewedTree(ctx context.Context, subject *session.Change, entry review.Entry) (git.ID, error) {
	if entry.IsFresh() {
		return subject.Head.Tree, nil
	}
	return subject.Records.RebuildReviewedTree(ctx, entry.Record, subject.Subject)
}

func describeReview(entry review.Entry) string {
	kind := string(entry.Kind)
	if entry.Kind == review.Objection {
		kind = "review"
	}
	return fmt.Sprintf("%s's %s of %s", entry.AuthorName(), kind, entry.Head.Commit.Short())
}

func computeStat(ctx context.Context, subject *session.Change, fromTree git.ID) (git.DiffStats, error) {
	if fromTree == subject.Base.Tree {
		return subject.ComputeDiffStat()
	}
	return subject.Session.Repo.ComputeDiffStats(ctx, fromTree, subject.Head.Tree)
}
