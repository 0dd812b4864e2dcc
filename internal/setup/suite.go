package setup

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// suite is the entry of coverage.suites that is generated for the test script of the root package.json.
type suite struct {
	// run and report are the values of the policy keys. run is empty if no suite is generated.
	run, report string
	// testCommand is the program and the fixed arguments of the test tool.
	testCommand []string
	// hasLifecycleScripts is true if `npm test` also runs a pretest or posttest script.
	hasLifecycleScripts bool
	// adopted is true once the suite replaces an imported job.
	adopted bool
}

// detectSuite sets d.suite from the tool definition that lists the test script, if that definition's requirement is installed.
func (d *draft) detectSuite() {
	var manifest struct {
		Scripts struct{ Test, Pretest, Posttest string }
	}
	_ = json.Unmarshal([]byte(d.readText("package.json")), &manifest) // A missing or invalid manifest has no test script.
	for _, tool := range tools.ListTests() {
		if slices.Contains(tool.Scripts, strings.TrimSpace(manifest.Scripts.Test)) && d.isRequirementInstalled(tool.Requires) {
			d.suite = suite{
				run: tool.Run, report: tool.Report, testCommand: strings.Fields(tool.Command),
				hasLifecycleScripts: manifest.Scripts.Pretest+manifest.Scripts.Posttest != "",
			}
		}
	}
}

// isRequirementInstalled evaluates the value of a definition's test.requires.
func (d *draft) isRequirementInstalled(requirement string) bool {
	if !strings.Contains(requirement, "/") {
		return d.isInstalled(requirement)
	}
	matches, _ := filepath.Glob(filepath.Join(d.repo.WorkTree, filepath.FromSlash(requirement))) // An invalid glob matches nothing.
	return len(matches) > 0
}

// matchTestCommand reports whether step, run at the repository root, starts the suite's test tool.
// extraArgs are the words of step that the suite's command lacks.
func (d *draft) matchTestCommand(step shell.Command) (extraArgs []string, matches bool) {
	if d.suite.run == "" {
		return nil, false
	}
	words := strings.Fields(cmp.Or(d.resolvePackageScript(".", step), step.String()))
	testCommand := d.suite.testCommand
	for i, word := range words {
		end := i + len(testCommand)
		if end <= len(words) && path.Base(word) == testCommand[0] && slices.Equal(words[i+1:end], testCommand[1:]) {
			isRedundant := func(word string) bool {
				return slices.Contains([]string{"npx", "pnpm", "yarn", "exec", "run"}, word) || word == strings.Fields(d.suite.run)[0]
			}
			return slices.DeleteFunc(slices.Concat(words[:i], words[end:]), isRedundant), true
		}
	}
	return nil, false
}

// isSuite reports whether the suite is equivalent to step of importedJob.
func (d *draft) isSuite(importedJob job, step shell.Command) bool {
	extraArgs, matches := d.matchTestCommand(step)
	if !matches || len(extraArgs) > 0 || d.suite.hasLifecycleScripts {
		return false
	}
	programs := []string{"npm", "npx", "pnpm", "yarn", strings.Fields(d.suite.run)[0], d.suite.testCommand[0]}
	return slices.Contains(programs, step[0]) &&
		path.Clean(importedJob.dir) == "." && len(importedJob.env) == 0 && importedJob.hook != "commit-msg"
}

// finalizeSuite adds the suite to the detected tools, and discards it if an imported command runs the same tests with other arguments.
func (d *draft) finalizeSuite() {
	if d.suite.run == "" {
		return
	}
	label := strings.Fields(d.suite.run)[0]
	runsTests := func(step shell.Command) bool {
		_, matches := d.matchTestCommand(step)
		return matches
	}
	index := slices.IndexFunc(d.commands, func(imported command) bool {
		steps, _ := shell.SplitSequence(imported.Run[strings.LastIndex(imported.Run, "; ")+1:]) // Skips the leading export statements.
		runsAtRoot := imported.Dir == "" && !strings.HasPrefix(imported.Run, "cd ")
		return runsAtRoot && !strings.Contains(imported.Run, policies.FilesPlaceholder) && slices.ContainsFunc(steps, runsTests)
	})
	if index >= 0 && !d.suite.adopted {
		d.suite.run = ""
		label += " (the command " + d.commands[index].Name + " runs the tests, so coverage is left out)"
	}
	d.Detected = append(d.Detected, label)
}
