package main

import "fmt"

// newCommandSetup returns a setup that runs gofmt as a policy command, to measure the cost of starting a tool.
// Sentinel gives gofmt only the changed files. Started through env, gofmt is an unknown tool and gets a full
// snapshot.
func newCommandSetup(fileCount, functionCount int) func(*benchmarkRun) []*benchmarkCase {
	const commandTemplate = `test -z "$(%s | tee /dev/stderr)"`
	policy := disableOtherChecks("commands:\n- name: format\n  paths: ['*.go']\n  run: " + commandTemplate + "\n")
	return func(b *benchmarkRun) []*benchmarkCase {
		source := b.createSourceRepository(func(generator *historyGenerator) { generator.commitTree(fileCount, functionCount) })
		b.commitToSource(source, policyFile, fmt.Sprintf(policy, "gofmt -l {files}"))
		jobs := "pre-commit:\n  jobs:\n  - glob: '*.go'\n    run: " + fmt.Sprintf(commandTemplate, "gofmt -l {staged_files}") + "\n"
		cases := []*benchmarkCase{
			b.newHooklessCase(source),
			b.newSentinelCase(source),
			b.newLefthookCase("lefthook", source, jobs),
		}
		b.commitToSource(source, policyFile, fmt.Sprintf(policy, "env gofmt -l {files}"))
		wholeTree := b.newCase("sentinel, whole tree", source)
		wholeTree.runCommand(b.sentinel, "install-hook")
		bareScript := fmt.Sprintf(commandTemplate, "gofmt -l $(git diff-index --cached --name-only HEAD)")
		cases = append(cases, wholeTree, b.newScriptCase("the line, on the staged names", source, "pre-commit", bareScript))
		for i, benchCase := range cases {
			if i > 0 {
				benchCase.assertRejectsFile("injected.go", "package  part\n")
			}
			benchCase.prepare = func(runNumber int) { benchCase.stageFile("area0/part0/edited.go", generateEdit(runNumber)) }
			benchCase.timedCommands = [][]string{commitCommand}
		}
		return cases
	}
}
