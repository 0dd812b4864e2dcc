package tools

import (
	"path"
	"slices"
	"strings"
)

// FormatFiles is the Lint.Format of a formatter, which lists files in place of findings.
const FormatFiles = "files"

// The values of Lint.Project.
const (
	// CargoProject runs the tool at the root of a crate's workspace.
	CargoProject = "cargo"
	// NodeProject adds the ignored builds of the workspace packages that the project imports to the snapshot.
	NodeProject = "node"
)

// Lint makes the lint check run the tool wherever Spec.Detect matches. Its patterns are regular expressions.
type Lint struct {
	// Builtin is set for a linter that is implemented in Go. The other fields are then unused.
	Builtin bool `yaml:"builtin"`
	// Run is the shell command. With {files} it receives the selected files; without, it lints the whole project.
	Run string `yaml:"run"`
	// Format is the report format: lines, sarif, checkstyle or FormatFiles.
	Format string `yaml:"format"`
	// Commands are the forms in which another command line starts the tool: a program, and optionally
	// a subcommand. They default to Spec.Name. The list must be on one line, in double quotes.
	Commands []string `yaml:"commands"`
	// Exclude are globs for the files among Spec.Files that are not passed to the tool.
	Exclude []string `yaml:"exclude"`
	// Unless maps a file name to a pattern. The tool does not run in a project whose nearest such file matches it.
	Unless map[string]string `yaml:"unless"`
	// Project is set for a tool that cannot run without a manifest.
	Project string `yaml:"project"`
	// HasBuildSettings is set if the configuration must change together with the code, so the target's is not applied.
	HasBuildSettings bool `yaml:"has_build_settings"`

	// Unformatted and Unparsable match the output lines that name such a file, in their first group. They are for FormatFiles.
	Unformatted string `yaml:"unformatted"`
	Unparsable  string `yaml:"unparsable"`
	// WarningsBlock gives a warning the severity of an error.
	WarningsBlock bool `yaml:"warnings_block"`
	// MaxFindingsStatus is the highest exit status that means only "has findings". It defaults to 1.
	MaxFindingsStatus int `yaml:"max_findings_status"`
	// Fixable matches the message of a finding that Spec.Fix removes. Empty matches every finding.
	Fixable string `yaml:"fixable"`
	// Incomplete matches the output of a run that stopped at an error, before it had checked everything.
	Incomplete string `yaml:"incomplete"`
	// Missing matches the output of a launcher that cannot find the tool.
	Missing string `yaml:"missing"`

	// CacheDirectories are the directories in the project that a snapshot retains between runs.
	CacheDirectories []string `yaml:"cache_directories"`
	// TruncatesModTimes is set if the tool's cache compares modification times in whole seconds.
	TruncatesModTimes bool `yaml:"truncates_mod_times"`
}

// IsFormatter reports whether the tool checks only the layout of files.
func (l *Lint) IsFormatter() bool { return l.Format == FormatFiles }

// UsesSettingsOfChange reports whether each revision is checked with its own configuration, and not with the target's.
func (l *Lint) UsesSettingsOfChange() bool { return l.IsFormatter() || l.HasBuildSettings }

// ListLintersStartedBy returns the definitions with a lint section whose tool the words of a command line start.
// It parses no other definition.
func ListLintersStartedBy(words []string) []*Spec {
	var specs []*Spec
	for _, d := range loadDefinitions() {
		if _, ok := d.findValue("lint"); !ok {
			continue
		}
		commands := d.scanList("  commands")
		if commands == nil {
			commands = []string{d.name}
		}
		if slices.ContainsFunc(commands, func(command string) bool { return containsCommand(words, command) }) {
			specs = append(specs, d.spec())
		}
	}
	return specs
}

// containsCommand reports whether words has the program of command, followed by its subcommand after any options.
func containsCommand(words []string, command string) bool {
	program, subcommand, hasSubcommand := strings.Cut(command, " ")
	isOperand := func(word string) bool { return !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "+") }
	for i, word := range words {
		if name, _, _ := strings.Cut(path.Base(word), "@"); name != program {
			continue
		}
		arguments := words[i+1:]
		if index := slices.IndexFunc(arguments, isOperand); !hasSubcommand || (index >= 0 && arguments[index] == subcommand) {
			return true
		}
	}
	return false
}
