package node

import (
	"path"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

const manifestName = "package.json"

// treeReader looks up files in trees. After a failed lookup it returns zero values, and err holds the first error.
type treeReader struct {
	repo *git.Repo
	err  error
}

func (r *treeReader) recordError(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *treeReader) lookupEntry(files git.Files, name string) git.Entry {
	entry, err := files.FindEntry(name)
	r.recordError(err)
	return entry
}

func (r *treeReader) hasFile(files git.Files, name string) bool {
	entry := r.lookupEntry(files, name)
	return entry.ID != "" && (entry.Mode.IsRegular() || entry.Mode == git.ModeSymlink)
}

// readText returns the decoded content of name, or "" if files has no such file.
func (r *treeReader) readText(files git.Files, name string) string {
	if !r.hasFile(files, name) {
		return ""
	}
	data, err := files.Read(name)
	r.recordError(err)
	content, _ := text.Decode(data) // eslint reports a file with an invalid encoding
	return content
}

// findNearestDirectory returns the closest directory at or above dir that has the file baseName, or "".
func (r *treeReader) findNearestDirectory(files git.Files, dir, baseName string) string {
	for _, ancestor := range toolchain.ListAncestors(dir) {
		if r.hasFile(files, path.Join(ancestor, baseName)) {
			return ancestor
		}
	}
	return ""
}
