package tools

import "slices"

// Import tells sentinel init how to convert another hook manager's job that runs the tool.
type Import struct {
	// Programs are the executable names that the section applies to. They default to Spec.Name.
	Programs []string `yaml:"programs"`
	// NamedByArgument is true if the first argument, a subcommand or a task, is part of the imported command's name.
	NamedByArgument bool `yaml:"named_by_argument"`
	// RewritesByDefault is true if the tool rewrites files unless it gets an option such as --check.
	RewritesByDefault bool `yaml:"rewrites_by_default"`
	// WriteOptions make the tool rewrite files. Common long options such as --fix and --write need not be listed.
	WriteOptions []string `yaml:"write_options"`
	// FindingsExitStatus is the exit status of a run that applied its fixes and still has findings.
	FindingsExitStatus int `yaml:"findings_exit_status"`
	// NeedsGitHistory is true if the tool queries git, which fails in a snapshot. Its jobs are not imported.
	NeedsGitHistory bool `yaml:"needs_git_history"`
	// ReplacedBy, if set, names the built-in check that makes the job unnecessary.
	ReplacedBy *Replacement `yaml:"replaced_by"`
}

// Replacement is a built-in check that replaces a tool, and the conditions under which it does.
type Replacement struct {
	// Check is lint, coverage, secrets or vulnerabilities.
	Check string `yaml:"check"`
	// Subcommand, if set, must be the first argument.
	Subcommand string `yaml:"subcommand"`
	// RequiresFile, if set, is a file name that must exist at the repository root. It can end in "*".
	RequiresFile string `yaml:"requires_file"`
	// Options are those that a lint or vulnerabilities check reproduces, or that do not affect the result.
	// A job with any other option remains a command.
	Options []string `yaml:"options"`
}

// LookupImport returns the import section that applies to the executable name program, or the zero value.
func LookupImport(program string) Import {
	for _, spec := range ListWithSection("import") {
		if slices.Contains(spec.Import.Programs, program) || (spec.Import.Programs == nil && spec.Name == program) {
			return *spec.Import
		}
	}
	return Import{}
}
