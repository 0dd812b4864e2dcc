//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

// disconnectingRemoteScript installs a receive-pack that disconnects during push number $AT. $HOW is before
// (immediately), a byte count, or after (between the ref update and its status report).
const disconnectingRemoteScript = `
cat >../dying <<'END'
#!/bin/sh
echo >>"$ROOT/pushes"
[ "$(wc -l <"$ROOT/pushes")" = "$AT" ] || exec git-receive-pack "$@"
case $HOW in
before) exit 1 ;;
after) exec git -c core.hooksPath="$ROOT/hang-up" receive-pack "$@" ;;
*) dd bs=1 count="$HOW" 2>/dev/null | git-receive-pack "$@" ;;
esac
END
mkdir ../hang-up; printf '#!/bin/sh\n[ "$1" != committed ] || kill -KILL $PPID\n' >../hang-up/reference-transaction
chmod +x ../dying ../hang-up/*; git config --global remote.origin.receivepack "$ROOT/dying"`

func TestRemoteDisconnect(t *testing.T) {
	t.Parallel()
	pushCounts := map[string]int{"sync": 1, "request-review": 2, "approve": 1, "merge": 1, "push": 2,
		"request-changes": 1, "dismiss": 1, "waive": 1, "review": 1, "accept": 1, "grant": 1, "server-hook": 1, "run-resume-all": 3, "run-cancel": 1,
		"run-accept": 2, "run-waive": 2, "run-release": 2}
	for _, operation := range writeOperations {
		if pushCounts[operation.name] == 0 {
			continue
		}
		t.Run(operation.name, func(t *testing.T) {
			t.Parallel()
			operation.setup += disconnectingRemoteScript
			tr := newTrial(t, t.TempDir(), operation)
			for round := range getRoundCount(2) {
				tr.restoreState()
				disconnectMode := []string{"after", fmt.Sprint(tr.rand.IntN(200)), "before"}[round%3]
				fault := fmt.Sprintf("AT=%d HOW=%s ", pushCounts[operation.name]-round/3%pushCounts[operation.name], disconnectMode)
				output, err := tr.runScript(fault + operation.command)
				if err == nil {
					t.Fatalf("%s: the command succeeded: %s", fault, output)
				}
				tr.assertRecovery(fault+output, err)
			}
		})
	}
}

// A server crash can leave the lock file of the records ref, which only its administrator can remove.
func TestLockedRemote(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, markerSetup+"mkdir ../origin.git/refs/notes; touch ../origin.git/refs/notes/sentinel.lock")
	s.expectFailure("sentinel sync", "remove that lock")
}

// A note that exceeds the size limit is treated as deleted: it blocks nothing, and a clone that has its records restores them.
func TestOversizeNote(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, markerSetup+`sentinel sync; cd ../origin.git
note=$(git grep -l '^{' refs/notes/sentinel | cut -d: -f2); large=$(head -c $((64 * 1024 * 1024 + 1)) /dev/zero | git hash-object -w --stdin)
printf 'commit refs/notes/sentinel\ncommitter A <a> 0 +0000\ndata 0\nfrom refs/notes/sentinel^0\nM 100644 %s %s\n' $large $note | git fast-import --quiet`)
	s.mustRun("git clone -q ../origin.git ../other; cd ../other; git fetch -q ../dev topic:topic; git switch -q topic; sentinel sync")
	s.expectOutput("cd ../other; sentinel status", "larger than the limit of 64 MiB")
	s.expectOutput("sentinel sync; cd ../other; sentinel sync; sentinel status", "REVIEWED")
}

// Eight worktrees share the records, the audit log, the cache and four snapshots. Half of them have a change that must fail.
func TestConcurrentWorktrees(t *testing.T) {
	t.Parallel()
	const worktreeCount = 8
	s := newSandbox(t, `mkdir .sentinel; echo 'commands: [{name: good, stages: [push], run: "sleep 0.1; grep -q good state.txt"}]' >.sentinel/policy.yml
git add .; git commit -qm Policy; git push -q; sentinel install-hook
for i in 0 1 2 3 4 5 6 7; do git worktree add -q --detach ../tree$i; done`)
	for round := range getRoundCount(1) {
		var wg sync.WaitGroup
		for i := range worktreeCount {
			wg.Go(func() {
				state := []string{"good", "bad"}[i%2]
				name := fmt.Sprintf("%s-%d-%d", state, round, i)
				output, err := s.runScript(fmt.Sprintf(`cd ../tree%d; git switch -qc %s main; echo %[2]s >state.txt; git add .; git commit -qm %[2]s
sentinel mark --reviewer bot; echo marked; git push -q origin %[2]s`, i, name))
				if (err == nil) != (state == "good") || !strings.Contains(output, "marked\n") || strings.Contains(output, "not written") {
					t.Errorf("%s: %v: %s", name, err, output)
				}
			})
		}
		wg.Wait()
	}
	totalCount := worktreeCount * getRoundCount(1)
	if published := s.listRecords(gitDirectories[1]); len(published) != totalCount/2 {
		t.Errorf("the remote has %d records, expected those of the %d pushes that passed", len(published), totalCount/2)
	}
	s.mustRun("for branch in $(git branch --list --format='%(refname:short)' 'bad-*'); do sentinel sync $branch; done")
	if localRecords, remoteRecords := s.listRecords(gitDirectories[0]), s.listRecords(gitDirectories[1]); len(localRecords) != totalCount || !slices.Equal(localRecords, remoteRecords) {
		t.Errorf("of %d records, the clone has %d and the remote %d", totalCount, len(localRecords), len(remoteRecords))
	}
	branches, log := s.mustRun("git -C ../origin.git branch"), s.mustRun("sentinel audit --kind refusal --limit 10000")
	if strings.Count(branches, "good-") != totalCount/2 || strings.Contains(branches, "bad-") || strings.Count(log, "push refused: good/") != totalCount/2 {
		t.Errorf("expected half of the pushes to succeed and half to be refused:\n%s\n%s", branches, log)
	}
}

// A merge that loses the race reports that and lands nothing, and after retries each change has landed exactly once.
func TestConcurrentMerges(t *testing.T) {
	t.Parallel()
	const worktreeCount = 8
	s := newSandbox(t, approverSetup+`git tag start; for i in 0 1 2 3 4 5 6 7; do git worktree add -q -b topic$i ../tree$i; done`)
	var wg sync.WaitGroup
	for i := range worktreeCount {
		wg.Go(func() {
			if output, err := s.runScript(fmt.Sprintf(`cd ../tree%d; echo new >file%[1]d; git add .; git commit -qm Work
sentinel mark --reviewer bot; sentinel request-review -m Landed; sentinel approve --yes
for try in 1 2 3 4 5 6 7 8; do sentinel merge 2>../error%[1]d && exit; grep 'has moved' ../error%[1]d || break; done; cat ../error%[1]d; false`, i)); err != nil {
				t.Errorf("%d: %v: %s", i, err, output)
			}
		})
	}
	wg.Wait()
	s.expectOutput("git -C ../origin.git ls-tree --name-only main | grep -c file", "8")
	s.expectOutput("sentinel audit verify start..main", "8 changes approved, 0 commits not")
}
