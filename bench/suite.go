package main

import "fmt"

// newSuiteSetup returns a setup that pushes an edit to one of 700 scripts, which 14 test files cover. The
// remaining files of fileCount are outside the suite's directory.
func newSuiteSetup(fileCount int) func(*benchmarkRun) []*benchmarkCase {
	const suiteCommand = "c8 --reporter=lcovonly node --test"
	const testTemplate = "import assert from 'node:assert';\nimport test from 'node:test';\n" +
		"for (let i = %d; i < %d; i++) {\n  test(`file ${i}`, async () => {\n" +
		"    for (const f of Object.values(await import(`./file${i}.js`))) {\n" +
		"      if (f) assert.equal(f([-1]), 0);\n    }\n  });\n}\n"
	return func(b *benchmarkRun) []*benchmarkCase {
		source := b.createSourceRepository(func(generator *historyGenerator) {
			generator.beginCommit()
			generator.addFile("package.json", `{"type": "module"}`+"\n")
			generator.addFile(".gitignore", "node_modules\ncoverage\n")
			for i := range fileCount {
				generator.addFile(formatScriptPath(i, ".js"), generateScript(i, i, ".js"))
				if i < 700 && i%50 == 0 {
					generator.addFile(fmt.Sprintf("area0/part%d/all.test.js", i/50), fmt.Sprintf(testTemplate, i, i+50))
				}
			}
		})
		policy := "coverage: {suites: [{run: " + suiteCommand + ", dir: area0, report: coverage/lcov.info}]}\n"
		b.commitToSource(source, policyFile, disableOtherChecks(policy))
		cases := []*benchmarkCase{
			b.newHooklessCase(source), b.newSentinelCase(source),
			b.newLefthookCase("lefthook", source, "pre-push:\n  jobs:\n  - {root: area0/, run: ../node_modules/.bin/"+suiteCommand+"}\n"),
			b.newScriptCase("the suite once", source, "pre-push", "sh -c 'cd area0 && ../node_modules/.bin/"+suiteCommand+"'"),
		}
		const failingTest = "area0/a.test.js" // runs first, so a truncated report still names it
		for i, benchCase := range cases {
			b.linkNodeModules(benchCase, "c8")
			benchCase.pushWithUpstream()
			if i > 0 {
				benchCase.assertRejects(failingTest, func() {
					benchCase.stageFile(failingTest, "throw new Error();\n")
					benchCase.commitWithoutHooks()
				}, pushCommand)
			}
			benchCase.prepare = func(runNumber int) {
				benchCase.stageFile(formatScriptPath(1, ".js"), generateScript(1, runNumber+1, ".js"))
				benchCase.commitWithoutHooks()
			}
			benchCase.timedCommands = [][]string{pushCommand}
		}
		return cases
	}
}
