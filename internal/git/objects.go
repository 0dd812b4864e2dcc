package git

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
)

// ErrNotFound is returned for a revision or id that the repository does not have.
var ErrNotFound = errors.New("not found")

// ErrTooLarge is returned for an object that exceeds the limit passed to ReadAtMost.
var ErrTooLarge = errors.New("too large")

// ID is a full object id in hexadecimal. The empty ID means no object.
type ID string

// ParseID parses a full SHA-1 or SHA-256 id. It converts git's all-zero id to the empty ID.
func ParseID(text string) (ID, bool) {
	if (len(text) != 40 && len(text) != 64) || strings.Trim(text, "0123456789abcdef") != "" {
		return "", false
	}
	if strings.Trim(text, "0") == "" {
		return "", true
	}
	return ID(text), true
}

// Short returns the first 10 characters of id, for messages.
func (id ID) Short() string { return string(id[:min(len(id), 10)]) }

// EmptyTree returns the id of the tree with no entries, which exists in every repository.
func (r *Repo) EmptyTree() ID {
	if r.isSHA256 {
		return "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
	}
	return "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
}

// Object describes a git object. Stat leaves Data nil.
type Object struct {
	ID   ID
	Type string // commit, tree, blob or tag
	Size int64
	Data []byte
}

// Stat returns the object that revision resolves to, without its content.
func (r *Repo) Stat(revision string) (Object, error) {
	return r.objects.queryObject(objectQuery{command: "info", revision: revision, maxBytes: math.MaxInt64})
}

// WriteBlob stores content as a blob, without applying any filter.
func (r *Repo) WriteBlob(ctx context.Context, content []byte) (ID, error) {
	return r.runForID(ctx, commandSpec{args: []string{"hash-object", "-w", "--stdin", "--no-filters"}, stdin: bytes.NewReader(content)})
}

// Read returns the object that revision resolves to, with its content.
func (r *Repo) Read(revision string) (Object, error) { return r.ReadAtMost(revision, math.MaxInt64) }

// ReadAtMost is like Read, but returns ErrTooLarge if the content exceeds maxBytes.
func (r *Repo) ReadAtMost(revision string, maxBytes int64) (Object, error) {
	return r.objects.queryObject(objectQuery{command: "contents", revision: revision, maxBytes: maxBytes})
}

// Lookup returns the id that revision resolves to, or the empty ID if there is none.
func (r *Repo) Lookup(revision string) (ID, error) {
	object, err := r.Stat(revision)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return "", err
	}
	return object.ID, nil
}

// LookupCommit is like Lookup, but peels a tag to its commit.
func (r *Repo) LookupCommit(revision string) (ID, error) {
	id, err := r.Lookup(revision)
	if err != nil || id == "" {
		return "", err
	}
	return r.Lookup(string(id) + "^{commit}")
}
