package setup

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/policies/tools"
)

// buildDraft detects the languages, tools and hook managers of repo. It runs none of them.
func buildDraft(ctx context.Context, repo *git.Repo) (*draft, error) {
	files, err := listProjectFiles(ctx, repo)
	if err != nil {
		return nil, err
	}
	d := &draft{repo: repo, files: files}
	d.checkManifests()
	d.detectSuite()
	d.importAll()
	d.detectLanguages()
	d.detectTools()
	d.finalizeSuite()
	if err := d.requireTestTools(); err != nil {
		return nil, err
	}
	return d, nil
}

// listProjectFiles returns the tracked files and those at the root of the working tree, sorted. A new project tracks no file yet.
func listProjectFiles(ctx context.Context, repo *git.Repo) ([]string, error) {
	files, err := repo.ListTrackedFiles(ctx)
	if err != nil {
		return nil, err
	}
	rootEntries, err := os.ReadDir(repo.WorkTree)
	if err != nil {
		return nil, err
	}
	for _, entry := range rootEntries {
		if !entry.IsDir() {
			files = append(files, entry.Name())
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// isProjectFile reports whether file is outside dependencies, fixtures, examples and templates.
func isProjectFile(file string) bool {
	return !checks.IsVendored(file) && !slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool {
		return text.IsOneOf(strings.Trim(dir, "_"), "test tests testdata fixtures example examples template templates")
	})
}

// detectLanguages records each language that has a manifest, and forbids its artifact directory unless that is tracked.
func (d *draft) detectLanguages() {
	for _, language := range []struct{ name, manifests, artifactDir string }{
		{"Go", "go.mod", ""},
		{"JavaScript", "package.json", "node_modules"},
		{"TypeScript", "tsconfig.json", ""},
		{"Python", "pyproject.toml setup.py requirements.txt", "__pycache__"},
		{"Rust", "Cargo.toml", ""},
		{"Ruby", "Gemfile", ""},
		{"Java", "pom.xml build.gradle build.gradle.kts", ""},
	} {
		isManifest := func(file string) bool {
			return text.IsOneOf(path.Base(file), language.manifests) && isProjectFile(file)
		}
		if !slices.ContainsFunc(d.files, isManifest) {
			continue
		}
		d.Detected = append(d.Detected, language.name)
		isArtifact := func(file string) bool { return strings.Contains("/"+file, "/"+language.artifactDir+"/") }
		if language.artifactDir != "" && !slices.ContainsFunc(d.files, isArtifact) {
			d.forbidden = append(d.forbidden, language.artifactDir)
		}
	}
}

// isInstalled reports whether a command at the repository root would find program.
func (d *draft) isInstalled(program string) bool {
	return toolchain.FindProgram(program) != "" || proc.FindExecutable(filepath.Join(d.repo.WorkTree, "node_modules", ".bin", program)) != ""
}

// detectTools records each tool that the repository root configures, and adds the command of its init section.
// It adds no command after an import, because the imported jobs already select the tools.
func (d *draft) detectTools() {
	rootFiles := slices.DeleteFunc(slices.Clone(d.files), func(file string) bool { return strings.Contains(file, "/") })
	for _, spec := range tools.ListDetectable() {
		if !slices.ContainsFunc(rootFiles, func(file string) bool { return spec.IsEnabledBy(file, d.readText) }) {
			continue
		}
		label := spec.Name
		switch {
		case spec.Lint != nil && !spec.Lint.Builtin:
			label += d.requireLinter(spec)
		case spec.Init == nil || spec.Init.Run == "" || len(d.Imported) > 0:
		case !d.isInstalled(spec.Program):
			label += " (not installed, so left out)"
		default:
			d.commands = append(d.commands, command{Name: spec.Program, Run: spec.Init.Run, Fix: buildFixScript(spec.Fix), Paths: spec.Files})
		}
		d.Detected = append(d.Detected, label)
	}
}

// requireLinter adds the tool of spec to d.requiredTools if it is installed. Otherwise it returns a note for the report.
func (d *draft) requireLinter(spec *tools.Spec) string {
	if _, err := toolchain.FindDefinedProgram(d.repo, spec, "."); err != nil {
		return " (not installed, so not required)"
	}
	d.requiredTools = append(d.requiredTools, spec.Name)
	return ""
}

// hasRootFile reports whether a file at the repository root matches one of the space-separated globs.
func (d *draft) hasRootFile(globs string) bool {
	patterns := strings.Fields(globs)
	return slices.ContainsFunc(d.files, func(file string) bool { return !strings.Contains(file, "/") && tools.MatchPathSuffix(patterns, file) })
}
