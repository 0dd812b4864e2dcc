package suite

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// Detected is a test tool that a project directory is configured for.
type Detected struct {
	Spec *tools.Spec
	// Dir is the project's path from the repository root.
	Dir string
	// Command runs the tests in Dir, without the arguments that Sentinel adds.
	Command string

	manifestPath string
	invocation   invocation
}

// IsInstalled reports whether a command in the working tree of repo would find the tool.
func (d Detected) IsInstalled(repo *git.Repo) bool {
	return toolchain.FindProjectProgram(repo.WorkTree, d.Dir, d.Spec.Program) != ""
}

// Detect lists the test tools of every project in tree, except those that policy disables or runs itself. It runs none of them.
func Detect(repo *git.Repo, policy *policies.Policy, tree git.ID) ([]Detected, error) {
	files := repo.Files(tree)
	manifestPaths, err := listManifests(files)
	if err != nil {
		return nil, err
	}
	return detectProjects(files, policy, manifestPaths)
}

// listManifests returns the paths of the files that can mark a project.
func listManifests(files git.Files) ([]string, error) {
	entries, err := files.ListRecursive(".")
	if err != nil {
		return nil, err
	}
	var manifestGlobs, paths []string
	for _, spec := range listDetectableTools() {
		manifestGlobs = append(manifestGlobs, spec.Test.Detect.Manifests...)
	}
	for _, entry := range entries {
		if tools.MatchPathSuffix(manifestGlobs, entry.Path) {
			paths = append(paths, entry.Path)
		}
	}
	return paths, nil
}

// ListDetectedRunners returns a runner for each detected test tool whose project contains a file of diff, or for all with input.RunsEveryTest.
func ListDetectedRunners(input *checks.Input, diff []git.FileDiff, headTree git.ID) ([]*Runner, error) {
	var paths []string
	for _, file := range diff {
		paths = append(paths, file.Path, file.OldPath)
	}
	headFiles := input.Repo.Files(headTree)
	if input.RunsEveryTest {
		manifestPaths, err := listManifests(headFiles)
		if err != nil {
			return nil, err
		}
		paths = append(paths, manifestPaths...)
	}
	detected, err := detectProjects(headFiles, input.Policy, paths)
	if err != nil {
		return nil, err
	}
	baseDetected, err := detectProjects(input.Repo.Files(input.Base), input.Policy, paths)
	if err != nil {
		return nil, err
	}
	headCount := len(detected)
	for _, base := range baseDetected {
		if containsProject(detected[:headCount], base) {
			continue
		}
		// A change does not disable its own tests by editing the test script.
		hasTests, err := hasTestSources(headFiles, base)
		if err != nil {
			return nil, err
		}
		if hasTests {
			detected = append(detected, base)
		}
	}
	runners := make([]*Runner, len(detected))
	for i, project := range detected {
		runners[i] = newDetectedRunner(input, diff, headTree, project, detected[:i])
		runners[i].detected.isNew = !containsProject(baseDetected, project)
	}
	return runners, nil
}

// containsProject reports whether projects has an element with the directory and the language of project.
func containsProject(projects []Detected, project Detected) bool {
	return slices.ContainsFunc(projects, func(other Detected) bool {
		return other.Dir == project.Dir && other.Spec.Test.Language == project.Spec.Test.Language
	})
}

// hasTestSources reports whether files has the manifest of project, and a test file in its language.
func hasTestSources(files git.Files, project Detected) (bool, error) {
	manifest, err := files.FindEntry(project.manifestPath)
	if err != nil || manifest.ID == "" || !project.Spec.Test.Detect.FromTestScript {
		return false, err
	}
	entries, err := files.ListRecursive(project.Dir)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(entries, func(entry git.Entry) bool {
		return toolchain.IsTestFile(project.Spec, entry.Path) && tools.MatchPathSuffix(project.Spec.Files, entry.Path)
	}), nil
}

func listDetectableTools() []*tools.Spec {
	return slices.DeleteFunc(tools.ListWithSection("test"), func(spec *tools.Spec) bool { return spec.Test.Detect == nil })
}

// detectProjects returns the tools of the projects in files that contain one of paths, outermost first.
func detectProjects(files git.Files, policy *policies.Policy, paths []string) ([]Detected, error) {
	directories := map[string]bool{}
	for _, name := range paths {
		for directory := path.Dir(name); name != "" && !directories[directory]; directory = path.Dir(directory) {
			directories[directory] = true
		}
	}
	specs := listDetectableTools()
	var detected []Detected
	byLength := func(a, b string) int { return len(strings.TrimPrefix(a, ".")) - len(strings.TrimPrefix(b, ".")) }
	for _, directory := range slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(directories))), byLength) {
		if !isProjectDirectory(directory) || policy.Coverage.Exclude.MatchPath(directory) {
			continue
		}
		entries, err := files.ListDirectory(directory)
		if err != nil {
			return nil, err
		}
		for _, spec := range specs {
			isMember := func(other Detected) bool { return other.Spec == spec && containsPath(other.Dir, directory) }
			if spec.Test.Detect.Workspace && slices.ContainsFunc(detected, isMember) {
				continue
			}
			projects, err := detectTool(files, spec, directory, entries)
			if err != nil {
				return nil, err
			}
			detected = append(detected, projects...)
		}
	}
	return slices.DeleteFunc(detected, func(project Detected) bool {
		return policy.Tools.IsDisabled(project.Spec.Name) || isReplacedByPolicy(files, policy, project)
	}), nil
}

// isProjectDirectory reports whether a manifest in directory can belong to a project, and not to a dependency, a fixture or an example.
func isProjectDirectory(directory string) bool {
	const auxiliaryNames = "test tests testdata fixture fixtures example examples template templates doc docs"
	return !checks.IsVendored(directory+"/") && !slices.ContainsFunc(strings.Split(directory, "/"), func(name string) bool {
		return text.IsOneOf(strings.Trim(name, "_"), auxiliaryNames)
	})
}

// containsPath reports whether name is directory or is below it.
func containsPath(directory, name string) bool {
	return directory == "." || strings.HasPrefix(name+"/", directory+"/")
}

// detectTool returns the invocations of spec's tool that directory, whose children are entries, is configured for.
func detectTool(files git.Files, spec *tools.Spec, directory string, entries []git.Entry) ([]Detected, error) {
	rules := spec.Test.Detect
	index := slices.IndexFunc(entries, func(entry git.Entry) bool {
		return entry.Mode.IsRegular() && tools.MatchPathSuffix(rules.Manifests, entry.Path)
	})
	if index < 0 {
		return nil, nil
	}
	invocations := []invocation{{command: strings.Fields(spec.Test.Command)}}
	if rules.FromTestScript {
		invocations = findInvocations(spec, readPackageScripts(files, directory), "npm test")
	}
	if len(rules.RequiredFiles) > 0 {
		hasFiles, err := hasRequiredFiles(files, rules, directory)
		if err != nil || !hasFiles {
			return nil, err
		}
	}
	var detected []Detected
	for _, call := range invocations {
		detected = append(detected, Detected{
			Spec: spec, Dir: directory, Command: call.formatPlainCommand(rules), manifestPath: entries[index].Path, invocation: call,
		})
	}
	return detected, nil
}

// hasRequiredFiles reports whether a file below directory matches rules.RequiredFiles. Unless
// the tool runs a whole workspace, the files of a nested project do not count.
func hasRequiredFiles(files git.Files, rules *tools.TestDetection, directory string) (bool, error) {
	entries, err := files.ListRecursive(directory)
	if err != nil {
		return false, err
	}
	var nestedProjects []string
	for _, entry := range entries {
		parent := path.Dir(entry.Path)
		if !rules.Workspace && parent != directory && tools.MatchPathSuffix(rules.Manifests, entry.Path) && isProjectDirectory(parent) {
			nestedProjects = append(nestedProjects, parent)
		}
	}
	return slices.ContainsFunc(entries, func(entry git.Entry) bool {
		return tools.MatchPathSuffix(rules.RequiredFiles, entry.Path) && toolchain.IsFirstParty(entry.Path) &&
			!slices.ContainsFunc(nestedProjects, func(nested string) bool { return containsPath(nested, entry.Path) })
	}), nil
}

// isReplacedByPolicy reports whether a suite or a command of policy already runs the tests of project.
func isReplacedByPolicy(files git.Files, policy *policies.Policy, project Detected) bool {
	for _, command := range policy.Commands {
		directory := path.Clean(command.Dir)
		if containsPath(directory, project.Dir) && len(findInvocations(project.Spec, readPackageScripts(files, directory), string(command.Run))) > 0 {
			return true
		}
	}
	return slices.ContainsFunc(policy.Coverage.Suites, func(suite policies.Suite) bool {
		directory := path.Clean(suite.Dir)
		languages := ListLanguages(string(suite.Run))
		hasLanguage := slices.Contains(languages, project.Spec.Test.Language)
		if !containsPath(directory, project.Dir) {
			return hasLanguage && containsPath(project.Dir, directory)
		}
		// A command that names no tool, such as `make test`, is assumed to run the tests of its directory.
		return (directory == project.Dir || suite.MatchesFile(project.manifestPath)) && (hasLanguage || (len(languages) == 0 && !suite.TestsGo()))
	})
}

// ListLanguages returns the language of each test tool or launcher that command names.
func ListLanguages(command string) []string {
	var languages []string
	for word := range strings.FieldsSeq(command) {
		for _, spec := range tools.ListWithSection("test") {
			isProgram := path.Base(word) == spec.Program || slices.Contains(spec.Test.Launchers, path.Base(word))
			if isProgram && spec.Test.Language != "" {
				languages = append(languages, spec.Test.Language)
			}
		}
	}
	return languages
}
