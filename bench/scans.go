package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
)

// scansOnlyPolicy enables only the checks that the peers also run in the scan rows.
const scansOnlyPolicy = "lint: {stages: []}\ncoverage: {stages: []}\ncomplexity: {stages: []}\npaths: {stages: []}\n" +
	"review: {required: false}\n"

const gitleaksStaged = "gitleaks git --pre-commit --staged --redact --verbose --no-banner"

func generateEdit(variant int) string {
	return fmt.Sprintf("package part\n\n// Scale%d multiplies.\nfunc Scale%[1]d(n int) int {\n\treturn n * %[1]d\n}\n", variant)
}

func generateKeywordEdit(variant int) string {
	const template = "\nvar apiKey%d = settings.Lookup(\"key\")\n\nconst authHeader%[1]d = \"Authorization\"\n"
	return generateEdit(variant) + fmt.Sprintf(template, variant)
}

func newSmallCommitSetup(edit func(int) string) func(*benchmarkRun) []*benchmarkCase {
	return func(b *benchmarkRun) []*benchmarkCase {
		return setUpCommitScans(b, b.createSourceRepository(func(generator *historyGenerator) { generator.commitTree(700, 15) }), edit)
	}
}

func setUpLargeCommit(b *benchmarkRun) []*benchmarkCase {
	source := b.createSourceRepository(func(generator *historyGenerator) { generator.commitTree(100_000, 1) })
	cases := setUpCommitScans(b, source, generateEdit)
	// The lower bound for any hook. Git also reloads the index after a hook.
	floor := b.newScriptCase("only the staged diff", source, "pre-commit", "git diff-index --cached -p HEAD")
	floor.prepare = func(runNumber int) { floor.stageFile("edited.go", generateEdit(runNumber)) }
	floor.timedCommands = [][]string{commitCommand}
	return append(cases, floor)
}

func setUpCommitScans(b *benchmarkRun, source string, edit func(int) string) []*benchmarkCase {
	b.ensureTool("gitleaks")
	b.commitToSource(source, policyFile, scansOnlyPolicy)
	prek := b.newCase("prek + gitleaks", source)
	prek.stageFile(".pre-commit-config.yaml", "repos:\n- repo: local\n  hooks:\n"+
		"  - {id: gitleaks, name: gitleaks, language: system, pass_filenames: false, entry: "+gitleaksStaged+"}\n")
	prek.runCommand(commitCommand...)
	prek.runCommand(b.ensureTool("prek"), "install")
	cases := []*benchmarkCase{
		b.newHooklessCase(source),
		b.newSentinelCase(source),
		b.newLefthookCase("lefthook + gitleaks", source, "pre-commit:\n  jobs:\n  - run: "+gitleaksStaged+"\n"),
		prek,
	}
	for i, benchCase := range cases {
		if i > 0 {
			benchCase.assertRejects(secretFile, benchCase.stageSecret, commitCommand)
		}
		benchCase.prepare = func(runNumber int) { benchCase.stageFile("edited.go", edit(runNumber)) }
		benchCase.timedCommands = [][]string{commitCommand}
	}
	return cases
}

func newHistorySetup(commitCount int) func(*benchmarkRun) []*benchmarkCase {
	return func(b *benchmarkRun) []*benchmarkCase { return setUpHistoryScans(b, commitCount) }
}

func setUpHistoryScans(b *benchmarkRun, commitCount int) []*benchmarkCase {
	source := b.createSourceRepository(func(generator *historyGenerator) { generator.commitEdits(generator.commitTree(700, 15), commitCount) })
	// Point the branch "work" at the tip, and reset main to commitCount commits before it.
	runner := b.newRunner(source)
	runner.runGit("branch", "work", "main")
	firstParents := strings.Fields(runner.runGit("rev-list", "--first-parent", "work"))
	baseIndex := sort.Search(len(firstParents)-1, func(i int) bool {
		count, err := strconv.Atoi(runner.runGit("rev-list", "--count", firstParents[i]+"..work"))
		must(err)
		return count >= commitCount
	})
	runner.runGit("update-ref", "refs/heads/main", firstParents[baseIndex])
	b.commitToSource(source, policyFile, scansOnlyPolicy+"patterns: {stages: []}\n")
	ignoreContent := generateIgnoreFile(b, source)
	b.commitToSource(source, ignoreFile, ignoreContent)
	newScannerCase := func(name string) *benchmarkCase {
		script := b.ensureTool(name) + " git --log-opts=origin/main..work --redact --verbose --no-banner"
		return b.newScriptCase(name, source, "pre-push", script)
	}
	cases := []*benchmarkCase{
		b.newHooklessCase(source), b.newSentinelCase(source), newScannerCase("betterleaks"), newScannerCase("gitleaks"),
	}
	for i, benchCase := range cases {
		benchCase.runGit("fetch", "-q", source, "work")
		benchCase.runGit("reset", "-q", "--hard", "FETCH_HEAD")
		benchCase.writeFile(ignoreFile, ignoreContent) // the peers read it from the working tree
		if i > 0 {
			benchCase.assertRejects(secretFile, func() { // the secret is in history only
				benchCase.stageSecret()
				benchCase.commitWithoutHooks()
				benchCase.runGit("rm", "-q", secretFile)
				benchCase.commitWithoutHooks()
			}, pushCommand)
			benchCase.writeFile(ignoreFile, ignoreContent) // the reset reverts the file if it is tracked
		}
		// Delete the remote branch and Sentinel's cache before each run, so that every push is a first push.
		cache := filepath.Join(b.dir, "cache")
		benchCase.setenv("SENTINEL_CACHE_DIR", cache)
		benchCase.prepare = func(int) {
			b.newRunner(benchCase.dir+".git").runGit("update-ref", "-d", "refs/heads/work")
			benchCase.runGit("update-ref", "-d", "refs/remotes/origin/work")
			must(os.RemoveAll(cache))
		}
		benchCase.timedCommands = [][]string{pushCommand}
	}
	return cases
}

const ignoreFile = ".gitleaksignore"

// generateIgnoreFile returns the fingerprints of the secrets that the peers find on the branch "work". Real
// histories contain test keys, and the time of a rejected push is not comparable.
func generateIgnoreFile(b *benchmarkRun, source string) string {
	var lines []string
	for _, name := range []string{"betterleaks", "gitleaks"} {
		report := filepath.Join(b.dir, name+".json")
		b.newRunner(source).runCommand(b.ensureTool(name), "git", "--log-opts=main..work",
			"--redact", "--exit-code=0", "--report-format=json", "--report-path="+report)
		data, err := os.ReadFile(report)
		must(err)
		var findings []struct{ Fingerprint string }
		must(json.Unmarshal(data, &findings))
		for _, finding := range findings {
			lines = append(lines, finding.Fingerprint+"\n")
		}
	}
	return strings.Join(lines, "")
}
