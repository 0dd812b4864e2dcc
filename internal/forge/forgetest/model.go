package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/policies"
)

type pullRequest struct {
	number                              int
	author, title, body, branch, target string
	createdAt, mergedAt                 time.Time
	mergeCommit                         string
	versions                            []diffVersion
	retargetTimes                       []time.Time
	reviews                             []*review
	comments                            []*comment
	requestedReviewers                  []string
}

// diffVersion is the state of a pull request after a push or a change of target.
type diffVersion struct {
	previousHead, head, mergeBase, targetTip string
	isForcePush                              bool
	createdAt                                time.Time
}

type review struct {
	id                  int64
	login, body, commit string
	isApproval          bool
	createdAt           time.Time
}

type comment struct {
	id                int64
	login, body, path string
	line              int
	isResolved        bool
}

type commitStatus struct {
	id                  int64
	commit, name, state string
}

func (p *pullRequest) latestVersion() diffVersion { return p.versions[len(p.versions)-1] }

func (p *pullRequest) isOpen() bool { return p.mergedAt.IsZero() }

func (f *fakeForge) allocateID() int64 {
	f.lastID++
	return f.lastID
}

// findPull returns the pull request or issue with this number, or nil.
func (f *fakeForge) findPull(number int) *pullRequest {
	if number < 1 || number > len(f.pulls) {
		return nil
	}
	return f.pulls[number-1]
}

func (f *fakeForge) addPull(pull *pullRequest) *pullRequest {
	f.pulls = append(f.pulls, pull)
	pull.number = len(f.pulls)
	pull.createdAt = f.advanceClock()
	if pull.branch != "" {
		f.recordVersion(pull)
	}
	return pull
}

// canCreatePull reports whether branch and target exist, and have no open pull request.
func (f *fakeForge) canCreatePull(branch, target string) bool {
	isDuplicate := func(pull *pullRequest) bool { return pull.isOpen() && pull.branch == branch && pull.target == target }
	return f.readGitOutput("merge-base", "refs/heads/"+branch, "refs/heads/"+target) != "" && !slices.ContainsFunc(f.pulls, isDuplicate)
}

// renderPullsWithCommit renders the pull requests whose head or merge commit is commit.
func (f *fakeForge) renderPullsWithCommit(commit string, render func(*pullRequest) jsonObject) []jsonObject {
	return renderList(f.pulls, func(pull *pullRequest) jsonObject {
		if pull.branch == "" || (pull.mergeCommit != commit && pull.latestVersion().head != commit) {
			return nil
		}
		return render(pull)
	})
}

func (f *fakeForge) recordVersion(pull *pullRequest) diffVersion {
	version := diffVersion{
		head:      f.readGitOutput("rev-parse", "refs/heads/"+pull.branch),
		targetTip: f.readGitOutput("rev-parse", "refs/heads/"+pull.target),
		createdAt: f.advanceClock(),
	}
	version.mergeBase = f.readGitOutput("merge-base", version.head, version.targetTip)
	if len(pull.versions) > 0 {
		version.previousHead = pull.latestVersion().head
		version.isForcePush = f.readGitOutput("merge-base", version.previousHead, version.head) != version.previousHead
	}
	pull.versions = append(pull.versions, version)
	return version
}

// recordPushes adds a version to each open pull request whose branch has moved. Every force-push
// sets the commit of all reviews to the new head, which is the worst case that has been reported for GitHub.
func (f *fakeForge) recordPushes() {
	for _, pull := range f.pulls {
		if pull.branch == "" || !pull.isOpen() {
			continue
		}
		head := f.readGitOutput("rev-parse", "--verify", "refs/heads/"+pull.branch)
		if head == "" || head == pull.latestVersion().head {
			continue
		}
		if version := f.recordVersion(pull); version.isForcePush {
			for _, review := range pull.reviews {
				review.commit = head
			}
		}
	}
}

func (f *fakeForge) updatePull(pull *pullRequest, title, body, target string) {
	pull.title = title
	pull.body = body
	if target != pull.target {
		pull.target = target
		pull.retargetTimes = append(pull.retargetTimes, f.advanceClock())
		f.recordVersion(pull)
	}
}

// addComment appends newComment to pull and returns its id.
func (f *fakeForge) addComment(pull *pullRequest, newComment comment) int64 {
	newComment.id = f.allocateID()
	pull.comments = append(pull.comments, &newComment)
	return newComment.id
}

func (f *fakeForge) findComment(id string) *comment {
	for _, pull := range f.pulls {
		for _, comment := range pull.comments {
			if fmt.Sprint(comment.id) == id {
				return comment
			}
		}
	}
	return nil
}

// isAddedLine reports whether the diff of pull adds this line of path.
func (f *fakeForge) isAddedLine(pull *pullRequest, path string, line int) bool {
	version := pull.latestVersion()
	blame := f.readGitOutput("blame", "--root", "-l", fmt.Sprintf("-L%d,+1", line), version.mergeBase+".."+version.head, "--", path)
	return blame != "" && !strings.HasPrefix(blame, "^")
}

// squashMerge merges pull with the forge's default settings: GitLab adds a merge commit on top of the
// squash commit. It fails if expectedHead is neither empty nor the head of pull.
func (f *fakeForge) squashMerge(pull *pullRequest, expectedHead, message string) *apiError {
	version := pull.latestVersion()
	targetTip := f.readGitOutput("rev-parse", "refs/heads/"+pull.target)
	tree, err := f.runGit("merge-tree", "--write-tree", targetTip, version.head)
	if err != nil || !pull.isOpen() {
		return &apiError{http.StatusMethodNotAllowed, "Pull Request is not mergeable"}
	}
	if expectedHead != "" && expectedHead != version.head {
		return &apiError{http.StatusConflict, "Head branch was modified"}
	}
	args := []string{"commit-tree", tree, "-m", message, "-p", targetTip}
	if f.kind == policies.GitLab {
		args = append(args, "-p", f.readGitOutput("commit-tree", version.head+"^{tree}", "-m", message, "-p", version.mergeBase))
	}
	pull.mergeCommit = f.readGitOutput(args...)
	pull.mergedAt = f.advanceClock()
	f.readGitOutput("update-ref", "refs/heads/"+pull.target, pull.mergeCommit)
	return nil
}

func (f *fakeForge) SubmitReview(login string, pullNumber int, state forge.ReviewState, body string) {
	f.Lock()
	defer f.Unlock()
	pull := f.findPull(pullNumber)
	pull.reviews = append(pull.reviews, &review{
		id:         f.allocateID(),
		login:      login,
		body:       body,
		commit:     pull.latestVersion().head,
		isApproval: state == forge.ReviewApproved,
		createdAt:  f.advanceClock(),
	})
}

func (f *fakeForge) ResolveAllThreads(_ string, pullNumber int) {
	f.Lock()
	defer f.Unlock()
	for _, comment := range f.findPull(pullNumber).comments {
		comment.isResolved = comment.path != ""
	}
}

func (f *fakeForge) SetCommitStatus(commit, jobName, state string) {
	f.Lock()
	defer f.Unlock()
	f.statuses = slices.DeleteFunc(f.statuses, func(status commitStatus) bool { return status.commit == commit && status.name == jobName })
	f.statuses = append(f.statuses, commitStatus{id: f.allocateID(), commit: commit, name: jobName, state: state})
}

func (f *fakeForge) ListRequestedReviewers(pullNumber int) []string {
	f.Lock()
	defer f.Unlock()
	return slices.Clone(f.findPull(pullNumber).requestedReviewers)
}
