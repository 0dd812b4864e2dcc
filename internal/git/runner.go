package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

const readBufferBytes = 64 << 10

// Error reports a git command that exited with a non-zero status.
type Error struct {
	Command string // the subcommand only, since a URL argument can contain a password
	Status  int
	Stderr  string
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s: exit status %d", e.Command, e.Status)
	}
	return fmt.Sprintf("git %s: %s", e.Command, e.Stderr)
}

// hasExitStatus reports whether err is an *Error with the given exit status.
func hasExitStatus(err error, status int) bool {
	gitErr, ok := errors.AsType[*Error](err)
	return ok && gitErr.Status == status
}

var findGitExecutable = sync.OnceValues(func() (string, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return "", problem.Blockedf("git is not on PATH").WithNextStep("install git from https://git-scm.com/downloads")
	}
	return path, nil
})

// normalizeEnv returns env with settings that make git's output independent of the user's
// locale, replace refs and diff options, and that stop a read from rewriting the index.
func normalizeEnv(env []string) []string {
	env = proc.RemoveVariables(env, "GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF", "GIT_GLOB_PATHSPECS",
		"GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS")
	return append(env, "LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1")
}

// runner runs git in the working directory dir with the environment env.
type runner struct {
	dir string
	env []string
}

// commandSpec describes one git command.
type commandSpec struct {
	config         []string // name=value, passed with -c
	args           []string
	env            []string
	stdin          io.Reader
	killWithParent bool // kill git if this process dies
}

// buildCommand returns the unstarted command for spec and the buffer that receives its stderr.
func (r runner) buildCommand(ctx context.Context, spec commandSpec) (*exec.Cmd, *bytes.Buffer, error) {
	path, err := findGitExecutable()
	if err != nil {
		return nil, nil, err
	}
	var args []string
	for _, setting := range spec.config {
		args = append(args, "-c", setting)
	}
	stderr := new(bytes.Buffer)
	cmd := exec.CommandContext(ctx, path, append(args, spec.args...)...)
	cmd.Dir = r.dir
	cmd.Env = slices.Concat(r.env, spec.env)
	cmd.Stdin = spec.stdin
	cmd.Stderr = stderr
	// git removes its lock files on SIGTERM, which it cannot do on SIGKILL.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	return cmd, stderr, nil
}

// convertExecError converts err, from starting or waiting for the command spec, to nil, ctx's cause or an *Error.
func convertExecError(ctx context.Context, spec commandSpec, stderr *bytes.Buffer, err error) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) { // a shared SSH connection keeps stderr open
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Command: spec.args[0], Status: exitErr.ExitCode(), Stderr: strings.TrimSpace(stderr.String())}
	}
	return fmt.Errorf("git %s: %w", spec.args[0], err)
}

// runCommand runs spec and returns its stdout, even if it fails.
func (r runner) runCommand(ctx context.Context, spec commandSpec) (string, error) {
	cmd, stderr, err := r.buildCommand(ctx, spec)
	if err != nil {
		return "", err
	}
	var stdout strings.Builder
	cmd.Stdout = &stdout
	if err := cmd.Start(); err != nil {
		return "", convertExecError(ctx, spec, stderr, err)
	}
	if spec.killWithParent {
		defer proc.KillOnParentExit(cmd)()
	}
	err = cmd.Wait()
	return stdout.String(), convertExecError(ctx, spec, stderr, err)
}

// runGit runs git with args and returns its stdout without the final newline.
func (r runner) runGit(ctx context.Context, args ...string) (string, error) {
	output, err := r.runCommand(ctx, commandSpec{args: args})
	return strings.TrimSuffix(output, "\n"), err
}

// runForID runs spec, which prints one object id, and returns that id.
func (r runner) runForID(ctx context.Context, spec commandSpec) (ID, error) {
	output, err := r.runCommand(ctx, spec)
	if err != nil {
		return "", err
	}
	return ID(strings.TrimSpace(output)), nil
}

// runForList runs spec and returns the NUL-terminated items that it prints.
func (r runner) runForList(ctx context.Context, spec commandSpec) ([]string, error) {
	output, err := r.runCommand(ctx, spec)
	if err != nil {
		return nil, err
	}
	return strings.FieldsFunc(output, func(character rune) bool { return character == 0 }), nil
}

// streamCommand runs spec and passes its stdout to read while it runs.
func (r runner) streamCommand(ctx context.Context, spec commandSpec, read func(*bufio.Reader) error) error {
	cmd, stderr, err := r.buildCommand(ctx, spec)
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return convertExecError(ctx, spec, stderr, err)
	}
	readErr := read(bufio.NewReaderSize(stdout, readBufferBytes))
	if readErr != nil && !errors.Is(readErr, io.ErrUnexpectedEOF) {
		_ = cmd.Process.Signal(os.Kill)
		_ = cmd.Wait()
		return readErr
	}
	if err := convertExecError(ctx, spec, stderr, cmd.Wait()); err != nil {
		return err
	}
	return readErr
}

// batchProcess is a running git command that reads requests from stdin and writes responses to stdout.
type batchProcess struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr *bytes.Buffer
}

func (r runner) startBatchProcess(spec commandSpec) (*batchProcess, error) {
	cmd, stderr, err := r.buildCommand(context.Background(), spec)
	if err != nil {
		return nil, err
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &batchProcess{cmd: cmd, stdin: stdin, stdout: bufio.NewReaderSize(stdout, readBufferBytes), stderr: stderr}, nil
}

// close ends the process's input. The process only reads the repository, so close does not wait for its exit.
func (p *batchProcess) close() {
	_ = p.stdin.Close()
	go func() { _ = p.cmd.Wait() }()
}

// newLineReader returns values as newline-terminated lines, for a command's --stdin.
func newLineReader[S ~string](values []S) io.Reader {
	var builder strings.Builder
	for _, value := range values {
		builder.WriteString(string(value))
		builder.WriteByte('\n')
	}
	return strings.NewReader(builder.String())
}
