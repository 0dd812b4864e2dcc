package format

import (
	"net/url"
	"os"
	"path"
	"strings"
)

// Locator converts the paths that a tool prints to paths in a tree.
type Locator struct {
	// Root is the absolute, slash-separated directory of the checkout. Dir is the tool's working directory within it.
	Root, Dir string
	// HasFile reports whether the tree has the file name.
	HasFile func(name string) bool
}

// ResolvePath returns the path in the tree for printed, and whether the tree has that file.
func (l Locator) ResolvePath(printed string) (string, bool) {
	if printed == "" {
		return "", false
	}
	if uri, ok := strings.CutPrefix(printed, "file:"); ok {
		printed = unescapeURI(uri)
	}
	slashed := strings.ReplaceAll(printed, `\`, "/")
	for _, name := range []string{printed, slashed} {
		if _, relative, ok := strings.Cut(name, l.Root+"/"); ok {
			relative = path.Clean(relative)
			if exists := l.HasFile(relative); exists || name == slashed {
				return relative, exists
			}
		} else if resolved, ok := l.resolveRelativePath(name); ok {
			return resolved, true
		}
	}
	// An absolute path that does not exist here comes from a container or another system's view of the checkout.
	if _, err := os.Stat(printed); isAbsolutePath(slashed) && err != nil {
		for suffix, hasMore := slashed, true; hasMore; _, suffix, hasMore = strings.Cut(suffix, "/") {
			if resolved, ok := l.resolveRelativePath(suffix); ok {
				return resolved, true
			}
		}
	}
	return slashed, false
}

// resolveRelativePath tries name from l.Dir, then from the root.
func (l Locator) resolveRelativePath(name string) (string, bool) {
	if isAbsolutePath(name) {
		return "", false
	}
	for _, candidate := range []string{path.Join(l.Dir, name), path.Clean(name)} {
		if l.HasFile(candidate) {
			return candidate, true
		}
	}
	return "", false
}

func isAbsolutePath(name string) bool {
	return strings.HasPrefix(name, "/") || strings.Index(name, ":/") == 1
}

// unescapeURI decodes percent escapes. An invalid uri is returned unchanged, because some tools print a plain path.
func unescapeURI(uri string) string {
	if decoded, err := url.PathUnescape(uri); err == nil {
		return decoded
	}
	return uri
}
