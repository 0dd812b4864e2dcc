package main

import (
	"fmt"
	"strings"
)

// disableOtherChecks returns policy with every check that it does not configure disabled, and no review
// required.
func disableOtherChecks(policy string) string {
	for check := range strings.FieldsSeq("lint coverage complexity paths patterns secrets dependencies") {
		if !strings.Contains("\n"+policy, "\n"+check+":") {
			policy += check + ": {stages: []}\n"
		}
	}
	return policy + "review: {required: false}\n"
}

// newPolicySetup returns a setup that commits a source file and a manifest through the paths and dependencies
// checks. The peer's commands do less: they read the working tree and do not parse the manifest.
func newPolicySetup(fileCount int) func(*benchmarkRun) []*benchmarkCase {
	const policy = "paths: {forbidden: ['*.pem'], max_size: 1MB}\ndependencies: {banned: [{name: left-pad}]}\n"
	const findCommand = `find %s -name "*.pem" -o -size +1024k | { ! grep .; }`
	const grepCommand = `grep -H left-pad %s; test $? = 1`
	return func(b *benchmarkRun) []*benchmarkCase {
		source := b.createSourceRepository(func(generator *historyGenerator) { generator.commitTree(fileCount, 1) })
		b.commitToSource(source, policyFile, disableOtherChecks(policy))
		jobs := fmt.Sprintf("pre-commit:\n  parallel: true\n  jobs:\n  - run: "+findCommand+"\n"+
			"  - glob: package.json\n    run: "+grepCommand+"\n", "{staged_files}", "{staged_files}")
		cases := []*benchmarkCase{
			b.newHooklessCase(source), b.newSentinelCase(source),
			b.newLefthookCase("lefthook", source, jobs),
			b.newScriptCase("only the staged names", source, "pre-commit", "git diff-index --cached HEAD"),
		}
		generateManifest := func(name string) string { return `{"dependencies": {"` + name + `": "1.0.0"}}` + "\n" }
		for i, benchCase := range cases {
			if i == 1 || i == 2 {
				benchCase.assertRejectsFile("injected.pem", "text\n")
				benchCase.assertRejectsFile("injected.txt", strings.Repeat("text\n", 300_000))
				benchCase.assertRejectsFile("package.json", generateManifest("left-pad"))
			}
			benchCase.prepare = func(runNumber int) {
				benchCase.stageFile("area0/part0/edited.go", generateEdit(runNumber))
				benchCase.stageFile("package.json", generateManifest(fmt.Sprint("library", runNumber)))
			}
			benchCase.timedCommands = [][]string{commitCommand}
		}
		return cases
	}
}

// newGovulncheckSetup returns a setup that pushes an edit to one package through govulncheck, with a local
// database that has one advisory. If importsVulnerable is set, the module imports the affected package but
// does not call the affected function.
func newGovulncheckSetup(packageCount int, importsVulnerable bool) func(*benchmarkRun) []*benchmarkCase {
	const advisory = `{"id": "GO-2020-0001", "summary": "Flawed loops", "database_specific": {"url": "https://example.com"},
"affected": [{"package": {"name": "example.com/lib", "ecosystem": "Go"}, "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}]}],
"ecosystem_specific": {"imports": [{"path": "example.com/lib/flawed", "symbols": ["Loop"]}]}}]}`
	generateCaller := func(library, function string, runNumber int) string {
		const template = "package p10\n\nimport \"example.com/lib/%s\"\n\nfunc Edited() int { return %[1]s.%s() + %d }\n"
		return fmt.Sprintf(template, library, function, runNumber)
	}
	importedPackage := map[bool]string{true: "flawed", false: "sound"}[importsVulnerable]
	return func(b *benchmarkRun) []*benchmarkCase {
		b.ensureTool("govulncheck")
		b.newRunner(b.dir).writeFile("db/index/db.json", `{"modified": "2020-01-01T00:00:00Z"}`)
		b.newRunner(b.dir).writeFile("db/index/modules.json", `[{"path": "example.com/lib", "vulns": [{"id": "GO-2020-0001"}]}]`)
		b.newRunner(b.dir).writeFile("db/ID/GO-2020-0001.json", advisory)
		database := "file://" + b.dir + "/db"
		source := b.createSourceRepository(func(generator *historyGenerator) {
			generator.commitModule(packageCount)
			generator.addFile("go.mod", "module example.com/bench\n\ngo 1.22\n\nrequire example.com/lib v1.0.0\n")
			generator.addFile("vendor/modules.txt",
				"# example.com/lib v1.0.0\n## explicit; go 1.22\nexample.com/lib/flawed\nexample.com/lib/sound\n")
			for _, name := range []string{"flawed", "sound"} {
				generator.addFile("vendor/example.com/lib/"+name+"/lib.go",
					"package "+name+"\n\nfunc Count() int { return 0 }\n\nfunc Loop() int { return 1 }\n")
			}
			generator.addFile("p10/edited.go", generateCaller(importedPackage, "Count", 0))
		})
		b.commitToSource(source, policyFile, disableOtherChecks("vulnerabilities: {stages: [push], on_code: true, database: '"+database+"'}\n"))
		command := "govulncheck -db " + database + " ./..."
		cases := []*benchmarkCase{
			b.newHooklessCase(source), b.newSentinelCase(source),
			b.newLefthookCase("lefthook", source, "pre-push:\n  jobs:\n  - run: "+command+"\n"),
			b.newScriptCase("govulncheck once", source, "pre-push", command),
		}
		for i, benchCase := range cases {
			commitEdit := func(code string) {
				benchCase.stageFile("p10/edited.go", code)
				benchCase.commitWithoutHooks()
			}
			benchCase.pushWithUpstream()
			if i > 0 {
				benchCase.assertRejects("edited.go", func() { commitEdit(generateCaller("flawed", "Loop", 0)) }, pushCommand)
			}
			benchCase.prepare = func(runNumber int) { commitEdit(generateCaller(importedPackage, "Count", runNumber)) }
			benchCase.timedCommands = [][]string{pushCommand}
		}
		return cases
	}
}
