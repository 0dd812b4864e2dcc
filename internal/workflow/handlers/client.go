// Package handlers adapts the handlers of Sentinel's commands for workflows. It is the only workflow package that imports
// them, so a step gets the same decisions as the corresponding command.
package handlers

import (
	"context"
	"fmt"
	"os"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/change"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/handler/auditlog"
	"github.com/sentinel-gate/sentinel/internal/handler/evaluation"
	"github.com/sentinel-gate/sentinel/internal/handler/notify"
	"github.com/sentinel-gate/sentinel/internal/handler/push"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/verify"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies"
)

// NetworkMode selects the source of the remote's branches and records.
type NetworkMode int

// The network modes.
const (
	Offline NetworkMode = iota // read the remote-tracking refs, and publish no records
	Online                     // query the remote, and publish new records immediately
)

// Client calls the handlers for one repository. It is safe for concurrent use.
type Client struct {
	Repo     *git.Repo
	Observer checks.Observer // receives the progress of checks; may be nil
}

// Rules is the configuration that is read from a target branch.
type Rules struct {
	Policy        *policies.Policy
	Files         git.Files
	DefaultTarget string
	// HasApprovers is set if the target lists an approver or accepts forge approvals.
	HasApprovers bool

	source *rules.Rules
}

func newRules(source *rules.Rules) *Rules {
	return &Rules{
		Policy:        source.Policy,
		Files:         source.Files,
		DefaultTarget: source.DefaultTarget,
		HasApprovers:  source.RequiresApproval,
		source:        source,
	}
}

// IsProtected reports whether the policy protects branch.
func (r *Rules) IsProtected(branch string) bool { return r.source.IsProtected(branch) }

// ListCheckNames returns the names of all checks under the policy.
func (r *Rules) ListCheckNames() []string { return evaluation.ListCheckNames(r.Policy) }

// OpenSession reads the state of the remote.
func (c Client) OpenSession(ctx context.Context, mode NetworkMode) (*Session, error) {
	options := session.Options{Resolution: change.Options{CanDeepen: os.Getenv("CI") != ""}}
	if mode == Online {
		options.Network = session.Online
	}
	opened, err := session.Env(c).Open(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Session{source: opened}, nil
}

// ScanRefUpdate returns an error if the commits that update would publish fail the push scans.
func (c Client) ScanRefUpdate(ctx context.Context, update git.RefUpdate) error {
	opened, err := c.OpenSession(ctx, Online)
	if err != nil {
		return err
	}
	verdicts, err := push.Evaluate(ctx, opened.source, []change.Update{{RefUpdate: update}})
	if err != nil {
		return err
	}
	if !verdicts[0].Passed() {
		return fmt.Errorf("commit %s failed the scans", update.New.Short())
	}
	return nil
}

// Landing is an approved first-parent commit of a protected branch.
type Landing struct {
	Base      git.ID
	Commit    git.ID
	ChangeID  string
	Approvers []string
}

// ListApprovedLandings runs `sentinel audit verify` on base..target, and returns the commits that have valid approvals.
func (c Client) ListApprovedLandings(ctx context.Context, base git.ID, target string) ([]Landing, error) {
	landings, err := verify.Run(ctx, session.Env(c), string(base)+".."+git.BranchPrefix+target)
	if err != nil {
		return nil, err
	}
	var approved []Landing
	for _, landing := range landings {
		if landing.Approved {
			approved = append(approved, Landing{Base: landing.Base, Commit: landing.Commit, ChangeID: landing.Change, Approvers: landing.Approvers})
		}
	}
	return approved, nil
}

// NotifyApprovers sends an event about run through the policy's approval.notify.
func (c Client) NotifyApprovers(ctx context.Context, effective *Rules, run *state.Run, event, text, description string) error {
	return notify.Send(ctx, c.Repo, effective.source, notify.Notification{
		Event: event, Text: text, Description: description, Next: run.FormatCommand("show"),
		Branch: run.Branch, Target: run.Target, Head: run.Head, Change: run.ChangeID,
	})
}

// LogEvent appends event to the audit log. A failure is printed, not returned.
func (c Client) LogEvent(ctx context.Context, event audit.Event) { auditlog.Write(ctx, c.Repo, event) }

// RequirePerson returns an error if the process runs inside a coding agent's session.
func RequirePerson() error { return session.RequirePerson() }
