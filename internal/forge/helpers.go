package forge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

// maxPages limits the number of requests for one paginated list.
const maxPages = 200

// collectPages concatenates a paginated list. getPage returns one page and the number of the next, or 0 after the last.
func collectPages[T any](getPage func(page int) (items []T, nextPage int, err error)) ([]T, error) {
	var allItems []T
	page := 1
	for range maxPages {
		items, nextPage, err := getPage(page)
		if err != nil {
			return nil, err
		}
		allItems = append(allItems, items...)
		if nextPage == 0 {
			return allItems, nil
		}
		page = nextPage
	}
	return nil, problem.Blockedf("a list on the forge is longer than the limit of %d pages", maxPages)
}

// mapNonNil applies convert to each element of items that is not nil.
func mapNonNil[From, To any](items []*From, convert func(*From) To) []To {
	var converted []To
	for _, item := range items {
		if item != nil {
			converted = append(converted, convert(item))
		}
	}
	return converted
}

// dereference returns *pointer, or the zero value if pointer is nil. Any object in a response can be null.
func dereference[T any](pointer *T) T {
	if pointer == nil {
		var zero T
		return zero
	}
	return *pointer
}

// dereferenceAll returns the values of the pointers that are not nil.
func dereferenceAll[T any](pointers []*T) []T { return mapNonNil(pointers, dereference) }

// parseObjectID returns "" unless hex is an object id, so that no other text from a response is passed to git.
func parseObjectID(hex string) git.ID {
	id, _ := git.ParseID(hex)
	return id
}

func formatID(id int64) string { return strconv.FormatInt(id, 10) }

// filterByBranch retains the pull requests from branch that are not from a fork, or all pulls if branch is empty.
func filterByBranch(pulls []PullRequest, branch string) []PullRequest {
	return slices.DeleteFunc(pulls, func(pull PullRequest) bool { return branch != "" && (pull.IsFromFork || pull.Branch != branch) })
}

func filterMerged(pulls []PullRequest) []PullRequest {
	return slices.DeleteFunc(pulls, func(pull PullRequest) bool { return pull.MergedAt.IsZero() })
}

// hasEventSince reports whether any of eventTimes is at or after since. Forges store whole
// seconds, so an event in the same second as a review counts as later than the review.
func hasEventSince(eventTimes []time.Time, since time.Time) bool {
	return slices.ContainsFunc(eventTimes, func(eventTime time.Time) bool { return !eventTime.Before(since) })
}

func sortReviewsByTime(reviews []Review) {
	slices.SortStableFunc(reviews, func(a, b Review) int { return a.Time.Compare(b.Time) })
}

func splitCommitMessage(message string) (subject, body string) {
	subject, body, _ = strings.Cut(message, "\n")
	return subject, strings.TrimSpace(body)
}

// wrapUnsupported wraps err in ErrUnsupported if its HTTP status is status, and otherwise returns err.
func wrapUnsupported(err error, status int) error {
	if HTTPStatus(err) == status {
		return fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	return err
}

func newNotAnIssueError(number int) error {
	return problem.Usagef("#%d is a pull request, not an issue", number)
}

// loginCache stores one value for each login.
type loginCache[V any] map[string]V

// getOrLoad returns the cached value for login, and calls load on a miss. An error is not cached.
func (cache loginCache[V]) getOrLoad(login string, load func() (V, error)) (V, error) {
	if cached, ok := cache[login]; ok {
		return cached, nil
	}
	loaded, err := load()
	if err != nil {
		return loaded, err
	}
	cache[login] = loaded
	return loaded, nil
}
