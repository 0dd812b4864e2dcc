package setup

import (
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks/precommit"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// lintStagedName is the replacement.name of a step that starts lint-staged, whose jobs are imported separately.
const lintStagedName = "lint-staged"

// replacement is the part of Sentinel that makes a step unnecessary.
type replacement struct {
	// name is that of a built-in check, or lintStagedName. It is empty if the step has no replacement.
	name string
	// testFlags are the flags of go test that coverage.flags must have.
	testFlags []string
	// droppedWords are the step's options and variables that no longer apply.
	droppedWords []string
}

// splitAssignments returns the leading variable assignments of step, and its remaining words.
func splitAssignments(step shell.Command) (assignments, words shell.Command) {
	i := slices.IndexFunc(step, func(word string) bool { return !strings.Contains(word, "=") || strings.HasPrefix(word, "-") })
	if i < 0 {
		return step, nil
	}
	return step[:i], step[i:]
}

// findReplacement returns the replacement for step. A tool whose options or variables the check would not reproduce has none.
func (d *draft) findReplacement(step shell.Command) replacement {
	program, argsIndex := step.FindProgram()
	args := step[argsIndex:]
	variables := slices.DeleteFunc(slices.Clone(step[:argsIndex]), func(word string) bool {
		return !strings.Contains(word, "=") || strings.HasPrefix(word, "-")
	})
	switch {
	case program == lintStagedName && d.hasLintStagedConfig:
		return replacement{name: lintStagedName, droppedWords: append(variables, selectOptions(args, "--config -c --cwd --diff")...)}
	case text.IsOneOf(program, "pre-commit prek") && slices.Equal(args, []string{"run"}) && d.hasFile(policies.PreCommitConfigFile):
		return replacement{name: precommit.Name, droppedWords: variables}
	}
	definition := tools.LookupImport(program).ReplacedBy
	switch {
	case definition == nil,
		definition.Subcommand != "" && (len(args) == 0 || args[0] != definition.Subcommand),
		definition.RequiresFile != "" && !d.hasRootFile(definition.RequiresFile):
		return replacement{}
	case definition.Check == "secrets": // a scanner reads git's history, so it cannot remain a command
		return replacement{name: definition.Check, droppedWords: append(variables, selectOptions(args, "--config -c --baseline --baseline-path")...)}
	case len(variables) > 0:
		return replacement{}
	case definition.Check == "coverage":
		return d.findGoTestReplacement(args[1:])
	}
	isUnsupported := func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return strings.HasPrefix(arg, "-") && !slices.Contains(definition.Options, name)
	}
	if slices.ContainsFunc(args, isUnsupported) {
		return replacement{}
	}
	return replacement{name: definition.Check}
}

// selectOptions returns those of args that are one of the space-separated option names.
func selectOptions(args []string, names string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return !text.IsOneOf(name, names)
	})
}

// findGoTestReplacement returns the coverage check if args, those of go test, name every package and have
// only flags that coverage.flags can hold. The check has one list of flags, which the first job sets.
func (d *draft) findGoTestReplacement(args []string) replacement {
	flags := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "./..." })
	isUnsupported := func(flag string) bool {
		return policies.TestFlag(flag).Validate() != nil || strings.ContainsAny(flag, "$`'\"\\")
	}
	if slices.ContainsFunc(flags, isUnsupported) || (d.hasGoTestJob && !slices.Equal(flags, d.testFlags)) {
		return replacement{}
	}
	return replacement{name: "coverage", testFlags: flags}
}

// adoptReplacement adds the settings that r needs to the draft, and returns the text that init prints for it.
func (d *draft) adoptReplacement(r replacement) string {
	switch r.name {
	case lintStagedName:
		return "the jobs of lint-staged"
	case "vulnerabilities":
		d.enablesVulnCheck = true
	case "coverage":
		d.hasGoTestJob, d.testFlags = true, r.testFlags
		if len(r.testFlags) > 0 {
			return describeCheck(r.name) + ", with coverage.flags " + strings.Join(r.testFlags, " ")
		}
	}
	return describeCheck(r.name)
}

// describeCheck returns the text that init prints for a job that the built-in check name replaces.
func describeCheck(name string) string {
	switch name {
	case "coverage", "vulnerabilities":
		return "the " + name + " check, at push"
	case "secrets":
		return "the secrets check, with betterleaks' rules"
	}
	return "the " + name + " check"
}
