package guard

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// gitCommands are git's common built-in commands, which an alias cannot override.
const gitCommands = "add am apply archive bisect blame branch bundle cat-file check-attr check-ignore checkout cherry cherry-pick " +
	"clean clone commit commit-tree config count-objects describe diff diff-files diff-index diff-tree fast-import " +
	"fetch for-each-ref format-patch fsck gc grep hash-object help init lfs log ls-files ls-remote ls-tree merge " +
	"merge-base merge-tree mv name-rev notes pull push range-diff read-tree rebase reflog remote reset restore " +
	"rev-list rev-parse revert rm send-pack shortlog show show-ref sparse-checkout stash status submodule switch " +
	"symbolic-ref tag update-index update-ref var version worktree write-tree"

// gitValueOptions are the options before git's command that take a value.
const gitValueOptions = "-C -c --config-env --git-dir --work-tree --namespace --attr-source"

func (a *analyzer) analyzeGit(args []string, stdin string) {
	for shell.IsOption(wordAt(args, 0)) {
		name, value, attached := strings.Cut(args[0], "=")
		if !attached && text.IsOneOf(name, gitValueOptions) {
			args = args[1:]
			value = wordAt(args, 0)
		}
		key, newValue, _ := strings.Cut(value, "=")
		switch {
		case name == "-C":
			a.shell.Dir = a.resolvePath(value)
		case name == "-c":
			a.analyzeGitSetting(SkipsHooks, key, newValue)
		case name == "--config-env":
			a.analyzeGitSetting(SkipsHooks, key, shell.Computed)
		case !shell.IsKnown(name):
			a.recordDenial(Undecided, "git", name)
		}
		args = wordsFrom(args, 1)
	}
	if len(args) > 0 && wordAt(args, 1) != "--help" && wordAt(args, 1) != "-h" {
		a.analyzeGitCommand(args[0], args[1:], stdin)
	}
}

func (a *analyzer) analyzeGitCommand(command string, args []string, stdin string) {
	switch command {
	case "commit":
		a.analyzeCommit(args)
	case "push":
		a.analyzePush(args)
	case "merge", "pull", "rebase", "am":
		parsed := parseArguments(args, "-m -F -s -X -x -S? --message --file --exec --onto")
		if hasNoVerify(parsed) || (command == "am" && parsed.hasOption("-n")) {
			a.recordDenial(SkipsHooks, "git", command, "--no-verify")
		} else if a.distrustsVariables && slices.ContainsFunc(parsed.operands, shell.MayBeAnyOption) {
			a.recordDenial(Undecided, "git", command, shell.Computed)
		}
		for _, script := range parsed.optionValues("-x --exec") {
			a.shell.RunScript(script, "")
		}
	case "send-pack", "http-push", "receive-pack", "remote-http", "remote-https":
		a.recordDenial(SkipsHooks, "git", command)
	case "config":
		a.analyzeGitConfig(args)
	case "submodule", "bisect":
		if i := slices.IndexFunc(args, func(arg string) bool { return text.IsOneOf(arg, "foreach run") }); i >= 0 {
			words := slices.DeleteFunc(slices.Clone(args[i+1:]), func(arg string) bool { return arg == "--recursive" })
			a.shell.RunScript(strings.Join(words, " "), "")
		}
	case "notes", "update-ref", "symbolic-ref", "fetch", "fast-import":
		a.analyzeRefUpdate(command, args, stdin)
	case "rm", "mv":
		a.analyzeFileCommand(command, args, "")
	case "apply":
		a.WriteFiles(listPatchedFiles(stdin)...)
	case "restore":
		if parsed := parseArguments(args, "-s --source"); !parsed.hasOption("-S --staged") || parsed.hasOption("-W --worktree") {
			a.WriteFiles(parsed.allOperands()...)
		}
	case "checkout", "switch", "branch", "worktree", "stash":
		a.analyzeBranchCommand(command, args)
	default:
		a.analyzeGitAlias(command, args, stdin)
	}
}

func hasNoVerify(parsed arguments) bool { return parsed.hasAbbreviation("--no-verify", "--no-v") }

func (a *analyzer) analyzeCommit(args []string) {
	parsed := parseArguments(args, "-m -F -C -c -t -S? -u? --message --file --author --date --reuse-message "+
		"--reedit-message --fixup --squash --template --cleanup --trailer --pathspec-from-file")
	switch {
	case hasNoVerify(parsed):
		a.recordDenial(SkipsHooks, "git commit --no-verify")
	case parsed.hasOption("-n"):
		a.recordDenial(SkipsHooks, "git commit -n")
	case parsed.hasUnknownOption() || slices.ContainsFunc(parsed.operands, shell.MayBeAnyOption):
		a.recordDenial(Undecided, "git commit", shell.Computed)
	}
}

func (a *analyzer) analyzePush(args []string) {
	parsed := parseArguments(args, "-o --push-option --repo --receive-pack --exec")
	// Two operands from inherited variables are accepted as the remote and the branch.
	isRemoteAndBranch := !a.distrustsVariables && len(parsed.operands) == 2 && !text.IsOneOf(parsed.operands[1], "origin upstream") &&
		!strings.HasPrefix(parsed.operands[0], shell.Computed) && !strings.HasPrefix(parsed.operands[1], shell.Computed)
	switch options := strings.Join(parsed.optionValues("-o --push-option"), " "); {
	case hasNoVerify(parsed):
		a.recordDenial(SkipsHooks, "git push --no-verify")
	case parsed.hasUnknownOption() || (slices.ContainsFunc(parsed.operands, shell.MayBeAnyOption) && !isRemoteAndBranch):
		a.recordDenial(Undecided, "git push", shell.Computed)
	case parsed.hasOption("-n --dry-run"):
	case parsed.hasAbbreviation("--mirror", "--m") || slices.ContainsFunc(wordsFrom(parsed.allOperands(), 1), updatesRecordsRef):
		a.recordDenial(EditsRecords, "a push to", policies.DefaultRecordsRef)
	case containsAnySubstring(options, "auto_merge merge_when_pipeline_succeeds"):
		a.recordDenial(Merges, "git push -o", options)
	case containsAnySubstring(options, "merge_request.create"):
		head, _, _ := strings.Cut(strings.TrimPrefix(wordAt(parsed.allOperands(), 1), "+"), ":")
		a.recordPullRequest(head, "")
	}
}

// matchesRecordsRef reports whether ref, which can be a pattern, includes the records ref.
func matchesRecordsRef(ref string) bool {
	const recordsRef = policies.DefaultRecordsRef
	if ref == recordsRef || ref == strings.TrimPrefix(recordsRef, "refs/") || ref == "sentinel" {
		return true
	}
	if prefix, _, isPattern := strings.Cut(ref, "*"); isPattern && prefix != "" && strings.HasPrefix(recordsRef, prefix) {
		return true
	}
	return strings.HasPrefix(ref, "refs/notes/") && !shell.IsKnown(ref)
}

// updatesRecordsRef reports whether the destination of refspec matches the records ref. The short name "sentinel" is a branch there.
func updatesRecordsRef(refspec string) bool {
	ref := strings.TrimPrefix(refspec[strings.LastIndex(refspec, ":")+1:], "+")
	return ref != "sentinel" && matchesRecordsRef(ref)
}

func (a *analyzer) analyzeRefUpdate(command string, args []string, stdin string) {
	parsed := parseArguments(args, "--ref -m -F -C -c")
	var editsRecords bool
	switch command {
	case "notes":
		notesRef := parsed.optionValue("--ref")
		isWrite := len(parsed.operands) > 0 && !text.IsOneOf(parsed.operands[0], "list show get-ref")
		editsRecords = isWrite && (matchesRecordsRef(notesRef) || !shell.IsKnown(notesRef))
	case "fetch":
		fetchesIntoRecords := func(refspec string) bool { return strings.Contains(refspec, ":") && updatesRecordsRef(refspec) }
		editsRecords = slices.ContainsFunc(parsed.allOperands(), fetchesIntoRecords)
	default:
		editsRecords = slices.ContainsFunc(slices.Concat(parsed.allOperands(), strings.Fields(stdin)), updatesRecordsRef)
		if !editsRecords && (shell.MayBeAnyOption(wordAt(parsed.allOperands(), 0)) || strings.Contains(stdin, shell.Computed)) {
			a.recordDenial(Undecided, "git", command, shell.Computed)
		}
	}
	if editsRecords {
		a.recordDenial(EditsRecords, "git", command, "on", policies.DefaultRecordsRef)
	}
}

func (a *analyzer) analyzeGitConfig(args []string) {
	parsed := parseArguments(args, "-f --file --blob --type --default --comment --value --url")
	operands, verb := parsed.allOperands(), ""
	if text.IsOneOf(wordAt(operands, 0), "get list set unset edit remove-section rename-section") {
		verb, operands = operands[0], operands[1:]
	}
	key := wordAt(operands, 0)
	switch {
	case text.IsOneOf(verb, "get list"),
		parsed.hasOption("-l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool"):
	case verb == "edit" || parsed.hasOption("-e") || parsed.hasAbbreviation("--edit", "--ed"):
		a.recordDenial(EditsHooks, "git config --edit")
	case strings.HasSuffix(verb, "-section"),
		parsed.hasAbbreviation("--remove-section", "--rem"),
		parsed.hasAbbreviation("--rename-section", "--ren"):
		for _, section := range operands {
			a.analyzeGitSetting(EditsHooks, section+".hooksPath", "")
		}
	case verb != "" || len(operands) > 1 || parsed.hasAbbreviation("--unset-all", "--un"):
		a.analyzeGitSetting(EditsHooks, key, wordAt(operands, 1))
	}
}

// analyzeGitSetting analyses setting the git configuration key to value. A key that affects the hooks is denied with rule.
func (a *analyzer) analyzeGitSetting(rule Rule, key, value string) {
	section, name, _ := strings.Cut(strings.ToLower(key), ".")
	switch {
	case section == "core" && name == "hookspath", text.IsOneOf(section, "hook include includeif"):
		a.recordDenial(rule, "setting", key)
	case !shell.IsKnown(section), section == "core" && !shell.IsKnown(name), section == "alias" && !shell.IsKnown(name+value):
		a.recordDenial(Undecided, "setting", key)
	case section == "core" && name == "notesref" && matchesRecordsRef(value),
		section == "remote" && (strings.HasSuffix(name, ".push") || strings.HasSuffix(name, ".fetch")) && updatesRecordsRef(value):
		a.recordDenial(EditsRecords, "setting", key)
	case section == "alias":
		// The definition is analysed for denials only: it opens no pull request and starts no task.
		pullRequests, tasks, branch := a.PullRequests, a.Tasks, a.currentBranch
		a.expandAlias(value, nil, "")
		a.gitAliases[name] = value
		a.PullRequests, a.Tasks, a.currentBranch = pullRequests, tasks, branch
	}
}

func (a *analyzer) analyzeGitAlias(name string, args []string, stdin string) {
	if text.IsOneOf(name, gitCommands) {
		return
	}
	value, ok := a.gitAliases[strings.ToLower(name)]
	var err error
	if !ok && shell.IsKnown(name) && a.Denial == nil {
		value, err = a.LookupAlias(a.resolveWorkingDir(), name)
		a.gitAliases[strings.ToLower(name)] = value
	}
	if err != nil || !shell.IsKnown(name) {
		a.recordDenial(Undecided, "git", name)
	} else if value != "" {
		a.expandAlias(value, args, stdin)
	}
}

func (a *analyzer) expandAlias(value string, args []string, stdin string) {
	script, isShell := strings.CutPrefix(value, "!")
	if !isShell {
		script = "git " + value
	}
	a.shell.RunSubprocess(func() {
		a.shell.Params = append([]string{}, args...)
		a.shell.RunScript(script+" "+shell.Join(args), stdin)
	})
}

// analyzeBranchCommand records a task for each command that switches from the current branch or creates another.
func (a *analyzer) analyzeBranchCommand(command string, args []string) {
	switch command {
	case "checkout", "switch":
		parsed := parseArguments(args, "-b -B -c -C --orphan --create --force-create --conflict")
		newBranch := parsed.optionValue("-b -B -c -C --orphan --create --force-create")
		hasPaths := len(parsed.trailingOperands) > 0 || len(parsed.operands) > 1
		switch {
		case newBranch != "":
			a.recordTask(newBranch, false)
			a.currentBranch = newBranch
		case command == "checkout" && (hasPaths || parsed.hasOption("-p --patch --ours --theirs")):
			a.WriteFiles(parsed.allOperands()...)
		case parsed.hasOption("-d --detach"):
			a.recordTask("", false)
		case len(parsed.allOperands()) > 0:
			a.WriteFiles(parsed.allOperands()...)
			a.recordTask(parsed.allOperands()[0], command == "checkout")
			if command == "switch" || !a.pathExists(parsed.allOperands()[0]) {
				a.currentBranch = parsed.allOperands()[0]
			}
		}
	case "branch":
		parsed := parseArguments(args, "-u --set-upstream-to --sort --format")
		if len(parsed.allOperands()) > 0 && !parsed.hasOption("-d -D --delete -l --list -a --all -r --remotes -v -u "+
			"--set-upstream-to --unset-upstream --contains --no-contains --merged --no-merged --points-at --edit-description") {
			a.recordTask("", false)
		}
	default:
		if text.IsOneOf(command+"-"+wordAt(args, 0), "worktree-add stash-branch") {
			a.recordTask("", false)
		}
	}
}
