package toolchain

import (
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// DefinitionLinter is the Linter for a tool definition with a lint section. It runs the
// definition's command in each directory that is configured for the tool.
type DefinitionLinter struct {
	*CommandLinter
	spec *Spec
	// IsCheckedElsewhere, if set, matches the files on which another check runs the tool.
	IsCheckedElsewhere func(name string) bool
	// projectDirs maps a directory to the one in which the tool runs for its files, or to "" if it is not configured there.
	projectDirs map[string]string
}

// NewDefinitionLinter returns the Linter for spec, whose Lint section must be set.
func NewDefinitionLinter(env LintEnvironment, spec *Spec) *DefinitionLinter {
	command := policies.Command{
		Name: spec.Name, Run: policies.Script(spec.Lint.Run), Fix: policies.Script(spec.Fix),
		Format: policies.Format(spec.Lint.Format), Timeout: env.Policy.Lint.Timeout,
	}
	for _, glob := range spec.Files {
		command.Paths = append(command.Paths, policies.Glob("**/"+glob))
	}
	if spec.Lint.UsesSettingsOfChange() {
		env.ConfigSource = env.Head.Files
	}
	linter := NewCommandLinter(env, command)
	linter.snapshotName = "lint " + spec.Name
	linter.definition = spec
	linter.options = *spec.Lint
	linter.isIdentified = true
	if !spec.Lint.UsesSettingsOfChange() {
		linter.ruleSpecs = []*Spec{spec}
	}
	return &DefinitionLinter{CommandLinter: linter, spec: spec, projectDirs: map[string]string{}}
}

// IsFirstParty reports whether the file name is neither vendored nor test data.
func IsFirstParty(name string) bool {
	return !checks.IsVendored(name) && !strings.Contains("/"+name, "/testdata/")
}

func (l *DefinitionLinter) isSource(name string) bool {
	if !tools.MatchPathSuffix(l.spec.Files, name) || tools.MatchPathSuffix(l.spec.Lint.Exclude, name) || name == policies.File {
		return false
	}
	return IsFirstParty(name) && !l.env.Policy.Lint.Exclude.MatchPath(name)
}

// IsAffectedBy implements Linter.
func (l *DefinitionLinter) IsAffectedBy(file git.FileDiff) bool {
	return l.isSource(file.Path) || l.isSource(file.OldPath)
}

// ListUnits implements Linter. It groups the files by the directory in which the tool runs.
func (l *DefinitionLinter) ListUnits(_ context.Context, selection Selection) ([]Unit, error) {
	files := selection.Files
	if selection.Mode == SelectAll {
		var err error
		files, err = selection.ListRegularFiles()
		if err != nil {
			return nil, err
		}
	}
	var units []Unit
	for _, file := range files {
		if !l.isSource(file.Path) {
			continue
		}
		config, err := l.FindConfig(path.Dir(file.Path))
		if err != nil {
			return nil, err
		}
		if config == nil || (l.IsCheckedElsewhere != nil && l.IsCheckedElsewhere(file.Path)) {
			continue
		}
		index := slices.IndexFunc(units, func(unit Unit) bool { return unit.ID == config.Dir })
		if index < 0 {
			index = len(units)
			units = append(units, Unit{ID: config.Dir})
		}
		if file.ID != "" && file.Mode.IsRegular() && !config.replacesFile(file) {
			units[index].Files = append(units[index].Files, file.Path)
		}
	}
	if l.spec.Lint.IsFormatter() { // a deletion leaves nothing to format
		return slices.DeleteFunc(units, func(unit Unit) bool { return len(unit.Files) == 0 }), nil
	}
	return l.filterRunnable(selection, units)
}

// HashInputs implements Linter. It detects a missing program before anything is checked out.
func (l *DefinitionLinter) HashInputs(ctx context.Context, revision *Revision, unit Unit) ([]string, error) {
	if _, err := FindDefinedProgram(l.env.Repo, l.spec, unit.ID); err != nil {
		return nil, &RunError{Err: err}
	}
	return l.CommandLinter.HashInputs(ctx, revision, unit)
}

// FindDefinedProgram returns the path of the program that spec runs in dir, or an error that wraps ErrMissingTool.
func FindDefinedProgram(repo *git.Repo, spec *Spec, dir string) (string, error) {
	if program := FindProjectProgram(repo.WorkTree, dir, spec.Program); program != "" {
		return program, nil
	}
	return "", newMissingToolError(repo, spec, dir)
}

// missingToolError is an ErrMissingTool for the tool of a definition.
type missingToolError struct{ name string }

func (e missingToolError) Error() string { return e.name + " is configured and not installed" }
func (e missingToolError) Unwrap() error { return ErrMissingTool }

func newMissingToolError(repo *git.Repo, spec *Spec, dir string) error {
	return problem.Blockedf("%w", missingToolError{spec.Name}).WithNextStep(formatInstallCommand(repo.WorkTree, dir, spec.Install))
}

// FindConfig implements Linter. A tool that lints a whole project also gets the configuration files below its directory.
func (l *DefinitionLinter) FindConfig(dir string) (*Config, error) {
	if config, ok := l.configs[dir]; ok {
		return config, nil
	}
	projectDir, err := l.findProjectDirectory(dir)
	if err != nil || projectDir == "" {
		return nil, err
	}
	isRecursive := !strings.Contains(l.spec.Lint.Run, policies.FilesPlaceholder)
	if isRecursive && projectDir != dir {
		return l.FindConfig(projectDir)
	}
	config := &Config{}
	if len(l.ruleSpecs) > 0 {
		config, err = collectConfig(l.env, l.ruleSpecs, dir, isRecursive)
		if err != nil {
			return nil, err
		}
	}
	config.Dir = projectDir
	config.Hash = fmt.Sprint(projectDir, ":", config.Hash)
	l.configs[dir] = config
	return config, nil
}

// findProjectDirectory returns the directory in which the tool runs for the files in dir, or "".
func (l *DefinitionLinter) findProjectDirectory(dir string) (string, error) {
	if projectDir, ok := l.projectDirs[dir]; ok {
		return projectDir, nil
	}
	entries, err := l.env.ConfigSource.ListDirectory(dir)
	if err != nil {
		return "", err
	}
	projectDir := ""
	switch {
	case len(listDetectedDirectories(l.spec, l.env.ConfigSource, entries)) > 0:
		projectDir = resolveProjectDirectory(l.spec, l.env.ConfigSource, dir)
	case dir != ".":
		projectDir, err = l.findProjectDirectory(path.Dir(dir))
	case runsWithoutConfig(l.env.Policy, l.spec):
		entries, err = l.env.ConfigSource.ListRecursive(".")
		if len(listDetectedDirectories(l.spec, l.env.ConfigSource, entries)) == 0 {
			projectDir = "."
		}
	}
	if err != nil {
		return "", err
	}
	l.projectDirs[dir] = projectDir
	return projectDir, nil
}

// runsWithoutConfig reports whether the tool of spec runs at the root of a repository that configures it nowhere.
func runsWithoutConfig(policy *policies.Policy, spec *Spec) bool {
	return policy.Tools.IsRequired(spec.Name) && spec.Lint.Project == ""
}

// resolveProjectDirectory returns the directory in which the tool runs for dir, where spec.Detect matches.
// It returns "" if spec.Lint.Unless matches there.
func resolveProjectDirectory(spec *Spec, files git.Files, dir string) string {
	for name, pattern := range spec.Lint.Unless {
		for _, ancestor := range ListAncestors(dir) {
			content, _ := files.Read(path.Join(ancestor, name)) // a missing file does not match
			if len(content) == 0 {
				continue
			}
			if regexp.MustCompile(pattern).Match(content) {
				return ""
			}
			break
		}
	}
	if spec.Lint.Project == tools.CargoProject {
		return findCargoWorkspace(files, dir)
	}
	return dir
}

// listDetectedDirectories returns the directory of each of entries, read from files, that matches spec.Detect.
func listDetectedDirectories(spec *Spec, files git.Files, entries []git.Entry) []string {
	readFile := func(name string) string {
		data, _ := files.Read(name) // an unreadable file has no section for the tool
		return string(data)
	}
	var dirs []string
	for _, entry := range entries {
		if entry.Mode != git.ModeDir && spec.IsEnabledBy(entry.Path, readFile) && IsFirstParty(entry.Path) {
			dirs = append(dirs, path.Dir(entry.Path))
		}
	}
	return dirs
}

// ListProjectDirectories returns the sorted directories in which the tool of spec runs. entries are all those of files.
func ListProjectDirectories(policy *policies.Policy, spec *Spec, files git.Files, entries []git.Entry) []string {
	dirs := listDetectedDirectories(spec, files, entries)
	if len(dirs) == 0 && runsWithoutConfig(policy, spec) {
		return []string{"."}
	}
	for i, dir := range dirs {
		dirs[i] = resolveProjectDirectory(spec, files, dir)
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == "" })
}

// readUntrackedLockFile returns the working tree's Cargo.lock in dir, if revision has none. Without it, cargo would resolve
// the dependencies over the network in each run.
func readUntrackedLockFile(repo *git.Repo, revision *Revision, dir string) (name string, content []byte) {
	name = path.Join(dir, "Cargo.lock")
	if entry, err := revision.FindEntry(name); err != nil || entry.ID != "" || repo.WorkTree == "" {
		return name, nil
	}
	content, _ = os.ReadFile(path.Join(repo.WorkTree, name)) // cargo creates a missing one
	return name, content
}
