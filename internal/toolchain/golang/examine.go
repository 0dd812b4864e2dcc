package golang

import (
	"context"
	"fmt"
	goversion "go/version"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/golang/gocode"
	"github.com/sentinel-gate/sentinel/policies"
)

// LinterStatus describes the golangci-lint that a tree needs.
type LinterStatus struct {
	// Programs are the paths of the builds that lint the tree's modules.
	Programs []string
	// NeedsInstall is set if InstallGolangciLint resolves the error. GoVersion, if set, is the toolchain to build it with.
	NeedsInstall bool
	GoVersion    string
}

// ExamineLinter returns an error that names the remedy if golangci-lint cannot lint a module of tree, which may be "".
// It uses no network.
func ExamineLinter(ctx context.Context, repo *git.Repo, tree git.ID) (LinterStatus, error) {
	standardProgram, findErr := FindGolangciLint()
	if tree == "" {
		return LinterStatus{Programs: []string{standardProgram}, NeedsInstall: findErr != nil}, findErr
	}
	files := repo.Files(tree)
	modules, err := listModuleVersions(ctx, repo, tree)
	if err != nil {
		return LinterStatus{}, err
	}
	if findErr != nil {
		return LinterStatus{NeedsInstall: true}, findErr
	}
	var status LinterStatus
	for _, module := range modules {
		custom, err := findCustomBuild(repo, files, module.dir)
		if err != nil {
			return LinterStatus{}, err
		}
		program := custom.program
		if program == "" {
			program = standardProgram
			if err := requireNoPlugin(repo, tree, module.dir, custom); err != nil {
				return LinterStatus{}, err
			}
		}
		if isBuiltWithOlderGo(program, module.goVersion) {
			status = LinterStatus{NeedsInstall: custom.program == "", GoVersion: module.goVersion}
			return status, newGoVersionError(custom, module.dir, "it uses "+module.goVersion)
		}
		if !slices.Contains(status.Programs, program) {
			status.Programs = append(status.Programs, program)
		}
	}
	if len(status.Programs) == 0 {
		status.Programs = []string{standardProgram}
	}
	return status, nil
}

// requireNoPlugin returns an error if the configuration for the module in dir declares a module plugin.
func requireNoPlugin(repo *git.Repo, tree git.ID, dir string, custom customBuild) error {
	revision := toolchain.NewRevision(repo, tree)
	linter := Linter{env: toolchain.LintEnvironment{Input: &checks.Input{Change: &checks.Change{Repo: repo}}, Head: revision}}
	settings, err := linter.readSettings(revision.Files, dir)
	if err != nil {
		return err
	}
	for _, plugin := range settings.Linters.Settings.Custom {
		if plugin.Type == "module" {
			return custom.newMissingPluginError()
		}
	}
	return nil
}

// moduleVersion is a module's directory and the version of Go that builds it.
type moduleVersion struct{ dir, goVersion string }

// listModuleVersions returns the modules of tree, those with the newest Go first.
func listModuleVersions(ctx context.Context, repo *git.Repo, tree git.ID) ([]moduleVersion, error) {
	goProgram, err := toolchain.FindGo()
	if err != nil {
		return nil, err
	}
	entries, err := repo.Files(tree).ListRecursive(".")
	if err != nil {
		return nil, err
	}
	directivePattern := regexp.MustCompile(`(?m)^(?:go |toolchain go)(\d\S*)`)
	run := func(ctx context.Context, tool proc.Tool) (int, error) { return tool.Run(ctx) }
	selectedVersions := map[string]string{} // by the directives of a go.mod
	var modules []moduleVersion
	for _, entry := range entries {
		if path.Base(entry.Path) != "go.mod" || !toolchain.IsFirstParty(entry.Path) {
			continue
		}
		content, err := repo.Files(tree).Read(entry.Path)
		if err != nil {
			return nil, err
		}
		dir := path.Dir(entry.Path)
		directives := directivePattern.FindAllStringSubmatch(string(content), -1)
		key := fmt.Sprint(directives)
		if _, isKnown := selectedVersions[key]; !isKnown {
			goTool := proc.Tool{Path: goProgram, Dir: filepath.Join(repo.WorkTree, dir), Env: []string{"GOPROXY=off"}}
			selectedVersions[key] = readGoVersion(ctx, goTool, run)
			if selectedVersions[key] == "" && len(directives) > 0 { // the toolchain has not been downloaded yet
				selectedVersions[key] = "go" + directives[len(directives)-1][1]
			}
		}
		modules = append(modules, moduleVersion{dir: dir, goVersion: selectedVersions[key]})
	}
	slices.SortStableFunc(modules, func(a, b moduleVersion) int { return goversion.Compare(b.goVersion, a.goVersion) })
	return modules, nil
}

// ExamineEmbeds returns an error that names the remedy if a go:embed pattern of tree matches
// only ignored files, and snapshot.include lists none of them.
func ExamineEmbeds(ctx context.Context, repo *git.Repo, tree git.ID, policy *policies.Policy) error {
	candidates, err := repo.FindFilesContaining(ctx, tree, ".", []string{"go:embed"})
	if err != nil {
		return err
	}
	files := repo.Files(tree)
	packages := gocode.ReadTree(repo, cache.Open(), tree)
	directivePattern := regexp.MustCompile(`(?m)^[ \t]*//go:embed[ \t](.*)$`)
	for _, name := range candidates {
		dir := path.Dir(name)
		if path.Ext(name) != ".go" || packages.FindListedPackage(dir) == nil {
			continue
		}
		source, err := files.Read(name)
		if err != nil {
			return err
		}
		for _, directive := range directivePattern.FindAllStringSubmatch(string(source), -1) {
			for pattern := range strings.FieldsSeq(directive[1]) {
				if err := examineEmbedPattern(ctx, repo, files, policy, dir, strings.Trim(pattern, "\"`")); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func examineEmbedPattern(ctx context.Context, repo *git.Repo, files git.Files, policy *policies.Policy, dir, pattern string) error {
	trackedFiles, err := files.ListRecursive(dir)
	if err != nil {
		return err
	}
	glob := path.Join(dir, strings.TrimPrefix(pattern, "all:"))
	if slices.ContainsFunc(trackedFiles, func(file git.Entry) bool { return matchesEmbedGlob(glob, file.Path) }) {
		return nil
	}
	ignoredFiles, err := listIgnoredMatches(ctx, repo, dir, pattern)
	if err != nil {
		return err
	}
	if len(ignoredFiles) == 0 || slices.ContainsFunc(ignoredFiles, policy.Snapshot.Include.MatchPath) {
		return nil
	}
	return problem.Blockedf("%s", formatEmbedHint(dir, pattern)).WithNextStep(fmt.Sprintf("add to %s: snapshot: {include: [%q]}", policies.File, "/"+glob))
}
