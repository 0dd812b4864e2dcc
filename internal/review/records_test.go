package review_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/signing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(private))
}

func newSigner(key ssh.Signer, namespace string) review.Signer {
	return func(payload []byte) ([]byte, error) {
		return must(sshsig.Sign(bytes.NewReader(payload), key, sshsig.HashSHA512, namespace)).Marshal(), nil
	}
}

// newChangeFixture creates a repository with one commit on the branch fix, and an approver whose public key is key.
func newChangeFixture(t *testing.T, key ssh.PublicKey) (*gittest.Repo, *review.RecordStore, review.Subject) {
	fixture := gittest.New(t)
	fixture.Commit("Start")
	fixture.RunGit("checkout", "-q", "-b", "fix")
	fixture.WriteFile("a.txt", "a\n")
	fixture.Commit("Fix")
	store := newRecordStore(fixture.Open())
	store.Signers = must(signing.Parse("signers", append([]byte("ada@example.com "), ssh.MarshalAuthorizedKey(key)...)))
	return fixture, store, newHeadSubject(t, fixture, store.Repo)
}

func loadStatus(t *testing.T, store *review.RecordStore, subject review.Subject) review.Status {
	store.Notes = must(review.OpenNotes(store.Repo))
	return review.ComputeStatus(must(store.LoadHistory(t.Context(), subject)), store.Policy, review.Quorum{})
}

func TestInvalidRecordsAreIgnored(t *testing.T) {
	key := newKey()
	fixture, store, subject := newChangeFixture(t, key.PublicKey())
	appendApproval := func(sign review.Signer) (path, line string) {
		_, _ = fixture.TryGit("update-ref", "-d", "refs/notes/sentinel")
		approval := review.Record{Kind: review.Approval, LineCount: 1}
		_, _ = store.AppendRecord(t.Context(), subject, review.History{}, approval, sign) // an invalid record is stored despite the error
		path, line, _ = strings.Cut(strings.TrimPrefix(fixture.RunGit("grep", "kind", "refs/notes/sentinel"), "refs/notes/sentinel:"), ":")
		return path, line
	}
	expectIgnored := func(name, reason string) {
		t.Helper()
		status := loadStatus(t, store, subject)
		if len(status.Approvals) > 0 || len(status.Notices) != 1 || !strings.Contains(status.Notices[0], reason) {
			t.Errorf("%s: %d approvals, notices %q; expected none, and %q", name, len(status.Approvals), status.Notices, reason)
		}
	}
	appendApproval(newSigner(key, "git"))
	expectIgnored("another namespace", "was not made for it")
	appendApproval(newSigner(newKey(), signing.Namespace))
	expectIgnored("another key", "is not listed")
	appendApproval(nil)
	expectIgnored("unsigned", "is not signed")

	path, line := appendApproval(newSigner(key, signing.Namespace))
	if status := loadStatus(t, store, subject); status.State != review.StateApproved {
		t.Fatalf("a valid approval gives %s, with %q", status.State, status.Notices)
	}
	writeNoteLine := func(line string) {
		tip := fixture.ResolveRevision("refs/notes/sentinel")
		commit := must(store.Repo.CommitFiles(t.Context(), tip, "Edit", []git.FileContent{{Path: path, Data: []byte(line)}}))
		fixture.RunGit("update-ref", "refs/notes/sentinel", string(commit))
	}
	for _, test := range [][3]string{
		{"edited", strings.Replace(line, `"lines":1`, `"lines":2`, 1), "was not made for it"},
		{"truncated in the signature", line[:len(line)-12], "signature is malformed"},
		{"truncated in the payload", line[:80], "malformed"},
		{"oversized", strings.Repeat(" ", 2<<20) + line, "larger than the limit"},
		{"an option for an id", strings.Replace(line, string(subject.Head.Commit), "--all", 1), "malformed"},
		{"binary", "\x00\xff[[[[", "malformed"},
	} {
		writeNoteLine(test[1])
		expectIgnored(test[0], test[2])
	}

	writeNoteLine(strings.Replace(line, `"v":1`, `"v":2`, 1))
	store.Notes = must(review.OpenNotes(store.Repo))
	if _, err := store.LoadHistory(t.Context(), subject); err == nil || !strings.Contains(err.Error(), "upgrade Sentinel") {
		t.Errorf("a newer format gives %v", err)
	}
}

// A security key signs a digest that includes its flags and counter (OpenSSH's PROTOCOL.u2f).
func TestSecurityKeySignatureIsAccepted(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	key := must(ssh.ParsePublicKey(ssh.Marshal(struct{ Type, Key, Application string }{ssh.KeyAlgoSKED25519, string(public), "ssh:"})))
	_, store, subject := newChangeFixture(t, key)
	must(store.AppendRecord(t.Context(), subject, review.History{}, review.Record{Kind: review.Approval}, func(payload []byte) ([]byte, error) {
		hash := sha512.Sum512(payload)
		signedData := ssh.Marshal(struct{ Namespace, Reserved, Algorithm, Hash string }{signing.Namespace, "", "sha512", string(hash[:])})
		application, message := sha256.Sum256([]byte("ssh:")), sha256.Sum256(append([]byte("SSHSIG"), signedData...))
		flagsAndCounter := binary.BigEndian.AppendUint32([]byte{1}, 7)
		blob := ed25519.Sign(private, slices.Concat(application[:], flagsAndCounter, message[:]))
		return (&sshsig.Signature{Version: 1, PublicKey: key, Namespace: signing.Namespace, HashAlgorithm: sshsig.HashSHA512,
			Signature: &ssh.Signature{Format: key.Type(), Blob: blob, Rest: flagsAndCounter}}).Marshal(), nil
	}))
	if status := loadStatus(t, store, subject); status.State != review.StateApproved {
		t.Errorf("state %s, notices %q", status.State, status.Notices)
	}
}

func TestConcurrentPublishesLoseNoRecord(t *testing.T) {
	const cloneCount = 20
	fixture, store, subject := newChangeFixture(t, newKey().PublicKey())
	remoteDirectory := t.TempDir()
	fixture.RunGit("clone", "-q", "--bare", ".", remoteDirectory)
	var wg sync.WaitGroup
	start := make(chan struct{})
	for i := range cloneCount {
		clone := gittest.New(t)
		clone.RunGit("fetch", "-q", remoteDirectory, "fix")
		wg.Go(func() {
			store := newRecordStore(clone.Open())
			view := must(remote.NewLiveView(t.Context(), store.Repo, remoteDirectory))
			marker := review.Record{Kind: review.Marker, Verdict: review.Approved, Reviewer: fmt.Sprint(i)}
			must(store.AppendRecord(t.Context(), subject, review.History{}, marker, nil))
			<-start
			must(store.PublishRecords(t.Context(), view, "refs/notes/sentinel", review.Selection{Branches: []string{"fix"}}))
		})
	}
	close(start)
	wg.Wait()
	fixture.RunGit("fetch", "-q", remoteDirectory, "refs/notes/sentinel:refs/notes/sentinel")
	if status := loadStatus(t, store, subject); len(status.Active) != cloneCount {
		t.Errorf("%d records remain, expected %d", len(status.Active), cloneCount)
	}

	// Records that are deleted from the remote are restored.
	publishNothing := func() review.PublishResult {
		view := must(remote.NewLiveView(t.Context(), store.Repo, remoteDirectory))
		return must(store.PublishRecords(t.Context(), view, "refs/notes/sentinel", review.Selection{}))
	}
	publishNothing()
	fixture.RunGit("push", "-q", remoteDirectory, ":refs/notes/sentinel")
	if !publishNothing().Sent {
		t.Error("nothing was sent")
	}
}

// Every later release must read all records of format version 1.
func TestFormatVersion1IsReadable(t *testing.T) {
	fixture := gittest.New(t)
	importCommand := exec.Command("git", "-C", fixture.Dir, "fast-import", "--quiet")
	importCommand.Stdin = bytes.NewReader(must(os.ReadFile("testdata/version1.fast-export")))
	must(importCommand.Output())
	fixture.RunGit("checkout", "-q", "-f", "fix")
	store := newRecordStore(fixture.Open())
	store.Signers = must(signing.Parse("signers", must(store.Repo.Files("HEAD").Read(".sentinel/allowed_signers"))))
	status := loadStatus(t, store, newHeadSubject(t, fixture, store.Repo))
	var kinds []string
	for _, e := range status.Active {
		kinds = append(kinds, string(e.Kind))
	}
	const expected = "marker waiver request objection dismissal approval"
	if strings.Join(kinds, " ") != expected || status.State != review.StateApproved || status.Description() != "Add a" {
		t.Errorf("records %q in state %s with description %q; expected %q", kinds, status.State, status.Description(), expected)
	}
}
