package suite

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// invocation is one call of a test tool. Each element of its fields is shell text.
type invocation struct {
	// buildSteps are the commands that must succeed first.
	buildSteps  []string
	assignments []string
	// wrapper is the program that preceded the tool, such as nyc, and wrapperOptions are its options that select or load files.
	wrapper        string
	wrapperOptions []string
	// command starts the tool, and arguments follow it.
	command, arguments []string
}

// formatPlainCommand returns the command line that a user would type.
func (i invocation) formatPlainCommand(rules *tools.TestDetection) string {
	words := slices.Concat(i.assignments, i.command, strings.Fields(rules.Arguments), i.arguments)
	return strings.Join(append(slices.Clone(i.buildSteps), strings.Join(words, " ")), " && ")
}

// formatScript returns the script that runs the tests with a reporter that names each test, and with coverage unless that is nil.
func (i invocation) formatScript(rules *tools.TestDetection, coverage *tools.TestCoverage) string {
	lines := []string{"exec 2>&1"} // cargo prints the targets to stderr, and their tests to stdout.
	for _, step := range i.buildSteps {
		lines = append(lines, step+" || exit")
	}
	for _, assignment := range slices.Concat(rules.Environment, i.assignments) {
		lines = append(lines, "export "+assignment)
	}
	template, coverageArguments := "{command}", ""
	if coverage != nil {
		coverageArguments = coverage.Arguments
		if coverage.Run != "" {
			template = coverage.Run
		}
	}
	command := slices.Concat(i.command, []string{rules.Arguments, coverageArguments, rules.ReporterArguments}, i.arguments)
	replacer := strings.NewReplacer("{command}", strings.Join(command, " "), "{options}", strings.Join(i.wrapperOptions, " "))
	return strings.Join(append(lines, replacer.Replace(template)), "\n")
}

// packageScripts is the scripts object of a package.json.
type packageScripts map[string]string

func readPackageScripts(files git.Files, directory string) packageScripts {
	var manifest struct {
		Scripts packageScripts `json:"scripts"`
	}
	content, _ := files.Read(path.Join(directory, "package.json")) // A missing or invalid manifest has no scripts.
	_ = json.Unmarshal(content, &manifest)
	return manifest.Scripts
}

// scriptStep is a simple command, and whether it belongs to a script that builds the project.
type scriptStep struct {
	words   shell.Command
	isBuild bool
}

// expandSteps returns the simple commands of source, with each call of one of p replaced by that script's commands.
func (p packageScripts) expandSteps(source string, isBuild bool, depth int) []scriptStep {
	const maxDepth, maxSteps = 6, 100
	commands, ok := shell.SplitSequence(source)
	if !ok {
		if isBuild {
			return []scriptStep{{words: shell.Command{"sh", "-c", text.QuoteShellWord(source)}, isBuild: true}}
		}
		if depth == 0 { // A policy's command is only searched for a tool, and never run from these words.
			return []scriptStep{{words: strings.Fields(source)}}
		}
	}
	var steps []scriptStep
	for _, command := range commands {
		assignments, words := splitAssignments(command)
		names, arguments := p.findCalledScripts(words)
		if len(names) == 0 || depth >= maxDepth || len(steps) > maxSteps {
			isCompiler := len(words) > 0 && words[0] == "tsc" && !slices.Contains(words, "--noEmit")
			steps = append(steps, scriptStep{words: command, isBuild: isBuild || isCompiler})
			continue
		}
		for _, name := range names {
			buildsProject := isBuild || regexp.MustCompile(`^(build|compile|generate)\b`).MatchString(name)
			steps = append(steps, p.expandSteps(p["pre"+name], buildsProject, depth+1)...)
			for _, step := range p.expandSteps(strings.TrimSpace(p[name]+" "+strings.Join(arguments, " ")), buildsProject, depth+1) {
				step.words = slices.Concat(assignments, step.words)
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// findCalledScripts returns the names of the scripts that words runs through a package manager, and the arguments that it passes to them.
func (p packageScripts) findCalledScripts(words []string) (names, arguments []string) {
	if len(words) > 1 && text.IsOneOf(words[0], "run-s run-p npm-run-all") {
		return slices.DeleteFunc(slices.Clone(words[1:]), func(name string) bool { return p[name] == "" }), nil
	}
	if len(words) < 2 || !text.IsOneOf(words[0], "npm pnpm yarn") {
		return nil, nil
	}
	for index, word := range words[1:] {
		if p[word] != "" {
			isSeparator := func(argument string) bool { return text.IsOneOf(argument, "-- -s --silent") }
			return []string{word}, slices.DeleteFunc(slices.Clone(words[index+2:]), isSeparator)
		}
		if !text.IsOneOf(word, "run run-script -s --silent") {
			break
		}
	}
	return nil, nil
}

// splitAssignments separates the variable assignments at the start of command, with or without env or cross-env, from the other words.
func splitAssignments(command []string) (assignments, words []string) {
	for index, word := range command {
		switch {
		case strings.Contains(word, "=") && !strings.HasPrefix(word, "-"):
			assignments = append(assignments, word)
		case !text.IsOneOf(word, "env cross-env"):
			return assignments, command[index:]
		}
	}
	return assignments, nil
}

// findInvocations returns the calls of spec's tool in source, which may run scripts. Steps that neither build nor test are omitted.
func findInvocations(spec *tools.Spec, scripts packageScripts, source string) []invocation {
	var invocations []invocation
	var buildSteps []string
	for _, step := range scripts.expandSteps(source, false, 0) {
		if call, ok := parseInvocation(spec, step.words); ok {
			call.buildSteps = slices.Clone(buildSteps)
			invocations = append(invocations, call)
		} else if step.isBuild || (len(step.words) > 0 && text.IsOneOf(step.words[0], "cd export")) {
			buildSteps = append(buildSteps, step.words.String())
		}
	}
	return invocations
}

// parseInvocation reports whether step starts spec's tool. It removes a coverage wrapper, and the arguments that Sentinel sets itself.
func parseInvocation(spec *tools.Spec, step []string) (invocation, bool) {
	const launchers = "npx pnpm yarn node dotenv c8 nyc uv poetry pipenv python python3 coverage"
	assignments, words := splitAssignments(step)
	toolWords := strings.Fields(spec.Test.Command)
	start := slices.IndexFunc(words, func(word string) bool {
		name := strings.TrimLeft(strings.TrimSuffix(path.Base(word), ".js"), "_")
		return name == toolWords[0] || slices.Contains(spec.Test.Aliases, name)
	})
	if start < 0 || (start > 0 && !text.IsOneOf(path.Base(words[0]), launchers)) {
		return invocation{}, false
	}
	end := start
	if len(toolWords) > 1 {
		offset := slices.Index(words[start:], toolWords[1])
		if offset < 0 {
			return invocation{}, false
		}
		end += offset
	}
	call := invocation{assignments: assignments, command: words[:end+1]}
	if start > 0 && text.IsOneOf(words[0], "npx pnpm yarn c8 nyc") {
		call.command = words[start : end+1]
		call.wrapper = words[0]
		optionPattern := regexp.MustCompile(` (--include|--exclude|--require|--extension|-[nxie])[ =]\S+`)
		call.wrapperOptions = optionPattern.FindAllString(" "+strings.Join(words[:start], " "), -1)
	}
	if replaced := spec.Test.Detect.ReplacedArguments; replaced != "" {
		pattern := regexp.MustCompile(` (?:` + replaced + `) `)
		removeArguments := func(words []string) []string {
			line := " " + strings.Join(words, " ") + " "
			for pattern.MatchString(line) {
				line = pattern.ReplaceAllString(line, " ")
			}
			return slices.DeleteFunc([]string{strings.TrimSpace(line)}, func(word string) bool { return word == "" })
		}
		call.command = removeArguments(call.command)
		call.arguments = removeArguments(words[end+1:])
	}
	return call, true
}
