// Package remediation turns the reason for a refusal, or the state of a change, into the
// command to run next. It does no I/O.
package remediation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Advisor formats the commands for one change, as they must be typed in the user's clone.
type Advisor struct {
	Rules   *rules.Rules
	Subject review.Subject
	Clone   Clone
	// LandedParent is the tip of a landed parent branch whose commits the change still contains, or "".
	LandedParent git.ID
	// BaseArgument is the value of --base that an offline review command needs, or "".
	BaseArgument string
}

// Clone describes the repository in which the change was evaluated.
type Clone struct {
	Config        git.Config
	CurrentBranch string
	DefaultRemote string
	// IsServer is set in CI and on the server, where the user's clone is unknown.
	IsServer bool
	// IsPush is set while a push is evaluated.
	IsPush bool
	// IsCheckedOut is set if HEAD is the change's head commit.
	IsCheckedOut bool
	// BranchesAtHead are those of the change's names that are local branches at its head commit.
	BranchesAtHead []string
}

// FormatCommand returns the sentinel command name with flags, plus the branch and --base where the change needs them.
func (a Advisor) FormatCommand(name string, flags ...string) string {
	words := []string{"sentinel", name}
	source := a.sourceBranch()
	revision := a.localRevision()
	if revision == "" && name == "approve" { // an approver runs it in another clone
		revision = source
	}
	if revision != "" {
		words = append(words, text.QuoteShellWord(revision))
	}
	// A protected branch is its own target, and a branch that is pushed under another name may have no record of its target.
	target := a.Subject.Target
	needsBase := a.Rules.IsProtected(source) || (source != a.Subject.Branch() && target != a.Rules.DefaultTarget)
	if needsBase && source != target && !slices.Contains(flags, "--base") {
		words = append(words, "--base", text.QuoteShellWord(target))
	}
	return strings.Join(append(words, flags...), " ")
}

// FormatBranchCommand returns the command that moves commits made on the target to a branch which an
// approver can fetch. It returns "" for a change on another branch, or if the user can approve it locally.
func (a Advisor) FormatBranchCommand() string {
	approval := a.Rules.Policy.Approval
	_, isApprover := a.Rules.Signers.FindByName(a.Clone.Config.Get("user.email"))
	canApproveLocally := approval.AllowAuthor && approval.Count == 1 && (isApprover || a.Clone.IsServer)
	if a.sourceBranch() != a.Subject.Target || !a.Rules.RequiresApproval || canApproveLocally {
		return ""
	}
	command := "git switch -c NAME && sentinel request-review"
	if a.Subject.Target != a.Rules.DefaultTarget {
		command += " --base " + text.QuoteShellWord(a.Subject.Target)
	}
	return command
}

// sourceBranch returns the branch that holds the change, also while that is pushed to its target.
func (a Advisor) sourceBranch() string {
	if names := a.Subject.BranchNames; len(names) > 1 && names[0] == a.Subject.Target {
		return names[1]
	}
	return a.Subject.Branch()
}

// localRevision returns the change's name in the user's clone, or "" if it is checked out.
func (a Advisor) localRevision() string {
	name := cmp.Or(a.Subject.Branch(), a.Subject.Head.Commit.Short())
	if len(a.Subject.BranchNames) > 1 {
		name = a.Subject.BranchNames[1]
	}
	clone := a.Clone
	switch {
	case clone.IsServer:
		return name
	case clone.IsCheckedOut && (clone.IsPush || clone.CurrentBranch == a.Subject.Branch()):
		return ""
	case clone.IsPush && !slices.Contains(clone.BranchesAtHead, name):
		return a.Subject.Head.Commit.Short()
	}
	return name
}

func (a Advisor) formatCheckCommand() string {
	if revision := a.localRevision(); revision != "" {
		return "sentinel check --head " + text.QuoteShellWord(revision)
	}
	return "sentinel check"
}

// formatReviewCommand returns the command that gives the change a marker.
func (a Advisor) formatReviewCommand() string {
	var flags []string
	if a.BaseArgument != "" {
		flags = []string{"--base", a.BaseArgument}
	}
	command := a.FormatCommand("mark", append([]string{"--reviewer", "NAME"}, flags...)...)
	if len(a.Rules.Policy.Review.Reviewers) > 0 {
		command = a.FormatCommand("review", flags...)
	}
	if a.Clone.IsServer {
		command += " && " + a.FormatCommand("sync")
	}
	return command
}

// formatRestackCommand returns the command that moves a stacked branch from its landed parent onto the target.
func (a Advisor) formatRestackCommand() string {
	command := "git rebase --onto " + a.Subject.TargetTip.Short() + " " + a.LandedParent.Short()
	if revision := a.localRevision(); revision != "" {
		command = "in the author's clone: git fetch && " + command + " " + text.QuoteShellWord(revision)
	}
	return command + " && git push --force-with-lease"
}

// formatPushCommand returns the command that publishes the change, or "" if the clone has no remote or no such branch.
func (a Advisor) formatPushCommand() string {
	clone := a.Clone
	branch := a.Subject.Branch()
	section := "branch." + branch
	hasUpstream := branch == clone.CurrentBranch && clone.Config.Get(section+".merge") == git.BranchPrefix+branch
	if clone.IsServer || branch == "" || hasUpstream {
		return "git push"
	}
	if clone.DefaultRemote == "" || !slices.Contains(clone.BranchesAtHead, branch) {
		return ""
	}
	pushRemote := cmp.Or(clone.Config.Get(section+".pushremote"), clone.Config.Get("remote.pushdefault"), clone.DefaultRemote)
	return "git push " + text.QuoteShellWord(pushRemote) + " " + text.QuoteShellWord(branch)
}
