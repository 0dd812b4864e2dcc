package toolchain

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// findCargoWorkspace returns the root directory of the workspace that contains the crate in crateDir, or crateDir if it is in none.
func findCargoWorkspace(files git.Files, crateDir string) string {
	for _, dir := range ListAncestors(crateDir) {
		var manifest struct{ Workspace *struct{ Exclude []string } }
		data, _ := files.Read(path.Join(dir, "Cargo.toml")) // most directories have none, and cargo reports an invalid one
		if toml.Unmarshal(data, &manifest) != nil || manifest.Workspace == nil {
			continue
		}
		containsCrate := func(excluded string) bool { return strings.HasPrefix(crateDir+"/", path.Join(dir, excluded)+"/") }
		if !slices.ContainsFunc(manifest.Workspace.Exclude, containsCrate) {
			return dir
		}
	}
	return crateDir
}

// stampRustToolchains returns cache key parts for the toolchains that rustup selects from. Its proxies do not change with them.
func stampRustToolchains() []string {
	home, _ := os.UserHomeDir() // without one, only RUSTUP_HOME can locate them
	root := cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup"))
	compilers, _ := filepath.Glob(filepath.Join(root, "toolchains", "*", "bin", "rustc*")) // an invalid pattern matches nothing
	parts := []string{os.Getenv("RUSTUP_TOOLCHAIN"), os.Getenv("RUSTFLAGS")}
	for _, file := range append(compilers, filepath.Join(root, "settings.toml")) {
		parts = append(parts, cache.FingerprintFile(file))
	}
	return parts
}
