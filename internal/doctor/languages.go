package doctor

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/coverage"
	"github.com/sentinel-gate/sentinel/checks/lint"
	"github.com/sentinel-gate/sentinel/hooks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/suite"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// LanguagesResultName names the result that lists, on one line for each language, the tools that check it.
const LanguagesResultName = "languages"

// language is a programming language that doctor reports on.
type language struct {
	name, extensions string
	// testLanguage is the value of test.language in the definitions of its test tools. It is empty if no tests are expected.
	testLanguage string
}

func listLanguages() []language {
	return []language{
		{"Go", ".go", "Go"},
		{"JavaScript", ".js .jsx .mjs .cjs", "JavaScript"},
		{"TypeScript", ".ts .tsx .mts .cts", "JavaScript"},
		{"Python", ".py", "Python"},
		{"Rust", ".rs", "Rust"},
		{"Java", ".java", "Java"},
		{"Kotlin", ".kt", "Java"},
		{"Ruby", ".rb", "Ruby"},
		{"PHP", ".php", "PHP"},
		{"C and C++", ".c .cc .cpp", "C"},
		{"C#", ".cs", "C#"},
		{"Swift", ".swift", "Swift"},
		{"Shell", ".sh .bash", ""},
	}
}

// examineLanguages returns a result that names the linters and the test tools of each language in HEAD, or none if there is no code.
// toolResults are those of examineTools.
func (s *setup) examineLanguages(toolResults []checks.Result) []checks.Result {
	if hooks.Inspect(s.repo).IsServer {
		return nil
	}
	lines, err := s.describeLanguages(toolResults)
	if err == nil && len(lines) == 0 {
		return nil
	}
	return []checks.Result{newResult(LanguagesResultName, strings.Join(lines, "\n"), err)}
}

func (s *setup) describeLanguages(toolResults []checks.Result) ([]string, error) {
	tree, err := s.repo.Lookup("HEAD^{tree}")
	if err != nil || tree == "" {
		return nil, err
	}
	files := s.repo.Files(tree)
	entries, err := files.ListRecursive(".")
	if err != nil {
		return nil, err
	}
	detectedTests, err := suite.Detect(s.repo, s.policy, tree)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, language := range listLanguages() {
		var sources []string
		for _, entry := range entries {
			if extension := path.Ext(entry.Path); extension != "" && text.IsOneOf(extension, language.extensions) && toolchain.IsFirstParty(entry.Path) {
				sources = append(sources, entry.Path)
			}
		}
		if len(sources) == 0 {
			continue
		}
		line := language.name + ": " + formatToolList("lint", s.listLinters(files, sources, toolResults))
		if language.testLanguage != "" {
			line += "; " + formatToolList("tests", s.listTestTools(files, language, detectedTests, toolResults))
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func formatToolList(purpose string, names []string) string {
	if len(names) == 0 {
		return "no " + purpose
	}
	return purpose + " by " + strings.Join(names, ", ")
}

// listLinters describes the tools and the commands that check one of sources.
func (s *setup) listLinters(files git.Files, sources []string, toolResults []checks.Result) []string {
	var names []string
	preCommitTools := s.listPreCommitTools(files)
	specs := slices.DeleteFunc(tools.ListWithSection("lint"), func(spec *tools.Spec) bool {
		return !slices.ContainsFunc(sources, func(name string) bool { return tools.MatchPathSuffix(spec.Files, name) })
	})
	for _, spec := range specs {
		index := slices.IndexFunc(toolResults, func(result checks.Result) bool { return result.Name == spec.Name })
		switch {
		case index >= 0 && toolResults[index].Status == checks.Passed:
			names = append(names, spec.Name)
		case index >= 0:
			names = append(names, spec.Name+" (cannot run)")
		case slices.Contains(preCommitTools, spec.Name):
			names = append(names, spec.Name+" (in pre-commit)")
		}
	}
	for _, command := range lint.ListFileCommands(s.policy) {
		isForLanguage := len(command.Paths) > 0 || slices.ContainsFunc(specs, func(spec *tools.Spec) bool {
			return slices.Contains(tools.ListLintersStartedBy(toolchain.ListCommandWords(command, files)), spec)
		})
		if isForLanguage && slices.ContainsFunc(sources, command.MatchesFile) {
			names = append(names, "the command "+command.Name)
		}
	}
	return names
}

// listTestTools describes the tools and the suites that test code in language.
func (s *setup) listTestTools(files git.Files, language language, detectedTests []suite.Detected, toolResults []checks.Result) []string {
	if len(s.listEnabledChecks(coverage.Check)) == 0 {
		return nil
	}
	var names []string
	isGoChecked := func(result checks.Result) bool { return result.Name == "go" && result.Status != checks.Skipped }
	if language.name == "Go" && slices.ContainsFunc(toolResults, isGoChecked) && !slices.ContainsFunc(s.policy.Coverage.Suites, policies.Suite.TestsGo) {
		names = append(names, "go test")
	}
	for _, detected := range detectedTests {
		name := detected.Spec.Name
		if !detected.IsInstalled(s.repo) {
			name += " (cannot run)"
		}
		if detected.Spec.Test.Language == language.testLanguage && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, policySuite := range s.policy.Coverage.Suites {
		words := toolchain.ListCommandWords(policies.Command{Run: policySuite.Run, Dir: policySuite.Dir}, files)
		suiteLanguages := suite.ListLanguages(strings.Join(words, " "))
		if policySuite.TestsGo() {
			suiteLanguages = []string{"Go"}
		}
		switch {
		case slices.Contains(suiteLanguages, language.testLanguage):
			names = append(names, "the suite for "+policySuite.ReportPath())
		case len(suiteLanguages) == 0 && language.name != "Go":
			names = append(names, fmt.Sprintf("the suite for %s (if it covers them)", policySuite.ReportPath()))
		}
	}
	return names
}

// examineTestTools returns a result for each detected test tool of tree that is not installed.
func (s *setup) examineTestTools(tree git.ID) []checks.Result {
	detectedTests, err := suite.Detect(s.repo, s.policy, tree)
	if err != nil {
		return []checks.Result{newResult(coverage.Check.Name, "", err)}
	}
	var results []checks.Result
	for _, detected := range detectedTests {
		isReported := slices.ContainsFunc(results, func(result checks.Result) bool { return result.Name == detected.Spec.Name })
		if _, err := toolchain.FindDefinedProgram(s.repo, detected.Spec, detected.Dir); err != nil && !isReported {
			results = append(results, s.newMissingToolResult(detected.Spec.Name, err))
		}
	}
	return results
}
