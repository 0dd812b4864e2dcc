package forge

import (
	"testing"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
)

func TestFindReviewedCommitAfterForcePush(t *testing.T) {
	forcePush := Push{Before: "b", Head: "c", Time: time.Unix(5, 0)}
	pushLog := []Push{{Head: "a", Time: time.Unix(1, 0)}, {Before: "a", Head: "b", Time: time.Unix(3, 0)}, forcePush}
	for _, test := range []struct {
		reportedCommit, expectedCommit git.ID
		reviewTimestamp                int64
		pushLog                        []Push
	}{
		{"c", "a", 2, pushLog}, {"c", "b", 4, pushLog}, {"c", "b", 5, pushLog}, {"a", "a", 4, pushLog},
		{"c", "", 2, nil}, {"b", "b", 4, nil}, {"c", "", 2, pushLog[:2]},
	} {
		review := Review{Commit: test.reportedCommit, Time: time.Unix(test.reviewTimestamp, 0)}
		if actual := findReviewedCommit(review, forcePush, test.pushLog); actual != test.expectedCommit {
			t.Errorf("%+v: findReviewedCommit returned %q", test, actual)
		}
	}
}
