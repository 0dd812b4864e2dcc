package main

import (
	"cmp"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/handler/approve"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/remote"
	"github.com/sentinel-gate/sentinel/internal/setup"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

type approverCmd struct {
	Add     approverAddCmd     `cmd:"" help:"List a person's key, and commit that."`
	List    approverListCmd    `cmd:"" help:"Show the effective approvers."`
	Recover approverRecoverCmd `cmd:"" help:"On the server: land new approvers when the keys are lost."`
}

func (*approverCmd) Help() string {
	return "Example:\n\n  sentinel approver add ada@example.com --key ada.pub"
}

type approverAddCmd struct {
	Email string `arg:"" optional:"" help:"The address that they commit with. Default: yours."`
	keyFlag
	NoCommit bool `help:"Only edit the files."`
}

func (*approverAddCmd) Help() string {
	return "The first approver can approve the push that adds them. Later ones count once that change has landed.\n\n" +
		"Example:\n\n  sentinel approver add --key ~/.ssh/id_ed25519.pub"
}

func (c *approverAddCmd) Run(a *app) error {
	if err := session.RequirePerson(); err != nil {
		return err
	}
	repo, err := a.getRepo()
	if err != nil {
		return err
	}
	key, err := signing.FindKey(a.ctx, repo, c.Key)
	if err != nil {
		return err
	}
	userEmail := repo.ResolveUser(a.ctx).Email
	email := cmp.Or(c.Email, userEmail)
	result, err := setup.AddApprover(a.ctx, repo, email, key.Public, !c.NoCommit)
	if err != nil {
		return err
	}
	if result.AlreadyListed {
		a.printLine("%s already lists this key for %s.", policies.SignersFile, email)
	} else {
		a.printLine("Added %s to %s.", email, policies.SignersFile)
	}
	switch result.AllowAuthor {
	case setup.AllowAuthorEnabled:
		a.printLine("Set approval.allow_author in %s, so that a lone approver can approve their own work.", policies.File)
	case setup.AllowAuthorRemoved:
		a.printLine("Removed approval.allow_author from %s: once this has landed, authors cannot approve their own changes.", policies.File)
	case setup.AllowAuthorRetained:
		a.printLine("approval.allow_author stays set in %s, so authors can approve their own changes.", policies.File)
	case setup.AllowAuthorUnchanged:
	}
	if result.AlreadyListed && result.AllowAuthor != setup.AllowAuthorRemoved {
		return nil
	}
	nextStep := c.formatNextStep(result.PreviousApprovers, userEmail)
	if !result.Committed {
		nextStep = "commit .sentinel/, then " + nextStep
	} else if change, err := (selectorFlags{}).findChange(a, session.Offline); err == nil && change.IsEmpty() && remote.DefaultName(repo) == "" {
		return nil // with no remote, a commit on the target is effective immediately
	}
	a.printLine("Next: %s", nextStep)
	return nil
}

// formatNextStep returns the step that lands the edit. The new key can sign the approval only if previousApprovers is empty.
func (c *approverAddCmd) formatNextStep(previousApprovers []signing.Person, userEmail string) string {
	switch {
	case len(previousApprovers) == 0 && c.Key != "": // git may have no signing key, or a different one
		return "sentinel approve --key " + text.QuoteShellWord(c.Key) + " && git push"
	case len(previousApprovers) == 0, len(previousApprovers) == 1 && previousApprovers[0].HasName(userEmail):
		return "sentinel approve && git push"
	}
	return "have a listed approver approve this change"
}

type approverListCmd struct{}

func (*approverListCmd) Help() string { return "Example:\n\n  sentinel approver list" }

func (*approverListCmd) Run(a *app) error {
	env, err := a.openEnv()
	if err != nil {
		return err
	}
	opened, err := env.Open(a.ctx, session.Options{})
	if err != nil {
		return err
	}
	rules, err := opened.Resolver.LoadDefaultRules(a.ctx)
	if err != nil {
		return err
	}
	if !rules.RequiresApproval {
		a.printLine("%s lists no approver.", opened.View.FormatBranch(rules.SourceBranch))
		return nil
	}
	for _, person := range rules.Signers.People {
		a.printLine("%s", strings.Join(person.Names, ", "))
	}
	return nil
}

type approverRecoverCmd struct {
	Branch string `arg:"" help:"A branch of one commit, which edits the approvers."`
	reasonFlag
}

func (*approverRecoverCmd) Help() string {
	return "Example, in the bare repository:\n\n  sentinel approver recover new-key -m 'Laptop stolen'"
}

func (c *approverRecoverCmd) Run(a *app) error {
	change, err := selectorFlags{Branch: c.Branch}.findChange(a, session.Offline)
	if err != nil {
		return err
	}
	if err := approve.RecoverLostKey(a.ctx, change, c.Reason); err != nil {
		return err
	}
	a.printLine("Moved %s to %s, on record. sentinel audit verify will name that commit as a recovery.",
		change.Target, change.Head.Commit.Short())
	return nil
}
