package guard

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

func (a *analyzer) analyzeForgeClient(name string, args []string, stdin string) {
	parsed := parseArguments(args, "-R --repo --hostname --login -t --title --body --description -F --body-file -H --head -B --base "+
		"--source-branch --target-branch -b"+map[string]string{"glab": " -s -d", "tea": " -r -l -d"}[name])
	group, verb := wordAt(parsed.operands, 0), wordAt(parsed.operands, 1)
	isPullRequestGroup := text.IsOneOf(group, "pr mr pull pulls")
	switch {
	case parsed.hasOption("--help"):
	case group == "api":
		a.analyzeAPICommand(args, stdin)
	case shell.MayBeAnyOption(group), isPullRequestGroup && shell.MayBeAnyOption(verb):
		a.recordDenial(Undecided, name, group, verb)
	case group == "alias" && verb == "set":
		if script, isShell := strings.CutPrefix(wordAt(parsed.operands, 3), "!"); isShell || parsed.hasOption("-s --shell") {
			a.shell.RunScript(script, "")
		} else {
			a.shell.RunScript(name+" "+script, "")
		}
	case isPullRequestGroup && text.IsOneOf(verb, "merge accept m") && !parsed.hasOption("--disable-auto"),
		isPullRequestGroup && parsed.hasOption("--auto-merge"):
		a.recordDenial(Merges, name, group, verb)
	case isPullRequestGroup && (text.IsOneOf(verb, "approve lgtm a") || verb == "review" && parsed.hasOption("-a --approve")):
		a.recordDenial(Signs, name, group, verb)
	case isPullRequestGroup && text.IsOneOf(verb, "create new c"), name == "hub" && group == "pull-request":
		head, base := parsed.optionValue("-H --head"), parsed.optionValue("-B --base")
		if name == "glab" {
			head, base = parsed.optionValue("-s --source-branch"), parsed.optionValue("-b --target-branch")
		} else if name != "gh" {
			base = parsed.optionValue("-b --base")
		}
		a.recordPullRequest(trimOwner(head), base)
	case isPullRequestGroup && text.IsOneOf(verb, "checkout co"), group == "co":
		a.recordTask("", false)
	}
}

func trimOwner(head string) string { return head[strings.LastIndex(head, ":")+1:] }

// analyzeAPICommand analyses the "api" subcommand of a forge client.
func (a *analyzer) analyzeAPICommand(args []string, stdin string) {
	const bodyOptions = "-f -F --field --raw-field --input -d --data"
	parsed := parseArguments(args, "-X --method -H --header -q --jq -t --template "+bodyOptions)
	a.analyzeAPIRequest(parsed.optionValue("-X --method"), wordAt(parsed.operands, 1), parsed.optionValues(bodyOptions), stdin)
}

func (a *analyzer) analyzeHTTPClient(name string, args []string, stdin string) {
	const dataOptions = "-d --data --data-raw --data-binary --data-urlencode --json -F --form --post-data --body-data"
	valueOptions := "-X --request --method -H --header -u -o --output -w -A " + dataOptions
	if name == "wget" {
		valueOptions += " -O"
	}
	parsed := parseArguments(args, valueOptions)
	a.WriteFiles(parsed.optionValues("-o --output -O")...)
	method := parsed.optionValue("-X --request --method")
	for _, operand := range parsed.operands {
		if text.IsOneOf(operand, "PUT POST PATCH DELETE") {
			method = operand
		} else if containsAnySubstring(operand, "/repos/ /projects/ /graphql") {
			a.analyzeAPIRequest(method, operand, parsed.optionValues(dataOptions), stdin)
		}
	}
}

// analyzeAPIRequest analyses an HTTP request to a forge's API. An empty method is GET, or POST if there is a body.
func (a *analyzer) analyzeAPIRequest(method, address string, body []string, stdin string) {
	const mergeMutations = "mergepullrequest enablepullrequestautomerge enqueuepullrequest mergebranch mergerequestaccept createcommitonbranch"
	if strings.EqualFold(method, "GET") || (method == "" && len(body) == 0) {
		return
	}
	address, query, _ := strings.Cut(address, "?")
	segments := strings.Split(strings.Trim(address, "/"), "/")
	endpoint := segments[len(segments)-1]
	content := strings.Join(append(body, query, stdin), " ")
	switch {
	case endpoint == "graphql" && containsAnySubstring(content, mergeMutations),
		text.IsOneOf(endpoint, "merge merges merge-async"),
		slices.Contains(segments, "contents"),
		containsAnySubstring(address, "/git/refs/heads/ /repository/files/") && !strings.EqualFold(method, "DELETE"):
		a.recordDenial(Merges, "a call to", address)
	case endpoint == "approve" && slices.Contains(segments, "merge_requests"),
		endpoint == "reviews" && strings.Contains(content, "APPROVE"):
		a.recordDenial(Signs, "a call to", address)
	case strings.Contains(address+content, strings.TrimPrefix(policies.DefaultRecordsRef, "refs/")) && slices.Contains(segments, "refs"):
		a.recordDenial(EditsRecords, "a call to", address)
	case text.IsOneOf(endpoint, "pulls merge_requests"),
		endpoint == "graphql" && containsAnySubstring(content, "createpullrequest( mergerequestcreate"):
		head := findField(content, "head source_branch headRefName sourceBranch")
		base := findField(content, "base target_branch baseRefName targetBranch")
		a.recordPullRequest(trimOwner(head), base)
	case shell.MayBeAnyOption(endpoint) && (len(segments) == 1 || text.IsOneOf(wordAt(segments, len(segments)-3), "pulls merge_requests")):
		a.recordDenial(Undecided, "a call to", address)
	}
}

// findField returns the value of the first of the space-separated names that content has as a form field, query parameter or JSON key.
func findField(content, names string) string {
	for name := range strings.FieldsSeq(names) {
		for _, prefix := range []string{" " + name + "=", "&" + name + "=", `"` + name + `":`, name + `: "`} {
			if _, rest, ok := strings.Cut(" "+content, prefix); ok {
				return wordAt(strings.FieldsFunc(rest, func(c rune) bool { return strings.ContainsRune("\" ,&}\n", c) }), 0)
			}
		}
	}
	return ""
}
