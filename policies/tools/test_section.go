package tools

import "regexp"

// Test describes a test tool or a coverage tool.
type Test struct {
	// Command is the program and the fixed arguments that start the tool, such as "node --test".
	Command string `yaml:"command"`
	// Aliases are other programs that can replace the first word of Command.
	Aliases []string `yaml:"aliases"`
	// Launchers are programs whose presence in a suite's command shows that it tests Language, such as npm.
	Launchers []string `yaml:"launchers"`
	// Wrapper is true for a coverage tool whose last arguments are a test command.
	Wrapper bool `yaml:"wrapper"`
	// Language names the programming language in messages.
	Language string `yaml:"language"`
	// Unit is the noun for what the tool tests separately, such as "package". It is used in messages.
	Unit string `yaml:"unit"`
	// TestFiles are globs for the tests, their helpers and their data, with the syntax of the policy's paths.
	TestFiles []string `yaml:"test_files"`

	// Detect, if set, makes the coverage check run the tool without a policy.
	Detect *TestDetection `yaml:"detect"`

	// Scripts are the values of scripts.test in package.json for which sentinel init writes a suite with Run and Report.
	Scripts []string `yaml:"scripts"`
	// Requires is what must be installed for Run: a program or, if it contains a slash, a glob from the repository root.
	Requires string `yaml:"requires"`
	// Run is the shell command that runs the tests and writes Report.
	Run string `yaml:"run"`
	// Report is the path of the coverage report, relative to the directory where Run starts.
	Report string `yaml:"report"`

	// FailFast is a regular expression for the arguments and settings that stop a run at its first failure.
	FailFast string `yaml:"fail_fast"`
	// SettingsFiles are globs for the base names of the files in which FailFast is searched for.
	SettingsFiles []string `yaml:"settings_files"`

	// Manifests are the base names of the files that declare dependencies.
	Manifests []string `yaml:"manifests"`
	// DownloadError is a regular expression for an output line that reports a failed download of a dependency.
	DownloadError string `yaml:"download_error"`
	// Download is the shell command that downloads the dependencies.
	Download string `yaml:"download"`
}

// TestDetection describes the projects that use a test tool, and how to run it in them.
type TestDetection struct {
	// Manifests are globs for the base names of the files that mark a project's directory.
	Manifests []string `yaml:"manifests"`
	// RequiredFiles, if set, are globs for base names. A file of the project must match one.
	RequiredFiles []string `yaml:"required_files"`
	// Workspace is true if a run in the outermost project also tests the projects below it.
	Workspace bool `yaml:"workspace"`
	// FromTestScript is true if the test script of package.json must call the tool. That call's arguments are kept.
	FromTestScript bool `yaml:"from_test_script"`
	// ReplacedArguments is a regular expression for the arguments of that call which are removed.
	ReplacedArguments string `yaml:"replaced_arguments"`

	// Environment has assignments in shell syntax. $SENTINEL_PROJECT is the project's absolute path in the snapshot.
	Environment []string `yaml:"environment"`
	// Arguments follow Test.Command, also in the command that reproduces a failure.
	Arguments string `yaml:"arguments"`
	// ReporterArguments make the tool run every test and name each in its output.
	ReporterArguments string `yaml:"reporter_arguments"`

	// Coverage lists the ways to measure coverage. The first that is installed is used.
	Coverage []TestCoverage `yaml:"coverage"`
	// CoverageHint says what to install if none is.
	CoverageHint string `yaml:"coverage_hint"`
	// UncountedFiles are globs, from the project's directory, for the files other than tests that coverage omits.
	UncountedFiles []string `yaml:"uncounted_files"`
}

// TestCoverage is one way to measure the coverage of a detected test tool.
type TestCoverage struct {
	// Program, if set, must be installed.
	Program string `yaml:"program"`
	// Probe, if set, is a shell command that must succeed.
	Probe string `yaml:"probe"`
	// Arguments are added to the test command.
	Arguments string `yaml:"arguments"`
	// Run, if set, is a script in which {command} is the test command, and {options} are the project's options for c8 or nyc.
	Run string `yaml:"run"`
	// Report is the base name of the reports that the run writes below $SENTINEL_REPORTS.
	Report string `yaml:"report"`
	// SourceDirectories are the directories of a module to which a report's paths may be relative.
	SourceDirectories []string `yaml:"source_directories"`
}

// ListTests returns the test section of every definition that has one.
func ListTests() []*Test {
	var tests []*Test
	for _, spec := range ListWithSection("test") {
		tests = append(tests, spec.Test)
	}
	return tests
}

// IsFailFast reports whether settings, a command line or a configuration file, matches t.FailFast.
func (t *Test) IsFailFast(settings string) bool { return matchLines(t.FailFast, settings) }

// HasDownloadError reports whether a line of output matches t.DownloadError.
func (t *Test) HasDownloadError(output string) bool { return matchLines(t.DownloadError, output) }

// matchLines matches pattern in multi-line mode. An empty pattern matches nothing.
func matchLines(pattern, input string) bool {
	return pattern != "" && regexp.MustCompile("(?m)"+pattern).MatchString(input)
}
