package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/problem"
)

const (
	slotsPerPurpose   = 4 // further concurrent runs wait
	lockRetryInterval = 50 * time.Millisecond
	maxTotalBytes     = 4 << 30 // of all snapshots, with their private copies
	maxIdleTime       = 30 * 24 * time.Hour
	evictionInterval  = 24 * time.Hour
	evictionGrowth    = 64 << 20 // a run that copies more bytes than this triggers an eviction
	blockBytes        = 4096     // the disk usage of the smallest file
)

// slot is one locked snapshot directory, named CLONE-PURPOSE-INDEX. The operating system releases the lock if the process dies.
type slot struct {
	dir        string
	lock       *flock.Flock
	isNew      bool
	addedBytes int64 // copied while the lock was held
}

// hashName returns a short hash of value for use as a file name.
func hashName(value string) string {
	hash := sha256.Sum256([]byte(value))
	return hex.EncodeToString(hash[:6])
}

// acquireSlot locks the first free slot of the clone at commonDir, so that sequential runs get the same path.
func acquireSlot(ctx context.Context, commonDir string, options Options) (*slot, error) {
	for attempt := 0; ; attempt++ {
		locked, err := tryLockSlot(hashName(commonDir) + "-" + hashName(options.Purpose))
		if err != nil {
			return nil, problem.Blockedf("cannot make a snapshot: %w", err).WithNextStep("set SENTINEL_CACHE_DIR to a writable directory")
		}
		if locked != nil {
			return locked, nil
		}
		if attempt == 0 && options.Progress != nil {
			options.Progress("waiting for another run to finish")
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(lockRetryInterval):
		}
	}
}

// tryLockSlot locks the first free slot whose name starts with prefix. It returns nil if all are locked.
func tryLockSlot(prefix string) (*slot, error) {
	root := selectRoot()
	if err := os.MkdirAll(root, 0o700); err != nil {
		return nil, err
	}
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	for index := range slotsPerPurpose {
		dir := filepath.Join(root, fmt.Sprintf("%s-%d", prefix, index))
		lock := flock.New(dir + ".lock")
		locked, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if locked {
			return &slot{dir: dir, lock: lock, isNew: !exists(dir)}, nil
		}
	}
	return nil, nil
}

// release unlocks the slot, after evicting other slots if the cache has grown or evictionInterval has passed.
func (s *slot) release() {
	_ = os.Chtimes(s.dir, time.Time{}, time.Now()) // eviction sorts by mtime
	root, name := filepath.Split(s.dir)
	timestampFile := filepath.Join(root, "trimmed")
	info, err := os.Stat(timestampFile)
	if s.isNew || s.addedBytes > evictionGrowth || err != nil || time.Since(info.ModTime()) > evictionInterval {
		_ = cache.WriteFile(timestampFile, nil)
		currentClone, _, _ := strings.Cut(name, "-")
		evictSlots(root, maxTotalBytes, currentClone)
	}
	_ = s.lock.Unlock()
}

// evictSlots removes the unlocked slots in root that are older than maxIdleTime, and the least recently
// used beyond maxBytes. The first slots of currentClone count towards maxBytes but are not removed for
// it: the next commit would copy them again. Lock files remain, since deleting one would let two processes
// lock different files of the same name.
func evictSlots(root string, maxBytes int64, currentClone string) {
	var totalBytes int64
	for _, info := range cache.ListNewestFirst(root) {
		if !info.IsDir() {
			continue
		}
		dir := filepath.Join(root, info.Name())
		if time.Since(info.ModTime()) < maxIdleTime {
			if totalBytes <= maxBytes {
				totalBytes += measureDiskUsage(dir)
			}
			isCurrent := strings.HasPrefix(info.Name(), currentClone+"-") && strings.HasSuffix(info.Name(), "-0")
			if totalBytes <= maxBytes || isCurrent {
				continue
			}
		}
		lock := flock.New(dir + ".lock")
		if locked, _ := lock.TryLock(); locked {
			_ = removeAll(dir)
			_ = lock.Unlock()
		}
	}
}

func measureDiskUsage(dir string) int64 {
	var totalBytes int64
	walkFiles(dir, func(_ string, info fs.FileInfo) { totalBytes += max(info.Size(), blockBytes) })
	return totalBytes
}
