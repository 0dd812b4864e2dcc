package git_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
)

// A short linear history is read without `git rev-list`. A second excluded commit disables that fast path.
func TestShortLinearHistoryMatchesRevList(t *testing.T) {
	r := gittest.New(t)
	base := r.Commit("Start")
	repo := r.Open()
	for i, message := range []string{"One", "Two\n\nKey: value", "Caf\xe9"} {
		if i == 2 {
			r.RunGit("config", "i18n.commitEncoding", "ISO-8859-1")
		}
		r.WriteFile("file", fmt.Sprint(i))
		head := r.Commit(message)
		actual, err := repo.ListCommits(t.Context(), git.Range{Head: head, Exclude: []git.ID{base}})
		expected, expectedErr := repo.ListCommits(t.Context(), git.Range{Head: head, Exclude: []git.ID{base, base}})
		if err != nil || expectedErr != nil || len(actual) != i+1 || !reflect.DeepEqual(actual, expected) {
			t.Errorf("actual %+v, %v; expected %+v, %v", actual, err, expected, expectedErr)
		}
	}
}
