package hooks

import (
	"os"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// noMessageRulesFile exists while the policy has no rule for commit messages. The commit-msg shim then does not start Sentinel.
const noMessageRulesFile = "no-message-rules"

// RecordMessageRules records hasMessageRules for the commit-msg shim. Git runs commit-msg only after
// a hook that has read the policy, so the record is always current.
func RecordMessageRules(repo *git.Repo, hasMessageRules bool) {
	file := statePath(repo, noMessageRulesFile)
	if hasMessageRules {
		_ = os.Remove(file) // on failure, the pre-push hook still checks the message
	} else if !pathExists(file) {
		_ = replaceFile(file, "", 0o644) // on failure, the shim is only slower
	}
}

// ReadMessage returns the commit message that git will store, given the file that it passes to a commit-msg hook.
func ReadMessage(repo *git.Repo, file string) (string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	edited := os.Getenv("GIT_EDITOR") != ":" // git sets ":" when it opens no editor
	return cleanMessage(string(data), repo.Config, edited), nil
}

const scissorsLine = " ------------------------ >8 ------------------------\n"

// cleanMessage applies git's commit.cleanup mode to message. edited is true if git opened an editor.
func cleanMessage(message string, config git.Config, edited bool) string {
	comment, mode := detectCommentPrefix(message, config), config.Get("commit.cleanup")
	if edited { // the diff of --verbose follows the scissors line
		before, _, hasScissors := strings.Cut("\n"+message, "\n"+comment+scissorsLine)
		if hasScissors {
			message = (before + "\n")[1:]
		}
	}
	if mode == "verbatim" {
		return message
	}
	strip := mode == "strip" || (edited && (mode == "" || mode == "default"))
	var cleaned strings.Builder
	hasPendingBlankLine := false
	for line := range strings.Lines(message) {
		switch trimmed := strings.TrimRight(line, " \t\r\n"); {
		case strip && strings.HasPrefix(line, comment):
		case trimmed == "":
			hasPendingBlankLine = cleaned.Len() > 0
		case hasPendingBlankLine:
			cleaned.WriteString("\n" + trimmed + "\n")
			hasPendingBlankLine = false
		default:
			cleaned.WriteString(trimmed + "\n")
		}
	}
	return cleaned.String()
}

// detectCommentPrefix returns the prefix of comment lines. If it is configured as "auto",
// the prefix is read from the last line of git's template in message.
func detectCommentPrefix(message string, config git.Config) string {
	prefix := "#"
	for _, setting := range config {
		if setting.Key == "core.commentchar" || setting.Key == "core.commentstring" {
			prefix = setting.Value
		}
	}
	if !strings.EqualFold(prefix, "auto") {
		return prefix
	}
	template, _, _ := strings.Cut(message, scissorsLine)
	template = strings.TrimRight(template, "\r\n")
	if lastLine := template[strings.LastIndexByte(template, '\n')+1:]; lastLine != "" && strings.ContainsAny(lastLine[:1], "#;@!$%^&|:") {
		return lastLine[:1]
	}
	return "#"
}
