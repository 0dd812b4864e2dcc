package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// changeGenerator writes the content of a change. The first commit of the generator's branch is already open.
type changeGenerator func(g *historyGenerator)

func addOneEdit(generator *historyGenerator) {
	generator.addFile(generator.branch+".go", generateEdit(generator.IntN(1e9)))
}

func newFilesChange(fileCount int) changeGenerator {
	return func(generator *historyGenerator) {
		for i := range fileCount {
			content := "package part\n" + goImports + generator.generateFunction(fmt.Sprint("F", i))
			generator.addFile(fmt.Sprintf("%s/part%d/file%d.go", generator.branch, i/50, i), content)
		}
	}
}

func newCommitsChange(commitCount int) changeGenerator {
	return func(generator *historyGenerator) { generator.commitEdits(generator.commitTree(700, 5), commitCount-2) }
}

func newLargeFileChange(size int, newline string) changeGenerator {
	return func(generator *historyGenerator) {
		generator.addFile(generator.branch+".js", strings.ReplaceAll(generator.generateCode(size), "\n", newline))
	}
}

// newRefsChange returns a change with refCount additional refs: branches that are exempt from review, and a
// tag on each.
func newRefsChange(refCount int) changeGenerator {
	return func(generator *historyGenerator) {
		addOneEdit(generator)
		for i := range refCount / 2 {
			generator.startBranch(fmt.Sprintf("wip/%d-%d", generator.commitCount, i))
			addOneEdit(generator)
			fmt.Fprintf(&generator.stream, "reset refs/tags/of/%s\nfrom refs/heads/%[1]s\n", generator.branch)
		}
	}
}

// startBranch begins the first commit of branch, based on origin/main.
func (g *historyGenerator) startBranch(branch string) {
	g.branch = branch
	g.beginCommit()
	g.stream.WriteString("from refs/remotes/origin/main^0\n")
}

// newReviewSetup returns a setup that times each command from check to merge. Every run uses a new change, and
// every command starts with an empty cache, because consecutive commands usually run on different machines.
func newReviewSetup(fileCount, mergedChangeCount int, generateChange changeGenerator) func(*benchmarkRun) []*benchmarkCase {
	return func(b *benchmarkRun) []*benchmarkCase {
		source, keyPath := b.createSharedRepository(fileCount, mergedChangeCount)
		benchCase := b.newMemberClone(source)
		cache := filepath.Join(b.dir, "cache")
		benchCase.setenv("SENTINEL_CACHE_DIR", cache)
		b.newRunner(benchCase.dir+".git").runCommand(b.sentinel, "install-hook", "--server")
		generator := &historyGenerator{Rand: rand.New(rand.NewPCG(b.seed, 1))}
		createChange := func(runNumber int) {
			generator.startBranch(fmt.Sprint("change", runNumber))
			branch := generator.branch
			generateChange(generator)
			benchCase.runWithInput(&generator.stream, "git", "fast-import", "--quiet")
			benchCase.runGit("symbolic-ref", "HEAD", "refs/heads/"+branch) // no command reads the working tree
		}
		clearCache := func(int) { must(os.RemoveAll(cache)) }
		newSentinelCommand := func(name string, args ...string) *benchmarkCase {
			return benchCase.newTimedCommand(name, clearCache, append([]string{b.sentinel}, args...)...)
		}
		newMCPCall := func(tool, expectedReply string) *benchmarkCase {
			return benchCase.newTimedCommand("mcp: start, then "+tool, clearCache,
				"sh", "-c", mcpCallScript, b.sentinel, filepath.Join(b.dir, "replies"), tool, expectedReply)
		}
		syncRecords := func(runNumber int) {
			benchCase.runCommand(b.sentinel, "sync")
			clearCache(runNumber)
		}
		cases := []*benchmarkCase{
			benchCase.newTimedCommand("git log -p", nil, "git", "log", "-p", "--output="+os.DevNull, "origin/main..HEAD"),
			newSentinelCommand("check", "check"),
			newMCPCall("check", "passed"),
			newSentinelCommand("mark", "mark", "--reviewer", "bench"),
			newSentinelCommand("agent hook, a pull request", "agent", "hook", "claude").
				setStdin(benchCase.formatBashEvent("gh pr create --fill")),
			benchCase.newTimedCommand("push, by the server hook", syncRecords,
				"git", "push", "-q", "--no-verify", "--tags", "origin", "HEAD", "refs/heads/wip/*:refs/heads/wip/*"),
			newSentinelCommand("request-review", "request-review", "-m", "Scale"),
			newSentinelCommand("status", "status"),
			newMCPCall("status", "REVIEW_PENDING"),
			newSentinelCommand("diff", "diff", "--all"),
			newSentinelCommand("approve", "approve", "--yes", "--key", keyPath),
			newSentinelCommand("ci", "ci"),
			newSentinelCommand("merge", "merge"),
			newSentinelCommand("audit", "audit", "--limit", "100"),
			newSentinelCommand("audit verify", "audit", "verify", b.newRunner(source).runGit("rev-list", "--max-parents=0", "main")+"..main"),
		}
		cases[0].prepare = createChange
		cases[0].isCold = true
		cases[0].isSequential = true
		return cases
	}
}

// mcpCallScript calls the MCP tool $2, and fails unless the response contains $3. It keeps the server's stdin
// open until the response arrives.
const mcpCallScript = `rm -f "$1"; mkfifo "$1"
{ printf '%s\n' '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}' \
  '{"jsonrpc":"2.0","method":"notifications/initialized"}' '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"'"$2"'","arguments":{}}}'
  grep -m1 '"id":2' <"$1" >"$1.last"; :; } | "$0" mcp >"$1"
grep -q "$3" "$1.last"`
