package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
)

// endOfResponse is not an object id, so `diff-tree --stdin` echoes it and flushes its output.
const endOfResponse = "end\n"

// diffProcessPool stores idle `diff-tree --stdin` processes for reuse.
type diffProcessPool struct {
	mutex sync.Mutex
	idle  map[string][]*batchProcess // by arguments; nil while pooling is disabled
}

// PoolDiffProcesses makes diffs reuse their git processes until release is called.
// Starting a process takes ten times as long as a small diff.
func (r *Repo) PoolDiffProcesses() (release func()) {
	if !r.Shallow { // a pooled process would keep the old shallow boundary after a fetch
		r.diffPool.replaceIdle(map[string][]*batchProcess{})
	}
	return func() { r.diffPool.replaceIdle(nil) }
}

// replaceIdle closes the idle processes and sets the map to idle.
func (p *diffProcessPool) replaceIdle(idle map[string][]*batchProcess) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, processes := range p.idle {
		for _, process := range processes {
			process.close()
		}
	}
	p.idle = idle
}

// acquireProcess removes an idle process for key from the pool, or returns nil.
func (p *diffProcessPool) acquireProcess(key string) *batchProcess {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	processes := p.idle[key]
	if len(processes) == 0 {
		return nil
	}
	p.idle[key] = processes[1:]
	return processes[0]
}

// releaseProcess returns process to the pool, or closes it if pooling is disabled.
func (p *diffProcessPool) releaseProcess(key string, process *batchProcess) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.idle == nil {
		process.close()
		return
	}
	p.idle[key] = append(p.idle[key], process)
}

// queryDiffProcess sends request to spec, a `diff-tree --stdin`, and passes the response to read, which must stop at endOfResponse.
func (r *Repo) queryDiffProcess(ctx context.Context, spec commandSpec, request io.Reader, read func(*bufio.Reader) error) error {
	key := strings.Join(spec.args, " ")
	process := r.diffPool.acquireProcess(key)
	if process == nil {
		spec.env = []string{"GIT_FLUSH=0"} // git would otherwise flush after each commit
		var err error
		process, err = r.startBatchProcess(spec)
		if err != nil {
			return convertExecError(ctx, spec, nil, err)
		}
	}
	killProcess := func() { _ = process.cmd.Process.Kill() }
	cancelKill := context.AfterFunc(ctx, killProcess)
	// Git responds before it has read the whole request. If a write fails, read sees a truncated response.
	go func() {
		_, _ = io.Copy(process.stdin, request)
		_, _ = io.WriteString(process.stdin, endOfResponse)
	}()
	readErr := read(process.stdout)
	if readErr == nil {
		if terminator, _ := process.stdout.ReadString('\n'); terminator != endOfResponse {
			readErr = io.ErrUnexpectedEOF
		}
	}
	if cancelKill() && readErr == nil {
		r.diffPool.releaseProcess(key, process)
		return nil
	}
	killProcess()
	exitErr := convertExecError(ctx, spec, process.stderr, process.cmd.Wait())
	if exitErr != nil && (readErr == nil || errors.Is(readErr, io.ErrUnexpectedEOF)) {
		return exitErr
	}
	return readErr
}
