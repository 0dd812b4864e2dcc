package snapshot

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

const nodeModulesName = "node_modules"

// ResolveWorkspaceLink returns the tree path that link, a path in a node_modules, points to. It returns ""
// if link is not a symbolic link, or points to an installed package or out of the repository.
func ResolveWorkspaceLink(repo *git.Repo, link string) string {
	linkPath := filepath.Join(repo.WorkTree, link)
	target, err := os.Readlink(linkPath)
	if err != nil {
		return ""
	}
	name, ok := relativeTo(repo.WorkTree, resolveTarget(linkPath, target))
	if !ok || slices.Contains(splitPath(name), nodeModulesName) {
		return ""
	}
	return filepath.ToSlash(name)
}

func isNodeManifest(file string) bool {
	return strings.HasSuffix(file, "package.json") && path.Base(file) == "package.json"
}

// copyNodeModules copies the user's node_modules beside manifestPath, a package.json, if there is one.
func (s *Snapshot) copyNodeModules(ctx context.Context, manifestPath string) error {
	if s.options.SkipNodeModules {
		return nil
	}
	return s.copyFromWorkTree(ctx, path.Join(path.Dir(manifestPath), nodeModulesName))
}

// FingerprintNodeModules fingerprints the packages installed in modulesDir, by the state file that each package manager rewrites on install.
func FingerprintNodeModules(modulesDir string) string {
	var fingerprint strings.Builder
	for _, name := range []string{".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity", ".bin"} {
		fingerprint.WriteString(cache.FingerprintFile(filepath.Join(modulesDir, name)))
	}
	return fingerprint.String()
}
