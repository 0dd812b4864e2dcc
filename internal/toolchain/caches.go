package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// redirectUnwritableCaches moves the caches of Go and golangci-lint into Sentinel's cache directory
// if they are not writable, as in a sandbox. Both tools fail without a cache.
var redirectUnwritableCaches = sync.OnceFunc(func() {
	userCacheDir, _ := os.UserCacheDir() // without one the paths are relative, which counts as not writable
	for variable, name := range map[string]string{"GOCACHE": "go-build", "GOLANGCI_LINT_CACHE": "golangci-lint"} {
		if !canWriteDirectory(cmp.Or(os.Getenv(variable), filepath.Join(userCacheDir, name))) {
			_ = os.Setenv(variable, filepath.Join(cache.Dir(), name)) // if this fails, the tool reports its cache as unusable
		}
	}
})

// HasUserLintCache reports whether the user has set GOLANGCI_LINT_CACHE to a writable directory.
func HasUserLintCache() bool {
	dir := os.Getenv("GOLANGCI_LINT_CACHE")
	return dir != "" && dir != filepath.Join(cache.Dir(), "golangci-lint")
}

// canWriteDirectory reports whether dir is absolute, and is writable or can be created.
func canWriteDirectory(dir string) bool {
	if _, err := os.Stat(dir); os.IsNotExist(err) && dir != filepath.Dir(dir) {
		return canWriteDirectory(filepath.Dir(dir))
	}
	return filepath.IsAbs(dir) && proc.IsWritable(dir)
}
