package git

import (
	"os"
	"path/filepath"
	"strings"
)

// Discovery is the information about a working tree that can be read without starting git.
type Discovery struct {
	CommonDir string // empty outside a repository
	Branch    string // empty when HEAD is detached
	// BranchUnknown is set when the HEAD file does not name the branch, as with the reftable format.
	BranchUnknown bool
}

// DiscoverRepo finds the repository that contains dir by reading files only. It is for callers that usually exit early.
func DiscoverRepo(dir string) Discovery {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; ; dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if linkedDir, ok := strings.CutPrefix(readTrimmedFile(gitDir), "gitdir: "); ok {
			gitDir = resolvePath(dir, linkedDir)
		}
		if head := readTrimmedFile(filepath.Join(gitDir, "HEAD")); head != "" {
			discovery := Discovery{CommonDir: resolvePath(gitDir, readTrimmedFile(filepath.Join(gitDir, "commondir")))}
			if branch, ok := strings.CutPrefix(head, "ref: "+BranchPrefix); ok {
				discovery.Branch = branch
				discovery.BranchUnknown = branch == ".invalid"
			}
			return discovery
		}
		if dir == filepath.Dir(dir) {
			return Discovery{}
		}
	}
}

// readTrimmedFile returns the content of the file at path without surrounding white space, or "" if it is unreadable.
func readTrimmedFile(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

func resolvePath(baseDir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(baseDir, path)
}
