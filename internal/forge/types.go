package forge

import (
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
)

// PullRequest is a pull request, or a GitLab merge request.
type PullRequest struct {
	Number      int
	URL         string
	Title, Body string
	Author      string
	Branch      string
	// IsFromFork is true if Branch is in another repository.
	IsFromFork bool
	Target     string
	Head       git.ID
	// Base is the commit of Target against which the forge last computed the diff.
	// Only GetPullRequest and ListMergedPullRequests always set it.
	Base      git.ID
	IsOpen    bool
	CreatedAt time.Time
	MergedAt  time.Time // zero unless it was merged
	// MergeCommit is the tip of Target immediately after the merge.
	MergeCommit git.ID

	headRepository string // on GitHub, the owner/name of the repository that contains Branch
}

// PullRequestOptions are the values with which a pull request is created or updated.
type PullRequestOptions struct{ Branch, Target, Title, Body string }

// Account is a user of the forge.
type Account struct {
	Login string
	// Emails are the account's public addresses. They may be unverified.
	Emails []string
	IsBot  bool
}

// ReviewState is the result of a review.
type ReviewState string

// The values of ReviewState.
const (
	ReviewApproved         ReviewState = "approves"
	ReviewChangesRequested ReviewState = "objects"
	ReviewDismissed        ReviewState = "dismissed" // an approval or a request for changes that was dismissed
)

// Review is one account's approval of a pull request, or its request for changes.
type Review struct {
	ID             string
	Author         Account
	HasWriteAccess bool // of Author
	State          ReviewState
	Body           string
	Time           time.Time // by the forge's clock
	// Commit is the head that was reviewed. It is empty if that cannot be determined.
	Commit git.ID
	// Base is the merge base at the time of the review. It is empty if the forge does not store it.
	Base git.ID
	// IsRetargeted is true if the pull request's target changed after the review.
	IsRetargeted bool
}

// Push is an update of a pull request's head.
type Push struct {
	Before, Head git.ID // Before is empty if the forge does not report it
	Time         time.Time
}

// DiffPosition is a line on the new side of a diff.
type DiffPosition struct {
	Path, OldPath string // equal unless the file was renamed
	Line          int
}

// Comment is one comment on a pull request.
type Comment struct {
	ID                int64
	Author            Account
	IsFromCurrentUser bool // Author is the token's account
	Body              string

	isInThread bool
}

// Thread is a resolvable discussion, with its first comment.
type Thread struct {
	Comment
	Path       string // empty for a thread on the whole pull request
	Line       int
	IsResolved bool

	threadID string // GitHub's node id, or GitLab's discussion id
}

// Issue is an entry of the forge's issue tracker.
type Issue struct {
	Number      int
	URL         string
	Title, Body string
	Author      string
	IsOpen      bool
}
