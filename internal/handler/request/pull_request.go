package request

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const (
	maxTitleBytes = 250    // Gitea's limit is 255
	maxBodyBytes  = 60_000 // GitHub's limit is 65,536 characters
)

// PushWithoutRequest pushes a branch that has passed the gate, and requests no review. On a
// forge it also opens the pull request, so that CI runs, and returns its URL.
func PushWithoutRequest(ctx context.Context, subject *session.Change) (string, error) {
	if err := pushBranch(ctx, subject); err != nil || !subject.UsesPullRequest() {
		return "", err
	}
	api, err := subject.Session.Forge.Connect(ctx, subject.Rules.Policy)
	if err != nil {
		return "", err
	}
	proposal, err := buildProposal(subject)
	if err != nil {
		return "", err
	}
	pull, err := forge.EnsurePullRequest(ctx, api, proposal)
	return pull.URL, err
}

// submitPullRequest opens or updates the branch's pull request, requests the reviewers, and adds its URL to verdict.
func submitPullRequest(ctx context.Context, subject *session.Change, hasNewDescription bool, verdict *gate.Verdict) error {
	api, err := subject.Session.Forge.Connect(ctx, subject.Rules.Policy)
	if err != nil {
		return err
	}
	pull, err := upsertPullRequest(ctx, api, subject, hasNewDescription)
	if err != nil {
		return err
	}
	verdict.Summary = strings.TrimSuffix(verdict.Summary, ".") + ": " + pull.URL
	logins, err := listReviewerLogins(ctx, subject, pull)
	if err != nil {
		return err
	}
	for _, login := range logins {
		if err := api.RequestReview(ctx, pull, login); err != nil {
			verdict.Notices = append(verdict.Notices, fmt.Sprintf("@%s was not asked for a review: %v", login, err))
		}
	}
	return nil
}

// upsertPullRequest retains the title and body of an existing pull request unless hasNewDescription is set.
func upsertPullRequest(ctx context.Context, api forge.Forge, subject *session.Change, hasNewDescription bool) (forge.PullRequest, error) {
	proposal, err := buildProposal(subject)
	if err != nil {
		return forge.PullRequest{}, err
	}
	openPulls, err := api.ListOpenPullRequests(ctx, subject.Branch())
	if err != nil {
		return forge.PullRequest{}, err
	}
	// A pull request to another protected branch is a separate change. One to a former parent is retargeted.
	i := slices.IndexFunc(openPulls, func(pull forge.PullRequest) bool { return pull.Target == subject.Target })
	if i < 0 {
		i = slices.IndexFunc(openPulls, func(pull forge.PullRequest) bool { return !subject.Rules.IsProtected(pull.Target) })
	}
	if i < 0 {
		return api.CreatePullRequest(ctx, proposal)
	}
	pull := openPulls[i]
	if !hasNewDescription {
		if pull.Target == subject.Target {
			return pull, nil
		}
		proposal.Title = pull.Title
		proposal.Body = pull.Body
	}
	return pull, api.UpdatePullRequest(ctx, pull.Number, proposal)
}

func buildProposal(subject *session.Change) (forge.PullRequestOptions, error) {
	commits, err := subject.Delta.Commits()
	if err != nil {
		return forge.PullRequestOptions{}, err
	}
	description := strings.TrimSpace(subject.Status.Description())
	if description == "" && len(commits) > 0 {
		description = subject.Redact(commits[0].Subject())
	}
	title, body, _ := strings.Cut(cmp.Or(description, subject.Branch()), "\n")
	title = text.BreakAutolinks(strings.TrimSpace(title))
	if len(title) > maxTitleBytes {
		title = text.Truncate(title, maxTitleBytes)
		body = description
	}
	return forge.PullRequestOptions{Branch: subject.Branch(), Target: subject.Target, Title: title, Body: text.Truncate(text.EscapeMarkdownLines(body), maxBodyBytes)}, nil
}

// listReviewerLogins returns the accounts that the rules or the records name, except the author's and those with a fresh approval.
func listReviewerLogins(ctx context.Context, subject *session.Change, pull forge.PullRequest) ([]string, error) {
	quorum, err := subject.Session.Evaluator.LoadQuorum(ctx, subject.Change)
	if err != nil {
		return nil, err
	}
	status := subject.Status
	names := quorum.RequiredApprovers()
	for _, login := range subject.Rules.Policy.Forge.Reviewers {
		names = append(names, "@"+strings.TrimPrefix(login, "@"))
	}
	for _, person := range subject.Rules.Signers.People {
		names = append(names, person.Names...)
	}
	for _, objection := range status.Objections {
		names = append(names, objection.Signer.Names...)
	}
	for _, entry := range status.Active {
		if entry.Kind == review.Approval {
			names = append(names, entry.Signer.Names...)
		}
	}
	var logins []string
	for _, name := range names {
		login, isAccount := strings.CutPrefix(strings.ToLower(name), "@")
		isTeam := strings.Contains(login, "/")
		hasApproved := slices.ContainsFunc(status.Approvals, func(approval review.Entry) bool { return approval.Signer.HasName(name) })
		if isAccount && !isTeam && !hasApproved && !strings.EqualFold(login, pull.Author) && !slices.Contains(logins, login) {
			logins = append(logins, login)
		}
	}
	return logins, nil
}
