package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/policies"
)

// FingerprintPaths returns a cache key part for the sizes and mtimes of the files at or below names.
// A relative name is resolved against repo's working tree.
func FingerprintPaths(repo *git.Repo, names ...string) string {
	hash := sha256.New()
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(repo.WorkTree, name)
		}
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			walkFiles(resolved, func(file string, info fs.FileInfo) {
				_, _ = fmt.Fprintln(hash, file, info.Size(), info.ModTime().UnixNano())
			})
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// HashInputs returns a cache key part for what policy adds to a snapshot: the included files and the passed variables' names.
func HashInputs(ctx context.Context, repo *git.Repo, policy *policies.Policy) (string, error) {
	names, err := listIncludedFiles(ctx, repo, policy)
	if err != nil {
		return "", err
	}
	return FingerprintPaths(repo, names...) + strings.Join(policy.Snapshot.PassEnv, ","), nil
}

// walkFiles calls visit for each readable file at or below root, except in .git directories.
func walkFiles(root string, visit func(name string, info fs.FileInfo)) {
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				visit(name, info)
			}
		}
		return nil
	})
}
