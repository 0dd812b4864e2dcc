// Package cache stores results that can be recomputed. An entry that is
// missing, corrupt or unwritable is a cache miss and never an error.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sentinel-gate/sentinel/internal/version"
)

// Key is the hash of all inputs that determine an entry's value.
type Key string

// NewKey derives a key from parts and from the running executable, so that different
// builds of Sentinel do not share results.
func NewKey(parts ...string) Key {
	hash := sha256.New()
	for _, part := range append([]string{getExecutableFingerprint()}, parts...) {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return Key(hex.EncodeToString(hash.Sum(nil)[:20]))
}

var getExecutableFingerprint = sync.OnceValue(func() string {
	path, _ := os.Executable() // on error, the fingerprint is the version alone
	return version.Sentinel + FingerprintFile(path)
})

// FingerprintFile returns the path, size and mtime of the file at path, or "" if it does not exist.
func FingerprintFile(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%s %d %d", path, info.Size(), info.ModTime().UnixNano())
}

// Store is a key-value cache, on disk or in memory.
type Store struct {
	dir    string   // empty for an in-memory store
	memory sync.Map // Key to []byte
}

// Open returns the user's on-disk store.
func Open() *Store { return &Store{dir: filepath.Join(Dir(), "results")} }

// NewMemoryStore returns an empty store that is not persisted.
func NewMemoryStore() *Store { return &Store{} }

// IsInMemory reports whether s is an in-memory store. The caller must then bypass the tools' own caches too.
func (s *Store) IsInMemory() bool { return s.dir == "" }

// Get returns the value stored under key.
func Get[T any](s *Store, key Key) (T, bool) {
	var value T
	err := json.Unmarshal(s.GetBytes(key), &value)
	return value, err == nil
}

// GetBytes returns the raw value stored under key, or nil. It is for values that are too large to decode as JSON in each run.
func (s *Store) GetBytes(key Key) []byte {
	entry := s.readEntry(key)
	if len(entry) < sha256.Size {
		return nil
	}
	body := entry[sha256.Size:]
	if checksum := sha256.Sum256(body); !bytes.Equal(checksum[:], entry[:sha256.Size]) {
		return nil
	}
	return body
}

// Put stores value under key. The caller must have redacted any secret in it.
func Put[T any](s *Store, key Key, value T) {
	if body, err := json.Marshal(value); err == nil {
		s.PutBytes(key, body)
	}
}

// PutBytes stores the raw value body under key.
func (s *Store) PutBytes(key Key, body []byte) {
	checksum := sha256.Sum256(body)
	entry := append(checksum[:], body...)
	if s.dir == "" {
		s.memory.Store(key, entry)
		return
	}
	if WriteFile(filepath.Join(s.dir, string(key)), entry) == nil {
		s.evictEntries()
	}
}

func (s *Store) readEntry(key Key) []byte {
	if s.dir == "" {
		stored, _ := s.memory.Load(key)
		entry, _ := stored.([]byte)
		return entry
	}
	path := filepath.Join(s.dir, string(key))
	entry, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // eviction sorts by mtime
	return entry
}

// WriteFile atomically replaces the file at path with data, with mode 0600, and creates its directory.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	tempFile, err := os.CreateTemp(filepath.Dir(path), "tmp-")
	if err != nil {
		return err
	}
	_, writeErr := tempFile.Write(data)
	err = errors.Join(writeErr, tempFile.Close())
	if err == nil {
		err = os.Rename(tempFile.Name(), path)
	}
	if err != nil {
		_ = os.Remove(tempFile.Name())
	}
	return err
}
