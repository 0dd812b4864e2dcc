package forgereview

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// maxQuoteBytes bounds a forge comment in a report.
const maxQuoteBytes = 2000

// Request describes for which purpose the reviews are loaded.
type Request struct {
	// IsPush is set while a push is evaluated.
	IsPush bool
	// Redact removes secrets from text that comes from the forge.
	Redact func(string) string
	// OnlineCommand returns the command for the notice that the forge is not read offline.
	OnlineCommand func() string
}

// AddReviews returns history with the reviews and threads of the pull requests of subject.
// A failed query is not an error: it sets ForgeError, which blocks the results that depend on it.
func (c *Client) AddReviews(ctx context.Context, subject *change.Change, history review.History, request Request) review.History {
	policy := subject.Rules.Policy
	isBranchPush := request.IsPush && !subject.IsLanding
	remoteTip, _ := c.view.LookupBranch(subject.Branch()) // a branch that cannot be read has no pull request
	history.Ignored = slices.Clone(history.Ignored)
	switch {
	case policy.Approval.Forge && c.view.Connection == nil:
		history.Ignored = append(history.Ignored, "reviews on the forge are not read offline: "+request.OnlineCommand())
		return history
	case !c.IsEnabled(policy):
		return history
	case !policy.Approval.Forge && (subject.IsLanding || request.IsPush):
		return history
	case isBranchPush && remoteTip == "":
		return history
	}
	api, err := c.Connect(ctx, policy)
	if err != nil {
		if isBranchPush {
			history.Ignored = append(history.Ignored, fmt.Sprintf("reviews on the forge were not read: %v", err))
		}
		return history.WithForgeReviews(review.ForgeReviews{ForgeError: err, IsForgeUnconfigured: true})
	}
	reader := pullReader{Client: c, api: api, subject: subject, request: request}
	if err := reader.readPulls(ctx); err != nil {
		return history.WithForgeReviews(review.ForgeReviews{ForgeError: err, PullRequestURL: reader.result.PullRequestURL})
	}
	history.Landed = history.Landed || reader.hasLanded
	history.Ignored = append(history.Ignored, reader.notices...)
	return history.WithForgeReviews(reader.result)
}

// pullReader accumulates the reviews of one change.
type pullReader struct {
	*Client
	api     forge.Forge
	subject *change.Change
	request Request

	result    review.ForgeReviews
	hasLanded bool
	notices   []string
}

func (r *pullReader) readPulls(ctx context.Context) error {
	pulls, err := r.findPulls(ctx)
	if err != nil {
		return err
	}
	threadsCanBlock := r.subject.IsLanding || !r.request.IsPush
	for _, pull := range pulls {
		r.result.PullRequestURL = pull.URL
		if pull.IsOpen && threadsCanBlock {
			if err := r.readThreads(ctx, pull); err != nil {
				return err
			}
		}
		if r.subject.Rules.Policy.Approval.Forge {
			if err := r.readReviews(ctx, pull); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *pullReader) findPulls(ctx context.Context) ([]forge.PullRequest, error) {
	subject := r.subject
	if subject.IsLanding {
		content, err := subject.Content()
		if err != nil {
			return nil, err
		}
		return r.findLandedPulls(ctx, r.api, subject.Resolver, landedRange{subject.Target, subject.Head.Commit, content})
	}
	pulls, err := r.FindOpenPulls(ctx, r.api, subject)
	if err != nil || len(pulls) > 0 || r.request.IsPush {
		return pulls, err
	}
	r.hasLanded, err = r.queryMerged(ctx, r.api, subject)
	return nil, err
}

func (r *pullReader) readThreads(ctx context.Context, pull forge.PullRequest) error {
	threads, err := r.caches.threads.getOrQuery(pull.Number, func() ([]forge.Thread, error) { return r.api.ListThreads(ctx, pull) })
	if err != nil {
		return err
	}
	for _, thread := range threads {
		if thread.IsResolved || r.isBot(thread.Author) || strings.HasPrefix(thread.Body, CommentPrefix) {
			continue
		}
		r.result.UnresolvedThreads = append(r.result.UnresolvedThreads, review.Thread{
			Comment:  review.Comment{Severity: policies.High, Path: thread.Path, Line: thread.Line, Message: r.formatQuote(thread.Body)},
			Author:   "@" + thread.Author.Login,
			Status:   review.ThreadOpen,
			Blocking: true,
		})
	}
	return nil
}

func (r *pullReader) isBot(account forge.Account) bool {
	return account.IsBot || r.subject.Rules.Policy.Forge.Bots.Contains(account.Login)
}

func (r *pullReader) formatQuote(body string) string {
	return text.Truncate(r.request.Redact(body), maxQuoteBytes)
}
