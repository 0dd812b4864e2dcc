package session

import (
	"context"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

// RequirePerson returns an error inside a coding agent's session.
func RequirePerson() error {
	if proc.IsAgentSession() {
		return problem.Refusedf("only a person can do this, and this is a coding agent's session").
			WithNextStep("ask a person to run it in their own terminal")
	}
	return nil
}

// Approver is a listed person with their signing key.
type Approver struct {
	signing.Person
	Sign review.Signer
}

// FindApprover returns the owner of the key in keyFile, or of git's signing key if keyFile is empty.
func (c *Change) FindApprover(ctx context.Context, keyFile string) (Approver, error) {
	if err := RequirePerson(); err != nil {
		return Approver{}, err
	}
	repo := c.Session.Repo
	rulesBranch := c.Resolver.FormatBranch(c.Rules.SourceBranch)
	if len(c.Rules.Signers.People) == 0 {
		return Approver{}, problem.Refusedf("%s lists no approver yet", rulesBranch).WithNextStep("sentinel approver add --key ~/.ssh/id_ed25519.pub")
	}
	key, err := signing.FindKey(ctx, repo, keyFile)
	if err != nil {
		return Approver{}, err
	}
	person, err := c.Rules.Signers.FindKeyOwner(key.Public, time.Now())
	if err != nil {
		return Approver{}, problem.Refusedf("%w in %s on %s", err, policies.SignersFile, rulesBranch).
			WithNextStep("sentinel approver add --key FILE, in a change that a listed approver approves")
	}
	return Approver{Person: person, Sign: func(payload []byte) ([]byte, error) { return key.Sign(ctx, repo, payload) }}, nil
}
