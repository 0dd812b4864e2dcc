package review

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// WorkflowEmail is the author address of the commits that workflow steps create.
const WorkflowEmail = "workflow@sentinel.invalid"

// ListAuthors returns the distinct authors and co-authors of commits, in order of appearance.
func ListAuthors(commits []git.Commit) []git.Person {
	var authors []git.Person
	isListed := map[string]bool{}
	for _, commit := range commits {
		var commitAuthors []git.Person
		if len(commit.Parents) <= 1 || len(commits) == 1 { // merging the target into a branch is not authorship
			commitAuthors = append(commitAuthors, commit.Author)
		}
		for _, trailer := range commit.ListTrailers("Co-authored-by") {
			commitAuthors = append(commitAuthors, git.ParsePerson(trailer))
		}
		for _, author := range commitAuthors {
			if email := strings.ToLower(author.Email); email != "" && !isListed[email] {
				isListed[email] = true
				authors = append(authors, author)
			}
		}
	}
	return authors
}

// IsAgent reports whether the email address of person is one that a coding agent commits with.
func IsAgent(person git.Person) bool {
	email := strings.ToLower(person.Email)
	if user, ok := strings.CutSuffix(email, "@users.noreply.github.com"); ok {
		_, login, _ := strings.Cut(user, "+")
		return slices.Contains([]string{"copilot", "claude[bot]", "devin-ai-integration[bot]", "google-labs-jules[bot]"}, login)
	}
	agentEmails := []string{
		"noreply@anthropic.com", "noreply@openai.com", "codex@openai.com", "cursoragent@cursor.com", "noreply@aider.chat", WorkflowEmail,
	}
	return slices.Contains(agentEmails, email)
}
