package approve

import (
	"context"
	"path"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/policies"
)

// RecoverLostKey lands a change to the approvers that nobody can approve because
// their keys are lost. It works only in the bare repository, and leaves a record.
func RecoverLostKey(ctx context.Context, subject *session.Change, reason string) error {
	repo := subject.Session.Repo
	if repo.WorkTree != "" || subject.Session.View.Name != "" {
		return problem.Usagef("a recovery is made on the server, in the bare repository").WithNextStep("see \"A lost key\" in docs/approvals.md")
	}
	if err := session.RequirePerson(); err != nil {
		return err
	}
	if err := subject.RequireOpen(); err != nil {
		return err
	}
	if subject.Base.Commit != subject.TargetTip {
		return problem.Refusedf("%s is behind %s", subject.Name(), subject.Target).WithNextStep("rebase it, and push it again")
	}
	commits, err := subject.Delta.Commits()
	if err != nil {
		return err
	}
	paths, err := subject.ListPaths(ctx)
	if err != nil {
		return err
	}
	for _, changedPath := range paths {
		if len(commits) > 1 || (changedPath != policies.SignersFile && changedPath != policies.File) {
			return problem.Refusedf("a recovery is one commit that changes only the policy and the approvers in %s/", path.Dir(policies.File))
		}
	}
	if strings.TrimSpace(reason) == "" || len(paths) == 0 {
		return problem.Usagef("a recovery needs a reason, and a change to the approvers")
	}
	if _, err := subject.AddRecord(ctx, review.Record{Kind: review.Recovery, Text: reason}, nil); err != nil {
		return err
	}
	return repo.CompareAndSwapRef(ctx, git.BranchPrefix+subject.Target, subject.TargetTip, subject.Head.Commit)
}
