package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const (
	lintCommand  = "golangci-lint run --allow-parallel-runners --new-from-rev=origin/main ./..."
	testCommand  = "go test -cover ./..."
	gitleaksPush = "gitleaks git --log-opts=origin/main..HEAD --redact --verbose --no-banner"

	// lefthookJobs runs the same checks as Sentinel's default policy, at the same stages.
	lefthookJobs = `pre-commit:
  parallel: true
  jobs:
  - run: ` + gitleaksStaged + `
  - run: ` + lintCommand + `
pre-push:
  parallel: true
  jobs:
  - run: ` + gitleaksPush + `
  - run: ` + lintCommand + `
  - run: ` + testCommand + "\n"
)

// goWorkload is a Go module with one package to edit, and the cases that run on it.
type goWorkload struct {
	baseline, sentinel, lefthook *benchmarkCase
	dir, packageClause           string
	markCommand                  []string
	editSeed                     int64 // makes edits unique across invocations, because the Go caches persist
}

func newGoWorkload(b *benchmarkRun) *goWorkload {
	if b.clonePath != "" && b.packageDirectory == "" {
		must(errors.New("with -clone, name the package to edit with -package"))
	}
	b.ensureTool("gitleaks")
	b.ensureTool("golangci-lint")
	source := b.createSourceRepository(func(generator *historyGenerator) { generator.commitModule(80) })
	workload := &goWorkload{
		baseline:    b.newHooklessCase(source),
		sentinel:    b.newSentinelCase(source),
		lefthook:    b.newLefthookCase("lefthook + tools", source, lefthookJobs),
		dir:         cmp.Or(b.packageDirectory, "p10"), // p10 has four dependents
		editSeed:    time.Now().UnixMilli(),
		markCommand: []string{b.sentinel, "mark", "--reviewer", "bench"},
	}
	fmt.Println("  filling the caches of Go and golangci-lint, which takes minutes")
	b.newUserRunner(workload.baseline.dir).runCommand("go", "mod", "download")
	workload.packageClause = "package " + workload.baseline.runCommand("go", "list", "-f", "{{.Name}}", "./"+workload.dir) + "\n"
	for _, benchCase := range workload.listCases() {
		workload.stageEdit(benchCase, 0)
		benchCase.stageFile(path.Join(workload.dir, "edited_test.go"), workload.generateTest("Edited", "Scaled(0) != 0"))
		benchCase.commitWithoutHooks()
		if benchCase != workload.baseline {
			workload.assertRejectsFaults(benchCase)
		}
	}
	return workload
}

func (w *goWorkload) listCases() []*benchmarkCase {
	return []*benchmarkCase{w.baseline, w.sentinel, w.lefthook}
}

// stageEdit stages content that is unique to runNumber, so that no tool has a cached result for the edited
// package.
func (w *goWorkload) stageEdit(benchCase *benchmarkCase, runNumber int) {
	const template = "%s\n// Scaled multiplies.\nfunc Scaled(n int) int {\n\treturn n * %d\n}\n"
	benchCase.stageFile(path.Join(w.dir, "edited.go"), fmt.Sprintf(template, w.packageClause, int64(runNumber)+w.editSeed))
}

func (w *goWorkload) generateTest(name, failureCondition string) string {
	const template = "%s\nimport \"testing\"\n\nfunc Test%s(t *testing.T) {\n\tif %s {\n\t\tt.Error(\"wrong\")\n\t}\n}\n"
	return fmt.Sprintf(template, w.packageClause, name, failureCondition)
}

func (w *goWorkload) assertRejectsFaults(benchCase *benchmarkCase) {
	benchCase.assertRejects(secretFile, benchCase.stageSecret, commitCommand)
	unusedCodePath := path.Join(w.dir, "injected.go")
	failingTestPath := path.Join(w.dir, "injected_test.go")
	benchCase.assertRejectsFile(unusedCodePath, w.packageClause+"\nfunc neverCalled() {}\n")
	benchCase.assertRejects(failingTestPath, func() {
		benchCase.stageFile(failingTestPath, w.generateTest("Injected", "Scaled(0) == 0"))
		benchCase.commitWithoutHooks()
		if benchCase == w.sentinel {
			benchCase.runCommand(w.markCommand...)
		}
	}, pushCommand)
}

// setUpEditAndPush times a commit and a push. Sentinel's time includes the mark command, which the peer does
// not need.
func setUpEditAndPush(b *benchmarkRun) []*benchmarkCase {
	workload := newGoWorkload(b)
	for _, benchCase := range workload.listCases() {
		benchCase.prepare = func(runNumber int) { workload.stageEdit(benchCase, runNumber) }
		benchCase.timedCommands = [][]string{commitCommand, pushCommand}
	}
	workload.sentinel.timedCommands = [][]string{commitCommand, workload.markCommand, pushCommand}
	if b.clonePath != "" {
		return workload.listCases()
	}
	// The lower bound: lint the package once, and test it and its dependents.
	floor := b.newScriptCase("those tools once, on what is affected", workload.baseline.dir+".git",
		"pre-commit", "golangci-lint run --allow-parallel-runners ./p10")
	const prePushScript = "#!/bin/sh\nexec go test -cover ./p10 ./p41 ./p42 ./p43 ./p44\n"
	must(os.WriteFile(filepath.Join(floor.dir, ".git", "hooks", "pre-push"), []byte(prePushScript), 0o755))
	floor.prepare = func(runNumber int) { workload.stageEdit(floor, runNumber) }
	floor.timedCommands = [][]string{commitCommand, pushCommand}
	return append(workload.listCases(), floor)
}

// setUpPassedPush times a push after each case has run its checks manually on the same tree.
func setUpPassedPush(b *benchmarkRun) []*benchmarkCase {
	workload := newGoWorkload(b)
	manualCommands := map[*benchmarkCase][][]string{
		workload.sentinel: {{b.sentinel, "check"}, workload.markCommand},
		workload.lefthook: {strings.Fields(testCommand)}, // the pre-commit hook already ran the linter
	}
	for _, benchCase := range workload.listCases() {
		benchCase.prepare = func(runNumber int) {
			workload.stageEdit(benchCase, runNumber)
			for _, command := range append([][]string{commitCommand}, manualCommands[benchCase]...) {
				benchCase.runCommand(command...)
			}
		}
		benchCase.timedCommands = [][]string{pushCommand}
	}
	return workload.listCases()
}

// setUpColdPush times a push with empty Go, golangci-lint and Sentinel caches.
func setUpColdPush(b *benchmarkRun) []*benchmarkCase {
	workload := newGoWorkload(b)
	for _, benchCase := range workload.listCases() {
		benchCase.prepare = func(runNumber int) {
			workload.stageEdit(benchCase, runNumber)
			benchCase.commitWithoutHooks()
			if benchCase == workload.sentinel {
				benchCase.runCommand(workload.markCommand...)
			}
			caches := filepath.Join(b.dir, "caches")
			must(os.RemoveAll(caches))
			for _, name := range []string{"GOCACHE", "GOLANGCI_LINT_CACHE", "SENTINEL_CACHE_DIR"} {
				benchCase.setenv(name, filepath.Join(caches, name))
			}
		}
		benchCase.timedCommands = [][]string{pushCommand}
		benchCase.isCold = true
	}
	return workload.listCases()
}

// newDocumentSetup returns a setup that pushes a README edit in a module of fileCount files, with all checks
// enabled. The peer runs lint and tests only if a Go file changed.
func newDocumentSetup(fileCount int) func(*benchmarkRun) []*benchmarkCase {
	return func(b *benchmarkRun) []*benchmarkCase {
		b.ensureTool("gitleaks")
		source := b.createSourceRepository(func(generator *historyGenerator) {
			for dir := range len(generator.commitTree(fileCount, 1)) / 50 {
				generator.addFile(fmt.Sprintf("area%d/part%d/all_test.go", dir/50, dir), "package part\n")
			}
			generator.addFile("go.mod", "module example.com/bench\n\ngo 1.22\n")
		})
		b.commitToSource(source, policyFile, "review: {required: false}\n")
		jobs := fmt.Sprintf("pre-push:\n  parallel: true\n  jobs:\n  - run: %s\n  - {glob: '*.go', run: %s}\n  - {glob: '*.go', run: %s}\n",
			gitleaksPush, lintCommand, testCommand)
		cases := []*benchmarkCase{
			b.newHooklessCase(source), b.newSentinelCase(source), b.newLefthookCase("lefthook + tools", source, jobs),
		}
		for i, benchCase := range cases {
			benchCase.pushWithUpstream()
			if i > 0 {
				benchCase.assertRejects(secretFile, func() {
					benchCase.stageSecret()
					benchCase.commitWithoutHooks()
				}, pushCommand)
			}
			benchCase.prepare = func(runNumber int) {
				benchCase.stageFile("README.md", fmt.Sprintln("Edition", runNumber))
				benchCase.commitWithoutHooks()
			}
			benchCase.timedCommands = [][]string{pushCommand}
		}
		return cases
	}
}
