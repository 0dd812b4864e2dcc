package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// Quorum is the set of approval requirements of a change.
type Quorum struct {
	requirements []approvalRequirement
	Notices      []string
}

// approvalRequirement requires approvalCount approvals from approverNames, or from any approver if that is nil.
type approvalRequirement struct {
	approvalCount int
	approverNames []string
	description   string // of approverNames, for messages
}

// NewQuorum derives the approval requirements from policy and from the CODEOWNERS file in ruleFiles. listPaths returns
// the changed paths, and is called only if a group or an owner depends on them. canApproveOnForge reports whether an
// owner who is not in signers can approve on the forge.
func NewQuorum(
	policy *policies.Policy, signers signing.Signers, ruleFiles git.Files, ownersCache *OwnersCache,
	listPaths func() ([]string, error), canApproveOnForge func(name string) bool,
) (Quorum, error) {
	if len(signers.People) == 0 && !policy.Approval.Forge {
		return Quorum{}, nil
	}
	owners, err := ownersCache.loadFile(policy, ruleFiles)
	if err != nil {
		return Quorum{}, err
	}
	quorum := Quorum{requirements: []approvalRequirement{{approvalCount: int(policy.Approval.Count)}}, Notices: slices.Clone(owners.notices)}
	groups := policy.Approval.Groups
	if len(owners.sections) == 0 && len(groups) == 0 {
		return quorum, nil
	}
	changedPaths, err := listPaths()
	if err != nil {
		return Quorum{}, err
	}
	for _, group := range groups {
		if approvalCount := group.RequiredApprovalCount(changedPaths); approvalCount > 0 {
			quorum.requirements = append(quorum.requirements, approvalRequirement{approvalCount, group.Members, "the group " + group.Name})
		}
	}
	isApplied := map[*ownersRule]bool{}
	for _, path := range changedPaths {
		for _, section := range owners.sections {
			rule := section.findRule(path)
			if rule == nil || len(rule.owners) == 0 || isApplied[rule] {
				continue
			}
			isApplied[rule] = true
			names := expandOwners(rule.owners, groups)
			quorum.requireOwners(rule, path, names, countApprovers(names, rule.approvalCount, signers, canApproveOnForge))
		}
	}
	return quorum, nil
}

// expandOwners returns the approver names that owners refer to, including the members of groups.
func expandOwners(owners []string, groups []policies.Group) []string {
	var names []string
	for _, owner := range owners {
		bareName := strings.TrimLeft(owner, "@")
		if !strings.HasPrefix(owner, "@@") { // a GitLab role can refer only to a group
			names = append(names, owner, bareName)
		}
		for _, group := range groups {
			if strings.EqualFold(strings.TrimLeft(group.Name, "@"), bareName) {
				names = append(names, group.Members...)
			}
		}
	}
	return names
}

// countApprovers returns the number of people in names who can approve. It queries the forge only until limit is reached.
func countApprovers(names []string, limit int, signers signing.Signers, canApproveOnForge func(name string) bool) int {
	approvers := slices.DeleteFunc(slices.Clone(signers.People), func(person signing.Person) bool {
		return !slices.ContainsFunc(names, person.HasName)
	})
	for _, name := range names {
		isCounted := slices.ContainsFunc(approvers, func(person signing.Person) bool { return person.HasName(name) })
		if len(approvers) < limit && !isCounted && canApproveOnForge(name) {
			approvers = append(approvers, signing.Person{Names: []string{name}})
		}
	}
	return len(approvers)
}

// requireOwners adds the requirement of rule, which matched path. It is capped at approverCount, so that it can be met.
func (q *Quorum) requireOwners(rule *ownersRule, path string, names []string, approverCount int) {
	description := fmt.Sprintf("an owner of %s (%s)", path, strings.Join(rule.owners, ", "))
	if approverCount == 0 {
		q.Notices = append(q.Notices, "no approver is "+description+", so any approver will do")
		return
	}
	if approverCount < rule.approvalCount {
		notice := fmt.Sprintf("CODEOWNERS requires %d approvals from %s, and only %d can approve", rule.approvalCount, description, approverCount)
		q.Notices = append(q.Notices, notice)
	}
	q.requirements = append(q.requirements, approvalRequirement{min(rule.approvalCount, approverCount), names, description})
}

// RequiredApprovers returns the names in the requirements of groups and owners.
func (q Quorum) RequiredApprovers() []string {
	var names []string
	for _, requirement := range q.requirements {
		names = append(names, requirement.approverNames...)
	}
	return names
}

// listMissingApprovals describes each requirement that approvals do not meet.
func (q Quorum) listMissingApprovals(approvals []Entry) []string {
	var descriptions []string
	for _, requirement := range q.requirements {
		missingCount := requirement.approvalCount
		for _, approval := range approvals {
			if requirement.approverNames == nil || slices.ContainsFunc(requirement.approverNames, approval.Signer.HasName) {
				missingCount--
			}
		}
		if missingCount <= 0 {
			continue
		}
		description := text.FormatCount(missingCount, "approval")
		if requirement.description != "" {
			description += " from " + requirement.description
		}
		descriptions = append(descriptions, description)
	}
	return descriptions
}
