package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/gittest"
)

// benchmarkCase is one configuration that a row times. It has a separate clone and remote.
type benchmarkCase struct {
	commandRunner
	name string
	// prepare runs before each timed run. runNumber is unique within a row.
	prepare        func(runNumber int)
	timedCommands  [][]string
	stdin          string
	extraStepCount int  // the number of workflow steps beyond those of the row's first case
	isCold         bool // skip the warm-up runs
	isSequential   bool // each case of the row depends on the previous one, so the order is fixed

	durations       []time.Duration
	peakMemoryBytes int64 // the peak RSS of the sentinel process
}

// The git commands that most rows time.
var (
	commitCommand = []string{"git", "commit", "-q", "-m", "Edit"}
	pushCommand   = []string{"git", "push", "-q", "origin", "work"}
)

// newCase creates a bare remote from source, clones it, and creates the branch "work".
func (b *benchmarkRun) newCase(name, source string) *benchmarkCase {
	dir := filepath.Join(b.dir, strings.NewReplacer(" ", "", "+", "-", ",", "-").Replace(name))
	b.newRunner(b.dir).runGit("clone", "-q", "--bare", "--single-branch", "--no-tags", source, dir+".git")
	b.newRunner(b.dir).runGit("clone", "-q", dir+".git", dir)
	benchCase := &benchmarkCase{commandRunner: b.newRunner(dir), name: name}
	benchCase.runGit("switch", "-q", "-c", "work")
	return benchCase
}

func (b *benchmarkRun) newHooklessCase(source string) *benchmarkCase {
	return b.newCase("no hooks", source)
}

func (b *benchmarkRun) newSentinelCase(source string) *benchmarkCase {
	benchCase := b.newCase("sentinel", source)
	benchCase.runCommand(b.sentinel, "install-hook")
	return benchCase
}

func (b *benchmarkRun) newLefthookCase(name, source, config string) *benchmarkCase {
	benchCase := b.newCase(name, source)
	benchCase.writeFile("lefthook.yml", config)
	benchCase.writeFile(".git/info/exclude", "lefthook.yml\n")
	benchCase.runCommand(b.ensureTool("lefthook"), "install")
	// With LEFTHOOK_BIN, the hook skips its search for the binary.
	benchCase.setenv("LEFTHOOK_BIN", b.ensureTool("lefthook"))
	return benchCase
}

func (b *benchmarkRun) newScriptCase(name, source, hook, script string) *benchmarkCase {
	benchCase := b.newCase(name, source)
	must(os.WriteFile(filepath.Join(benchCase.dir, ".git", "hooks", hook), []byte("#!/bin/sh\nexec "+script+"\n"), 0o755))
	return benchCase
}

func (c *benchmarkCase) setenv(name, value string) {
	c.env = append(slices.Clip(c.env), name+"="+value)
}

// assertRejects verifies that the case performs the timed check: after injectFault, command must fail and
// print the name of file. It then resets the branch.
func (c *benchmarkCase) assertRejects(file string, injectFault func(), command []string) {
	originalHead := c.runGit("rev-parse", "HEAD")
	injectFault()
	output, err := c.newCommand(command...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), filepath.Base(file)) {
		must(fmt.Errorf("%s did not reject the fault injected in %s:\n%s", c.name, file, output))
	}
	c.runGit("reset", "-q", "--hard", originalHead)
}

// assertRejectsFile verifies that a commit of file with content is rejected.
func (c *benchmarkCase) assertRejectsFile(file, content string) {
	c.assertRejects(file, func() { c.stageFile(file, content) }, commitCommand)
}

const secretFile = "injected.env"

func (c *benchmarkCase) stageSecret() {
	c.stageFile(secretFile, "GITHUB_TOKEN="+gittest.GenerateToken()+"\n")
}

func (c *benchmarkCase) commitWithoutHooks() {
	c.runGit("commit", "-q", "--no-verify", "-m", "Inject a fault")
}

// pushWithUpstream pushes the branch and sets its upstream, which lefthook needs to compute the pushed files.
func (c *benchmarkCase) pushWithUpstream() {
	c.runGit("push", "-q", "--no-verify", "-u", "origin", "work")
}
