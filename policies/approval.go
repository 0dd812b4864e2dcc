package policies

import (
	"regexp"
	"slices"
	"sync"
	"time"
)

// Approval configures approvals. It applies once the target lists an approver, or sets Forge.
type Approval struct {
	Count       Count     `yaml:"count" doc:"How many people must approve."`
	Forge       bool      `yaml:"forge" doc:"Whether reviews on the forge count as approvals, requests for changes and markers."`
	AllowAuthor bool      `yaml:"allow_author" doc:"Whether an author of the change may approve it."`
	SquashOnly  bool      `yaml:"squash_only" doc:"Whether a protected branch takes only one commit for each change."`
	Owners      bool      `yaml:"owners" doc:"Whether each path with owners in CODEOWNERS needs an owner's approval."`
	Groups      []Group   `yaml:"groups" doc:"Named sets of approvers."`
	ReleaseTags Globs     `yaml:"release_tags" doc:"Tags that must name a commit of a protected branch. Default: full versions, such as v1.2.3, 1.2.3 and api/v1.2.3."`
	Hasty       HastyRule `yaml:"hasty" doc:"The rule on large changes that are approved immediately."`
	Notify      Notify    `yaml:"notify" doc:"How request-review notifies the approvers."`
}

func defaultApproval() Approval {
	return Approval{Count: 1, Owners: true, Hasty: HastyRule{Lines: 500, Within: Duration(time.Minute), Action: HastyWarn}}
}

// Validate implements Validator.
func (a Approval) Validate() error {
	if a.Count < 1 {
		return &KeyError{"count", "must be at least 1; a target that lists no approver needs no approval"}
	}
	return nil
}

// IsReleaseTag reports whether tag matches ReleaseTags or, if that is unset, ends in a full version.
func (a Approval) IsReleaseTag(tag string) bool {
	if a.ReleaseTags != nil {
		return a.ReleaseTags.Match(tag)
	}
	return fullVersionPattern().MatchString(tag)
}

var fullVersionPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|[/@])v?\d+\.\d+\.\d+(\+[\w.-]+)?$`)
})

// Group is a named set of approvers. CODEOWNERS can name it as @NAME.
type Group struct {
	Name    string   `yaml:"name" doc:"The name, as CODEOWNERS writes it without the @."`
	Members []string `yaml:"members" doc:"Principals from allowed_signers."`
	Count   Count    `yaml:"count" doc:"How many members must approve a change that touches paths. Default: none, or 1 if paths is set."`
	Paths   Globs    `yaml:"paths" doc:"The files that need the group's approval. Default: all."`
}

// RequiredApprovalCount returns the number of members who must approve a change to files.
func (g Group) RequiredApprovalCount(files []string) int {
	switch {
	case len(g.Paths) == 0:
		return int(g.Count)
	case slices.ContainsFunc(files, g.Paths.MatchPath):
		return max(int(g.Count), 1)
	}
	return 0
}

// Validate implements Validator.
func (g Group) Validate() error {
	switch {
	case g.Name == "":
		return &KeyError{"name", "a group needs a name"}
	case len(g.Members) < max(int(g.Count), 1):
		return &KeyError{"members", "the group has fewer members than the number of approvals that it requires"}
	}
	return nil
}

// HastyRule configures the detection of an approval that follows the request too quickly for the size of the change.
type HastyRule struct {
	Lines  Count       `yaml:"lines" doc:"The rule covers changes of more lines than this."`
	Within Duration    `yaml:"within" doc:"An approval this soon after the request is hasty."`
	Action HastyAction `yaml:"action" doc:"Whether a hasty approval produces a warning or does not count."`
}

// HastyAction selects how a hasty approval is handled.
type HastyAction string

// The values of approval.hasty.action.
const (
	HastyWarn   HastyAction = "warn"
	HastyReject HastyAction = "reject"
)

// Values implements Enum.
func (HastyAction) Values() []string { return []string{string(HastyWarn), string(HastyReject)} }

// Notify configures how approvers are notified of a request. Command and Webhook receive the same JSON.
type Notify struct {
	Command string `yaml:"command" doc:"A shell command that reads the request on standard input."`
	Webhook string `yaml:"webhook" doc:"A URL to post the request to, or $NAME for a variable that contains one."`
}
