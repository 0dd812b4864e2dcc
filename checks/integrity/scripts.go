package integrity

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks/coverage"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	// scriptExtensions identify the arguments that a command executes or reads as rules.
	scriptExtensions = ".sh .bash .mk .awk .yml .yaml .toml .json .jsonc .ini .cfg .conf .xml .rego .rules"
	// ruleOptions take a file or a directory of rules.
	ruleOptions    = "-c -f --config --config-file --file --rules --rcfile --rulesdir --ignore-path --require"
	packageRunners = "npm pnpm yarn bun npm-run-all run-s run-p"
)

// scriptSet holds the files of the base that the policy's commands and suites execute or read as rules.
type scriptSet struct {
	files git.Files
	// checkByPath maps each file to the name of a check that uses it.
	checkByPath map[string]string
	// packageScripts maps the path of a package.json to the names of its scripts that a check runs.
	packageScripts map[string][]string
}

// collectScripts follows the commands of policy through the shell scripts, makefiles and package scripts in files.
// A file that cannot be read or parsed is not followed.
func collectScripts(policy *policies.Policy, files git.Files) *scriptSet {
	scripts := &scriptSet{files: files, checkByPath: map[string]string{}, packageScripts: map[string][]string{}}
	for _, command := range policy.Commands {
		scripts.addCommand(command.Name, command.Dir, string(command.Run))
	}
	for _, suite := range policy.Coverage.Suites {
		scripts.addCommand(coverage.Check.Name, suite.Dir, string(suite.Run))
	}
	return scripts
}

// addCommand adds the files that source, a shell command that starts in directory, uses.
func (s *scriptSet) addCommand(checkName, directory, source string) {
	addExecutedFile := func(script shell.ScriptPath) bool {
		s.addFile(checkName, directory, path.Join(directory, script.Path))
		return false
	}
	// For a source that does not parse, such as a makefile, only its words are used.
	_, _ = shell.RelocateScripts(source, shell.Relocation{ConfigDir: ".sentinel", Filter: addExecutedFile})
	words := strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()<>=\"'@", r) })
	for i, word := range words {
		switch {
		case word == "make":
			s.addFile(checkName, directory, path.Join(directory, "Makefile"))
		case text.IsOneOf(word, packageRunners):
			s.addPackageScripts(checkName, directory, words[i+1:])
		case i > 0 && text.IsOneOf(words[i-1], ruleOptions) && path.Clean(word) != "." && path.Clean(word) != "/":
			entries, _ := s.files.ListRecursive(path.Join(directory, word))
			for _, entry := range entries {
				s.addFile(checkName, directory, entry.Path)
			}
		case text.IsOneOf(path.Ext(word), scriptExtensions):
			s.addFile(checkName, directory, path.Join(directory, word))
		}
	}
}

func (s *scriptSet) addFile(checkName, directory, filePath string) {
	// A suite's test files are compared by their results.
	if s.checkByPath[filePath] != "" || (checkName == coverage.Check.Name && isTestFile(filePath)) {
		return
	}
	content, err := s.files.Read(filePath)
	if err != nil {
		return
	}
	s.checkByPath[filePath] = checkName
	firstLine, _, _ := strings.Cut(string(content), "\n")
	hasShellInterpreter := strings.HasPrefix(firstLine, "#!") && strings.Contains(firstLine, "sh")
	if hasShellInterpreter || text.IsOneOf(path.Ext(filePath), ".sh .bash .mk") || path.Base(filePath) == "Makefile" {
		s.addCommand(checkName, directory, string(content))
	}
}

// addPackageScripts adds the scripts of the package.json in directory that arguments name, with their pre and post scripts.
func (s *scriptSet) addPackageScripts(checkName, directory string, arguments []string) {
	manifestPath := path.Join(directory, "package.json")
	content, _ := s.files.Read(manifestPath)
	commands := parsePackageScripts(string(content))
	for _, argument := range arguments {
		if commands[argument] == "" {
			continue
		}
		for _, name := range []string{"pre" + argument, argument, "post" + argument} {
			if !slices.Contains(s.packageScripts[manifestPath], name) {
				s.packageScripts[manifestPath] = append(s.packageScripts[manifestPath], name)
				s.addCommand(checkName, directory, commands[name])
			}
		}
	}
}

// parsePackageScripts returns the scripts of a package.json, or nil if content is invalid.
func parsePackageScripts(content string) map[string]string {
	var manifest struct {
		Scripts map[string]string `json:"scripts"`
	}
	_ = json.Unmarshal([]byte(content), &manifest)
	return manifest.Scripts
}
