// Package proc runs external tools and controls their environment and lifetime.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"
)

// ErrTimeout is returned when a tool exceeds its timeout.
var ErrTimeout = errors.New("timed out")

// Tool describes one invocation of a program.
type Tool struct {
	Path    string
	Args    []string
	Dir     string
	BaseEnv []string // the inherited environment; nil means Environ()
	Env     []string // set on top of BaseEnv
	Stdin   io.Reader
	Stdout  io.Writer
	Stderr  io.Writer
	Timeout time.Duration // zero for none
	// Foreground runs the tool in this process's group, where it can use the terminal.
	Foreground bool
}

// Run runs the tool and returns its exit status. An error means that the tool did not start or did
// not exit normally. Unless Foreground is set, its remaining child processes are killed when it exits.
func (t Tool) Run(ctx context.Context) (int, error) {
	if t.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, t.Timeout, fmt.Errorf("%w after %s", ErrTimeout, t.Timeout))
		defer cancel()
	}
	cmd := exec.CommandContext(ctx, t.Path, t.Args...)
	cmd.Dir = t.Dir
	cmd.Stdin = t.Stdin
	cmd.Stdout = t.Stdout
	cmd.Stderr = t.Stderr
	cmd.Env = slices.Clone(t.BaseEnv)
	if t.BaseEnv == nil {
		cmd.Env = Environ()
	}
	if t.Dir != "" {
		cmd.Env = append(cmd.Env, "PWD="+t.Dir)
	}
	cmd.Env = append(cmd.Env, t.Env...)
	cmd.WaitDelay = time.Second // a background child may keep the pipes open
	if !t.Foreground {
		SetProcessGroup(cmd)
		cmd.Cancel = func() error { return killProcessGroup(cmd) }
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	stopWatchdog := KillOnParentExit(cmd)
	err := cmd.Wait()
	stopWatchdog()
	if !t.Foreground {
		_ = killProcessGroup(cmd) // the group is usually empty
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok && exitErr.Exited() {
		return exitErr.ExitCode(), nil
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return 0, nil
	}
	return 0, err
}

// FindExecutable returns the path of the executable name, searched on PATH unless it contains a separator, or "".
func FindExecutable(name string) string {
	path, _ := exec.LookPath(name)
	return path
}
