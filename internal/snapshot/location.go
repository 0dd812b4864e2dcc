package snapshot

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// selectRoot returns the directory for all snapshots. Many tools treat a file below a dot-directory such as
// ~/.cache as hidden, so such a default cache directory is replaced with one in a temporary directory.
func selectRoot() string {
	root := filepath.Join(cache.Dir(), "snapshots")
	if os.Getenv("SENTINEL_CACHE_DIR") != "" {
		return root
	}
	return selectVisibleRoot(root, "/var/tmp", os.TempDir())
}

// selectVisibleRoot returns defaultRoot if no component of it starts with a dot, or if none of sharedDirs is usable.
func selectVisibleRoot(defaultRoot string, sharedDirs ...string) string {
	if !hasDotComponent(defaultRoot) {
		return defaultRoot
	}
	for _, sharedDir := range sharedDirs {
		root := filepath.Join(sharedDir, fmt.Sprintf("sentinel-snapshots-%d", os.Getuid()))
		// The name is predictable, so another user could have created the directory.
		if !hasDotComponent(root) && isUsedByOneUser(sharedDir) && os.MkdirAll(root, 0o700) == nil &&
			proc.IsPrivateDir(root) && proc.IsWritable(root) && allowsExecution(root) {
			return root
		}
	}
	return defaultRoot
}

func hasDotComponent(name string) bool {
	return slices.ContainsFunc(splitPath(resolveExistingPrefix(name)), func(component string) bool { return strings.HasPrefix(component, ".") })
}

// isUsedByOneUser reports whether each entry of sharedDir belongs to this user or to root. Tools
// search the parents of a snapshot for packages and settings, which another user must not supply.
func isUsedByOneUser(sharedDir string) bool {
	entries, err := os.ReadDir(sharedDir)
	if err != nil {
		return false
	}
	parent := openDirectory(resolveExistingPrefix(sharedDir))
	defer parent.close()
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		owner := int(parent.stat(entry.Name()).UID)
		return owner != 0 && owner != os.Getuid()
	})
}

// allowsExecution reports whether a program in dir can be started, which a noexec mount prevents.
func allowsExecution(dir string) bool {
	probe := filepath.Join(dir, "probe")
	return (exists(probe) || os.WriteFile(probe, nil, 0o700) == nil) && proc.FindExecutable(probe) != ""
}
