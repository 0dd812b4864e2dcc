// Package toolchain defines how Sentinel locates and runs external tools. It holds the Linter
// and TestRunner interfaces, and runs the shell commands of tool definitions and of the policy.
// Its subpackages implement what a definition cannot express.
package toolchain

import (
	"path"
	"slices"

	"github.com/sentinel-gate/sentinel/policies/tools"
)

// Spec is the definition of a tool, as parsed from policies/tools.
type Spec = tools.Spec

// Unit is the smallest input that a tool processes and that a driver caches a result for:
// a file, a package or a project.
type Unit struct {
	// ID identifies the unit within one tool, in any tree. It is usually a path.
	ID string
	// InputHash identifies the unit's inputs, apart from those that the driver hashes itself. The test
	// driver caches no result if it is empty. The lint driver gets its hashes from Linter.HashInputs.
	InputHash string
	// Files are the unit's source files, as paths from the repository root.
	Files []string
}

// ListAncestors returns the relative directory dir and each directory above it, ending with ".".
func ListAncestors(dir string) []string {
	dirs := []string{path.Clean(dir)}
	for parent := path.Dir(dirs[0]); parent != dirs[len(dirs)-1]; parent = path.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}

// ListDirectories returns the directories of the files of unit. The ID of a unit without files is its directory.
func ListDirectories(unit Unit) []string {
	if len(unit.Files) == 0 {
		return []string{unit.ID}
	}
	dirs := make([]string, len(unit.Files))
	for i, file := range unit.Files {
		dirs[i] = path.Dir(file)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
