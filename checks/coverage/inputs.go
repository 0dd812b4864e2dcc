package coverage

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// maxSymlinkCount limits the links that are followed for one path, which ends a cycle.
const maxSymlinkCount = 16

// hashInputs returns a hash of the current state of inputs, whose relative paths are in tree. It returns "" for nil.
func hashInputs(repo *git.Repo, tree git.ID, inputs *toolchain.TestInputs) (string, error) {
	if inputs == nil {
		return "", nil
	}
	treeHash, err := hashTreeInputs(repo, tree, inputs)
	if err != nil {
		return "", err
	}
	parts := []string{treeHash, hashExternalInputs(inputs)}
	if inputs.IsIncomplete {
		parts = append(parts, string(tree), toolchain.FingerprintEnvironment(repo))
	}
	return string(cache.NewKey(parts...)), nil
}

// hashExternalInputs returns a hash of the current state of the variables and the absolute paths of inputs.
func hashExternalInputs(inputs *toolchain.TestInputs) string {
	parts := []string{toolchain.FingerprintVariables(inputs.Variables)}
	for _, file := range inputs.OpenedPaths {
		parts = append(parts, fingerprintExternalPath(file, true))
	}
	for _, file := range inputs.StatPaths {
		parts = append(parts, fingerprintExternalPath(file, false))
	}
	return string(cache.NewKey(parts...))
}

// fingerprintExternalPath describes file if it is absolute. It omits the state of devices, of
// kernel file systems and of the temporary directory, whose mtimes change without any edit.
func fingerprintExternalPath(file string, isOpened bool) string {
	if !filepath.IsAbs(file) || strings.HasPrefix(file, "/proc/") || strings.HasPrefix(file, "/sys/") {
		return ""
	}
	info, err := os.Stat(file)
	if err != nil {
		return ""
	}
	if info.Mode().IsRegular() || (info.IsDir() && isOpened && !isTemporaryDirectory(info)) {
		return info.Mode().String() + cache.FingerprintFile(file)
	}
	return info.Mode().String()
}

func isTemporaryDirectory(info os.FileInfo) bool {
	temporaryInfo, err := os.Stat(os.TempDir())
	return err == nil && os.SameFile(info, temporaryInfo)
}

// hashTreeInputs returns a hash of what tree has at the relative paths of inputs, which may be nil.
func hashTreeInputs(repo *git.Repo, tree git.ID, inputs *toolchain.TestInputs) (string, error) {
	if inputs == nil {
		return "", nil
	}
	hasher := treeHasher{repo: repo, tree: tree}
	for _, name := range inputs.StatPaths {
		hasher.addPath(name)
	}
	for _, name := range inputs.Subtrees {
		hasher.parts = append(hasher.parts, string(hasher.addPath(name).ID))
	}
	for _, name := range inputs.OpenedPaths {
		for _, child := range hasher.listChildren(hasher.addPath(name)) {
			hasher.parts = append(hasher.parts, child.Path+string(child.Mode))
		}
	}
	if hasher.err != nil {
		return "", hasher.err
	}
	return string(cache.NewKey(hasher.parts...)), nil
}

// treeHasher collects the cache key parts for paths of one tree.
type treeHasher struct {
	repo  *git.Repo
	tree  git.ID
	parts []string
	// err is an error in reading the repository. If it is set, parts is incomplete.
	err error
}

// addPath adds the entry at name, and each symbolic link, submodule and .gitattributes on the way to it.
// For a directory it adds only the type. It returns that entry, or the zero Entry if the tree has none.
func (h *treeHasher) addPath(name string) git.Entry {
	if filepath.IsAbs(name) {
		return git.Entry{}
	}
	h.parts = append(h.parts, name)
	for range maxSymlinkCount {
		entry, remainder := h.addComponents(name)
		if entry.Mode != git.ModeSymlink {
			return entry
		}
		link, err := h.repo.Read(string(entry.ID))
		if err != nil {
			h.err = err
			break
		}
		name = path.Join(path.Dir(entry.Path), string(link.Data), remainder)
	}
	return git.Entry{}
}

// addComponents adds the components of name up to the first that is not a directory. It returns that entry and the rest of name.
func (h *treeHasher) addComponents(name string) (entry git.Entry, remainder string) {
	entry = git.Entry{Path: ".", Mode: git.ModeDir, ID: h.tree}
	remainder = name
	for remainder != "" && remainder != "." && entry.Mode == git.ModeDir {
		component, rest, _ := strings.Cut(remainder, "/")
		remainder = rest
		children := h.listChildren(entry)
		parentPath := entry.Path
		entry = findChild(children, component)
		h.parts = append(h.parts, string(findChild(children, ".gitattributes").ID), entry.Path+string(entry.Mode))
		entry.Path = path.Join(parentPath, entry.Path)
	}
	if entry.Mode != git.ModeDir {
		h.parts = append(h.parts, string(entry.ID))
	}
	return entry, remainder
}

// listChildren returns the entries of directory with their base names, or nil if it is not a directory.
func (h *treeHasher) listChildren(directory git.Entry) []git.Entry {
	if directory.Mode != git.ModeDir {
		return nil
	}
	children, err := h.repo.ReadTree(directory.ID)
	if err != nil {
		h.err = fmt.Errorf("reading the directory %s: %w", directory.Path, err)
	}
	return children
}

// findChild returns the element of children with baseName, or else one that a case-insensitive file system would open.
func findChild(children []git.Entry, baseName string) git.Entry {
	index := slices.IndexFunc(children, func(child git.Entry) bool { return child.Path == baseName })
	if index < 0 {
		index = slices.IndexFunc(children, func(child git.Entry) bool { return strings.EqualFold(child.Path, baseName) })
	}
	if index < 0 {
		return git.Entry{}
	}
	return children[index]
}
