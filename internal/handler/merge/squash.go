package merge

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const approverTrailer = "Approved-by"

// createSquashCommit writes the commit that would land, and returns the update of the target. It moves no ref.
func createSquashCommit(ctx context.Context, subject *session.Change, summary string) (git.RefUpdate, error) {
	repo := subject.Session.Repo
	message, author, err := FormatSquashMessage(subject, summary)
	if err != nil {
		return git.RefUpdate{}, err
	}
	targetTree, err := repo.ResolveTree(subject.TargetTip)
	if err != nil {
		return git.RefUpdate{}, err
	}
	mergedTree, isClean, err := repo.MergeTrees(ctx, subject.Base.Tree, targetTree, subject.Head.Tree)
	if err != nil {
		return git.RefUpdate{}, err
	}
	if !isClean {
		return git.RefUpdate{}, problem.Refusedf("%s conflicts with %s", subject.Name(), subject.FormatTarget()).
			WithNextStep(formatUpdateCommand(subject) + ", resolve the conflicts, and request a review of the result")
	}
	commit, err := repo.CommitTree(ctx, mergedTree, subject.TargetTip, author, message)
	if err != nil {
		return git.RefUpdate{}, err
	}
	return git.RefUpdate{Ref: git.BranchPrefix + subject.Target, Old: subject.TargetTip, New: commit}, nil
}

// FormatSquashMessage returns the message and the author of the commit that lands an approved
// change. An empty summary means the request's description.
func FormatSquashMessage(subject *session.Change, summary string) (string, git.Person, error) {
	summary = removeReservedTrailers(cmp.Or(summary, subject.Status.Description()))
	retryCommand := subject.FormatCommand("merge", "-m", "SUMMARY")
	if summary == "" {
		return "", git.Person{}, problem.Usagef("the merge needs a summary of the change, and the request has no description").WithNextStep(retryCommand)
	}
	if subject.Redact(summary) != summary {
		return "", git.Person{}, problem.Refusedf("the summary holds a secret").WithNextStep(retryCommand)
	}
	commits, err := subject.Delta.Commits()
	if err != nil {
		return "", git.Person{}, err
	}
	var trailers []string
	if changeID := subject.Status.Approvals[0].Change; changeID != "" { // a change that was reviewed only on the forge has no id
		trailers = append(trailers, review.ChangeTrailer+": "+changeID)
	}
	var firstAuthor git.Person
	for i, author := range review.ListAuthors(commits) {
		key := "Co-authored-by"
		if i == 0 {
			key = "Authored-by"
			firstAuthor = author
		}
		trailers = append(trailers, key+": "+text.SanitizeLine(author.String()))
	}
	for _, approval := range subject.Status.Approvals {
		trailers = append(trailers, approverTrailer+": "+approval.AuthorName())
	}
	return summary + "\n\n" + strings.Join(trailers, "\n") + "\n", firstAuthor, nil
}

// removeReservedTrailers drops from message the trailers that only Sentinel may write.
func removeReservedTrailers(message string) string {
	lines := strings.Split(strings.ReplaceAll(message, "\r\n", "\n"), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool {
		parsed := git.Commit{Message: line}
		return len(parsed.ListTrailers(review.ChangeTrailer)) > 0 || len(parsed.ListTrailers(approverTrailer)) > 0
	})
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
