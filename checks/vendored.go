package checks

import (
	"path"
	"slices"
	"strings"
)

// IsVendored reports whether name is a file that the team does not write: a
// copy of a dependency, a lock file or a bundle.
func IsVendored(name string) bool {
	directories := []string{"vendor", "_vendor", "vendored", "node_modules", "bower_components", "third_party", "third-party", "site-packages", ".yarn"}
	suffixes := []string{".min.js", ".min.mjs", ".min.css", ".bundle.js", "-lock.json", "-lock.yaml", ".lock", ".js.map", ".css.map", ".sum"}
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(dir string) bool { return slices.Contains(directories, dir) }) ||
		slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}
