// Package verify handles `sentinel audit`: it verifies the approvals of landed history, and queries the audit log.
package verify

import (
	"context"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
)

// Landing is a range of commits on a protected branch, with its approvers or the reason that it is not approved.
type Landing struct {
	Base      git.ID   `json:"base"`
	Commit    git.ID   `json:"commit"`
	Subject   string   `json:"subject"`
	Approved  bool     `json:"approved"`
	Approvers []string `json:"approvers"`
	// LateApprovers approved the commits after they had landed.
	LateApprovers []string `json:"late_approvers,omitempty"`
	Change        string   `json:"change,omitempty"`
	Reason        string   `json:"reason,omitempty"`
}

// rangeKey identifies a commit range by its ends.
type rangeKey struct{ base, head git.ID }

// Run returns the landings of the first-parent commits in revisions, which is FROM..TO or TO, of a
// protected branch. Each is evaluated under the rules that the branch had at that time.
func Run(ctx context.Context, env session.Env, revisions string) ([]Landing, error) {
	options := session.NewEnforcingOptions()
	options.IsAudit = true
	opened, err := env.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	effective, err := opened.Resolver.LoadDefaultRules(ctx)
	if err != nil {
		return nil, err
	}
	history, err := resolveRange(ctx, opened.Resolver, effective, revisions)
	if err != nil {
		return nil, err
	}
	records, err := opened.Resolver.OpenRecords(ctx, effective)
	if err != nil {
		return nil, err
	}
	defer env.Repo.PoolDiffProcesses()()
	records.ForgeQueryFrom = func(start git.ID) review.ForgeQuery { return newForgeQuery(ctx, opened, history.branch, start) }
	landingByRange := map[rangeKey]Landing{}
	verifyOnce := func(commitRange review.Subject) (Landing, error) {
		key := rangeKey{commitRange.Base.Commit, commitRange.Head.Commit}
		if landing, isVerified := landingByRange[key]; isVerified {
			return landing, nil
		}
		landing, err := verifyRange(ctx, opened, commitRange)
		landingByRange[key] = landing
		return landing, err
	}
	ranges, err := records.PartitionHistory(ctx, history.branch, history.from, history.to, func(commitRange review.Subject) (bool, error) {
		landing, err := verifyOnce(commitRange)
		return landing.Approved || len(landing.LateApprovers) > 0, err
	})
	if err != nil {
		return nil, err
	}
	redact := opened.Evaluator.NewCheckInput(&checks.Change{Repo: env.Repo}, effective).Redact
	landings := make([]Landing, len(ranges))
	for i, commitRange := range ranges {
		landings[i], err = verifyOnce(commitRange.Subject)
		if err != nil {
			return nil, err
		}
		landings[i].Subject = redact(landings[i].Subject)
	}
	return landings, nil
}

// newForgeQuery returns the query for ranges of branch that begin at start, under the rules at start.
func newForgeQuery(ctx context.Context, opened *session.Session, branch string, start git.ID) review.ForgeQuery {
	opened.Repo.ClearTreeCache()
	resolver := opened.Resolver.WithTip(branch, start)
	effective, err := resolver.LoadRules(ctx, start, branch)
	if err != nil {
		return nil // verifyRange reports the error
	}
	return opened.Forge.NewRangeQuery(ctx, resolver, effective.Policy, branch)
}

func verifyRange(ctx context.Context, opened *session.Session, commitRange review.Subject) (Landing, error) {
	base := commitRange.Base.Commit
	head, err := opened.Repo.ReadCommit(commitRange.Head.Commit)
	if err != nil {
		return Landing{}, err
	}
	landing := Landing{Base: base, Commit: head.ID, Subject: strings.Clone(head.Subject()), Approvers: []string{}}
	opened.Repo.ClearTreeCache()
	resolver := opened.Resolver.WithTip(commitRange.Target, base)
	effective, err := resolver.LoadRules(ctx, head.ID, commitRange.Target)
	if err != nil && problem.Classify(err).Kind == problem.Usage {
		landing.Reason = err.Error()
		return landing, nil
	}
	if err != nil {
		return Landing{}, err
	}
	subject, err := resolver.NewChange(ctx, change.Spec{Head: head.ID}, base, effective)
	if err != nil {
		return Landing{}, err
	}
	subject.Records.Now = time.Time{} // a key must have been valid when it signed
	admission, err := opened.Evaluator.AdmitRange(ctx, subject, commitRange)
	if err != nil {
		return Landing{}, err
	}
	if admission.Status.ForgeError != nil {
		return Landing{}, admission.Status.ForgeError
	}
	landing.Reason = gate.ExplainUnapproved(effective, admission)
	landing.Approved = landing.Reason == ""
	for _, approval := range admission.Status.Approvals {
		landing.Approvers = append(landing.Approvers, approval.AuthorName())
		landing.Change = approval.Change
	}
	if !landing.Approved {
		for _, approval := range admission.Status.LateApprovals {
			landing.LateApprovers = append(landing.LateApprovers, approval.AuthorName())
		}
	}
	return landing, nil
}
