package snapshot

import (
	"os"
	"path/filepath"
	"strings"
)

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// relativeTo returns name relative to root, and whether name is root or below it. It does not resolve links.
func relativeTo(root, name string) (string, bool) {
	relativePath, err := filepath.Rel(root, name)
	return relativePath, err == nil && filepath.IsLocal(relativePath)
}

func isWithin(root, name string) bool {
	_, ok := relativeTo(root, name)
	return ok
}

func splitPath(name string) []string { return strings.Split(filepath.ToSlash(name), "/") }

// resolveTarget returns the absolute path that target denotes as the target of the link at linkPath.
func resolveTarget(linkPath, target string) string {
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(filepath.Dir(linkPath), target)
}

// resolveExistingPrefix resolves the links in the longest prefix of the absolute path name that exists.
func resolveExistingPrefix(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	parent := filepath.Dir(name)
	if parent == name {
		return name
	}
	return filepath.Join(resolveExistingPrefix(parent), filepath.Base(name))
}
