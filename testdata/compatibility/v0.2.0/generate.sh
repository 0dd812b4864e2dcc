#!/bin/sh
# Records how the files in this directory were written: by the `sentinel` of release 0.2.0, which must be first on PATH.
# Do not regenerate them. A later format gets a directory of its own.
set -eu
output=$(cd "$(dirname "$0")" && pwd)
WORK=$(mktemp -d)
export WORK HOME="$WORK" GIT_CONFIG_NOSYSTEM=1
cd "$WORK"
git config --global init.defaultBranch main

# clone_as NAME clones the remote with NAME's identity and signing key.
clone_as() {
	git clone -q -c user.name="$1" -c user.email="$1@example.com" -c gpg.format=ssh -c user.signingkey="$WORK/$1.key" origin.git "$1"
}
# commit_file FILE LINE appends LINE to FILE and commits it.
commit_file() { echo "$2" >>"$1" && git add -A && git commit -q -m "Edit $1"; }
# expect_status STATUS COMMAND... fails unless COMMAND exits with STATUS.
expect_status() {
	expected=$1 actual=0
	shift
	"$@" || actual=$?
	[ "$actual" = "$expected" ]
}
# strip_advice removes the JSON fields that are computed text and not stored data.
strip_advice() { jq 'del(.next, .checks)'; }
print_signer() { echo "$1@example.com $(cat "$WORK/$1.key.pub")"; }

for name in ada bob eve dev; do ssh-keygen -q -t ed25519 -N '' -C '' -f $name.key; done
git init -q --bare origin.git
clone_as dev
cd dev
mkdir -p .sentinel/workflows
{ print_signer ada && print_signer bob; } >.sentinel/allowed_signers
cat >.sentinel/policy.yml <<'END'
commands:
  - {name: hardware, paths: ["*.hw"], stages: [push], run: exit 127}
review:
  reviewers:
    - {name: bot, run: 'cat "$WORK/response.json"'}
END
cat >.sentinel/workflows/ship.yml <<'END'
shared: true
steps:
  - {name: build, type: command, commits: true, run: 'echo built >built.txt; echo log >"$SENTINEL_PROOFS/build.log"'}
  - {name: approval, type: human}
  - {name: merge, type: automatic, do: merge}
  - {name: promote, type: promotion, zone: live, approval: true}
zones:
  - {name: live, gitops: $WORK/ops.git, file: version, health: "true"}
END
cat >.sentinel/workflows/poll.yml <<'END'
shared: false
steps:
  - {name: build, type: command, commits: true, run: 'echo polled >polled.txt; echo proof >"$SENTINEL_PROOFS/poll.log"'}
  - {name: poll, type: command, wait: 1000000h, run: 'test -e "$WORK/ready" || exit 75'}
END
commit_file README.md '# Project'
git push -q origin main
git remote set-head origin main
cd ..
git clone -q --bare origin.git ops.git
clone_as ada
clone_as bob
(cd origin.git && sentinel install-hook --server)

# A recovery record.
cd dev
git switch -q -c new-key
commit_file .sentinel/allowed_signers "$(print_signer eve)"
echo '{"verdict": "approved", "cost": 0.5}' >../response.json
sentinel review -m 'Replace a key'
sentinel sync
git push -q origin new-key
(cd ../origin.git && git config user.name admin && git config user.email admin@example.com && sentinel approver recover new-key -m 'A key was lost')
rm ../origin.git/hooks/pre-receive
git switch -q main
git pull -q origin main

# A finished run, with a release record.
echo '# Ship it' >ticket.md
echo ticket.md >>.git/info/exclude
expect_status 3 sentinel run start ship --ticket ticket.md --branch shipped
finished=$(sentinel run list --format json | jq -r '.runs[0].id')
(cd ../ada && sentinel approve shipped --yes)
expect_status 3 sentinel run resume "$finished"
(cd ../ada && sentinel run release "$finished" --yes)
sentinel run resume "$finished"
git pull -q origin main

# A waiting run.
echo '# Poll for it' >ticket.md
expect_status 3 sentinel run start poll --ticket ticket.md --branch polling
waiting=$(sentinel run list --format json | jq -r '.runs[] | select(.state == "waiting") | .id')

# An open change with the other record kinds.
sentinel install-hook
git switch -q -c fix
commit_file a.hw one
expect_status 1 git push -q origin fix
cat >../response.json <<'END'
{"verdict": "changes_requested", "summary": "Two problems.", "cost": 1.25, "findings": [
 {"rule": "race", "severity": "high", "path": "a.hw", "line": 1, "message": "A race."},
 {"rule": "leak", "severity": "critical", "path": "a.hw", "line": 1, "message": "A leak."}]}
END
expect_status 1 sentinel review -m 'Add a.hw'
race=$(sentinel findings --format json | jq -r '.findings[] | select(.rule == "race") | .id')
leak=$(sentinel findings --format json | jq -r '.findings[] | select(.rule == "leak") | .id')
commit_file a.hw two
sentinel resolve "$race" -m 'It takes the lock'
sentinel waive "$leak" -m 'It ends with the process' --key ../ada.key
sentinel grant --rounds 2 --budget 3 -m 'One more try' --key ../ada.key
echo '{"verdict": "approved", "cost": 0.25}' >../response.json
sentinel review
sentinel accept hardware -m 'The device is offline' --key ../ada.key
sentinel hand-over -m 'Is two right?'
sentinel request-review
(cd ../bob && sentinel request-changes fix -m 'Add a test')
(cd ../ada && sentinel dismiss fix -m 'Bob is away' && sentinel approve fix --yes)
sentinel sync

# The stored files, and what the release prints for them.
sentinel audit --format json | strip_advice >"$output/audit.json"
sentinel status fix --format json | strip_advice >"$output/status.json"
sentinel findings fix --all --format json | strip_advice >"$output/findings.json"
sentinel run show "$finished" --format json | strip_advice >"$output/finished-run.json"
sentinel run show "$waiting" --format json | strip_advice >"$output/waiting-run.json"
git -C ../origin.git fast-export --all >"$output/origin.fast-export"
git fast-export refs/heads/polling "refs/sentinel/work/$waiting" >"$output/clone.fast-export"
mkdir -p "$output/state/runs/proofs"
cp .git/sentinel/audit.db "$output/state"
cp .git/sentinel/runs/proofs/* "$output/state/runs/proofs"
# The only edit: the ticket's absolute path becomes relative.
for run in "$finished" "$waiting"; do sed "s|$WORK/dev/||g" ".git/sentinel/runs/$run.json" >"$output/state/runs/$run.json"; done

git init -q "$WORK/policy"
cd "$WORK/policy"
git config user.name dev && git config user.email dev@example.com
mkdir .sentinel
cp "$output/policy.yml" .sentinel
commit_file README.md '# Project'
sentinel policy show --format json | strip_advice >"$output/policy.json"
