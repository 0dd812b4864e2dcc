package rules

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// ValidateEdits returns an error if the change from base to head leaves the rule files
// invalid. If it edits the policy, a notice is added to r that the edit does not apply yet.
func (l *Loader) ValidateEdits(branches Branches, r *Rules, base, head git.Files) error {
	differsFrom := func(other git.Files, name string) bool {
		headEntry, _ := head.FindEntry(name) // readRuleFiles reports a read error
		otherEntry, _ := other.FindEntry(name)
		return headEntry.ID != otherEntry.ID
	}
	if !slices.ContainsFunc(ruleFileNames[:], func(name string) bool { return differsFrom(base, name) }) {
		return nil
	}
	proposed, err := l.readRuleFiles(head)
	if err != nil {
		return err
	}
	if proposed.parseError != nil {
		return proposed.parseError
	}
	if err := validateApprovalCount(proposed); err != nil {
		return err
	}
	// With overriddenKeys, Load has already added a notice.
	if !differsFrom(base, policies.File) || !differsFrom(r.Files, policies.File) || len(r.overriddenKeys) > 0 {
		return nil
	}
	source := branches.FormatBranch(r.SourceBranch)
	notice := "this change's policy differs from the effective one, on " + source + "; it applies once it has landed"
	if r.IsBootstrap {
		notice = source + " has no policy yet: this change's own can add checks, and cannot loosen a default"
	}
	r.Notices = append(r.Notices, notice)
	return nil
}

func validateApprovalCount(files ruleFiles) error {
	policy := files.policy
	approverCount := len(files.signers.People)
	if policy == nil || policy.Approval.Forge || approverCount == 0 || int(policy.Approval.Count) <= approverCount {
		return nil
	}
	return policy.Source.Errorf("approval.count", "%d approvals can never be had: %s lists %s",
		policy.Approval.Count, policies.SignersFile, text.FormatCount(approverCount, "approver"))
}
