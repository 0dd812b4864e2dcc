package publish

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/forge"
)

// maxOpenThreads is the number of findings that can have an open thread at once.
const maxOpenThreads = 25

// commentPoster brings the comments of one pull request in line with a plan.
type commentPoster struct {
	api    forge.Forge
	pull   forge.PullRequest
	plan   commentPlan
	result Result
}

func (p *commentPoster) postComments(ctx context.Context) error {
	hasThread, err := p.updateThreads(ctx)
	if err != nil {
		return err
	}
	unthreaded, err := p.startThreads(ctx, hasThread)
	if err != nil {
		return err
	}
	return p.postSummary(ctx, unthreaded)
}

// updateThreads updates or resolves Sentinel's existing threads, and returns the keys of the comments that have one.
func (p *commentPoster) updateThreads(ctx context.Context) (map[string]bool, error) {
	threads, err := p.api.ListThreads(ctx, p.pull)
	if err != nil {
		return nil, err
	}
	commentByKey := map[string]*findingComment{}
	for _, comment := range p.plan.comments {
		commentByKey[comment.key] = comment
	}
	hasThread := map[string]bool{}
	for _, thread := range threads {
		key, isMarkedFixed := parseCommentKey(thread.Body)
		if !thread.IsFromCurrentUser || key == "" {
			continue
		}
		var err error
		switch comment := commentByKey[key]; {
		case comment != nil && !hasThread[key]:
			hasThread[key] = true
			if !isSameBody(thread.Body, comment.formatBody()) {
				p.result.UpdatedCount++
				err = p.editThread(ctx, thread, comment.formatBody(), thread.IsResolved && !isMarkedFixed)
			}
		case !isMarkedFixed && (comment != nil || p.plan.isCheckComplete(key)): // concurrent runs can post a finding twice
			p.result.ResolvedCount++
			err = p.editThread(ctx, thread, formatFixedBody(thread.Body), true)
		}
		if err != nil {
			return nil, err
		}
	}
	return hasThread, nil
}

// editThread sets the resolution before the body, so that the next run completes an interrupted one.
func (p *commentPoster) editThread(ctx context.Context, thread forge.Thread, body string, isResolved bool) error {
	if thread.IsResolved != isResolved {
		if err := p.api.SetThreadResolved(ctx, p.pull, thread, isResolved); err != nil && !errors.Is(err, forge.ErrUnsupported) {
			return err
		}
	}
	return p.api.UpdateComment(ctx, p.pull, thread.Comment, body)
}

// startThreads starts a thread for each comment that can have one, and returns the others.
func (p *commentPoster) startThreads(ctx context.Context, hasThread map[string]bool) ([]*findingComment, error) {
	var unthreaded []*findingComment
	for _, comment := range p.plan.comments {
		if hasThread[comment.key] {
			continue
		}
		if comment.location.Line == 0 || len(hasThread) >= maxOpenThreads {
			unthreaded = append(unthreaded, comment)
			continue
		}
		switch err := p.api.CreateThread(ctx, p.pull, comment.location, comment.formatBody()); {
		case errors.Is(err, forge.ErrUnsupported):
			unthreaded = append(unthreaded, comment)
		case err != nil:
			return nil, err
		default:
			hasThread[comment.key] = true
			p.result.PostedCount++
		}
	}
	return unthreaded, nil
}

// postSummary maintains one summary comment. It creates none while there is nothing to list.
func (p *commentPoster) postSummary(ctx context.Context, unthreaded []*findingComment) error {
	comments, err := p.api.ListComments(ctx, p.pull)
	if err != nil {
		return err
	}
	body := p.plan.formatSummary(p.pull.Head, unthreaded)
	p.result.SummarizedCount = len(unthreaded)
	i := slices.IndexFunc(comments, func(comment forge.Comment) bool {
		return comment.IsFromCurrentUser && strings.HasPrefix(comment.Body, summaryPrefix)
	})
	switch {
	case i >= 0 && !isSameBody(comments[i].Body, body):
		return p.api.UpdateComment(ctx, p.pull, comments[i], body)
	case i < 0 && len(unthreaded)+len(p.plan.incompleteChecks)+len(p.plan.integrityLines) > 0:
		return p.api.CreateComment(ctx, p.pull, body)
	}
	return nil
}

func isSameBody(storedBody, body string) bool {
	return strings.TrimSpace(strings.ReplaceAll(storedBody, "\r\n", "\n")) == strings.TrimSpace(body)
}
