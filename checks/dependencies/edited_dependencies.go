// Package dependencies checks the libraries that a change adds to a go.mod, go.work or package.json against
// the banned list and the licence allowlist.
package dependencies

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

// editedDependency is a dependency of a changed manifest, with its declarations in the base.
type editedDependency struct {
	declaredDependency
	baseVersions []baseDependency
}

type baseDependency struct {
	declaredDependency
	files git.Files
}

// manifestVersions holds the dependencies of one manifest in the head and in the base.
type manifestVersions struct {
	head []declaredDependency
	base []baseDependency
}

func isCheckedManifest(in *checks.Input, filePath string) bool {
	if !isManifest(filePath) {
		return false
	}
	isFixtureDirectory := func(dir string) bool { return slices.Contains([]string{"testdata", "fixtures", "__fixtures__"}, dir) }
	isFixture := slices.ContainsFunc(strings.Split(path.Dir(filePath), "/"), isFixtureDirectory)
	return !isFixture && !checks.IsVendored(filePath) && !in.Policy.Dependencies.Exclude.MatchPath(filePath)
}

// listEditedDependencies returns the dependencies of each changed manifest. A dependency that was removed from
// one manifest counts as a base version for all others, because it may have moved.
func listEditedDependencies(in *checks.Input) (dependencies []editedDependency, manifestCount int, err error) {
	diff, err := in.Diff()
	if err != nil {
		return nil, 0, err
	}
	type libraryKey struct {
		isNPM  bool
		source string
	}
	var allVersions []manifestVersions
	removed := map[libraryKey][]baseDependency{}
	for _, file := range diff {
		if !isCheckedManifest(in, file.Path) {
			continue
		}
		versions, err := readManifestVersions(in, file)
		if err != nil {
			return nil, 0, err
		}
		allVersions = append(allVersions, versions)
		headSources := map[string]bool{}
		for _, dependency := range versions.head {
			headSources[dependency.source] = true
		}
		for _, base := range versions.base {
			if key := (libraryKey{base.isNPM(), base.source}); !headSources[base.source] {
				removed[key] = append(removed[key], base)
			}
		}
	}
	for _, versions := range allVersions {
		baseByName := map[string][]baseDependency{}
		for _, base := range versions.base {
			baseByName[base.source] = append(baseByName[base.source], base)
			if base.name != base.source {
				baseByName[base.name] = append(baseByName[base.name], base)
			}
		}
		for _, dependency := range versions.head {
			movedVersions := removed[libraryKey{dependency.isNPM(), dependency.source}]
			baseVersions := slices.Concat(baseByName[dependency.source], baseByName[dependency.name], movedVersions)
			dependencies = append(dependencies, editedDependency{dependency, baseVersions})
		}
	}
	return dependencies, len(allVersions), nil
}

func readManifestVersions(in *checks.Input, file git.FileDiff) (versions manifestVersions, err error) {
	headFiles, err := in.Files()
	if err != nil {
		return versions, err
	}
	content, err := readText(headFiles, file.Path)
	if err == nil {
		versions.head, err = parseManifest(file.Path, content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return versions, problem.Blockedf("cannot read the dependencies: %w", err).
			WithNextStep("fix " + file.Path + "; if it is not a real manifest, list it under dependencies.exclude in " + policies.File)
	}
	for _, tree := range in.ListBaseTrees() {
		for _, name := range slices.Compact([]string{file.OldPath, file.Path}) {
			files := in.Repo.Files(tree)
			content, err := readText(files, name)
			if errors.Is(err, fs.ErrNotExist) || !isCheckedManifest(in, name) {
				continue
			}
			dependencies, parseErr := parseManifest(name, content)
			if err != nil || parseErr != nil { // the base is invalid: treat the libraries that it mentions as pre-existing
				dependencies = slices.DeleteFunc(slices.Clone(versions.head), func(dependency declaredDependency) bool {
					return !mentionsLibrary(content, dependency.source)
				})
			}
			for _, dependency := range dependencies {
				versions.base = append(versions.base, baseDependency{dependency, files})
			}
		}
	}
	return versions, nil
}

func mentionsLibrary(content, library string) bool {
	return slices.Contains(strings.FieldsFunc(content, func(c rune) bool { return c <= ' ' || c == '"' }), library)
}
