package evaluation

import (
	"context"
	"slices"

	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/remediation"
	"github.com/sentinel-gate/sentinel/internal/remote"
)

// NewAdvisor returns the Advisor for subject in this clone.
func NewAdvisor(subject *change.Change) remediation.Advisor {
	resolver := subject.Resolver
	repo := resolver.Repo
	isElsewhere := func(branch string) bool {
		return resolver.LookupLocalRef(git.BranchPrefix+branch) != subject.Head.Commit
	}
	return remediation.Advisor{
		Rules:        subject.Rules,
		Subject:      subject.Subject,
		LandedParent: subject.LandedParent,
		Clone: remediation.Clone{
			Config:         repo.Config,
			CurrentBranch:  repo.Branch,
			DefaultRemote:  remote.DefaultName(repo),
			IsServer:       resolver.Options.IsEnforcing,
			IsCheckedOut:   resolver.LookupLocalRef("HEAD") == subject.Head.Commit,
			BranchesAtHead: slices.DeleteFunc(slices.Clone(subject.BranchNames), isElsewhere),
		},
	}
}

// newVerdictAdvisor returns the Advisor for verdict. After a refused push, it adds the --base that an offline review command needs.
func newVerdictAdvisor(ctx context.Context, subject *change.Change, verdict gate.Verdict, isPush bool) remediation.Advisor {
	advisor := NewAdvisor(subject)
	advisor.Clone.IsPush = isPush
	if !isPush || verdict.Passed() {
		return advisor
	}
	if !advisor.Clone.IsServer && subject.Base.Commit != "" && !subject.HasSameBaseOffline(ctx) {
		advisor.BaseArgument = subject.Base.Commit.Short()
	} else if subject.RequireUnambiguousTarget() != nil {
		advisor.BaseArgument = "BRANCH"
	}
	return advisor
}
