package cache

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentinel-gate/sentinel/internal/proc"
)

const (
	maxResultBytes   = 256 << 20
	blockBytes       = 4096 // the disk usage of the smallest file
	evictionInterval = time.Hour
)

// Dir returns the cache directory: $SENTINEL_CACHE_DIR, else one in the user's cache
// directory, else, as in a sandbox, one in the temporary directory.
var Dir = sync.OnceValue(func() string {
	if dir := os.Getenv("SENTINEL_CACHE_DIR"); dir != "" {
		if absoluteDir, err := filepath.Abs(dir); err == nil {
			return absoluteDir
		}
	}
	if base, err := os.UserCacheDir(); err == nil {
		if dir := filepath.Join(base, "sentinel"); os.MkdirAll(dir, 0o700) == nil && proc.IsWritable(dir) {
			return dir
		}
	}
	// The name is predictable, so another user could have created the directory.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("sentinel-%d", os.Getuid()))
	if os.MkdirAll(dir, 0o700) == nil && proc.IsPrivateDir(dir) {
		return dir
	}
	if uniqueDir, err := os.MkdirTemp("", "sentinel-"); err == nil {
		return uniqueDir
	}
	return os.DevNull // nothing can be created below it, so every entry is a miss
})

// evictEntries removes the least recently used entries beyond maxResultBytes, at most once per evictionInterval.
func (s *Store) evictEntries() {
	timestampFile := filepath.Join(s.dir, "trimmed")
	if info, err := os.Stat(timestampFile); err == nil && time.Since(info.ModTime()).Abs() < evictionInterval {
		return
	}
	if WriteFile(timestampFile, nil) != nil {
		return
	}
	var totalBytes int64
	for _, info := range ListNewestFirst(s.dir) {
		totalBytes += max(info.Size(), blockBytes)
		if totalBytes > maxResultBytes {
			_ = os.Remove(filepath.Join(s.dir, info.Name()))
		}
	}
}

// ListNewestFirst returns the readable entries of dir, sorted by descending mtime.
func ListNewestFirst(dir string) []fs.FileInfo {
	entries, _ := os.ReadDir(dir)
	var infos []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos
}

// PruneOldEntries removes the entries of dir whose names start with prefix, except the newest retainCount.
func PruneOldEntries(dir, prefix string, retainCount int) {
	for _, info := range ListNewestFirst(dir) {
		if !strings.HasPrefix(info.Name(), prefix) {
			continue
		}
		retainCount--
		if retainCount < 0 {
			_ = os.RemoveAll(filepath.Join(dir, info.Name()))
		}
	}
}
