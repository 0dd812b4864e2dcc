package rules

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

// Branches provides the branches of the shared repository.
type Branches interface {
	// DefaultBranch returns "" if the default branch is unknown.
	DefaultBranch(ctx context.Context) (string, error)
	// FetchTip returns "" if branch does not exist.
	FetchTip(ctx context.Context, branch string) (git.ID, error)
	// FormatBranch returns the name of branch for a message.
	FormatBranch(branch string) string
	// RequireHistory returns an error if a shallow clone lacks part of commits.
	RequireHistory(ctx context.Context, commits git.Range) error
}

// Loader loads the rules of one repository, and parses each version of the rule files once.
type Loader struct {
	repo           *git.Repo
	policyOverride *policies.Policy
	parsedFiles    map[ruleFileIDs]ruleFiles
}

// NewLoader returns a Loader. A policyOverride that is not nil replaces the target's policy.
func NewLoader(repo *git.Repo, policyOverride *policies.Policy) *Loader {
	return &Loader{repo: repo, policyOverride: policyOverride, parsedFiles: map[ruleFileIDs]ruleFiles{}}
}

// Load returns the rules for a change whose files listHeadFiles returns. An empty target means the default target.
func (l *Loader) Load(ctx context.Context, branches Branches, listHeadFiles func() (git.Files, error), target string) (*Rules, error) {
	defaultBranch, err := branches.DefaultBranch(ctx)
	if err != nil {
		return nil, err
	}
	b := builder{
		Loader:   l,
		branches: branches,
		rules:    &Rules{SourceBranch: defaultBranch, RecordRefs: []string{policies.DefaultRecordsRef}},
		readHead: func() (ruleFiles, error) {
			tree, err := listHeadFiles()
			if err != nil {
				return ruleFiles{}, err
			}
			return l.readRuleFiles(tree)
		},
	}
	b.rules.defaultBranchFiles, err = b.readValidFiles(ctx, defaultBranch)
	if err != nil {
		return nil, err
	}
	if err := b.resolveDefaultTarget(ctx); err != nil {
		return nil, err
	}
	targetFiles, err := b.selectTargetFiles(ctx, cmp.Or(target, b.rules.DefaultTarget))
	if err != nil {
		return nil, err
	}
	if err := b.resolveDefaults(ctx, targetFiles); err != nil {
		return nil, err
	}
	return b.rules, nil
}

// builder holds the state of one Load call.
type builder struct {
	*Loader
	branches Branches
	readHead func() (ruleFiles, error)
	rules    *Rules
}

// readValidFiles returns the rule files of branch. If they are invalid and the change's
// are valid, it returns the branch's last valid ones, so that the fix can land.
func (b builder) readValidFiles(ctx context.Context, branch string) (ruleFiles, error) {
	tip, err := b.branches.FetchTip(ctx, branch)
	if err != nil {
		return ruleFiles{}, err
	}
	current, err := b.readRuleFilesAt(tip)
	if err != nil {
		return ruleFiles{}, err
	}
	current.origin = b.branches.FormatBranch(branch)
	if current.parseError == nil {
		return current, nil
	}
	head, err := b.readHead()
	if err != nil {
		return ruleFiles{}, err
	}
	if head.parseError != nil {
		return ruleFiles{}, problem.Usagef("%w (on %s)", current.parseError, current.origin).
			WithNextStep("fix the file in a change of its own, and push that")
	}
	b.addNotice("the rules on %s are invalid, so the last valid ones apply: %v", current.origin, current.parseError)
	return b.findLastValidFiles(ctx, tip, current)
}

func (b builder) findLastValidFiles(ctx context.Context, tip git.ID, current ruleFiles) (ruleFiles, error) {
	edits, err := b.repo.ListCommits(ctx, git.Range{Head: tip, FirstParent: true, Path: path.Dir(policies.File)})
	if err != nil {
		return ruleFiles{}, err
	}
	for _, edit := range slices.Backward(edits) {
		previous, err := b.readRuleFilesAt(edit.FirstParent())
		if err != nil {
			return ruleFiles{}, err
		}
		if previous.parseError != nil {
			continue
		}
		if err := b.branches.RequireHistory(ctx, git.Range{Head: tip, Exclude: []git.ID{edit.FirstParent()}}); err != nil {
			return ruleFiles{}, err
		}
		previous.tree = current.tree
		previous.origin = edit.FirstParent().Short()
		return previous, nil
	}
	return ruleFiles{}, current.parseError
}

// resolveDefaultTarget sets the default target and the protected branches from the default branch's policy.
func (b builder) resolveDefaultTarget(ctx context.Context) error {
	r := b.rules
	r.DefaultTarget = r.SourceBranch
	if policy := r.defaultBranchFiles.policy; policy != nil {
		r.DefaultTarget = cmp.Or(policy.Target, r.SourceBranch)
		r.ProtectedPatterns = policy.Protected
	} else if r.SourceBranch == "" {
		proposedTarget, err := b.findProposedTarget(ctx)
		if err != nil {
			return err
		}
		r.DefaultTarget = proposedTarget
	}
	// The default branch holds the rules, so it is protected too.
	r.ImplicitlyProtected = []string{r.DefaultTarget, r.SourceBranch}
	return nil
}

// findProposedTarget returns the target key of the change's own policy if that branch exists, or "".
func (b builder) findProposedTarget(ctx context.Context) (string, error) {
	head, err := b.readHead()
	if err != nil || head.policy == nil {
		return "", err
	}
	tip, err := b.branches.FetchTip(ctx, head.policy.Target)
	if err != nil || tip == "" {
		return "", err
	}
	return head.policy.Target, nil
}

// selectTargetFiles returns the rule files of a protected target. Where the target has no
// policy or no approvers, as an old release branch may not, those of the default branch apply.
func (b builder) selectTargetFiles(ctx context.Context, target string) (ruleFiles, error) {
	defaults := b.rules.defaultBranchFiles
	if target == b.rules.SourceBranch || !b.rules.IsProtected(target) {
		return defaults, nil
	}
	files, err := b.readValidFiles(ctx, target)
	if err != nil {
		return ruleFiles{}, err
	}
	if files.isEmpty() && !defaults.isEmpty() {
		return defaults, nil
	}
	if files.policy == nil {
		files.policy = defaults.policy
		files.origin = defaults.origin
	}
	if !files.hasSigners() {
		files.signers = defaults.signers
	}
	b.rules.SourceBranch = target
	return files, nil
}

// resolveDefaults completes the rules from targetFiles and, where those are absent, from the change's own.
func (b builder) resolveDefaults(ctx context.Context, targetFiles ruleFiles) error {
	head, err := b.readHead()
	if err != nil {
		return err
	}
	sourceTip, err := b.branches.FetchTip(ctx, b.rules.SourceBranch)
	if err != nil {
		return err
	}
	r := b.rules
	r.Files = targetFiles.tree
	if sourceTip == "" {
		r.Files = head.tree
	}
	r.Signers = targetFiles.signers
	r.IsBootstrap = targetFiles.policy == nil
	r.RequiresApproval = targetFiles.hasSigners() || (!r.IsBootstrap && targetFiles.policy.Approval.Forge)
	r.policyOrigin = targetFiles.origin
	if r.IsBootstrap && head.parseError != nil {
		return head.parseError
	}

	policy := *cmp.Or(b.policyOverride, targetFiles.policy, policies.Default())
	if r.IsBootstrap && b.policyOverride == nil && head.policy != nil {
		policy = *b.applyBootstrapPolicy(head.policy)
	}
	if !r.RequiresApproval {
		r.Signers = head.signers
		policy.Approval.AllowAuthor = true
		policy.Approval.Count = 1
	}
	r.Policy = &policy

	// A change may move the records, as it must if the remote rejects their ref. Every location is read.
	for _, source := range []*policies.Policy{targetFiles.policy, head.policy} {
		if source != nil && !r.IsRecordsRef(source.Records.Ref) {
			r.RecordRefs = append(r.RecordRefs, source.Records.Ref)
		}
	}
	return nil
}

// applyBootstrapPolicy returns the effective policy for proposed, the change's own, and reports the keys that are ignored.
func (b builder) applyBootstrapPolicy(proposed *policies.Policy) *policies.Policy {
	r := b.rules
	effective, overriddenKeys := policies.Bootstrap(proposed)
	r.overriddenKeys = slices.DeleteFunc(overriddenKeys, func(key string) bool {
		isSameTarget := key == "target" && proposed.Target == r.DefaultTarget
		isAlreadyForced := key == "approval.allow_author" && !r.RequiresApproval
		return isSameTarget || isAlreadyForced
	})
	if len(r.overriddenKeys) > 0 {
		b.addNotice("%s has no policy yet, so these keys apply only after this change's policy has landed: %s",
			cmp.Or(b.branches.FormatBranch(r.SourceBranch), "the target"), strings.Join(r.overriddenKeys, ", "))
	}
	return effective
}

func (b builder) addNotice(format string, args ...any) {
	b.rules.Notices = append(b.rules.Notices, fmt.Sprintf(format, args...))
}
