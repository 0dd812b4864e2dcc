package toolchain

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/policies"
)

// rewriteDetector records the state of a snapshot before a tool runs.
type rewriteDetector struct {
	snap   *snapshot.Snapshot
	files  []string
	hashes []string
	// startTime is read from the file system's clock. If that fails it is zero, and every file counts as rewritten.
	startTime time.Time
}

func newRewriteDetector(snap *snapshot.Snapshot, files []string) rewriteDetector {
	detector := rewriteDetector{snap: snap, files: files, hashes: hashFiles(snap, files)}
	marker := filepath.Join(snap.TempDir(), "started")
	if os.WriteFile(marker, nil, 0o600) != nil {
		return detector
	}
	if info, err := os.Stat(marker); err == nil {
		detector.startTime = info.ModTime()
	}
	return detector
}

// listRewrittenFiles returns those of d.files whose content has changed.
func (d rewriteDetector) listRewrittenFiles() []string {
	var rewritten []string
	for i, hash := range hashFiles(d.snap, d.files) {
		if hash != d.hashes[i] {
			rewritten = append(rewritten, d.files[i])
		}
	}
	return rewritten
}

// hasRewrittenOtherFiles reports whether a file of command that is not in d.files may have been written.
func (d rewriteDetector) hasRewrittenOtherFiles(revision *Revision, command policies.Command) bool {
	isHashed := map[string]bool{}
	for _, name := range d.files {
		isHashed[name] = true
	}
	entries, err := revision.ListRecursive(command.Dir)
	return err != nil || slices.ContainsFunc(entries, func(entry git.Entry) bool {
		if isHashed[entry.Path] || !entry.Mode.IsRegular() || !command.MatchesFile(entry.Path) {
			return false
		}
		info, err := os.Lstat(d.snap.Path(entry.Path))
		return err != nil || !info.ModTime().Before(d.startTime)
	})
}

// hashFiles returns the SHA-256 of each of files in snap, or "" for one that cannot be opened.
func hashFiles(snap *snapshot.Snapshot, files []string) []string {
	hashes := make([]string, len(files))
	buffer := make([]byte, 32<<10)
	for i, name := range files {
		file, err := os.Open(snap.Path(name))
		if err != nil {
			continue
		}
		hash := sha256.New()
		_, _ = io.CopyBuffer(hash, struct{ io.Reader }{file}, buffer) // the wrapper hides WriteTo, which would ignore buffer
		_ = file.Close()
		hashes[i] = string(hash.Sum(nil))
	}
	return hashes
}

// CaptureEdits calls fix with the content of files in snap, and returns the changes that it made to them.
func CaptureEdits(snap *snapshot.Snapshot, files []string, fix func(contents map[string]string) error) ([]Edit, error) {
	contents := map[string]string{}
	for _, name := range files {
		data, err := os.ReadFile(snap.Path(name))
		if err != nil {
			return nil, err
		}
		contents[name] = string(data)
	}
	if err := fix(contents); err != nil {
		return nil, err
	}
	var edits []Edit
	for _, name := range files {
		data, err := os.ReadFile(snap.Path(name))
		if err != nil {
			return nil, errors.New("it removed a file: " + snap.RelativizePaths(err.Error()))
		}
		if string(data) != contents[name] {
			edits = append(edits, Edit{Path: name, Before: contents[name], After: string(data)})
		}
	}
	return edits, nil
}
