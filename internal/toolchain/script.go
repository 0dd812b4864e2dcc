package toolchain

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/shell"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	maxOutputBytes  = 64 << 20
	maxExcerptBytes = 3000
	// shellName is $0, which the shell prefixes to its own error messages.
	shellName = "sentinel-command"
)

// ErrMissingTool is wrapped by the error of a script whose program is not installed or not executable.
var ErrMissingTool = errors.New("a tool could not be started")

// Script is a shell command line that runs in a snapshot.
type Script struct {
	shell.Script
	// TimeoutKey names the policy setting that a timeout error points to.
	TimeoutKey string
	// InstallCommand, if set, is the next step after ErrMissingTool.
	InstallCommand string
	// CacheDirectories are build directories, relative to the command's directory, that the snapshot keeps between runs.
	CacheDirectories []string
	// Environment has additional variables as NAME=VALUE.
	Environment []string

	command policies.Command
	policy  *policies.Policy
}

// NewScript prepares command.Run to run in command.Dir within command.Timeout.
// policy decides which environment variables the script receives.
func NewScript(policy *policies.Policy, command policies.Command) (Script, error) {
	parsed, err := command.Run.Parse()
	if err != nil {
		return Script{}, err
	}
	return Script{Script: parsed, TimeoutKey: "the command's timeout", command: command, policy: policy}, nil
}

// Output is the result of one shell process.
type Output struct {
	ExitStatus     int
	Stdout, Stderr string
}

// FormatExcerpt returns the start and the end of both streams, with paths relative to snap and secrets removed by redact.
func (o Output) FormatExcerpt(snap *snapshot.Snapshot, redact func(string) string) string {
	combined := strings.TrimSpace(strings.TrimSpace(o.Stdout) + "\n" + o.Stderr)
	combined = redact(snap.RelativizePaths(format.StripColors(combined)))
	if len(combined) <= maxExcerptBytes {
		return combined
	}
	const half = maxExcerptBytes / 2
	return text.Truncate(combined, half) + "\n" + strings.ToValidUTF8(combined[len(combined)-half:], "")
}

// Run starts the shell once for each batch of args, and at least once. It returns one Output for each batch.
// A non-zero exit status is not an error; a timeout, a kill and ErrMissingTool are.
func (s Script) Run(ctx context.Context, snap *snapshot.Snapshot, args []string, stdin string) ([]Output, error) {
	shellPath := FindProgram("sh")
	if shellPath == "" {
		return nil, problem.Blockedf("sh is not on PATH").WithNextStep("install Git for Windows, or run this from Git Bash")
	}
	dir := snap.Path(s.command.Dir)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, problem.Blockedf("the command's dir, %s, is not a directory that git stores", s.command.Dir)
	}
	timeout := s.command.EffectiveTimeout()
	timeoutErr := problem.Blockedf("%w after %s; %s in %s sets the limit",
		proc.ErrTimeout, policies.Duration(timeout), s.TimeoutKey, policies.File)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutErr)
	defer cancel()
	env, release, err := s.prepareEnvironment(snap)
	if err != nil {
		return nil, err
	}
	defer release()
	var outputs []Output
	for _, batch := range splitBatches(args, getArgumentLimit()) {
		var stdout, stderr limitedBuffer
		tool := proc.Tool{
			Path: shellPath, Args: slices.Concat([]string{"-c", s.Line, shellName}, batch), Dir: dir, Env: env,
			Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr,
		}
		exitStatus, err := snap.Run(ctx, tool)
		if stdout.overflowed || stderr.overflowed {
			return nil, problem.Blockedf("its output is larger than the limit of %d MiB", maxOutputBytes>>20)
		}
		if err != nil {
			return nil, err
		}
		decoded, err := text.Decode(stdout.buffer.Bytes())
		if err != nil {
			return nil, err
		}
		output := Output{ExitStatus: exitStatus, Stdout: decoded, Stderr: stderr.buffer.String()}
		if err := s.detectStartFailure(ctx, snap, output); err != nil {
			return nil, err
		}
		if hint := snap.ExplainRemovedVariable(output.Stdout + output.Stderr); exitStatus != 0 && hint != "" {
			output.Stderr += "\n" + hint
		}
		outputs = append(outputs, output)
	}
	return outputs, nil
}

// detectStartFailure returns an error if a program was missing or killed, also where a pipe hides its exit status.
func (s Script) detectStartFailure(ctx context.Context, snap *snapshot.Snapshot, o Output) error {
	const statusNotExecutable, statusNotFound, statusKilled = 126, 127, 128 + 9
	shellError := ""
	for line := range strings.Lines(o.Stderr + "\n" + o.Stdout) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), shellName+": "); ok && strings.HasSuffix(rest, "not found") {
			_, shellError, _ = strings.Cut(rest, ": ") // drop the line number
		}
	}
	switch {
	case shellError != "":
	case o.ExitStatus == statusKilled:
		return errors.New("the tool was killed, perhaps because it ran out of memory")
	case o.ExitStatus == statusNotExecutable || o.ExitStatus == statusNotFound:
		shellError = fmt.Sprintf("exit status %d\n%s", o.ExitStatus, snap.RelativizePaths(strings.TrimSpace(o.Stderr)))
	default:
		return nil
	}
	hint := snap.ExplainMissingFiles(ctx, func(name string) bool { return strings.Contains(shellError, name) })
	return problem.Blockedf("%w: %s\n%s", ErrMissingTool, shellError, hint).
		WithNextStep(cmp.Or(s.InstallCommand, "install the tool, then try again"))
}

// FormatArguments converts files, which are paths from the repository root, to arguments relative to
// the script's directory. A name that a tool could parse as an option gets the prefix "./".
func (s Script) FormatArguments(files []string) []string {
	if !s.TakesArgs {
		return nil
	}
	args := make([]string, len(files))
	for i, file := range files {
		args[i] = strings.TrimPrefix(file, path.Clean(s.command.Dir)+"/")
		if strings.ContainsAny(args[i][:1], "-+@!") {
			args[i] = "./" + args[i]
		}
	}
	return args
}

// ComputeFingerprint returns cache key parts for the script's inputs outside the tree: its command line, the programs
// and absolute paths that it names, the environment, and the installed Python and Node packages of repo.
func (s Script) ComputeFingerprint(repo *git.Repo) []string {
	parts := []string{s.Line, s.command.Dir, string(s.command.Format), FingerprintEnvironment(repo)}
	parts = append(parts, fingerprintPythonPackages(findVirtualEnv(repo.WorkTree, s.command.Dir))...)
	dirs := s.ListSearchPath(repo.WorkTree)
	for _, word := range s.Words {
		if filepath.IsAbs(word) && !strings.HasPrefix(word, "/dev/") {
			parts = append(parts, cache.FingerprintFile(word))
		} else if isProgramName(word) {
			parts = append(parts, cache.FingerprintFile(FindInDirectories(dirs, word)))
		}
	}
	for _, name := range s.Variables {
		parts = append(parts, os.Getenv(name))
	}
	for _, dir := range dirs {
		if modules := filepath.Dir(dir); filepath.Base(modules) == "node_modules" {
			parts = append(parts, snapshot.FingerprintNodeModules(modules))
		}
	}
	return parts
}

func isProgramName(word string) bool {
	return word != "" && word[0] != '-' && !strings.ContainsAny(word, `/\ =`)
}

// getArgumentLimit returns the maximum size in bytes of one batch of arguments. On Windows many tools start through
// cmd.exe, which accepts 8,191 characters. npx joins its arguments into one, which Linux limits to 128 KiB.
func getArgumentLimit() int {
	if runtime.GOOS == "windows" {
		return 6000
	}
	return 100_000
}

// splitBatches splits args into batches of at most limit bytes. It returns at least one batch.
func splitBatches(args []string, limit int) [][]string {
	const overhead = 9 // a terminator and a pointer, or a space and quotes
	var batches [][]string
	start, size := 0, 0
	for i, arg := range args {
		if i > start && size+len(arg)+overhead > limit {
			batches = append(batches, args[start:i])
			start, size = i, 0
		}
		size += len(arg) + overhead
	}
	return append(batches, args[start:])
}

// limitedBuffer fails every write after maxOutputBytes, which terminates a tool with unbounded output.
type limitedBuffer struct {
	buffer     bytes.Buffer
	overflowed bool
}

func (b *limitedBuffer) Write(data []byte) (int, error) {
	if b.overflowed || b.buffer.Len()+len(data) > maxOutputBytes {
		b.overflowed = true
		return 0, bytes.ErrTooLarge
	}
	return b.buffer.Write(data)
}
