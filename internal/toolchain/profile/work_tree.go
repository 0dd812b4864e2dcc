package profile

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// FindWorkTreeFile returns the path of a file of files that r covers in workTree instead of in snapshotRoot, or "".
// Both roots are absolute. The tool ran in directory, a path from the repository root.
func (r Report) FindWorkTreeFile(files git.Files, workTree, snapshotRoot, directory string) string {
	if workTree == "" || r.IsGo {
		return ""
	}
	resolver := pathResolver{files: files, root: NormalizePath(snapshotRoot)}
	candidates := resolver.expandNames(r)
	for _, name := range slices.Sorted(maps.Keys(candidates)) {
		treePath := ""
		for _, file := range candidates[name] {
			if !path.IsAbs(file) {
				file = path.Join(resolver.root, directory, file)
			}
			if relativePath, ok := strings.CutPrefix(file, NormalizePath(workTree)+"/"); ok && resolver.isTracked(relativePath) {
				treePath = relativePath
			}
		}
		if treePath != "" && slices.ContainsFunc(r.Files[name], func(block Block) bool { return block.Covered }) {
			return treePath
		}
	}
	return ""
}
