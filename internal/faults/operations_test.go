//go:build linux

package faults

// writeOperation is a command that modifies state, with the setup script that it needs.
type writeOperation struct {
	name, setup, command string
	// retryCommand completes the operation after a fault. If it is empty, command is run again.
	retryCommand string
	// expectedRefusal, if set, is the output of a command that must always fail.
	expectedRefusal string
	requiredTool    string
}

const (
	userHookSetup      = `mkdir -p .git/hooks; printf '#!/bin/sh\n: own hook\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit;`
	approverSetup      = `sentinel approver add; git push -q;`
	branchSetup        = `git switch -qc topic; echo one >one.txt; git add .; git commit -qm One;`
	markerSetup        = branchSetup + `sentinel mark --reviewer bot;`
	reviewRequestSetup = approverSetup + markerSetup + `sentinel request-review -m One;`
	findingSetup       = approverSetup + branchSetup + `echo '[{"severity": "medium", "message": "Odd"}]' >../findings; sentinel mark --reviewer bot --findings ../findings
sentinel findings --format json | sed -n 's/.*"id": "\(.*\)".*/\1/p' >../id;`
	agentSettingsSetup = `mkdir .claude; echo '{"model": "own"}' >.claude/settings.json;`
	// reviewerSetup configures a reviewer that prints $ROOT/answer.
	reviewerSetup = `mkdir .sentinel; cat >.sentinel/policy.yml <<'END'
review: {rounds: 1, reviewers: [{name: bot, run: 'cat "$ROOT/answer"'}]}
END
git add .; git commit -qm Policy; git push -q;`
	// workflowHeader starts a shared workflow file. Append its steps, and then workflowFooter or workflowFooterAndStart.
	workflowHeader = `mkdir -p .sentinel/workflows; cat >.sentinel/workflows/own.yml <<'END'
shared: true
steps:`
	workflowFooter = `
END
git add .; git commit -qm Workflow; git push -q; echo '# Build it' >../ticket.md;`
	startCommand           = `sentinel run start own --ticket ../ticket.md --branch work`
	workflowFooterAndStart = workflowFooter + startCommand + ` || basename .git/sentinel/runs/*.json .json >../id; touch ../go;`
	resumeCommand          = `sentinel run resume "$(cat ../id)"`
	// buildStep stores a proof, and commits the content of $ROOT/go.
	buildStep = `
  - {name: build, type: command, commits: true, run: '[ ! -s "$ROOT/go" ] || cp "$ROOT/go" built.txt; echo proof >"$SENTINEL_PROOFS/log"'}`
	// waitingRunSetup creates a waiting run that continues to buildStep when it is resumed.
	waitingRunSetup = workflowHeader + `
  - {name: wait, type: command, run: '[ -e "$ROOT/go" ] || exit 75'}` + buildStep + workflowFooterAndStart
	// deadLetteredRunSetup creates a run whose step after buildStep could not start.
	deadLetteredRunSetup = `echo built >../go;` + workflowHeader + buildStep + `
  - {name: device, type: command, run: '"$ROOT/device"', on_failure: dead-letter}` + workflowFooterAndStart
	// failedCheckRunSetup creates a run whose check has a finding.
	failedCheckRunSetup = `echo 'chmod 7''77 a' >../go;` + workflowHeader + `
  - {name: build, type: command, commits: true, run: 'cp "$ROOT/go" open.sh'}
  - {name: scan, type: automatic, do: check, checks: [patterns], on_failure: dead-letter}` + workflowFooterAndStart + `
sentinel run show "$(cat ../id)" --format json | sed -n 's/.*"id": "\([0-9a-f]*\)".*/\1/p' | head -1 >../finding`
	// mergedRunSetup creates a merged run that waits for a release signature.
	mergedRunSetup = `echo built >../go; git init -q --bare ../ops.git; git push -q ../ops.git main;` + workflowHeader + buildStep + `
  - {name: approval, type: human}
  - {name: merge, type: automatic, do: merge}
  - {name: promote, type: promotion, zone: live, approval: true}
zones: [{name: live, gitops: ../ops.git, file: version, health: 'true'}]` + workflowFooterAndStart + `
sentinel mark work --reviewer bot; sentinel approve work --yes;` + retryCommand + ` || [ $? = 3 ]`
	retryCommand   = `sentinel run retry "$(cat ../id)"`
	acceptCommand  = `sentinel run accept "$(cat ../id)" device -m Fine`
	waiveCommand   = `sentinel run waive "$(cat ../id)" "$(cat ../finding)" -m Fine`
	releaseCommand = `sentinel run release "$(cat ../id)" --yes`
	recoverCommand = `env -C ../origin.git sentinel approver recover topic -m Lost`
	goModuleSetup  = `printf 'module example.com/app\n\ngo 1.22\n' >go.mod
printf 'package app\n\nfunc One() int { return 1 }\n' >one.go
printf 'package app\n\nimport "testing"\n\nfunc TestOne(t *testing.T) { One() }\n' >one_test.go
git add .; git commit -qm Module; git push -q; git switch -qc topic;`
	// uncommittedWorkSetup creates staged, unstaged and untracked changes, which git could not recover.
	uncommittedWorkSetup = `
echo staged >draft.txt; git add draft.txt; echo unstaged >>draft.txt; echo untracked >notes.txt`
)

var writeOperations = []writeOperation{
	{name: "install-hook", setup: userHookSetup, command: "sentinel install-hook"},
	{name: "install-server", command: "env -C ../origin.git sentinel install-hook --server",
		setup: `mkdir ../origin.git/hooks; printf '#!/bin/sh\n: own hook\n' >../origin.git/hooks/pre-receive; chmod +x ../origin.git/hooks/*`},
	{name: "uninstall-hook", setup: userHookSetup + "sentinel install-hook; echo ': appended' >>.git/hooks/pre-commit",
		command: "sentinel uninstall-hook"},
	{name: "init", command: `sentinel init --key "$ROOT/key.pub"`},
	{name: "init-ci", command: "sentinel init --ci github --source https://git.example.com/sentinel.git"},
	{name: "doctor-fix", setup: userHookSetup, command: "sentinel doctor --fix"},
	{name: "approver-add", command: "sentinel approver add"},
	{name: "agent-install", setup: agentSettingsSetup, command: "sentinel agent install"},
	{name: "agent-uninstall", setup: agentSettingsSetup + "sentinel agent install", command: "sentinel agent uninstall"},
	{name: "mark", setup: markerSetup, command: "sentinel mark --reviewer ada"},
	{name: "sync", setup: markerSetup + "sentinel sync; git update-ref -d refs/notes/sentinel; sentinel mark --reviewer ada",
		command: "sentinel sync"},
	{name: "request-review", setup: approverSetup + markerSetup, command: "sentinel request-review -m One"},
	{name: "approve", setup: reviewRequestSetup, command: "sentinel approve --yes"},
	{name: "request-changes", setup: reviewRequestSetup, command: "sentinel request-changes -m No"},
	{name: "dismiss", setup: reviewRequestSetup + "sentinel request-changes -m No", command: "sentinel dismiss -m Fine",
		retryCommand: "sentinel dismiss -m Fine || [ $? = 2 ]"},
	{name: "merge", setup: reviewRequestSetup + "sentinel approve --yes", command: "sentinel merge"},
	{name: "resolve", setup: findingSetup, command: `sentinel resolve "$(cat ../id)"`},
	{name: "waive", setup: findingSetup, command: `sentinel waive "$(cat ../id)" -m Fine`},
	{name: "hand-over", setup: branchSetup, command: "sentinel hand-over -m Stuck"},
	{name: "review", setup: reviewerSetup + branchSetup + `echo '{"verdict": "approved"}' >../answer`, command: "sentinel review"},
	{name: "accept", setup: reviewerSetup + approverSetup + branchSetup + "! sentinel review", command: "sentinel accept review -m Fine"},
	{name: "grant", setup: reviewerSetup + approverSetup + branchSetup + `echo '{"verdict": "changes_requested"}' >../answer; ! sentinel review`,
		command: "sentinel grant --rounds 1"},
	{name: "run-start", setup: "echo built >../go;" + workflowHeader + buildStep + workflowFooter, command: startCommand,
		retryCommand: "sentinel run resume --all; sentinel run list | grep passed || " + startCommand},
	{name: "run-retry", setup: deadLetteredRunSetup + "echo : >../device; chmod +x ../device", command: retryCommand,
		retryCommand: retryCommand + " || " + resumeCommand},
	{name: "run-accept", setup: approverSetup + deadLetteredRunSetup, command: acceptCommand,
		retryCommand: acceptCommand + " || [ $? = 1 ]"},
	{name: "run-waive", setup: approverSetup + failedCheckRunSetup, command: waiveCommand, retryCommand: waiveCommand + " || [ $? = 2 ]"},
	{name: "run-release", setup: approverSetup + mergedRunSetup, command: releaseCommand, retryCommand: releaseCommand + " || [ $? = 2 ]"},
	{name: "run-resume", setup: waitingRunSetup + "echo built >../go", command: resumeCommand},
	{name: "run-resume-all", setup: waitingRunSetup, command: "sentinel run resume --all"},
	{name: "run-cancel", setup: waitingRunSetup, command: `sentinel run cancel "$(cat ../id)"`},
	{name: "server-hook", setup: markerSetup + "sentinel sync; (cd ../origin.git; sentinel install-hook --server)",
		command: "git push -q origin topic"},
	{name: "recover", command: recoverCommand, retryCommand: recoverCommand + " 2>&1 | grep -E 'Moved|already landed'",
		setup: approverSetup + `git switch -qc topic; ssh-keygen -q -t ed25519 -N '' -f ../new; sentinel approver add --key ../new.pub; git push -q origin topic`},
	{name: "fix", requiredTool: "golangci-lint", command: "sentinel fix",
		setup: goModuleSetup + `printf 'version: "2"\nlinters: {default: none, enable: [ineffassign]}\nformatters: {enable: [gofmt]}\n' >.golangci.yml
git add .; git commit -qm Lint; git push -q origin HEAD:main; printf '\nfunc   Two( ) { }\n' >>one.go; git add one.go`},
	{name: "commit-hook", requiredTool: "golangci-lint", command: "sentinel hook pre-commit",
		retryCommand: "git commit -qm Two", expectedRefusal: "unused",
		setup: goModuleSetup + `sentinel install-hook; printf '\nfunc two() {}\n' >>one.go; git add one.go`},
	{name: "push-hook", command: "git push -q origin topic", expectedRefusal: "coverage",
		setup: `mkdir .sentinel; echo 'lint: {stages: []}' >.sentinel/policy.yml;` + goModuleSetup +
			`printf '\nfunc Two() int { return 2 }\n' >>one.go; git commit -qam Two; sentinel mark --reviewer bot; sentinel install-hook`},
	{name: "push", setup: markerSetup + "sentinel install-hook", command: "git push -q origin topic"},
}
