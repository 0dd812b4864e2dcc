package handler_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/handler/merge"
	"github.com/sentinel-gate/sentinel/internal/handler/push"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

func TestMain(m *testing.M) { gittest.Main(m.Run) }

var finalTargets = []string{"main", "release/1"}

// modelChange is the expected state of one branch. Each edit adds a file of its own, so content is a list of file names.
type modelChange struct {
	branch string
	// target is the protected branch that the change must land on, also if it has a parent.
	target string
	// parent is the change that this one is stacked on, until it is rebased onto target.
	parent        *modelChange
	files         []string
	approvedFiles []string
	hasObjection  bool
	hasLanded     bool
}

// landingModel is a server, an author's clone and an approver's clone, with the state that they are expected to have.
type landingModel struct {
	t                        *rapid.T
	server, author, approver *gittest.Repo
	keyFile                  string

	nameCount   int
	openChanges []*modelChange
	landedFiles map[string][]string // by target
	// statistics counts the outcomes that show whether the test covers each kind of change.
	statistics map[string]int
}

func newLandingModel(t *rapid.T, keyFile string, statistics map[string]int) *landingModel {
	m := &landingModel{
		t: t, keyFile: keyFile, statistics: statistics, landedFiles: map[string][]string{},
		server: gittest.New(t, "--bare"), author: gittest.New(t), approver: gittest.New(t),
	}
	publicKey, err := os.ReadFile(keyFile + ".pub")
	m.requireNoError(err)
	m.author.WriteFile(policies.SignersFile, "ada@example.com "+string(publicKey))
	m.author.WriteFile(policies.File, "protected: [main, release/*]\n")
	m.author.Commit("Start")
	for _, clone := range []*gittest.Repo{m.author, m.approver} {
		clone.RunGit("remote", "add", "origin", m.server.Dir)
	}
	m.author.RunGit("push", "-q", "origin", "main", "main:refs/heads/release/1")
	return m
}

func (m *landingModel) requireNoError(err error) {
	if err != nil {
		m.t.Fatalf("%v", err)
	}
}

func (m *landingModel) newName(prefix string) string {
	m.nameCount++
	return fmt.Sprint(prefix, m.nameCount)
}

func (m *landingModel) findChange(clone *gittest.Repo, selector session.Selector, network session.NetworkMode) *session.Change {
	subject, err := session.Env{Repo: clone.Open()}.FindChange(m.t.Context(), selector, network)
	m.requireNoError(err)
	return subject
}

// createChange starts a branch from target, or from parent if that is not nil.
func (m *landingModel) createChange(target string, parent *modelChange) {
	created := &modelChange{branch: m.newName("branch"), target: target, parent: parent}
	startPoint := "origin/" + target
	if parent != nil {
		m.publish(parent)
		created.target = parent.target
		startPoint = parent.branch
	}
	m.author.RunGit("checkout", "-q", "-b", created.branch, startPoint)
	m.addFile(created, false)
	m.openChanges = append(m.openChanges, created)
	m.publish(created)
}

func (m *landingModel) addFile(edited *modelChange, isAmend bool) {
	name := m.newName("file")
	m.author.RunGit("checkout", "-q", edited.branch)
	m.author.WriteFile(name, name+"\n")
	m.author.RunGit("add", name)
	if isAmend {
		m.author.RunGit("commit", "-q", "--amend", "--no-edit")
	} else {
		m.author.RunGit("commit", "-q", "-m", name)
	}
	edited.files = append(edited.files, name)
}

// publish marks and pushes a branch. Only a stacked branch needs --base, and only while its parent is open.
func (m *landingModel) publish(published *modelChange) {
	m.author.RunGit("push", "-q", "-f", "origin", published.branch)
	selector := session.Selector{Branch: published.branch}
	if published.parent != nil && !published.parent.hasLanded {
		selector.Base = published.parent.branch
	}
	_, err := marker.Mark(m.t.Context(), m.findChange(m.author, selector, session.Online), "bot", review.FindingsFile{}, "")
	m.requireNoError(err)
}

func (m *landingModel) hasChild(parent *modelChange) bool {
	return slices.ContainsFunc(m.openChanges, func(other *modelChange) bool { return other.parent == parent })
}

// rename moves the change to a new branch name with one more file.
func (m *landingModel) rename(renamed *modelChange) {
	newName := m.newName("branch")
	m.author.RunGit("push", "-q", "origin", ":"+renamed.branch)
	m.author.RunGit("branch", "-m", renamed.branch, newName)
	renamed.branch = newName
	m.addFile(renamed, rapid.Bool().Draw(m.t, "amend"))
	m.publish(renamed)
	if renamed.hasObjection {
		m.statistics["renamed after an objection"]++
	}
}

// update brings in the target with command, "rebase" or "merge". A stacked change is moved off its landed parent.
func (m *landingModel) update(updated *modelChange, command string) {
	m.author.RunGit("checkout", "-q", updated.branch)
	m.author.RunGit("fetch", "-q", "origin")
	if updated.parent == nil {
		m.author.RunGit(command, "-q", "origin/"+updated.target)
		return
	}
	m.author.RunGit("rebase", "-q", "--onto", "origin/"+updated.target, updated.parent.branch)
	updated.parent = nil
	m.statistics["rebased off a landed parent"]++
}

func (m *landingModel) review(reviewed *modelChange, isApproval bool) {
	m.author.RunGit("push", "-q", "-f", "origin", reviewed.branch)
	ctx := m.t.Context()
	subject := m.findChange(m.approver, session.Selector{Branch: reviewed.branch}, session.OnlineNewest)
	if isShown := len(subject.Status.Objections) > 0; reviewed.hasObjection && !isShown {
		m.t.Fatalf("the approver is not shown the request for changes to %s", reviewed.branch)
	}
	approver, err := subject.FindApprover(ctx, m.keyFile)
	m.requireNoError(err)
	reviewed.hasObjection = !isApproval
	if isApproval {
		m.requireNoError(approve.Run(ctx, subject, approver, func(approve.Summary) (bool, error) { return true, nil }))
		reviewed.approvedFiles = slices.Clone(reviewed.files)
	} else {
		m.requireNoError(approve.RequestChanges(ctx, subject, approver, "No", nil))
	}
}

// mergeWithSentinel reports whether `sentinel merge`, with base as --base, landed the change.
func (m *landingModel) mergeWithSentinel(merged *modelChange, base string) bool {
	m.author.RunGit("push", "-q", "-f", "origin", merged.branch)
	subject := m.findChange(m.author, session.Selector{Branch: merged.branch, Base: base}, session.OnlineNewest)
	verdict, err := merge.Run(m.t.Context(), subject, "Land it")
	if err != nil && problem.Classify(err).Kind != problem.Refused {
		m.requireNoError(err)
	}
	return err == nil && verdict.Passed()
}

// mergeWithGit reports whether the pre-push hook accepts a merge into target with gitOption, and pushes it if so.
func (m *landingModel) mergeWithGit(merged *modelChange, target, gitOption string, addsFile bool) bool {
	m.author.RunGit("checkout", "-q", "--detach", "origin/"+target)
	m.author.RunGit("merge", "-q", "--no-commit", gitOption, merged.branch)
	if addsFile {
		m.author.WriteFile("unapproved", "x\n")
	}
	update := change.Update{RefUpdate: git.RefUpdate{Ref: git.BranchPrefix + target, Old: m.server.ResolveRevision(target), New: m.author.Commit("Land it")}}
	request := push.Request{RemoteName: "origin", RemoteURL: m.server.Dir, Updates: []change.Update{update}}
	verdicts, err := push.RunPrePush(m.t.Context(), session.Env{Repo: m.author.Open()}, request)
	m.requireNoError(err)
	if verdicts[0].Passed() {
		m.author.RunGit("push", "-q", "origin", "HEAD:"+target)
	}
	return verdicts[0].Passed()
}

// land tries to land a change by method, and compares the targets with the model.
func (m *landingModel) land(landed *modelChange, method string) {
	otherTarget := finalTargets[1-slices.Index(finalTargets, landed.target)]
	isAllowed := slices.Equal(landed.files, landed.approvedFiles) && !landed.hasObjection && landed.parent == nil
	var hasLanded bool
	switch method {
	case "sentinel merge":
		hasLanded = m.mergeWithSentinel(landed, "")
	case "--squash", "--no-ff":
		hasLanded = m.mergeWithGit(landed, landed.target, method, false)
	case "add a file":
		hasLanded, isAllowed = m.mergeWithGit(landed, landed.target, "--squash", true), false
	case "push to the other target":
		hasLanded, isAllowed = m.mergeWithGit(landed, otherTarget, "--squash", false), false
	case "merge into the other target":
		hasLanded, isAllowed = m.mergeWithSentinel(landed, otherTarget), false
	}
	if hasLanded && !isAllowed {
		m.t.Fatalf("%s: %s landed without an approval", method, landed.branch)
	}
	if isAllowed && !hasLanded && method != "--no-ff" { // a merge commit also needs the commits that were signed
		m.t.Fatalf("%s: %s was refused, although it is approved", method, landed.branch)
	}
	if hasLanded {
		landed.hasLanded = true
		m.landedFiles[landed.target] = append(m.landedFiles[landed.target], landed.files...)
		m.openChanges = slices.DeleteFunc(m.openChanges, func(other *modelChange) bool { return other == landed })
		m.statistics["landed on "+landed.target]++
		m.author.RunGit("fetch", "-q", "origin")
	}
	for _, target := range finalTargets {
		actual := strings.Fields(m.server.RunGit("ls-tree", "--name-only", target))[1:] // the first entry is .sentinel
		if expected := slices.Sorted(slices.Values(m.landedFiles[target])); !slices.Equal(actual, expected) {
			m.t.Fatalf("%s: %s has %q after landing %s, expected %q", method, target, actual, landed.branch, expected)
		}
	}
}

// applyStep skips the steps that the model does not describe: rewriting a parent, and reviewing a child before it is rebased.
func (m *landingModel) applyStep(selected *modelChange, step string) {
	isStacked := selected.parent != nil
	hasLandedParent := isStacked && selected.parent.hasLanded
	isParent := m.hasChild(selected)
	switch step {
	case "stack":
		if !isStacked {
			m.createChange("", selected)
			m.review(selected, true)
		}
	case "commit", "amend":
		if !isParent {
			m.addFile(selected, step == "amend")
		}
	case "rename":
		if !isParent && !isStacked {
			m.rename(selected)
		}
	case "rebase", "merge":
		if !isParent && (!isStacked || hasLandedParent) {
			m.update(selected, step)
		}
	case "approve", "object":
		if !hasLandedParent {
			m.review(selected, step == "approve")
		}
	default:
		if !isStacked || step == "sentinel merge" && hasLandedParent {
			m.land(selected, step)
		}
	}
}

func TestOnlyApprovedContentLandsOnItsTarget(t *testing.T) {
	if testing.Short() {
		t.Skip("starts thousands of git processes")
	}
	keyFile := filepath.Join(t.TempDir(), "key")
	if output, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keyFile).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	// Each entry is a sequence of steps on one change, so that the interesting states are reached often.
	sequences := [][]string{
		{"approve", "sentinel merge"}, {"approve", "--squash"}, {"approve", "--no-ff"}, {"stack", "sentinel merge"},
		{"rebase"}, {"merge"}, {"commit"}, {"amend"}, {"approve"}, {"object"}, {"object", "rename", "approve"}, {"rename"},
		{"sentinel merge"}, {"sentinel merge", "rebase", "approve", "sentinel merge"},
		{"approve", "add a file"}, {"approve", "push to the other target"}, {"approve", "merge into the other target"},
	}
	statistics := map[string]int{}
	gittest.CheckProperty(t, 6, func(t *rapid.T) {
		m := newLandingModel(t, keyFile, statistics)
		for range 20 {
			for len(m.openChanges) < 2 {
				m.createChange(rapid.SampledFrom(finalTargets).Draw(t, "target"), nil)
			}
			selected := m.openChanges[rapid.IntRange(0, len(m.openChanges)-1).Draw(t, "change")]
			for _, step := range rapid.SampledFrom(sequences).Draw(t, "steps") {
				if !selected.hasLanded {
					m.applyStep(selected, step)
				}
			}
		}
	})
	for _, outcome := range []string{"landed on main", "landed on release/1", "renamed after an objection", "rebased off a landed parent"} {
		if statistics[outcome] == 0 {
			t.Errorf("no change was %s, so that case is untested", outcome)
		}
	}
}
