package forgereview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/signing"
)

// readReviews converts the last review of each person on pull to an entry.
func (r *pullReader) readReviews(ctx context.Context, pull forge.PullRequest) error {
	reviews, err := r.caches.reviews.getOrQuery(pull.Number, func() ([]forge.Review, error) { return r.api.ListReviews(ctx, pull) })
	if err != nil {
		return err
	}
	if pull.IsOpen {
		request := newEntry(pull, "request", review.Record{Kind: review.Request})
		if pull.Head != r.subject.Head.Commit && !r.subject.IsLanding {
			request.StaleReason = "the pull request is at another commit"
		}
		r.result.Entries = append(r.result.Entries, request)
	}
	reviews = slices.DeleteFunc(slices.Clone(reviews), func(submitted forge.Review) bool {
		return !pull.MergedAt.IsZero() && submitted.Time.After(pull.MergedAt)
	})
	for i, submitted := range reviews {
		login := submitted.Author.Login
		hasSameAuthor := func(other forge.Review) bool { return other.Author.Login == login }
		switch {
		case submitted.State == forge.ReviewDismissed || slices.ContainsFunc(reviews[i+1:], hasSameAuthor):
		case r.isBot(submitted.Author):
			r.notices = append(r.notices, fmt.Sprintf("the review by @%s does not count: it is a bot", login))
		case !submitted.HasWriteAccess:
			r.notices = append(r.notices, fmt.Sprintf("the review by @%s does not count: they have no write access", login))
		default:
			previousReviews := slices.DeleteFunc(slices.Clone(reviews[:i]), func(other forge.Review) bool { return !hasSameAuthor(other) })
			if err := r.addReview(ctx, pull, submitted, previousReviews); err != nil {
				return err
			}
		}
	}
	return nil
}

func newEntry(pull forge.PullRequest, name string, record review.Record) review.Entry {
	return review.Entry{Record: record, ID: review.ForgeEntryID(fmt.Sprint(pull.Number, " ", name)), PullRequest: pull.Number, FoundByName: true}
}

// addReview adds the entry for submitted. previousReviews are those of the same person, oldest first.
func (r *pullReader) addReview(ctx context.Context, pull forge.PullRequest, submitted forge.Review, previousReviews []forge.Review) error {
	record, staleReason, err := r.rebuildRecord(ctx, pull, submitted)
	if err != nil {
		return err
	}
	account := "@" + submitted.Author.Login
	entry := newEntry(pull, "review "+submitted.ID, record)
	entry.Time = submitted.Time
	entry.StaleReason = staleReason
	entry.Signer = cmp.Or(findApprover(r.subject.Rules, account), &signing.Person{Names: []string{account}})
	if submitted.State == forge.ReviewChangesRequested {
		entry.Kind = review.Objection
		entry.Text = r.formatQuote(submitted.Body)
		r.result.Entries = append(r.result.Entries, entry)
		return nil
	}
	entry.Kind = review.Approval
	entry.Authors, err = r.listAuthors(ctx, pull, submitted.Author)
	if err != nil {
		return err
	}
	if entry.IsFresh() {
		isConsumed, err := r.subject.Records.IsConsumed(ctx, record, r.subject.Subject)
		if err != nil {
			return err
		}
		if isConsumed {
			r.hasLanded = true
			r.notices = append(r.notices, "the approval by "+account+" is consumed: that content has landed once")
			return nil
		}
		if err := r.addReviewTiming(ctx, pull, &entry, previousReviews); err != nil {
			return err
		}
	}
	r.result.Entries = append(r.result.Entries, entry)
	return nil
}

// rebuildRecord returns the record that is equivalent to submitted, and why it is stale, or "" if it is fresh.
func (r *pullReader) rebuildRecord(ctx context.Context, pull forge.PullRequest, submitted forge.Review) (review.Record, string, error) {
	partialRecord := review.Record{Target: pull.Target, Head: review.Revision{Commit: cmp.Or(submitted.Commit, pull.Head)}}
	switch {
	case submitted.Commit == "":
		return partialRecord, "the forge cannot show that this is the commit that they saw", nil
	case submitted.IsRetargeted:
		return partialRecord, "the pull request has been given another target since", nil
	}
	_ = r.view.FetchObjects(ctx, submitted.Commit) // rebuildDiff returns nil for a missing commit
	record, err := r.rebuildDiff(ctx, r.subject.Resolver, pull, submitted.Commit, submitted.Base)
	if err != nil || record == nil {
		return partialRecord, "what that commit changed can no longer be established", err
	}
	staleReason, err := r.subject.Records.StaleReason(ctx, *record, r.subject.Subject)
	return *record, staleReason, err
}

// listAuthors returns the accounts and addresses of the change's authors. It includes reviewer if a commit has one of their addresses.
func (r *pullReader) listAuthors(ctx context.Context, pull forge.PullRequest, reviewer forge.Account) ([]string, error) {
	if r.subject.Rules.Policy.Approval.AllowAuthor {
		return nil, nil
	}
	logins, err := r.caches.authors.getOrQuery(pull.Number, func() ([]string, error) { return r.api.ListAuthors(ctx, pull) })
	if err != nil {
		return nil, err
	}
	commits, err := r.listPullCommits(ctx, pull)
	if err != nil {
		return nil, err
	}
	names := []string{"@" + pull.Author}
	for _, login := range logins {
		names = append(names, "@"+login)
	}
	for _, author := range review.ListAuthors(commits) {
		names = append(names, author.Email)
		if slices.ContainsFunc(reviewer.Emails, func(email string) bool { return strings.EqualFold(email, author.Email) }) {
			names = append(names, "@"+reviewer.Login)
		}
	}
	return names, nil
}

// listPullCommits returns the original commits, since a squash commit also credits whoever merged it.
func (r *pullReader) listPullCommits(ctx context.Context, pull forge.PullRequest) ([]git.Commit, error) {
	if !r.subject.IsLanding {
		return r.subject.Delta.Commits()
	}
	return r.repo.ListCommits(ctx, git.Range{Head: pull.Head, Exclude: []git.ID{r.subject.Base.Commit}})
}

// addReviewTiming gives a large approval the input of the approval.hasty rule: a request at the
// time when its commit was pushed, and the number of lines that were new to the reviewer.
func (r *pullReader) addReviewTiming(ctx context.Context, pull forge.PullRequest, approval *review.Entry, previousReviews []forge.Review) error {
	rule := r.subject.Rules.Policy.Approval.Hasty
	if approval.LineCount <= int(rule.Lines) || rule.Within == 0 {
		return nil
	}
	pushes, err := r.caches.pushes.getOrQuery(pull.Number, func() ([]forge.Push, error) { return r.api.ListPushes(ctx, pull) })
	if err != nil {
		return err
	}
	findPushTime := func(commit git.ID) time.Time {
		i := slices.IndexFunc(pushes, func(push forge.Push) bool { return push.Head == commit })
		if i >= 0 && pushes[i].Time.After(pull.CreatedAt) {
			return pushes[i].Time
		}
		return pull.CreatedAt
	}
	requestRecord := review.Record{Kind: review.Request, Content: approval.Content, Time: findPushTime(approval.Head.Commit)}
	request := newEntry(pull, "request "+approval.ID, requestRecord)
	request.StaleReason = "it only gives the start time of a review"
	r.result.Entries = append(r.result.Entries, request)
	approval.Follows = []string{request.ID}

	for _, previous := range slices.Backward(previousReviews) {
		if previous.Commit != "" && previous.Time.Sub(findPushTime(previous.Commit)) >= time.Duration(rule.Within) {
			return r.subtractReviewedLines(ctx, pull, approval, previous)
		}
	}
	return nil
}

// subtractReviewedLines lowers approval.LineCount to the number of lines that changed after previous.
func (r *pullReader) subtractReviewedLines(ctx context.Context, pull forge.PullRequest, approval *review.Entry, previous forge.Review) error {
	record, _, err := r.rebuildRecord(ctx, pull, previous)
	if err != nil || record.Base.Tree == "" {
		return err
	}
	reviewedTree, err := r.subject.Records.RebuildReviewedTree(ctx, record, r.subject.Subject)
	if err != nil || reviewedTree == "" {
		return err
	}
	diff, err := r.repo.Diff(ctx, reviewedTree, r.subject.Head.Tree)
	if err != nil {
		return err
	}
	approval.LineCount = min(approval.LineCount, countChangedLines(diff))
	return nil
}
