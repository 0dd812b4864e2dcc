package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

const reviewOnlyPolicy = "lint: {stages: []}\ncoverage: {stages: []}\npaths: {max_size: 100MB}\nreview: {exempt: [wip/**]}\n"

// createSharedRepository creates a repository with fileCount files, one approver and changeCount approved
// commits. It returns its path and the path of the approver's key.
func (b *benchmarkRun) createSharedRepository(fileCount, changeCount int) (source, keyPath string) {
	keyPath = filepath.Join(b.dir, "key")
	b.newRunner(b.dir).runCommand("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keyPath)
	privateKey, err := os.ReadFile(keyPath)
	must(err)
	signer, err := ssh.ParsePrivateKey(privateKey)
	must(err)
	source = b.createSourceRepository(func(generator *historyGenerator) {
		tree := generator.commitTree(fileCount, max(3500/fileCount, 1))
		generator.addFile(policyFile, reviewOnlyPolicy)
		generator.addFile(policies.SignersFile, "approver@example.com "+string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
		generator.commitEdits(tree, changeCount)
	})
	b.recordApprovals(source, signer)
	return source, keyPath
}

// recordApprovals writes a signed approval for each commit on main, in the format of docs/records.md.
func (b *benchmarkRun) recordApprovals(source string, signer ssh.Signer) {
	repo, err := git.OpenIsolated(b.ctx, source)
	must(err)
	defer repo.Close()
	commits, err := repo.ListCommits(b.ctx, git.Range{Head: git.ID(b.newRunner(source).runGit("rev-parse", "main")), FirstParent: true})
	must(err)
	diffHashes, err := repo.HashFirstParentDiffs(b.ctx, commits[1:])
	must(err)
	var notes []git.FileContent
	addNote := func(name, line string) {
		notes = append(notes, git.FileContent{Path: name[:2] + "/" + name[2:40], Data: []byte(line + "\n")})
	}
	hashString := func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }
	for i, commit := range commits[1:] {
		record := review.Record{
			Version: 1, Kind: review.Approval, Change: hashString(string(commit.ID))[:32],
			Branch: fmt.Sprint("past", i), Target: "main", TargetTip: commits[i].ID,
			Base:    review.Revision{Commit: commits[i].ID, Tree: commits[i].Tree},
			Head:    review.Revision{Commit: commit.ID, Tree: commit.Tree},
			Content: review.Fingerprint(diffHashes[commit.ID]), Time: time.Now(),
		}
		payload, err := json.Marshal(record)
		must(err)
		signature, err := sshsig.Sign(bytes.NewReader(payload), signer, sshsig.HashSHA512, signing.Namespace)
		must(err)
		addNote(hashString("change "+record.Change), string(payload)+"\t"+base64.StdEncoding.EncodeToString(signature.Marshal()))
		addNote(hashString("branch "+record.Branch), record.Change)
		addNote(fmt.Sprintf("%016x%024d", diffHashes[commit.ID], 0), record.Change)
	}
	tip, err := repo.CommitFiles(b.ctx, "", "Add review records", notes)
	must(err)
	must(repo.CompareAndSwapRef(b.ctx, policies.DefaultRecordsRef, "", tip))
}

// newMemberClone returns a clone of source that has its records, and one marked commit on the branch "work".
func (b *benchmarkRun) newMemberClone(source string) *benchmarkCase {
	benchCase := b.newSentinelCase(source)
	b.newRunner(source).runGit("push", "-q", benchCase.dir+".git", policies.DefaultRecordsRef)
	benchCase.runCommand(b.sentinel, "sync")
	benchCase.stageFile("edited.go", generateEdit(0))
	benchCase.runCommand(commitCommand...)
	benchCase.runCommand(b.sentinel, "mark", "--reviewer", "bench")
	return benchCase
}

// newTimedCommand returns a case that times command in the same clone as c. prepare may be nil.
func (c *benchmarkCase) newTimedCommand(name string, prepare func(runNumber int), command ...string) *benchmarkCase {
	if prepare == nil {
		prepare = func(int) {}
	}
	return &benchmarkCase{commandRunner: c.commandRunner, name: name, prepare: prepare, timedCommands: [][]string{command}}
}

func (c *benchmarkCase) setStdin(stdin string) *benchmarkCase {
	c.stdin = stdin
	return c
}

// formatHookEvent returns a Claude Code hook event for this clone, with the given JSON fields.
func (c *benchmarkCase) formatHookEvent(fields string) string {
	return fmt.Sprintf(`{"session_id":"s","cwd":%q,%s}`, c.dir, fields)
}

func (c *benchmarkCase) formatBashEvent(command string) string {
	return c.formatHookEvent(fmt.Sprintf(`"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":%q}`, command))
}

func setUpStatus(b *benchmarkRun) []*benchmarkCase {
	source, _ := b.createSharedRepository(700, 10_000)
	benchCase := b.newMemberClone(source)
	return []*benchmarkCase{
		benchCase.newTimedCommand("git rev-parse HEAD", nil, "git", "rev-parse", "HEAD"),
		benchCase.newTimedCommand("status", nil, b.sentinel, "status"),
		benchCase.newTimedCommand("agent hook, a command", nil, b.sentinel, "agent", "hook", "claude").
			setStdin(benchCase.formatBashEvent("go test ./... && git commit -am 'Fix it'")),
		benchCase.newTimedCommand("agent hook, a turn's end", nil, b.sentinel, "agent", "hook", "claude").
			setStdin(benchCase.formatHookEvent(`"hook_event_name":"Stop"`)),
	}
}
