package guard

import (
	"strings"
	"unicode"
)

// Tool is a call to a tool other than the shell, with the arguments that the guard inspects.
type Tool struct {
	Name       string
	Method     string // the operation of a tool that has several
	Head, Base string
	Paths      []string
	IsSentinel bool // the tool belongs to Sentinel's MCP server
}

// AnalyzeTool analyses a call to a built-in or MCP tool by the words in tool.Name and tool.Method.
func (g Guard) AnalyzeTool(tool Tool) Analysis {
	a := g.newAnalyzer()
	words := splitToolName(tool.Name + "_" + tool.Method)
	hasWord := func(list string) bool { return containsAnyWord(words, list) }
	isPullRequestTool := hasWord("pr mr")
	switch {
	case tool.IsSentinel && hasWord("request") && tool.Head != "":
		a.recordTask(tool.Head, false)
	case tool.IsSentinel, hasWord("get list read search view can check status"):
	case isPullRequestTool && hasWord("merge accept automerge"),
		hasWord("merge") && hasWord("auto branch branches"),
		containsAnySubstring(tool.Name, "push_files create_or_update_file"):
		a.recordDenial(Merges, tool.Name)
	case isPullRequestTool && hasWord("approve"):
		a.recordDenial(Signs, tool.Name)
	case isPullRequestTool && hasWord("create open") && !hasWord("review comment note thread discussion reviewer"):
		a.recordPullRequest(trimOwner(tool.Head), tool.Base)
	case hasWord("worktree") && hasWord("enter create add"), hasWord("branch") && hasWord("create"):
		a.recordTask("", false)
	case !isPullRequestTool && hasWord("write edit replace delete remove move create"):
		a.removeFiles(tool.Paths...)
	}
	return a.Analysis
}

// splitToolName splits a snake-case or camel-case name into lower-case words. "pull request" and "merge request" become "pr".
func splitToolName(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, char := range name {
		if unicode.IsUpper(char) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		previous = char
		if !unicode.IsLetter(char) {
			char = ' '
		}
		spaced.WriteRune(unicode.ToLower(char))
	}
	return strings.Fields(strings.NewReplacer("merge requests", "pr", "merge request", "pr", "pull request", "pr").Replace(spaced.String()))
}
