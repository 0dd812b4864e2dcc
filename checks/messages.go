package checks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// ListCheckedMessages returns the commits that a message rule applies to: the one being made, which has no
// id, or those being published. Each Message is reduced to the text that the author chose.
func (c *Change) ListCheckedMessages() ([]git.Commit, error) {
	if c.Stage == policies.CommitMsg {
		return selectAuthoredMessages([]git.Commit{{Message: c.Messages[0]}}), nil
	}
	commits, err := c.Commits()
	if err != nil {
		return nil, err
	}
	return selectAuthoredMessages(commits), nil
}

// FormatRewordCommand returns the command that edits the message of commit, or "" for the commit being made.
func (c *Change) FormatRewordCommand(commit git.ID) string {
	commits, err := c.Commits()
	if err != nil || commit == "" {
		return ""
	}
	return FormatRewriteCommand(commit, c.Head, commits)
}

// selectAuthoredMessages omits the messages that git, a forge or Sentinel generated. commits are ordered oldest first.
func selectAuthoredMessages(commits []git.Commit) []git.Commit {
	var selected []git.Commit
	for i, commit := range commits {
		if len(commit.Parents) > 1 || isGeneratedMessage(commit.Message) {
			continue
		}
		// A published commit that autosquash would not fold into an earlier one keeps its message, so the rule applies.
		if target, ok := cutAutosquashPrefixes(commit.Subject()); ok && (commit.ID == "" || hasAutosquashTarget(commits[:i], target)) {
			_, body, _ := strings.Cut(commit.Message, "\n\n")
			if !strings.HasPrefix(commit.Message, "amend! ") || body == "" {
				continue
			}
			commit.Message = body // it replaces the target's message
		}
		commit.Message = removeMergeTrailers(commit.Message)
		selected = append(selected, commit)
	}
	return selected
}

// isGeneratedMessage reports whether message is that of git revert, of sentinel approver add or of a workflow's step.
func isGeneratedMessage(message string) bool {
	switch {
	case strings.HasPrefix(message, "Revert "), strings.HasPrefix(message, "Reapply "):
		return regexp.MustCompile(`^Re(vert|apply) ".*"\n\nThis reverts commit [0-9a-f]{40}`).MatchString(message)
	case strings.Contains(message, "\nSentinel-Run: "):
		return regexp.MustCompile(`^.* \(.+\)\n\nSentinel-Run: \S+\n?$`).MatchString(message)
	case strings.HasPrefix(message, "Add ") && strings.Contains(message, "@"):
		return regexp.MustCompile(`^Add \S+@\S+ as an approver\n?$`).MatchString(message)
	}
	return strings.TrimSpace(message) == "Remove approval.allow_author"
}

// cutAutosquashPrefixes removes the prefixes of git commit --fixup and --squash from subject, and reports whether it had one.
func cutAutosquashPrefixes(subject string) (target string, ok bool) {
	for {
		prefix, remainder, _ := strings.Cut(subject, " ")
		if !slices.Contains([]string{"fixup!", "squash!", "amend!"}, prefix) || remainder == "" {
			return subject, ok
		}
		subject, ok = remainder, true
	}
}

// hasAutosquashTarget reports whether target is a prefix of the subject or the id of one of commits.
func hasAutosquashTarget(commits []git.Commit, target string) bool {
	return slices.ContainsFunc(commits, func(commit git.Commit) bool {
		return strings.HasPrefix(commit.Subject(), target) || strings.HasPrefix(string(commit.ID), target)
	})
}

// removeMergeTrailers removes the last paragraph of message if it consists of the trailers that sentinel merge appends.
func removeMergeTrailers(message string) string {
	if !strings.Contains(message, "\nAuthored-by: ") {
		return message
	}
	trailers := regexp.MustCompile(`\n\n((Sentinel-Change|Authored-by|Co-authored-by|Approved-by): .*\n?)+$`)
	return trailers.ReplaceAllLiteralString(message, "\n")
}
