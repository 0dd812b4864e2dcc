//go:build linux

package faults

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// startAndKill starts program and sends SIGKILL when wait returns, to its process group if killsGroup is true.
// It returns after every descendant process has exited, which it detects by EOF on an inherited pipe.
func (s *sandbox) startAndKill(program string, killsGroup bool, wait func()) error {
	pipeReader, pipeWriter, err := os.Pipe()
	if err != nil {
		s.Fatal(err)
	}
	defer func() { _ = pipeReader.Close() }()
	cmd := s.newCommand("exec " + program)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.ExtraFiles = []*os.File{pipeWriter}
	if err := errors.Join(cmd.Start(), pipeWriter.Close()); err != nil {
		s.Fatal(err)
	}
	wait()
	if killsGroup {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	} else {
		_ = cmd.Process.Kill()
	}
	_, _ = io.Copy(io.Discard, pipeReader)
	return cmd.Wait()
}

// newScriptWaiter returns a function that blocks until script succeeds.
func (s *sandbox) newScriptWaiter(script string) func() {
	return func() { s.mustRun("timeout 120 sh -c 'until " + script + "; do sleep 0.02; done'") }
}

// removeGitLocksScript removes the ref locks that a killed `git commit` or `git push` leaves, as git tells the user to.
const removeGitLocksScript = `find .git/HEAD.lock .git/refs/heads .git/refs/remotes -name '*.lock' -delete 2>/dev/null || true`

// SIGKILL at a random time loses no data and passes no check, and the same command then succeeds.
func TestKill(t *testing.T) {
	t.Parallel()
	runForEachOperation(t, true, (*testing.T).TempDir, func(tr *trial) {
		groupKillParity := tr.rand.IntN(2)
		for round := range getRoundCount(2) {
			tr.restoreState()
			durationFraction := tr.rand.Float64()
			killsGroup := round%2 == groupKillParity
			err := tr.startAndKill(tr.command, killsGroup, func() { time.Sleep(time.Duration(durationFraction * float64(tr.duration))) })
			if killsGroup {
				tr.mustRun(removeGitLocksScript)
			}
			tr.assertRecovery(fmt.Sprintf("killed at %.0f%%, with its group: %t, ended with: %v", 100*durationFraction, killsGroup, err), err)
		}
	})
}

// An orphaned tool would continue to write to the snapshot that the next run uses.
func TestKillTerminatesChildProcesses(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, `mkdir .sentinel; cat >.sentinel/policy.yml <<'END'
commands: [{name: slow, run: 'sh -c "sleep 1; touch $ROOT/started; sleep 60; touch $ROOT/outlived"; true'}]
END
git add .; git commit -qm Policy; git push -q;`+branchSetup)
	for _, killsGroup := range []bool{false, true} {
		_ = s.startAndKill("sentinel check --only slow", killsGroup, s.newScriptWaiter("[ -e ../started ]"))
		s.mustRun("rm ../started; [ ! -e ../outlived ]")
	}
}

// Git holds the lock of the records ref while it runs the reference-transaction hook.
func TestKillLeavesNoLock(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, markerSetup+`mkdir .git/hooks; hook=.git/hooks/reference-transaction
printf '#!/bin/sh\n[ ! -e .git/refs/notes/sentinel.lock ] || { touch ../locked; kill -s KILL -- -$(cat ../pid); }\n' >$hook; chmod +x $hook`)
	_ = s.startAndKill("sh -c 'echo $$ >../pid; exec sentinel mark --reviewer ada'", true, s.newScriptWaiter("[ -e ../locked ]"))
	s.mustRun("[ ! -e .git/refs/notes/sentinel.lock ]")

	// A system crash does leave the lock file, which is removed once it is stale.
	s.mustRun("rm -r .git/hooks; touch -d '1 minute ago' .git/refs/notes/sentinel.lock; sentinel mark --reviewer bo")
	if records := s.listRecords("dev/.git"); len(records) != 3 {
		t.Fatalf("expected three markers:\n%s", strings.Join(records, "\n"))
	}
}

// The process is killed while the pre-commit hook of the commit that adds the approver is running.
func TestKillDuringApproverAdd(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, `mkdir .git/hooks; printf '#!/bin/sh\ntouch ../hooked; sleep 60\n' >.git/hooks/pre-commit; chmod +x .git/hooks/*`)
	_ = s.startAndKill("sentinel approver add", true, s.newScriptWaiter("[ -e ../hooked ]"))
	s.expectOutput(`rm -r .git/hooks; sentinel approver add; [ -z "$(git status --short)" ]; git show HEAD:.sentinel/policy.yml`, "allow_author")
}

// The payload is in the temporary directory while the signing program runs.
func TestTemporaryFilesOfKilledProcessAreRemoved(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, reviewRequestSetup+`printf '#!/bin/sh\n[ -z "$WAIT" ] || { touch "$ROOT/started"; sleep 60; }\nexec ssh-keygen "$@"\n' >../sign
chmod +x ../sign; git config gpg.ssh.program "$ROOT/sign"`)
	const backdateScript = `find "$TMPDIR" -exec touch -d '1 hour ago' {} +; sentinel request-changes -m No;`
	_ = s.startAndKill("env WAIT=1 sentinel approve --yes", true, func() {
		s.newScriptWaiter("[ -e ../started ]")()
		if output, err := s.runScript(backdateScript + `grep -rq '"kind":"approval"' "$TMPDIR"`); err != nil {
			t.Errorf("the temporary files of a running process were removed: %s", output)
		}
	})
	s.mustRun(backdateScript + `[ -z "$(find "$TMPDIR" -type f)" ]`)
}

// A finished run is never resumed, so it must not finish before its branch points to the last commit.
func TestKillBeforeBranchUpdate(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, waitingRunSetup+`echo built >../go; mkdir -p .git/hooks; hook=.git/hooks/reference-transaction
printf '#!/bin/sh\n! grep -q refs/sentinel/work || { touch "$ROOT/moving"; kill -s KILL -- -$(cat "$ROOT/pid"); }\n' >$hook; chmod +x $hook`)
	_ = s.startAndKill("sh -c 'echo $$ >../pid; exec "+resumeCommand+"'", true, s.newScriptWaiter("[ -e ../moving ]"))
	s.expectOutput("rm -r .git/hooks; sentinel run resume --all; git show work:built.txt", "built\n")
}
