package suite

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// addTests sets the per-test results in result from the output of a command that has just run in snap, and from its JUnit files.
func (r *Runner) addTests(result *toolchain.TestResult, snap *snapshot.Snapshot, tree git.ID, output string) format.TestSummary {
	files := r.input.Repo.Files(tree)
	summary := format.ParseTestOutput(output, r.readNewXMLFiles(snap, files))
	result.PassCount = summary.PassCount
	if summary.Cases != nil {
		result.Tests = map[string]toolchain.TestStatus{}
	}
	for _, testCase := range summary.Cases {
		// Of the tests with one name, a failure has precedence over a pass, and a pass over a skip.
		previous := result.Tests[testCase.Name]
		if previous == "" || previous == toolchain.TestSkipped || testCase.Status == format.CaseFailed {
			result.Tests[testCase.Name] = toolchain.TestStatus(testCase.Status)
		}
	}
	result.TestFiles = map[string]string{}
	for _, testCase := range slices.Concat(summary.Cases, summary.Failures) {
		for _, name := range []string{path.Clean(testCase.File), path.Join(r.suite.Dir, testCase.File)} {
			if entry, _ := files.FindEntry(name); entry.Mode.IsRegular() { // An unreadable entry counts as untracked.
				result.TestFiles[testCase.Name] = name
			}
		}
	}
	return summary
}

// addFailures fills in result, whose Output is that of a command that has failed on tree with exitStatus.
func (r *Runner) addFailures(result *toolchain.TestResult, tree git.ID, summary format.TestSummary, exitStatus int) {
	output := result.Output
	files := r.input.Repo.Files(tree)
	result.IncompleteReason = summary.IncompleteReason
	switch {
	case r.detected != nil: // Its arguments override the project's settings.
	case hasConditionalSteps(string(r.suite.Run), output):
		result.IncompleteReason = "it skips the steps after && once a test has failed"
	case isFailFast(string(r.suite.Run) + "\n" + r.readToolSettings(files)):
		result.IncompleteReason = "it is configured to stop at the first failure"
	}
	var cause toolchain.InfrastructureError
	if result.ReportError != "" {
		cause = toolchain.DetectInfrastructureError(output)
	}
	if cause == toolchain.TestTimeout {
		// A suite cannot skip a test that hangs, so treating the timeout as external would block the change that fixes it.
		cause = ""
	}
	for _, failure := range summary.Failures {
		name := cmp.Or(failure.FailureName, failure.Name)
		result.Failures = append(result.Failures, toolchain.TestFailure{Name: name, TestKey: failure.Name, Cause: cause})
	}
	if len(result.Failures) == 0 {
		result.Failures = []toolchain.TestFailure{{Signature: strconv.Itoa(exitStatus), Cause: cause}}
	}
	result.MayRequireFile = func(name string) bool {
		baseName := path.Base(name)
		if strings.HasSuffix(name, "/") {
			baseName += "/"
		}
		return baseName != "node_modules/" && strings.Contains(output, baseName)
	}
}

// readNewXMLFiles returns the contents of the XML files that the command created below the suite's directory.
// It skips unreadable paths, and the files that were in the snapshot before the run.
func (r *Runner) readNewXMLFiles(snap *snapshot.Snapshot, files git.Files) []string {
	var documents []string
	_ = filepath.WalkDir(snap.Path(r.suite.Dir), func(file string, entry fs.DirEntry, _ error) error {
		name := snap.Rel(file)
		if entry == nil || (!entry.IsDir() && (path.Ext(name) != ".xml" || !entry.Type().IsRegular())) {
			return nil
		}
		tracked, _ := files.FindEntry(name)
		if entry.IsDir() && (tracked.Mode == git.ModeSubmodule || entry.Name() == "node_modules" || name == ".git") {
			return fs.SkipDir
		}
		if !entry.IsDir() && tracked.ID == "" && name != r.suite.ReportPath() && !r.input.Policy.Snapshot.Include.MatchPath(name) {
			data, _ := text.ReadFile(file, format.MaxTestReportBytes)
			content, _ := text.Decode(data)
			documents = append(documents, snap.RelativizePaths(content))
		}
		return nil
	})
	return documents
}

// readToolSettings concatenates the files in the suite's directory that match a definition's settings_files.
func (r *Runner) readToolSettings(files git.Files) string {
	var globs []string
	for _, tool := range tools.ListTests() {
		globs = append(globs, tool.SettingsFiles...)
	}
	var settings strings.Builder
	entries, _ := files.ListDirectory(r.suite.Dir) // The snapshot's checkout has already read this directory.
	for _, entry := range entries {
		if tools.MatchPathSuffix(globs, entry.Path) {
			content, _ := files.Read(path.Join(r.suite.Dir, path.Base(entry.Path)))
			settings.Write(content)
			settings.WriteByte('\n')
		}
	}
	return settings.String()
}

// isFailFast reports whether settings makes any test tool stop at its first failure.
// Every definition applies, because a command such as `npm test` does not name its tool.
func isFailFast(settings string) bool {
	return slices.ContainsFunc(tools.ListTests(), func(tool *tools.Test) bool { return tool.IsFailFast(settings) })
}

// hasConditionalSteps reports whether command, or a script that npm or yarn echoed in output, has && after a test step.
func hasConditionalSteps(command, output string) bool {
	testWords := []string{`-*test(:\S+)?`}
	for _, tool := range tools.ListTests() {
		if words := strings.Fields(tool.Command); !tool.Wrapper {
			testWords = append(testWords, regexp.QuoteMeta(words[len(words)-1]))
		}
	}
	scripts := strings.ReplaceAll(command, "&&", " &&")
	for _, match := range regexp.MustCompile(`(?m)^[>$] ([a-zA-Z.].*&&.*)$`).FindAllStringSubmatch(output, -1) {
		scripts += "\n" + match[1]
	}
	// In `cd test && ...`, the word is a directory name.
	scripts = regexp.MustCompile(`\b(cd|mkdir|rm|rimraf)\s[^&;\n]*&&`).ReplaceAllString(scripts, "")
	return regexp.MustCompile(`(^|[\s/])(` + strings.Join(testWords, "|") + `)[ \t][^;\n]*&&`).MatchString(scripts)
}
