package handler_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/handler/marker"
	"github.com/sentinel-gate/sentinel/internal/handler/push"
	"github.com/sentinel-gate/sentinel/internal/handler/recordsync"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// exchangeModel is a set of clones and two remotes. Each branch and reviewer has a unique label, so the labels in a
// remote's records show what has reached it.
type exchangeModel struct {
	t          *rapid.T
	remotes    map[string]*modelRemote
	clones     []*modelClone
	labelCount int
}

type modelRemote struct {
	repo          *gittest.Repo
	allowedLabels map[string]bool
	branches      []string
}

type modelClone struct {
	repo *gittest.Repo
	// branch is the checked-out branch, and reviewers are the labels of the markers that this clone created for it.
	branch    string
	reviewers []string
	// isFetched is true if the branch is another clone's, and this clone has not marked it.
	isFetched bool
}

func newExchangeModel(t *rapid.T) *exchangeModel {
	m := &exchangeModel{t: t, remotes: map[string]*modelRemote{}}
	seed := gittest.New(t)
	seed.WriteFile(".sentinel/policy.yml", "lint: {stages: []}\ncoverage: {stages: []}\n")
	seed.Commit("Start")
	for _, name := range []string{"origin", "public"} {
		m.remotes[name] = &modelRemote{repo: gittest.New(t, "--bare"), allowedLabels: map[string]bool{}}
		seed.RunGit("push", "-q", m.remotes[name].repo.Dir, "main")
	}
	for range 3 { // all have the same user, so provenance cannot be derived from the email address
		clone := &modelClone{repo: gittest.New(t)}
		for name, remote := range m.remotes {
			clone.repo.RunGit("remote", "add", "-f", name, remote.repo.Dir)
		}
		m.createBranch(clone)
		m.clones = append(m.clones, clone)
	}
	return m
}

func (m *exchangeModel) requireNoError(err error) {
	if err != nil {
		m.t.Fatalf("%v", err)
	}
}

func (m *exchangeModel) newLabel(kind string) string {
	m.labelCount++
	return fmt.Sprintf("label-%s-%d", kind, m.labelCount)
}

func (m *exchangeModel) createBranch(clone *modelClone) {
	clone.branch = m.newLabel("branch")
	clone.reviewers = nil
	clone.repo.RunGit("checkout", "-q", "--no-track", "-b", clone.branch, "origin/main")
	m.commitAndMark(clone)
}

func (m *exchangeModel) commitAndMark(clone *modelClone) {
	reviewer := m.newLabel("reviewer")
	clone.repo.WriteFile(reviewer+".txt", reviewer+"\n")
	clone.repo.Commit("Edit")
	subject, err := session.Env{Repo: clone.repo.Open()}.FindChange(m.t.Context(), session.Selector{}, session.Offline)
	m.requireNoError(err)
	_, err = marker.Mark(m.t.Context(), subject, reviewer, review.FindingsFile{}, "")
	m.requireNoError(err)
	clone.reviewers = append(clone.reviewers, reviewer)
	clone.isFetched = false
}

// checkOutFetchedBranch checks out a branch of origin that the clone does not have.
func (m *exchangeModel) checkOutFetchedBranch(clone *modelClone) {
	for _, branch := range slices.Backward(m.remotes["origin"].branches) {
		if _, err := clone.repo.TryGit("rev-parse", "--verify", git.BranchPrefix+branch); err == nil {
			continue
		}
		m.sync(clone)
		clone.repo.RunGit("fetch", "-q", "origin")
		clone.repo.RunGit("checkout", "-q", "--no-track", "-b", branch, "origin/"+branch)
		*clone = modelClone{repo: clone.repo, branch: branch, isFetched: true}
		return
	}
}

func (m *exchangeModel) allowCurrentChange(clone *modelClone, remote *modelRemote) {
	remote.allowedLabels[clone.branch] = true
	for _, reviewer := range clone.reviewers {
		remote.allowedLabels[reviewer] = true
	}
}

func (m *exchangeModel) sync(clone *modelClone) {
	m.allowCurrentChange(clone, m.remotes["origin"])
	_, err := recordsync.Run(m.t.Context(), session.Env{Repo: clone.repo.Open()}, "")
	m.requireNoError(err)
}

func (m *exchangeModel) push(clone *modelClone, remoteName string, isDryRun bool) {
	remote := m.remotes[remoteName]
	ref := git.BranchPrefix + clone.branch
	oldTip, _ := remote.repo.TryGit("rev-parse", "-q", "--verify", ref) // empty for a new branch
	update := change.Update{RefUpdate: git.RefUpdate{Ref: ref, Old: git.ID(oldTip), New: clone.repo.ResolveRevision("HEAD")}, SourceBranch: clone.branch}
	request := push.Request{RemoteName: remoteName, RemoteURL: remote.repo.Dir, Updates: []change.Update{update}, IsDryRun: isDryRun}
	verdicts, err := push.RunPrePush(m.t.Context(), session.Env{Repo: clone.repo.Open()}, request)
	m.requireNoError(err)
	if !verdicts[0].Passed() && !clone.isFetched {
		m.t.Fatalf("the push of the marked branch %s was refused: %+v", clone.branch, verdicts[0])
	}
	if isDryRun || !verdicts[0].Passed() {
		return
	}
	clone.repo.RunGit("push", "-q", "-f", remoteName, clone.branch)
	m.allowCurrentChange(clone, remote)
	remote.branches = append(remote.branches, clone.branch)
	if !clone.isFetched && !m.listLabels(remote)[clone.reviewers[len(clone.reviewers)-1]] {
		m.t.Fatalf("%s was pushed to %s without its marker", clone.branch, remoteName)
	}
}

// listLabels returns the labels in the whole history of the remote's records.
func (m *exchangeModel) listLabels(remote *modelRemote) map[string]bool {
	labels := map[string]bool{}
	history, _ := remote.repo.TryGit("log", "-p", "refs/notes/sentinel") // the ref may not exist yet
	for _, label := range regexp.MustCompile(`label-[a-z]+-\d+`).FindAllString(history, -1) {
		labels[label] = true
	}
	return labels
}

func TestRecordsReachOnlyTheRemoteThatTheyBelongTo(t *testing.T) {
	if testing.Short() {
		t.Skip("starts thousands of git processes")
	}
	gittest.CheckProperty(t, 3, func(t *rapid.T) {
		m := newExchangeModel(t)
		steps := map[string]func(clone *modelClone){
			"branch":      m.createBranch,
			"commit":      m.commitAndMark,
			"check out":   m.checkOutFetchedBranch,
			"sync":        m.sync,
			"push origin": func(clone *modelClone) { m.push(clone, "origin", false) },
			"push public": func(clone *modelClone) { m.push(clone, "public", false) },
			"dry run":     func(clone *modelClone) { m.push(clone, "public", true) },
			"rename": func(clone *modelClone) {
				clone.branch = m.newLabel("branch")
				clone.repo.RunGit("branch", "-m", clone.branch)
			},
			"delete": func(clone *modelClone) {
				deletedBranch := clone.branch
				m.createBranch(clone)
				clone.repo.RunGit("branch", "-D", deletedBranch)
			},
		}
		for range 30 {
			stepName := rapid.SampledFrom(slices.Sorted(maps.Keys(steps))).Draw(t, "step")
			steps[stepName](m.clones[rapid.IntRange(0, len(m.clones)-1).Draw(t, "clone")])
			for name, remote := range m.remotes {
				for label := range m.listLabels(remote) {
					if !remote.allowedLabels[label] {
						t.Fatalf("%s reached %s in the step %q", label, name, stepName)
					}
				}
			}
		}
	})
}
