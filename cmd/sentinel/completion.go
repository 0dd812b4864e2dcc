package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sentinel-gate/sentinel/hooks/agent/settings"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/policies"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return "Examples, for your shell's start-up file:\n\n" +
		"  eval \"$(sentinel completion bash)\"\n  eval \"$(sentinel completion zsh)\"\n  sentinel completion fish | source"
}

// Run prints a script that calls `sentinel complete`, and falls back to file names if that prints no candidate.
func (c *completionCmd) Run(a *app) error {
	_, err := fmt.Fprint(a.stdout, map[string]string{
		"bash": `_sentinel() {
	local word quote
	case ${COMP_WORDS[COMP_CWORD]} in
	\'*) quote="s/'/'\\\\''/g" ;;
	\"*) quote='s/[$"` + "`" + `]/\\&/g' ;;
	*) quote='s|[^[:alnum:]_./=+@-]|\\&|g' ;;
	esac
	COMPREPLY=()
	while IFS= read -r word; do
		COMPREPLY+=("$word")
	done < <(sentinel complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" | sed "$quote")
}
complete -o default -F _sentinel sentinel
`,
		"zsh": `_sentinel() {
	local -a candidates=(${(f)"$(sentinel complete -- "${(@)words[2,CURRENT]}")"})
	if (( $#candidates )); then compadd -a candidates; else compset -P 1 '--*='; _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }
compdef _sentinel sentinel
`,
		"fish": `function __sentinel
	set -l word (commandline -ct)
	set -l before (commandline -opc)
	set -e before[1]
	# Fish offers files for a command that it does not know.
	sentinel complete -- $before "$word" | string match -r '.+'; or complete -C"__sentinel_files $word"
end
complete -c sentinel -f -a '(__sentinel)'
`,
	}[c.Shell])
	return err
}

type completeCmd struct {
	Words []string `arg:"" optional:"" help:"The words so far; the last is the one to complete."`
}

func (*completeCmd) Help() string {
	return "The completion scripts call this.\n\nExample:\n\n  sentinel complete -- check --st"
}

func (c *completeCmd) Run(a *app) error {
	parser, err := newParser(a, listCommands())
	if err != nil || len(c.Words) == 0 {
		return err
	}
	// The last word still has its quotes and escapes, and bash splits --flag=value into three words.
	word := strings.TrimLeft(strings.ReplaceAll(c.Words[len(c.Words)-1], `\`, ""), `"'=`)
	previousWords := slices.DeleteFunc(c.Words[:len(c.Words)-1], func(typed string) bool { return typed == "=" })
	flagPrefix := ""
	if flag, value, attached := strings.Cut(word, "="); attached && strings.HasPrefix(flag, "--") {
		previousWords = append(previousWords, flag)
		flagPrefix, word = flag+"=", value
	}
	for _, candidate := range listCompletions(a, parser.Model.Node, previousWords, word) {
		if strings.HasPrefix(candidate, word) {
			a.printLine("%s", flagPrefix+candidate)
		}
	}
	return nil
}

func listCompletions(a *app, node *kong.Node, previousWords []string, word string) (candidates []string) {
	for _, typed := range previousWords {
		if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == typed }); i >= 0 {
			node = node.Children[i]
		}
	}
	flags := node.Flags
	if node.DefaultCmd != nil {
		flags = slices.Concat(flags, node.DefaultCmd.Flags)
	}
	for _, flag := range flags {
		spellings := []string{"--" + flag.Name, "-" + string(flag.Short)}
		if len(previousWords) > 0 && !flag.IsBool() && slices.Contains(spellings, previousWords[len(previousWords)-1]) {
			return listValueCompletions(a, flag.Value, flag.PlaceHolder == "REF" || flag.Name == "base" || flag.Name == "branch")
		}
		if strings.HasPrefix(word, "-") && !flag.Hidden {
			candidates = append(candidates, "--"+flag.Name)
		}
	}
	for _, child := range node.Children {
		if !child.Hidden {
			candidates = append(candidates, child.Name)
		}
	}
	for _, argument := range node.Positional {
		candidates = append(candidates, listValueCompletions(a, argument, argument.Name == "branch" && !strings.HasPrefix(word, "-"))...)
	}
	return candidates
}

func listValueCompletions(a *app, value *kong.Value, acceptsBranch bool) []string {
	if value.Enum != "" {
		return slices.DeleteFunc(value.EnumSlice(), func(s string) bool { return s == "" })
	}
	switch value.Name {
	case "agent":
		var names []string
		for _, agent := range settings.ListAgents() {
			names = append(names, agent.Name)
		}
		return names
	case "only", "check":
		return evaluation.ListCheckNames(policies.Default())
	}
	if !acceptsBranch {
		return nil
	}
	repo, err := a.getRepo()
	if err != nil {
		return nil
	}
	// On an error there are no candidates to complete.
	localBranches, _ := remote.NewLocalView(repo).ListBranches(a.ctx)
	remoteBranches, _ := remote.NewOfflineView(repo, remote.DefaultName(repo)).ListBranches(a.ctx)
	return slices.Compact(slices.Sorted(slices.Values(append(localBranches, remoteBranches...))))
}
