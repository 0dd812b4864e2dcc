package forgereview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

// findApprover returns the person in allowed_signers who has name, or nil.
func findApprover(effective *rules.Rules, name string) *signing.Person {
	people := effective.Signers.People
	if i := slices.IndexFunc(people, func(person signing.Person) bool { return person.HasName(name) }); i >= 0 {
		return &people[i]
	}
	return nil
}

// ComputeStatus is review.ComputeStatus without counting a person twice. A key and a forge account
// are known to be two people only if allowed_signers lists an account for the key's owner.
func ComputeStatus(history review.History, effective *rules.Rules, quorum review.Quorum) review.Status {
	status := review.ComputeStatus(history, effective.Policy, quorum)
	isAccount := func(name string) bool { return strings.HasPrefix(name, "@") }
	var byKeyOnly, byAccountOnly []review.Entry
	for _, approval := range status.Approvals {
		if approval.PullRequest == 0 && !slices.ContainsFunc(approval.Signer.Names, isAccount) {
			byKeyOnly = append(byKeyOnly, approval)
		} else if approval.PullRequest != 0 && findApprover(effective, approval.Signer.Name()) == nil {
			byAccountOnly = append(byAccountOnly, approval)
		}
	}
	if len(byKeyOnly) == 0 || len(byAccountOnly) == 0 {
		return status
	}
	dropped, retained := byKeyOnly, byAccountOnly
	if len(dropped) > len(retained) {
		dropped, retained = retained, dropped
	}
	history.Active = slices.DeleteFunc(slices.Clone(history.Active), func(entry review.Entry) bool {
		return entry.Kind == review.Approval && slices.ContainsFunc(dropped, func(other review.Entry) bool { return other.ID == entry.ID })
	})
	status = review.ComputeStatus(history, effective.Policy, quorum)
	if len(status.MissingApprovals) > 0 {
		status.Notices = append(status.Notices, fmt.Sprintf("%s and %s may be the same people: give each approver's @account in %s",
			review.JoinAuthorNames(dropped), review.JoinAuthorNames(retained), policies.SignersFile))
	}
	return status
}
