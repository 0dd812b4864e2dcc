//go:build linux

package faults

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// printStateScript prints all user-visible state, without timestamps and random ids.
const printStateScript = `
find . -path ./.git -prune -o -type f -printf '%m ' -exec cksum {} \; | sort -k4
find .git/hooks* ../origin.git/hooks* -type f -exec cksum {} + 2>/dev/null | sort -k3
git ls-files --stage; git stash list; git log --format='%T %s'
git config --local --list | grep -v '^branch\.'
git log --branches --source --format='%S %T' | sort; git -C ../origin.git for-each-ref --format='%(refname)' refs/sentinel | cut -d/ -f3
git -C ../origin.git for-each-ref --format='%(refname)' refs/sentinel/runs refs/sentinel/ended | xargs -r git -C ../origin.git grep -hoE '"state":"[^"]*"'
cat .git/sentinel/runs/*.json 2>/dev/null | grep -oE '"(state|sha256)":"[^"]*"' || true
git -C ../origin.git log --branches --source --format='%S %T %s' | sort
for repo in . ../origin.git; do
	echo "records of $repo"; git -C $repo grep -hoE '"(kind|reviewer)":"[a-z]*"' refs/notes/sentinel -- 2>/dev/null | sort -u
done`

// trial is a writeOperation in a sandbox, with its result and duration when no fault is injected.
type trial struct {
	*sandbox
	writeOperation
	restoreState   func()
	initialRecords [2][]string // for each of gitDirectories
	expectedState  string
	duration       time.Duration
}

var gitDirectories = [2]string{"dev/.git", "origin.git"}

func newTrial(t *testing.T, dir string, operation writeOperation) *trial {
	if _, err := exec.LookPath(operation.requiredTool); operation.requiredTool != "" && err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	tr := &trial{sandbox: newSandboxIn(t, dir, operation.setup+uncommittedWorkSetup), writeOperation: operation}
	tr.restoreState = tr.saveState()
	for i, repo := range gitDirectories {
		tr.initialRecords[i] = tr.listRecords(repo)
	}
	startTime := time.Now()
	tr.runToCompletion()
	tr.duration = time.Since(startTime)
	tr.expectedState = tr.mustRun(printStateScript)
	return tr
}

func runForEachOperation(t *testing.T, parallel bool, newDirectory func(*testing.T) string, test func(*trial)) {
	for _, operation := range writeOperations {
		t.Run(operation.name, func(t *testing.T) {
			if parallel {
				t.Parallel()
			}
			test(newTrial(t, newDirectory(t), operation))
		})
	}
}

// runToCompletion runs the operation without a fault, and requires its expected result.
func (tr *trial) runToCompletion() {
	tr.Helper()
	script := tr.command
	if tr.retryCommand != "" {
		script = tr.retryCommand
	}
	if tr.expectedRefusal != "" {
		tr.expectFailure(script, tr.expectedRefusal)
	} else {
		tr.mustRun(script)
	}
}

// assertRecovery checks an attempt that ended with err under fault: no record is lost, and the next attempt produces expectedState.
func (tr *trial) assertRecovery(fault string, err error) {
	tr.Helper()
	tr.Log(fault)
	if tr.expectedRefusal != "" && err == nil {
		tr.Fatal("the command succeeded, expected a refusal")
	}
	for i, repo := range gitDirectories {
		currentRecords := tr.listRecords(repo)
		if slices.ContainsFunc(tr.initialRecords[i], func(line string) bool { return !slices.Contains(currentRecords, line) }) {
			tr.Fatalf("%s has lost a record", repo)
		}
	}
	tr.runToCompletion()
	if actualState := tr.mustRun(printStateScript); actualState != tr.expectedState {
		tr.Fatalf("the state after the retry differs\nunexpected:\n%s\nmissing:\n%s",
			subtractLines(actualState, tr.expectedState), subtractLines(tr.expectedState, actualState))
	}
}

func subtractLines(text, excludedText string) string {
	isExcluded := func(line string) bool { return strings.Contains(excludedText, line) }
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), isExcluded), "\n")
}
