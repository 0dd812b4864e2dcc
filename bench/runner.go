package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/proc"
)

// benchmarkRun holds the options, the isolated environment and the tools of one invocation.
type benchmarkRun struct {
	commandOptions
	ctx   context.Context
	root  string
	dir   string // the directory of the current row
	env   []string
	tools map[string]string
}

// stepError aborts a row. Every setup step must succeed, so must panics with a stepError and catchStepError
// recovers it.
type stepError struct{ error }

func must(err error) {
	if err != nil {
		panic(stepError{err})
	}
}

func catchStepError(steps func()) (err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			stepErr, ok := recovered.(stepError)
			if !ok {
				panic(recovered)
			}
			err = stepErr.error
		}
	}()
	steps()
	return nil
}

func (b *benchmarkRun) setUpEnvironment() {
	binDirectory := filepath.Join(b.root, "bin")
	must(os.Mkdir(binDirectory, 0o755))
	b.env = slices.Concat(proc.Environ(), gittest.ListToolCacheVariables(), gittest.CreateHome(filepath.Join(b.root, "home")),
		[]string{"PATH=" + binDirectory + string(os.PathListSeparator) + os.Getenv("PATH"), "CGO_ENABLED=0", "NO_COLOR=1"})
	binaryPath := b.sentinel
	b.sentinel = filepath.Join(binDirectory, "sentinel") // readPeakRSS identifies the process by this name
	if binaryPath == "" {
		b.newUserRunner(".", "CGO_ENABLED=0").runCommand("go", "build", "-o", b.sentinel, "github.com/sentinel-gate/sentinel/cmd/sentinel")
		return
	}
	binary, err := os.ReadFile(binaryPath)
	must(err)
	must(os.WriteFile(b.sentinel, binary, 0o755))
}

func getAbsolutePath(path string) string {
	path, err := filepath.Abs(path)
	must(err)
	return path
}

// createRowDirectory creates the directory for the row name, and removes that of the previous row.
func (b *benchmarkRun) createRowDirectory(name string) {
	if b.dir != "" && !b.keepRepositories {
		must(os.RemoveAll(b.dir))
	}
	b.dir = filepath.Join(b.root, name)
	must(os.Mkdir(b.dir, 0o755))
}

// commandRunner runs commands with a fixed working directory and environment.
type commandRunner struct {
	ctx context.Context
	dir string
	env []string
}

func (b *benchmarkRun) newRunner(dir string) commandRunner { return commandRunner{b.ctx, dir, b.env} }

// newUserRunner returns a runner with the user's environment, which downloads require.
func (b *benchmarkRun) newUserRunner(dir string, env ...string) commandRunner {
	return commandRunner{b.ctx, dir, append(proc.Environ(), env...)}
}

func (p commandRunner) newCommand(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.ctx, args[0], args[1:]...)
	cmd.Dir = p.dir
	cmd.Env = append(slices.Clip(p.env), "PWD="+getAbsolutePath(p.dir))
	return cmd
}

func (p commandRunner) runWithInput(stdin io.Reader, args ...string) string {
	cmd := p.newCommand(args...)
	cmd.Stdin = stdin
	output, err := cmd.CombinedOutput()
	if err != nil {
		must(fmt.Errorf("%s, in %s: %w\n%s", strings.Join(args, " "), p.dir, err, output))
	}
	return strings.TrimSpace(string(output))
}

func (p commandRunner) runCommand(args ...string) string { return p.runWithInput(nil, args...) }

func (p commandRunner) runGit(args ...string) string {
	return p.runCommand(append([]string{"git"}, args...)...)
}

func (p commandRunner) writeFile(name, content string) {
	path := filepath.Join(p.dir, name)
	must(os.MkdirAll(filepath.Dir(path), 0o755))
	must(os.WriteFile(path, []byte(content), 0o644))
}

func (p commandRunner) stageFile(name, content string) {
	p.writeFile(name, content)
	p.runGit("add", name)
}
