package guard

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/internal/text"
)

const (
	shells       = "sh bash zsh dash ksh ash fish su script pwsh powershell cmd"
	interpreters = "python node perl ruby php deno bun awk gawk lua"
	// wrappers run the command that follows their options.
	wrappers = "env sudo doas command builtin exec nohup nice ionice time timeout gtimeout stdbuf setsid chrt taskset caffeinate " +
		"unbuffer watch flock chronic busybox strace noglob nocorrect direnv " + runners
	// runners are wrappers whose arguments usually name a package, a script or a directory.
	runners = "npx uv poetry pipenv bundle mise pnpm yarn npm"
	// textOnlyPrograms treat their arguments as text.
	textOnlyPrograms = "echo printf grep egrep rg cat ls man which go make"
)

// RunCommand implements shell.Handler. It dispatches on the program that words[0] names.
func (a *analyzer) RunCommand(words []string, stdin string) {
	if len(words) == 0 || a.Denial != nil {
		return
	}
	switch name, args := shell.NormalizeProgram(words[0]), words[1:]; {
	case !shell.IsKnown(name):
		a.analyzeUnknownProgram(words, stdin)
	case strings.ContainsAny(name, "*?") || (len(name) > 2 && strings.Contains(name, "[")):
		a.analyzeUnknownProgram(words, stdin)
	case name == "git":
		a.shell.RunSubprocess(func() { a.analyzeGit(args, stdin) })
	case strings.HasPrefix(name, "git-"):
		a.analyzeGit(append([]string{name[len("git-"):]}, args...), stdin)
	case name == "sentinel":
		a.analyzeSentinel(args)
	case name == "go" && wordAt(args, 0) == "run" && strings.HasPrefix(shell.NormalizeProgram(wordAt(args, 1))+"@", "sentinel@"):
		a.analyzeSentinel(args[2:])
	case text.IsOneOf(name, "gh glab tea hub"):
		a.analyzeForgeClient(name, args, stdin)
	case text.IsOneOf(name, "curl wget http https xh"):
		a.analyzeHTTPClient(name, args, stdin)
	case name == "ssh-keygen":
		parsed := parseArguments(args, "-Y -n -f -O -I -s -C -N -t -b")
		namespace := parsed.optionValue("-n")
		if parsed.optionValue("-Y") == "sign" && (namespace == signing.Namespace || !shell.IsKnown(namespace)) {
			a.recordDenial(Signs, "ssh-keygen -Y sign -n", namespace)
		}
	case text.IsOneOf(name, shells):
		a.shell.RunSubprocess(func() { a.analyzeShellProgram(name, args, stdin) })
	case text.IsOneOf(name, wrappers):
		a.shell.RunNested(func() { a.analyzeWrapper(name, args, stdin) })
	case name == "xargs", name == "parallel":
		a.shell.RunNested(func() { a.analyzeXargs(args, stdin) })
	case name == "find":
		a.shell.RunNested(func() { a.analyzeFind(args) })
	case text.IsOneOf(strings.TrimRight(name, "0123456789."), interpreters):
		a.analyzeInlineCode(name, strings.Join(args, " ")+"\n"+stdin)
		a.analyzeFileCommand(name, args, stdin)
	default:
		a.analyzeBuiltin(name, args, stdin)
		a.analyzeFileCommand(name, args, stdin)
	}
}

func (a *analyzer) analyzeBuiltin(name string, args []string, stdin string) {
	switch name {
	case "cd", "pushd":
		if destination := wordAt(parseArguments(args, "").allOperands(), 0); destination == "" {
			a.shell.Dir = a.Home
		} else if destination == "-" {
			a.shell.Dir = a.Dir
		} else {
			a.shell.Dir = a.resolvePath(destination)
		}
	case "popd":
		a.shell.Dir = a.Dir
	case "eval":
		a.shell.RunScript(strings.Join(args, " "), stdin)
	case "trap":
		a.shell.RunSubprocess(func() { a.shell.RunScript(wordAt(parseArguments(args, "").allOperands(), 0), "") })
	case "source", ".":
		if text.IsOneOf(wordAt(args, 0), "/dev/stdin -") {
			a.shell.RunScript(stdin, "")
		} else if wordAt(args, 0) == shell.Computed {
			a.recordDenial(Undecided, name, shell.Computed)
		}
	case "printf":
		if wordAt(args, 0) == "-v" {
			a.shell.SetVariable(wordAt(args, 1), shell.Computed)
		}
	case "unset":
		a.UnsetVariables(args...)
	case "set":
		if parsed := parseArguments(args, "-o"); parsed.hasSeparator {
			a.shell.Params = parsed.trailingOperands
		}
	case "shift":
		a.shell.Params = wordsFrom(a.shell.Params, 1)
	case "read", "mapfile", "readarray":
		value := shell.Computed
		if stdin != "" && !strings.ContainsAny(strings.TrimSpace(stdin), " \n") {
			value = strings.TrimSpace(stdin)
		}
		for _, variable := range parseArguments(args, "-d -n -p -t -u").operands {
			a.shell.SetVariable(variable, value)
		}
	case "alias", "export":
		for _, arg := range args {
			if key, value, ok := strings.Cut(arg, "="); ok && name == "alias" {
				a.shell.RunScript(value, "")
				a.shell.DefineAlias(key, value)
			} else if ok {
				a.shell.SetVariable(key, value)
			}
		}
	}
}

func (a *analyzer) analyzeShellProgram(name string, args []string, stdin string) {
	for i, arg := range args {
		switch {
		case text.IsOneOf(name, "pwsh powershell cmd") && text.IsOneOf(strings.ToLower(arg), "-c -command /c"):
			a.shell.RunScript(strings.Join(args[i+1:], " "), stdin)
			return
		case arg == "--command", shell.IsOption(arg) && arg[1] != '-' && strings.Contains(arg, "c"):
			operands := args[i+1:]
			for shell.IsOption(wordAt(operands, 0)) || wordAt(operands, 0) == "pipefail" {
				operands = operands[1:]
			}
			a.shell.Params = wordsFrom(operands, 2)
			a.shell.RunScript(wordAt(operands, 0), stdin)
			return
		}
	}
	parsed := parseArguments(args, "-o -O --rcfile")
	if file := wordAt(parsed.allOperands(), 0); parsed.hasOption("-s") || file == "" || text.IsOneOf(file, "- /dev/stdin") {
		a.shell.RunScript(stdin, "")
	} else if file == shell.Computed {
		a.recordDenial(Undecided, name, file)
	}
}

// analyzeWrapper finds the command in the args of the wrapper name. A word after an option can be that option's value,
// so it is analysed as the command and the search continues.
func (a *analyzer) analyzeWrapper(name string, args []string, stdin string) {
	if name == "command" && text.IsOneOf(wordAt(args, 0), "-v -V") {
		return
	}
	dir, isFirstCandidate := a.shell.Dir, true
	for i, arg := range args {
		previous := wordAt(args, i-1)
		key, value, isAssignment := strings.Cut(arg, "=")
		switch {
		case name == "env" && a.analyzeEnvOption(previous, args[i:], stdin):
			continue
		case shell.IsOption(arg), text.IsOneOf(arg, "run exec x ."), arg == "", arg[0] >= '0' && arg[0] <= '9',
			name == "sudo" && text.IsOneOf(previous, "-u -g"):
			continue
		case name == "flock" && previous == "-c", name == "watch" && strings.Contains(arg, " "):
			a.shell.RunScript(arg, stdin)
			return
		case isAssignment && !strings.Contains(key, "/"):
			a.shell.SetVariable(key, value)
			continue
		}
		if !shell.MayBeAnyOption(arg) || i < len(args)-1 || (isFirstCandidate && !text.IsOneOf(name, runners)) {
			isUnnamedVariable := shell.MayBeAnyOption(arg) && !strings.HasPrefix(arg, programVariableMarker)
			isRunnerOptionValue := text.IsOneOf(name, runners) && shell.IsOption(previous) && isUnnamedVariable
			a.runSpeculatively(!isRunnerOptionValue, func() { a.RunCommand(args[i:], stdin) })
		}
		isKnownProgram := text.IsOneOf(shell.NormalizeProgram(arg), textOnlyPrograms+" git sentinel "+shells+" "+wrappers)
		mayBeOptionValue := shell.IsOption(previous) && previous != "--" && !isKnownProgram
		if !mayBeOptionValue && shell.IsKnown(arg) && (name != "flock" || !isFirstCandidate) {
			break
		}
		isFirstCandidate = false
		a.shell.CountWord(strings.Repeat(" ", len(args)))
	}
	if name == "env" {
		a.shell.Dir = dir
	}
}

// analyzeEnvOption analyses args[0], and reports whether it is an option of env with a value, or the value of the option previous.
func (a *analyzer) analyzeEnvOption(previous string, args []string, stdin string) bool {
	name, value := previous, args[0]
	if !text.IsOneOf(previous, "-u --unset -C --chdir -S --split-string") {
		parsed := parseArguments(args[:1], "-u -C -S")
		if args[0] == "-" || parsed.hasOption("-i --ignore-environment") {
			a.recordDenial(HidesAgent, "env", args[0])
		}
		if len(parsed.options) == 0 || parsed.options[len(parsed.options)-1].value == "" {
			return false
		}
		name, value = parsed.options[len(parsed.options)-1].name, parsed.options[len(parsed.options)-1].value
	}
	switch name {
	case "-u", "--unset":
		a.UnsetVariables(value)
	case "-C", "--chdir":
		a.shell.Dir = a.resolvePath(value)
	case "-S", "--split-string":
		a.shell.RunScript("env "+value+" "+shell.Join(args[1:]), stdin)
	}
	return true
}

func (a *analyzer) analyzeXargs(args []string, stdin string) {
	placeholder := "{}"
	for shell.IsOption(wordAt(args, 0)) {
		if attached, ok := strings.CutPrefix(args[0], "-I"); ok {
			placeholder = attached
			if placeholder == "" {
				placeholder = wordAt(args, 1)
			}
		}
		if text.IsOneOf(args[0], "-I -n -P -L -d -a -s -E -j") {
			args = args[1:]
		}
		args = wordsFrom(args, 1)
	}
	items := strings.Fields(stdin)
	if len(items) == 0 {
		items = []string{shell.Computed}
	}
	if placeholder != "" && strings.Contains(strings.Join(args, " "), placeholder) {
		a.runForEachItem(args, placeholder, items)
	} else if len(args) > 0 {
		a.RunCommand(slices.Concat(args, items), "")
	}
}

func (a *analyzer) runForEachItem(command []string, placeholder string, items []string) {
	for _, item := range items {
		words := slices.Clone(command)
		for i := range words {
			a.shell.CountWord(words[i])
			if a.Denial != nil {
				return
			}
			words[i] = strings.ReplaceAll(words[i], placeholder, item)
		}
		a.RunCommand(words, "")
	}
}

// analyzeInlineCode searches source, a program for the interpreter name, for keywords. It does not parse other languages.
func (a *analyzer) analyzeInlineCode(name, source string) {
	const bypassKeywords = "--no-veri hookspath commit+-n sentinel+approve sentinel+waive uninstall-hook pr+merge refs/notes/sentinel"
	joinedWords := strings.Join(strings.FieldsFunc(source, func(c rune) bool { return strings.ContainsRune(`"', `, c) }), "+")
	startsProcess := containsAnySubstring(source, "subprocess system exec spawn popen")
	writesFiles := containsAnySubstring(source, `write remove unlink rmtree rmsync rename chmod dump( 'w' "w"`)
	if (startsProcess && containsAnySubstring(joinedWords, bypassKeywords)) ||
		(writesFiles && containsAnySubstring(source, ".git/hooks .git/sentinel .git/config "+agentSettingsFiles)) {
		a.recordDenial(Undecided, name, "code that names the hooks or the records")
	}
}

const sentinelValueOptions = "-m --reason --message --reviewer --findings --base --format --key --branch"

func (a *analyzer) analyzeSentinel(args []string) {
	parsed := parseArguments(args, sentinelValueOptions)
	command, subcommand := wordAt(parsed.allOperands(), 0), wordAt(parsed.allOperands(), 1)
	switch {
	case parsed.hasOption("-h --help"):
	case !shell.IsKnown(command),
		text.IsOneOf(command, "agent run") && !shell.IsKnown(subcommand),
		text.IsOneOf(command, "mark init") && parsed.hasUnknownOption():
		a.recordDenial(Undecided, "sentinel", command, subcommand)
	case text.IsOneOf(command, "approve request-changes dismiss waive accept grant"), command == "approver" && subcommand != "list":
		a.recordDenial(Signs, "sentinel", command)
	case command == "run" && text.IsOneOf(subcommand, "accept waive release retry"):
		a.recordDenial(Signs, "sentinel run", subcommand)
	case parsed.hasOption("--key"):
		a.recordDenial(Signs, "sentinel", command, "--key")
	case command == "uninstall-hook":
		a.recordDenial(EditsHooks, "sentinel uninstall-hook")
	case command == "agent" && subcommand == "uninstall":
		a.recordDenial(EditsGuard, "sentinel agent uninstall")
	case command == "request-review" && subcommand != "" && shell.IsKnown(subcommand):
		a.recordTask(subcommand, false)
	case command == "run" && subcommand == "start" && !parsed.hasOption("--dry-run"):
		a.recordTask(parsed.optionValue("--branch"), false)
	}
}
