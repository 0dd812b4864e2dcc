package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
)

// objectReader serves all object queries of a Repo from one `git cat-file` process,
// since starting a process takes much longer than a query.
type objectReader struct {
	runner  runner
	mutex   sync.Mutex
	process *batchProcess // nil until started
	cache   map[objectQuery]Object
}

type objectQuery struct {
	command  string // "info" or "contents"
	revision string
	maxBytes int64
}

func newCatFileSpec() commandSpec { return commandSpec{args: []string{"cat-file", "--batch-command"}} }

// cacheObject caches object if it is small and query names it by an id, which is immutable. Most queries are repeated immediately.
func (o *objectReader) cacheObject(query objectQuery, object Object) {
	const maxEntries, maxObjectBytes = 64, 32 << 10
	id, _ := ParseID(strings.TrimSuffix(strings.TrimSuffix(query.revision, "^{commit}"), "^{tree}"))
	if id == "" || len(object.Data) > maxObjectBytes {
		return
	}
	if o.cache == nil || len(o.cache) == maxEntries {
		o.cache = map[objectQuery]Object{}
	}
	object.Data = bytes.Clone(object.Data)
	o.cache[query] = object
}

// prestartProcess starts the process before the first query. If that fails, the query retries and returns the error.
func (o *objectReader) prestartProcess() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	_ = o.ensureProcess()
}

// ensureProcess starts the process unless it is running. The caller holds o.mutex.
func (o *objectReader) ensureProcess() error {
	if o.process != nil {
		return nil
	}
	process, err := o.runner.startBatchProcess(newCatFileSpec())
	if err != nil {
		return err
	}
	o.process = process
	return nil
}

func (o *objectReader) stopProcess() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.process != nil {
		o.process.close()
		o.process = nil
	}
}

func (o *objectReader) queryObject(query objectQuery) (Object, error) {
	if query.revision == "" || strings.ContainsAny(query.revision, "\r\n\x00") {
		return Object{}, fmt.Errorf("%q: %w", query.revision, ErrNotFound)
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if object, ok := o.cache[query]; ok {
		object.Data = bytes.Clone(object.Data)
		return object, nil
	}
	if err := o.ensureProcess(); err != nil {
		return Object{}, err
	}
	object, err := o.sendQuery(query)
	if errors.Is(err, ErrNotFound) {
		return Object{}, err
	}
	if err != nil {
		// The response may be partly unread, so the process cannot be reused.
		if exitErr := o.killProcess(); exitErr != nil && !errors.Is(err, ErrTooLarge) {
			return Object{}, exitErr
		}
		return Object{}, err
	}
	o.cacheObject(query, object)
	return object, nil
}

// killProcess kills the process and returns its exit error. The caller holds o.mutex.
func (o *objectReader) killProcess() error {
	process := o.process
	o.process = nil
	_ = process.stdin.Close()
	_ = process.cmd.Process.Kill()
	return convertExecError(context.Background(), newCatFileSpec(), process.stderr, process.cmd.Wait())
}

func (o *objectReader) sendQuery(query objectQuery) (Object, error) {
	if _, err := io.WriteString(o.process.stdin, query.command+" "+query.revision+"\n"); err != nil {
		return Object{}, err
	}
	header, err := o.process.stdout.ReadString('\n')
	if err != nil {
		return Object{}, err
	}
	fields := strings.Fields(header)
	size, err := strconv.ParseInt(fields[len(fields)-1], 10, 64)
	if err != nil || len(fields) != 3 { // "REVISION missing" or "REVISION ambiguous"
		return Object{}, fmt.Errorf("%s: %w", query.revision, ErrNotFound)
	}
	if size > query.maxBytes {
		return Object{}, fmt.Errorf("%s: %w", query.revision, ErrTooLarge)
	}
	object := Object{ID: ID(fields[0]), Type: fields[1], Size: size}
	if query.command == "contents" {
		data := make([]byte, size+1) // the content is followed by a newline
		if _, err := io.ReadFull(o.process.stdout, data); err != nil {
			return Object{}, err
		}
		object.Data = data[:size]
	}
	return object, nil
}
