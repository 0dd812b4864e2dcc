//go:build linux

package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// A failed write loses no data and passes no check, and the same command succeeds once disk space is available.
func TestFullDisk(t *testing.T) {
	t.Parallel()
	diskDirectory := os.Getenv("FAULTS_DISK")
	newDirectory := func(t *testing.T) string {
		if diskDirectory == "" {
			return t.TempDir()
		}
		dir, err := os.MkdirTemp(diskDirectory, "")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		return dir
	}
	runForEachOperation(t, diskDirectory == "", newDirectory, func(tr *trial) {
		for range getRoundCount(1) {
			tr.restoreState()
			blocks := tr.rand.IntN(1 << tr.rand.IntN(6))
			fillScript := fmt.Sprintf("trap '' XFSZ; ulimit -f %d;", blocks)
			if diskDirectory != "" {
				fillScript = fmt.Sprintf("cat /dev/zero >../filler 2>&- || truncate -s '<'$(($(wc -c <../filler) - %d)) ../filler;", blocks*4096)
			}
			output, err := tr.runScript(fillScript + tr.command)
			if diskDirectory != "" {
				tr.mustRun("rm ../filler")
			} else { // unlike a full disk, SIGXFSZ terminates git before it removes its lock files
				tr.mustRun("find .git ../origin.git -name '*.lock' -delete")
			}
			if strings.Contains(output, "goroutine ") {
				tr.Fatal(output)
			}
			if tr.name == "install-hook" { // git must still find the user's hook
				tr.mustRun("[ -x .git/hooks/pre-commit ]")
			}
			if actualState := tr.mustRun(printStateScript); err == nil && actualState != tr.expectedState {
				tr.Fatalf("with %d blocks the command succeeded, but its state lacks:\n%s\n%s", blocks, subtractLines(tr.expectedState, actualState), output)
			}
			tr.assertRecovery(fmt.Sprintf("with %d free blocks: %v: %s", blocks, err, output), err)
		}
	})
}

// With a limit of one block the go command crashes. With two, it has cached results for both trees but cannot rerun the base.
func TestFullDiskDoesNotHideCoverageDrop(t *testing.T) {
	t.Parallel()
	index := slices.IndexFunc(writeOperations, func(operation writeOperation) bool { return operation.name == "push-hook" })
	tr := newTrial(t, t.TempDir(), writeOperations[index])
	for _, blocks := range []string{"1", "2"} {
		tr.restoreState()
		output, err := tr.runScript("trap '' XFSZ; ulimit -f " + blocks + ";" + tr.command)
		tr.assertRecovery(output, err)
	}
}
