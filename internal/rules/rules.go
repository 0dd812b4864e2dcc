// Package rules loads the policy and the approvers that apply to a change. They come
// from the change's target, so a change cannot set its own rules.
package rules

import (
	"slices"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

// Rules are the effective policy and approvers for one change.
type Rules struct {
	Policy *policies.Policy
	// Files is the tree that holds the other rule files, such as CODEOWNERS.
	Files git.Files
	// SourceBranch is the branch that the rules were read from. It is empty if no branch exists yet.
	SourceBranch string
	// DefaultTarget is the target of a branch that has none of its own.
	DefaultTarget string
	// IsBootstrap is set while SourceBranch has no policy.
	IsBootstrap bool
	// RequiresApproval is set when SourceBranch lists an approver or accepts approvals
	// on the forge. While it is unset, Signers come from the change itself.
	RequiresApproval bool
	Signers          signing.Signers
	Notices          []string
	// ProtectedPatterns is the policy's protected key. If it is nil, ImplicitlyProtected applies.
	ProtectedPatterns   policies.Globs
	ImplicitlyProtected []string
	// RecordRefs are the refs that hold review records on the remote. New records go to the last.
	RecordRefs []string

	defaultBranchFiles ruleFiles
	policyOrigin       string   // the branch or commit that Policy was read from
	overriddenKeys     []string // the keys of the change's policy that are ignored under IsBootstrap
}

// IsProtected reports whether branch accepts only reviewed changes.
func (r *Rules) IsProtected(branch string) bool {
	if r.ProtectedPatterns == nil {
		return branch != "" && slices.Contains(r.ImplicitlyProtected, branch)
	}
	return r.ProtectedPatterns.Match(branch)
}

// IsFinalTarget reports whether branch is protected or the default target, as opposed to the parent of a stacked branch.
func (r *Rules) IsFinalTarget(branch string) bool {
	return branch == r.DefaultTarget || r.IsProtected(branch)
}

// IsExempt reports whether branch needs only the scans until it lands.
func (r *Rules) IsExempt(branch string) bool {
	return branch != "" && r.Policy.Review.Exempt.Match(branch) && !r.IsProtected(branch)
}

// HasApprovers reports whether anyone can approve a change.
func (r *Rules) HasApprovers() bool { return r.RequiresApproval || len(r.Signers.People) > 0 }

// RequiresMarker reports whether the policy requires a review for a push or, if isLanding is set, for a landing.
func (r *Rules) RequiresMarker(isLanding bool) bool {
	required := r.Policy.Review.Required
	return required == policies.RequiredAlways || (isLanding && required == policies.RequiredWhenProtected)
}

// ChecksMessages reports whether a command checks the commit messages of branch.
func (r *Rules) ChecksMessages(branch string) bool {
	return !r.IsExempt(branch) && slices.ContainsFunc(r.Policy.Commands, policies.Command.ChecksMessages)
}

// RecordsRef returns the ref that receives new records on the remote.
func (r *Rules) RecordsRef() string { return r.RecordRefs[len(r.RecordRefs)-1] }

// IsRecordsRef reports whether ref holds review records rather than code.
func (r *Rules) IsRecordsRef(ref string) bool { return slices.Contains(r.RecordRefs, ref) }
