package forge

import (
	"context"
	"net/http"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"

	"github.com/sentinel-gate/sentinel/internal/problem"
)

// gitlabDiscussion is a discussion without its replies.
type gitlabDiscussion struct {
	id               string
	firstNote        gitlab.Note
	isIndividualNote bool
}

func (c *gitlabClient) listDiscussions(ctx context.Context, pull PullRequest) ([]gitlabDiscussion, error) {
	apiDiscussions, err := collectGitLabPages(func(page gitlab.ListOptions) ([]*gitlab.Discussion, *gitlab.Response, error) {
		options := &gitlab.ListMergeRequestDiscussionsOptions{ListOptions: page}
		return c.api.Discussions.ListMergeRequestDiscussions(c.project, int64(pull.Number), options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return nil, err
	}
	var discussions []gitlabDiscussion
	for _, discussion := range dereferenceAll(apiDiscussions) {
		if len(discussion.Notes) > 0 {
			discussions = append(discussions, gitlabDiscussion{
				id: discussion.ID, firstNote: dereference(discussion.Notes[0]), isIndividualNote: discussion.IndividualNote,
			})
		}
	}
	return discussions, nil
}

// listMatchingThreads returns a Thread for each discussion that matches and does not start with a system note.
func (c *gitlabClient) listMatchingThreads(ctx context.Context, pull PullRequest, matches func(gitlabDiscussion) bool) ([]Thread, error) {
	discussions, err := c.listDiscussions(ctx, pull)
	if err != nil {
		return nil, err
	}
	var threads []Thread
	for _, discussion := range discussions {
		note := discussion.firstNote
		if note.System || !matches(discussion) {
			continue
		}
		currentUser, err := c.getUser(ctx, "")
		if err != nil {
			return nil, err
		}
		author, err := c.getAccount(ctx, note.Author.Username)
		if err != nil {
			return nil, err
		}
		position := dereference(note.Position)
		threads = append(threads, Thread{
			Comment:    Comment{ID: note.ID, Author: author, IsFromCurrentUser: note.Author.ID == currentUser.ID, Body: note.Body},
			Path:       position.NewPath,
			Line:       int(position.NewLine),
			IsResolved: note.Resolved,
			threadID:   discussion.id,
		})
	}
	return threads, nil
}

func (c *gitlabClient) ListThreads(ctx context.Context, pull PullRequest) ([]Thread, error) {
	return c.listMatchingThreads(ctx, pull, func(discussion gitlabDiscussion) bool {
		return discussion.firstNote.Resolvable && !discussion.isIndividualNote
	})
}

// ListComments includes a comment that GitLab converted to a thread when it got a reply.
func (c *gitlabClient) ListComments(ctx context.Context, pull PullRequest) ([]Comment, error) {
	threads, err := c.listMatchingThreads(ctx, pull, func(discussion gitlabDiscussion) bool { return discussion.firstNote.Position == nil })
	if err != nil {
		return nil, err
	}
	var comments []Comment
	for _, thread := range threads {
		comments = append(comments, thread.Comment)
	}
	return comments, nil
}

func (c *gitlabClient) CreateThread(ctx context.Context, pull PullRequest, position DiffPosition, body string) error {
	mergeRequest, err := c.getMergeRequest(ctx, pull.Number)
	if err != nil {
		return err
	}
	diffRefs := mergeRequest.DiffRefs
	if parseObjectID(diffRefs.HeadSha) != pull.Head {
		return problem.Blockedf("the head of the forge's diff is not %s", pull.Head.Short())
	}
	request := &gitlab.CreateMergeRequestDiscussionOptions{
		Body: &body,
		Position: &gitlab.PositionOptions{
			PositionType: new("text"),
			BaseSHA:      &diffRefs.BaseSha,
			StartSHA:     &diffRefs.StartSha,
			HeadSHA:      &diffRefs.HeadSha,
			OldPath:      &position.OldPath,
			NewPath:      &position.Path,
			NewLine:      new(int64(position.Line)),
		},
	}
	_, _, err = c.api.Discussions.CreateMergeRequestDiscussion(c.project, mergeRequest.IID, request, gitlab.WithContext(ctx))
	return wrapUnsupported(err, http.StatusBadRequest)
}

func (c *gitlabClient) SetThreadResolved(ctx context.Context, pull PullRequest, thread Thread, resolved bool) error {
	request := &gitlab.ResolveMergeRequestDiscussionOptions{Resolved: &resolved}
	_, _, err := c.api.Discussions.ResolveMergeRequestDiscussion(c.project, int64(pull.Number), thread.threadID, request, gitlab.WithContext(ctx))
	return wrapUnsupported(err, http.StatusForbidden)
}

func (c *gitlabClient) CreateComment(ctx context.Context, pull PullRequest, body string) error {
	request := &gitlab.CreateMergeRequestNoteOptions{Body: &body}
	_, _, err := c.api.Notes.CreateMergeRequestNote(c.project, int64(pull.Number), request, gitlab.WithContext(ctx))
	return err
}

func (c *gitlabClient) UpdateComment(ctx context.Context, pull PullRequest, comment Comment, body string) error {
	request := &gitlab.UpdateMergeRequestNoteOptions{Body: &body}
	_, _, err := c.api.Notes.UpdateMergeRequestNote(c.project, int64(pull.Number), comment.ID, request, gitlab.WithContext(ctx))
	return err
}
