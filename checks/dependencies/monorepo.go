package dependencies

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/modfile"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// iterateParents yields the ancestor directories of filePath, nearest first.
func iterateParents(filePath string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for filePath != "." {
			filePath = path.Dir(filePath)
			if !yield(filePath) {
				return
			}
		}
	}
}

// lockFile is a package-lock.json of version 2 or later.
type lockFile struct {
	Packages map[string]struct {
		npmRelease
		Dependencies, OptionalDependencies, PeerDependencies, DevDependencies map[string]string
	}
}

// lockFileCache parses each lock file once.
type lockFileCache struct {
	mu     sync.Mutex
	parsed map[git.ID]lockFile
}

// findRelease returns the release that the nearest lock file pins for dependency, or the zero value if that
// file is out of date.
func (c *lockFileCache) findRelease(repo *git.Repo, files git.Files, dependency declaredDependency) (npmRelease, error) {
	for root := range iterateParents(dependency.manifest) {
		for _, name := range []string{"npm-shrinkwrap.json", "package-lock.json"} {
			entry, err := files.FindEntry(path.Join(root, name))
			if err != nil {
				return npmRelease{}, err
			}
			if entry.ID == "" || !entry.Mode.IsRegular() {
				continue
			}
			lock, err := c.readLockFile(repo, entry.ID)
			if err != nil {
				return npmRelease{}, err
			}
			return lock.findPinnedRelease(strings.TrimPrefix(dependency.manifest, root+"/"), dependency), nil
		}
	}
	return npmRelease{}, nil
}

func (c *lockFileCache) readLockFile(repo *git.Repo, id git.ID) (lockFile, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lock, isCached := c.parsed[id]
	if isCached {
		return lock, nil
	}
	object, err := repo.Read(string(id))
	if err != nil {
		return lockFile{}, err
	}
	content, _ := text.Decode(object.Data)
	_ = json.Unmarshal([]byte(content), &lock) // for a corrupt lock file, the caller queries the registry
	if c.parsed == nil {
		c.parsed = map[git.ID]lockFile{}
	}
	c.parsed[id] = lock
	return lock, nil
}

func (f lockFile) findPinnedRelease(manifest string, dependency declaredDependency) npmRelease {
	dependent := f.Packages[strings.TrimSuffix(strings.TrimSuffix(manifest, packageJSON), "/")]
	sections := []map[string]string{
		dependent.Dependencies, dependent.OptionalDependencies, dependent.PeerDependencies, dependent.DevDependencies,
	}
	isUpToDate := slices.ContainsFunc(sections, func(section map[string]string) bool {
		spec, isListed := section[dependency.name]
		source, version := resolveAlias(dependency.name, spec)
		return isListed && source == dependency.source && version == dependency.version
	})
	for dir := range iterateParents(manifest) {
		if locked, ok := f.Packages[path.Join(dir, "node_modules", dependency.name)]; ok && isUpToDate {
			return locked.npmRelease
		}
	}
	return npmRelease{}
}

// isNPMWorkspaceMember reports whether dependency is a package of the enclosing workspace. npm and Yarn
// declare such a package with an ordinary version range.
func isNPMWorkspaceMember(files git.Files, dependency declaredDependency) (bool, error) {
	for root := range iterateParents(dependency.manifest) {
		var manifest struct{ Workspaces json.RawMessage }
		var members struct{ Packages []string }
		content, _ := readText(files, path.Join(root, packageJSON)) // a missing or invalid manifest has no members
		if json.Unmarshal([]byte(content), &manifest) != nil ||
			(json.Unmarshal(manifest.Workspaces, &members.Packages) != nil && json.Unmarshal(manifest.Workspaces, &members) != nil) {
			continue
		}
		for _, pattern := range members.Packages {
			pattern = path.Join(root, pattern, packageJSON)
			baseDirectory, _ := doublestar.SplitPattern(pattern)
			entries, err := files.ListRecursive(baseDirectory)
			if err != nil {
				return false, err
			}
			for _, entry := range entries {
				if !doublestar.MatchUnvalidated(pattern, entry.Path) {
					continue
				}
				var member npmRelease
				content, _ := readText(files, entry.Path)
				if json.Unmarshal([]byte(content), &member) == nil && member.Name == dependency.source {
					return true, nil
				}
			}
		}
	}
	return false, nil
}

// isGoWorkspaceMember reports whether a go.work in files uses the module of dependency, in which case its
// version is ignored.
func isGoWorkspaceMember(files git.Files, dependency declaredDependency) bool {
	for root := range iterateParents(dependency.manifest) {
		content, _ := readText(files, path.Join(root, "go.work")) // a missing or invalid go.work has no members
		work, err := modfile.ParseWork("go.work", []byte(content), nil)
		if err == nil && slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
			member, _ := readText(files, path.Join(root, use.Path, "go.mod"))
			return modfile.ModulePath([]byte(member)) == dependency.source
		}) {
			return true
		}
	}
	return false
}

// resolveCatalogVersion returns the version of dependency in its pnpm catalog, or dependency.version if the
// catalog has none.
func resolveCatalogVersion(files git.Files, dependency declaredDependency) (string, error) {
	for root := range iterateParents(dependency.manifest) {
		content, err := readText(files, path.Join(root, "pnpm-workspace.yaml"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		var workspace struct {
			Catalog  map[string]string
			Catalogs map[string]map[string]string
		}
		_ = yaml.Unmarshal([]byte(content), &workspace) // an invalid file has no catalog
		name := cmp.Or(strings.TrimPrefix(dependency.version, "catalog:"), "default")
		if version := workspace.Catalog[dependency.name]; version != "" && name == "default" {
			return version, nil
		}
		return cmp.Or(workspace.Catalogs[name][dependency.name], dependency.version), nil
	}
	return dependency.version, nil
}
