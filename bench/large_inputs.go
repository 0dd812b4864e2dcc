package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// newLargeFileSetup returns a setup that commits about size bytes of code, on a single line if oneLine is set.
func newLargeFileSetup(size int, oneLine bool) func(*benchmarkRun) []*benchmarkCase {
	return func(b *benchmarkRun) []*benchmarkCase {
		generator := &historyGenerator{Rand: rand.New(rand.NewPCG(b.seed, 1))}
		content := generator.generateCode(size)
		if oneLine {
			content = strings.ReplaceAll(content, "\n", " ")
		}
		cases := setUpCommitScans(b, b.createSourceRepository(func(generator *historyGenerator) { generator.commitTree(700, 15) }), nil)
		for _, benchCase := range cases {
			originalHead := benchCase.runGit("rev-parse", "HEAD")
			benchCase.prepare = func(runNumber int) {
				benchCase.runGit("reset", "-q", "--hard", originalHead)
				benchCase.stageFile("large.js", fmt.Sprint(runNumber, content))
			}
		}
		return cases[:3]
	}
}

// setUpManyRefs times a push of 250 branches with one commit and one tag each.
func setUpManyRefs(b *benchmarkRun) []*benchmarkCase {
	const branchCount = 250
	source := b.createSourceRepository(func(generator *historyGenerator) { generator.commitTree(700, 15) })
	b.commitToSource(source, policyFile, scansOnlyPolicy)
	scanner := b.newScriptCase("betterleaks", source, "pre-push",
		b.ensureTool("betterleaks")+` git --log-opts="--all --not --remotes" --redact --verbose --no-banner`)
	cases := []*benchmarkCase{b.newHooklessCase(source), b.newSentinelCase(source), scanner}
	for i, benchCase := range cases {
		pushAll := []string{"git", "push", "-q", "origin", "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"}
		if i > 0 {
			benchCase.assertRejects(secretFile, func() {
				benchCase.stageSecret()
				benchCase.commitWithoutHooks()
			}, pushAll)
		}
		benchCase.prepare = func(runNumber int) {
			var stream strings.Builder
			for i := range branchCount {
				content := generateEdit(runNumber*branchCount + i)
				fmt.Fprintf(&stream, "commit refs/heads/b%d-%d\nmark :1\n"+
					"committer Author <author@example.com> 1800000000 +0000\ndata 5\nEdit\nfrom refs/heads/main^0\n"+
					"M 100644 inline edited.go\ndata %d\n%s\nreset refs/tags/t%[1]d-%[2]d\nfrom :1\n", runNumber, i, len(content), content)
			}
			benchCase.runWithInput(strings.NewReader(stream.String()), "git", "fast-import", "--quiet")
		}
		benchCase.timedCommands = [][]string{pushAll}
	}
	return cases
}
