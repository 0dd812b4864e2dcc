package setup

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// command is the YAML form of an entry in the policy's commands.
type command struct {
	Name    string   `yaml:"name"`
	Run     string   `yaml:"run"`
	Fix     string   `yaml:"fix,omitempty"`
	Paths   []string `yaml:"paths,flow,omitempty"`
	Exclude []string `yaml:"exclude,flow,omitempty"`
	Dir     string   `yaml:"dir,omitempty"`
	Stages  []string `yaml:"stages,flow,omitempty"`
	Timeout string   `yaml:"timeout,omitempty"`
}

// resolvePackageScript returns the package.json script in dir that step runs, with step's arguments appended, or "".
func (d *draft) resolvePackageScript(dir string, step shell.Command) string {
	program, argsIndex := step.FindProgram()
	if argsIndex == 0 || !text.IsOneOf(step[0], "npm pnpm yarn bun") || slices.Contains(step[:argsIndex], "exec") {
		return ""
	}
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(d.readText(path.Join(dir, "package.json"))), &manifest) // a missing manifest has no scripts
	body := cmp.Or(manifest.Scripts[step[argsIndex-1]], manifest.Scripts[program])
	if body == "" {
		return ""
	}
	args := slices.DeleteFunc(slices.Clone(step[argsIndex:]), func(arg string) bool { return arg == "--" })
	return strings.Join(append([]string{body}, args...), " ")
}

// listStages returns the policy stages for the git hook, or nil if it has none. A pre-commit job also runs at push,
// which is the stage of check and ci, and which covers a commit that was made without the hook.
func listStages(hook string) []string {
	if isWorkingTreeHook(hook) {
		return []string{hook}
	}
	return map[string][]string{"pre-commit": {"commit", "push"}, "pre-push": {"push"}, "commit-msg": {"commit-msg"}}[hook]
}

func isWorkingTreeHook(hook string) bool {
	return slices.Contains(policies.WorkingTreeStages, policies.Stage(hook))
}

// importWorkingTreeJob adds j unchanged as the command c, since it still runs in the working tree with git's arguments.
func (d *draft) importWorkingTreeJob(j job, c command) {
	c.Run = strings.TrimSpace(j.run)
	if err := d.addCommand(j, &c); err != nil {
		d.recordSkipped(j, "%v", err)
		return
	}
	d.recordImported(j, "the command %s", c.Name)
}

// importJob maps each step of j to a built-in check or to a policy command, and records the outcome.
func (d *draft) importJob(j job) {
	c := command{Paths: j.paths, Exclude: j.exclude, Stages: listStages(j.hook)}
	if c.Stages == nil {
		d.recordSkipped(j, "Sentinel has no %s stage", j.hook)
		return
	}
	if timeout, err := time.ParseDuration(j.timeout); err == nil && timeout > 0 {
		c.Timeout = policies.Duration(timeout).String()
	}
	if isWorkingTreeHook(j.hook) {
		d.importWorkingTreeJob(j, c)
		return
	}
	var results, remainingSteps []string
	steps, isSequence := shell.SplitSequence(j.run)
	needsCommand := !isSequence
	if !isSequence {
		remainingSteps = []string{strings.TrimSpace(j.run)}
	}
	for _, step := range d.expandPackageScripts(j.dir, steps, 0) {
		switch r := d.findReplacement(slices.Concat(formatAssignments(j.env), step)); {
		case r.name != "":
			results = append(results, d.adoptReplacement(r))
			for _, word := range r.droppedWords {
				name, _, _ := strings.Cut(word, "=")
				j.caveats = append(j.caveats, "without "+name)
			}
		case len(remainingSteps) == 0 && d.isSuite(j, step): // an earlier step may build what the tests need
			results = append(results, describeCheck("coverage"))
			d.suite.adopted = true
		case isStagingCommand(step):
			if !strings.Contains(j.run, policies.FilesPlaceholder) {
				j.caveats = append(j.caveats, "the files that it generates are not staged")
			}
		default:
			remainingSteps = append(remainingSteps, step.String())
			j.rewritesFiles = j.rewritesFiles || rewritesFiles(step)
			if program, _ := step.FindProgram(); !text.IsOneOf(program, "cd echo printf") {
				c.Name = cmp.Or(c.Name, deriveCommandName(step))
				needsCommand = true
			}
		}
	}
	if needsCommand {
		c.Run = strings.Join(remainingSteps, " && ")
		if err := d.addCommand(j, &c); err != nil {
			d.recordSkipped(j, "%v", err)
		} else {
			results = append(results, "the command "+c.Name)
		}
	} else if len(results) == 0 {
		d.recordSkipped(j, "it checks nothing")
	}
	if len(results) > 0 {
		d.recordImported(j, "%s", strings.Join(slices.Compact(results), "; "))
	}
}

// isStagingCommand reports whether step is git add or git update-index.
func isStagingCommand(step shell.Command) bool {
	program, argsIndex := step.FindProgram()
	return program == "git" && argsIndex < len(step) && text.IsOneOf(step[argsIndex], "add update-index")
}

// expandPackageScripts replaces each of steps that runs a package.json script with the script's own steps,
// if one of those rewrites files, has a built-in replacement or cannot be imported.
func (d *draft) expandPackageScripts(dir string, steps []shell.Command, depth int) []shell.Command {
	const maxDepth = 4
	affectsImport := func(step shell.Command) bool {
		return rewritesFiles(step) || d.findReplacement(step).name != "" || checkImportable(step.String()) != nil
	}
	var expanded []shell.Command
	for _, step := range steps {
		assignments, words := splitAssignments(step)
		body := d.resolvePackageScript(dir, words)
		if body == "" || depth == maxDepth {
			expanded = append(expanded, step)
			continue
		}
		scriptSteps, isSequence := shell.SplitSequence(body)
		if isSequence {
			for i, scriptStep := range scriptSteps {
				scriptSteps[i] = slices.Concat(assignments, scriptStep)
			}
			scriptSteps = d.expandPackageScripts(dir, scriptSteps, depth+1)
		} else {
			scriptSteps = []shell.Command{{"(" + formatExports(assignments) + body + ")"}}
		}
		if slices.ContainsFunc(scriptSteps, affectsImport) {
			expanded = append(expanded, scriptSteps...)
		} else {
			expanded = append(expanded, step)
		}
	}
	return expanded
}

// addCommand completes c from j and adds it to the draft, or merges its stages into an identical command.
// It returns an error if c cannot be a policy command.
func (d *draft) addCommand(j job, c *command) error {
	if err := checkImportable(c.Run); err != nil && !isWorkingTreeHook(j.hook) {
		return err
	}
	exports, fixScript := formatExports(formatAssignments(j.env)), buildFixScript(c.Run)
	c.Run = exports + c.Run
	if dir := path.Clean(j.dir); dir != "." {
		c.Dir = dir
	}
	if j.hook == "commit-msg" {
		c.Run = strings.ReplaceAll(c.Run, policies.FilesPlaceholder, policies.MessagePlaceholder)
		c.Name, c.Paths, c.Exclude = "", nil, nil
	} else if j.rewritesFiles && !isWorkingTreeHook(j.hook) {
		c.Fix = exports + fixScript
	}
	isDuplicate := func(other command) bool {
		return other.Run == c.Run && other.Dir == c.Dir && slices.Equal(other.Paths, c.Paths) && slices.Equal(other.Exclude, c.Exclude) &&
			(other.Stages[0] == "commit-msg") == (j.hook == "commit-msg") && isWorkingTreeHook(other.Stages[0]) == isWorkingTreeHook(j.hook)
	}
	if i := slices.IndexFunc(d.commands, isDuplicate); i >= 0 {
		d.commands[i].Stages = slices.Compact(slices.Sorted(slices.Values(append(d.commands[i].Stages, c.Stages...))))
		c.Name = d.commands[i].Name
		return nil
	}
	baseName := makeSlug(cmp.Or(j.id, c.Name, j.hook))
	c.Name = baseName
	for suffix := 2; d.isNameTaken(c.Name); suffix++ {
		c.Name = fmt.Sprint(baseName, "-", suffix)
	}
	if err := validateSection("commands", []command{*c}); err != nil {
		return err
	}
	d.commands = append(d.commands, *c)
	return nil
}

// formatAssignments returns env as shell assignments, sorted by name.
func formatAssignments(env map[string]string) shell.Command {
	var assignments shell.Command
	for _, name := range slices.Sorted(maps.Keys(env)) {
		assignments = append(assignments, name+"="+text.QuoteShellWord(env[name]))
	}
	return assignments
}

func formatExports(assignments shell.Command) string {
	var exports strings.Builder
	for _, assignment := range assignments {
		exports.WriteString("export " + assignment + "; ")
	}
	return exports.String()
}

func (d *draft) isNameTaken(name string) bool {
	return slices.Contains(policies.ReservedNames, name) ||
		slices.ContainsFunc(d.commands, func(c command) bool { return c.Name == name })
}

func makeSlug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') })
	return cmp.Or(strings.Join(words, "-"), "job")
}
