package gate

import (
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/rules"
)

// RefKind selects the rule that applies to one ref of a push.
type RefKind int

// The values of RefKind.
const (
	OtherRef     RefKind = iota // the scans, on what it newly publishes
	RecordsRef                  // records may only be added
	BaselineRef                 // the default branch of a first push: no secret
	DeployedRef                 // has landed on another remote: no secret
	ProtectedRef                // RequireForLanding
	BranchRef                   // RequireForPush
	ReviewRef                   // Gerrit's refs/for/BRANCH
)

// RefInput is everything that the rule for one ref of a push depends on.
type RefInput struct {
	Rules  *rules.Rules
	Update git.RefUpdate
	// IsFirstPush is set if the remote has no branch yet, and IsBaseline if Update creates its default branch.
	IsFirstPush bool
	IsBaseline  bool
	// IsDeployment is set if a protected branch of the clone's own remote contains the commits, and the push goes elsewhere.
	IsDeployment bool
	// IsUnlandedRelease is set if Update is a release tag whose commit no protected branch contains.
	IsUnlandedRelease bool
	// ReplacedDefault is the default branch that Update would replace, or "".
	ReplacedDefault string
}

// ClassifyRef returns the rule that applies to a ref.
func ClassifyRef(in RefInput) RefKind {
	branch, isBranch := strings.CutPrefix(in.Update.Ref, git.BranchPrefix)
	isDeletion := in.Update.New == ""
	switch {
	case in.Rules.IsRecordsRef(in.Update.Ref):
		return RecordsRef
	case in.IsBaseline:
		return BaselineRef
	case in.IsFirstPush:
		return OtherRef
	case in.IsDeployment:
		return DeployedRef
	case isBranch && in.Rules.IsProtected(branch):
		return ProtectedRef
	case isBranch && !isDeletion:
		return BranchRef
	case strings.HasPrefix(in.Update.Ref, ReviewRefPrefix) && !isDeletion:
		return ReviewRef
	}
	return OtherRef
}

// ReviewRefPrefix begins the refs through which Gerrit receives changes.
const ReviewRefPrefix = "refs/for/"

// EvaluateRef returns the verdict on a ref update whatever its commits contain.
func EvaluateRef(in RefInput) Verdict {
	name := strings.TrimPrefix(in.Update.Ref, git.BranchPrefix)
	verdict := Verdict{Branch: name, Head: in.Update.New}
	switch {
	case in.ReplacedDefault != "":
		message := "The remote's HEAD names no branch, so creating " + name + " would take the rules away from " + in.ReplacedDefault + "."
		return refuseRef(verdict, DefaultBranch, message)
	case in.IsUnlandedRelease:
		message := "The release tag " + strings.TrimPrefix(name, "refs/tags/") + " names a commit that no protected branch has."
		return refuseRef(verdict, UnlandedReleaseTag, message)
	case in.Update.New == "" && ClassifyRef(in) == ProtectedRef:
		verdict.Target = name
		verdict.Base = in.Update.Old
		return refuseRef(verdict, ProtectedBranch, name+" is protected, and cannot be deleted.")
	}
	return Finalize(verdict)
}

// EvaluateRewrite returns the verdict on an update of a protected branch that is not a fast-forward.
func EvaluateRewrite(in Input) Verdict {
	subject := in.Subject
	verdict := Verdict{Branch: subject.Branch(), Target: subject.Branch(), Base: subject.TargetTip, Head: subject.Head.Commit}
	if in.Rules.RequiresApproval || in.HasTwoBases {
		return refuseRef(verdict, ForcePush, subject.Branch()+" is protected, and this push would drop commits from it.")
	}
	return Finalize(verdict)
}

// EvaluateRecordsUpdate returns the verdict on a push of the records ref.
func EvaluateRecordsUpdate(update git.RefUpdate, isAppendOnly bool) Verdict {
	verdict := Verdict{Branch: update.Ref, Head: update.New}
	if !isAppendOnly {
		message := "This push would remove review records, which can only be added to."
		verdict.Checks = []checks.Result{newFailedResult(ReviewResultName, RecordsRemoved, message, "")}
	}
	return Finalize(verdict)
}

func refuseRef(verdict Verdict, reason Reason, message string) Verdict {
	verdict.Checks = []checks.Result{newFailedResult(ApprovalResultName, reason, message, "")}
	return Finalize(verdict)
}
