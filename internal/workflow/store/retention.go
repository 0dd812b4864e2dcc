package store

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

// The retention limits. They apply only to the files of runs that satisfy isEvictable.
const (
	maxEndedRuns   = 1000
	maxProofBytes  = 1 << 30
	maxPages       = 20
	diskBlockBytes = 4096 // the minimum disk usage of a file
	// pruneInterval is also the minimum age of a deleted proof, since a running step has not yet recorded its proofs in the run.
	pruneInterval = time.Hour
)

// pruneFiles deletes the oldest evictable files, at most once per pruneInterval. A failed deletion is retried next time.
func (s *Store) pruneFiles() {
	timestampPath := s.joinPath("trimmed")
	if info, err := os.Stat(timestampPath); err == nil && time.Since(info.ModTime()).Abs() < pruneInterval {
		return
	}
	if err := os.WriteFile(timestampPath, nil, 0o600); err != nil {
		return
	}
	retained, err := s.pruneStates()
	if err != nil {
		return
	}
	s.pruneProofs(retained)
	s.prunePages(retained)
}

// pruneStates deletes the evictable runs beyond maxEndedRuns. It returns the run ids and proof hashes that are not evictable.
func (s *Store) pruneStates() (map[string]bool, error) {
	retained := map[string]bool{}
	hashPattern := regexp.MustCompile(`\b[0-9a-f]{64}\b`) // also finds the proofs in a state file that cannot be decoded
	evictableCount := 0
	for _, info := range cache.ListNewestFirst(s.joinPath()) {
		id, isStateFile := strings.CutSuffix(info.Name(), ".json")
		if !isStateFile {
			continue
		}
		data, err := os.ReadFile(s.joinPath(info.Name()))
		if err != nil {
			return nil, err
		}
		if !s.isEvictable(id, data) {
			retained[id] = true
			for _, hash := range hashPattern.FindAllString(string(data), -1) {
				retained[hash] = true
			}
			continue
		}
		evictableCount++
		if evictableCount > maxEndedRuns {
			for _, suffix := range []string{".lock", ".clone", ".json"} {
				_ = os.Remove(s.joinPath(id + suffix))
			}
		}
	}
	return retained, nil
}

func (s *Store) pruneProofs(retained map[string]bool) {
	var totalBytes int64
	for _, info := range cache.ListNewestFirst(s.joinPath("proofs")) {
		if retained[info.Name()] {
			continue
		}
		totalBytes += max(info.Size(), diskBlockBytes)
		if totalBytes > maxProofBytes && time.Since(info.ModTime()) > pruneInterval {
			_ = os.Remove(s.joinPath("proofs", info.Name()))
		}
	}
}

func (s *Store) prunePages(retained map[string]bool) {
	pageCount := 0
	for _, info := range cache.ListNewestFirst(s.joinPath("pages")) {
		id := strings.TrimSuffix(info.Name(), ".html")
		if retained[id] || s.remoteRefs[openRefPrefix+id] != "" {
			continue
		}
		pageCount++
		if pageCount > maxPages {
			_ = os.Remove(s.joinPath("pages", info.Name()))
		}
	}
}

// isEvictable reports whether the remote has the run as ended, or the run is local and ended without a release tag.
// A state file that is corrupt or has a newer format is treated as unfinished.
func (s *Store) isEvictable(id string, data []byte) bool {
	if s.remoteRefs[endedRefPrefix+id] != "" {
		return true
	}
	var stored record
	if err := json.Unmarshal(data, &stored); err != nil {
		return false
	}
	return stored.Version == state.FormatVersion && stored.HasEnded() && stored.Local.RemoteCommit == "" && stored.Tag == ""
}
