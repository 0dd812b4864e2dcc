package golang

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/semver"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/version"
)

// customBuild is the build of golangci-lint with module plugins that a .custom-gcl.yml describes.
type customBuild struct {
	// configPath is "" if the repository describes no custom build.
	configPath string
	// program is "" if it has not been built.
	program string
}

// findCustomBuild returns the build that the nearest file at or above dir in files describes.
// It ignores a program that files contains, because a change must not supply its own linter.
func findCustomBuild(repo *git.Repo, files git.Files, dir string) (customBuild, error) {
	for _, ancestor := range toolchain.ListAncestors(dir) {
		for _, extension := range []string{"yml", "yaml", "json"} {
			entry, err := files.FindEntry(path.Join(ancestor, ".custom-gcl."+extension))
			if err != nil {
				return customBuild{}, err
			}
			if entry.Mode.IsRegular() {
				return readCustomBuild(repo, files, entry.Path)
			}
		}
	}
	return customBuild{}, nil
}

func readCustomBuild(repo *git.Repo, files git.Files, configPath string) (customBuild, error) {
	data, err := files.Read(configPath)
	if err != nil {
		return customBuild{}, err
	}
	var settings struct{ Name, Destination string }
	_ = yaml.Unmarshal(data, &settings) // `golangci-lint custom` reports an invalid file
	name := cmp.Or(settings.Name, "custom-gcl")
	custom := customBuild{configPath: configPath}
	relativePath := path.Join(path.Dir(configPath), settings.Destination, name)
	if repo.WorkTree != "" && !filepath.IsAbs(settings.Destination) && filepath.IsLocal(relativePath) {
		isTracked, err := isTrackedOrLinked(files, relativePath)
		if err != nil {
			return customBuild{}, err
		}
		if !isTracked {
			custom.program = proc.FindExecutable(filepath.Join(repo.WorkTree, relativePath))
		}
	}
	// A program of another name on PATH is not used: the file could name one that always succeeds.
	custom.program = cmp.Or(custom.program, toolchain.FindProgram("custom-gcl"))
	if custom.program == "" {
		return custom, nil
	}
	programVersion, _, _ := strings.Cut(ReadGolangciLintVersion(custom.program), "-")
	if programVersion == "" {
		return customBuild{configPath: configPath}, nil
	}
	if semver.Compare(programVersion, version.GolangciLint) < 0 {
		return customBuild{}, problem.Blockedf("%s is built from golangci-lint %s: Sentinel needs %s or newer",
			custom.program, programVersion, version.GolangciLint).WithNextStep("raise version in " + configPath + ", then run: " + custom.formatBuildCommand())
	}
	return custom, nil
}

// isTrackedOrLinked reports whether files has name, with or without ".exe", or has a link or a submodule above it.
func isTrackedOrLinked(files git.Files, name string) (bool, error) {
	for _, candidate := range append(toolchain.ListAncestors(name), name+".exe") {
		entry, err := files.FindEntry(candidate)
		if err != nil {
			return false, err
		}
		if entry.ID != "" && entry.Mode != git.ModeDir {
			return true, nil
		}
	}
	return false, nil
}

// formatBuildCommand returns the shell command, for the repository root, that builds the program.
func (b customBuild) formatBuildCommand() string {
	command := LinterName + " custom"
	if program, err := FindGolangciLint(); err == nil && program != proc.FindExecutable(LinterName) {
		command = text.QuoteShellWord(program) + " custom"
	}
	if dir := path.Dir(b.configPath); dir != "." {
		return "cd " + text.QuoteShellWord(dir) + " && " + command
	}
	return command
}

// newMissingPluginError returns the error for a configuration that needs a module plugin which the program lacks.
func (b customBuild) newMissingPluginError() error {
	const cause = "the golangci-lint configuration needs a module plugin"
	if b.configPath == "" {
		return problem.Blockedf("%s, and no .custom-gcl.yml describes it", cause).
			WithNextStep("add a .custom-gcl.yml that lists the plugin, then run: " + b.formatBuildCommand())
	}
	return problem.Blockedf("%s. Sentinel runs the program that %s describes, which is missing or out of date. "+
		"It must be in the working tree and not tracked, or on PATH as custom-gcl", cause, b.configPath).WithNextStep(b.formatBuildCommand())
}
