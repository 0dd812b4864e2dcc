package steps

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

type checkoutTask func(*snapshot.Snapshot) (state.Outcome, error)

// runInCheckout runs task in a private checkout of tree, and stores the proofs that it writes. It returns the modified
// tree if captureTree is set, and otherwise the original.
func (a *attempt) runInCheckout(ctx context.Context, tree git.ID, captureTree bool, task checkoutTask) (state.Outcome, git.ID, error) {
	checkout, err := snapshot.Open(ctx, a.Repo, snapshot.Options{Purpose: "workflow", Policy: a.Rules.Policy, TrackedOnly: true})
	if err != nil {
		return state.Outcome{}, "", err
	}
	defer checkout.Close()
	if err := a.populateCheckout(ctx, checkout, tree); err != nil {
		return state.Outcome{}, "", err
	}
	outcome, taskErr := task(checkout)
	outcome.Summary = checkout.RelativizePaths(outcome.Summary)
	proofs, proofsErr := a.collectProofs(checkout.Path(proofsDirectory))
	outcome.Proofs = append(outcome.Proofs, proofs...)
	switch {
	case taskErr != nil:
		return outcome, "", taskErr
	case proofsErr != nil:
		return outcome, "", proofsErr
	case !captureTree:
		return outcome, tree, nil
	}
	modifiedTree, err := checkout.WriteTree(ctx)
	return outcome, modifiedTree, err
}

func (a *attempt) populateCheckout(ctx context.Context, checkout *snapshot.Snapshot, tree git.ID) error {
	if a.wasInterrupted { // an orphaned child process may still be writing to the old directory
		if err := checkout.Discard(); err != nil {
			return err
		}
	}
	if err := checkout.Checkout(ctx, tree); err != nil {
		return err
	}
	return os.Mkdir(checkout.Path(proofsDirectory), 0o700)
}

// createCommit commits tree on top of the candidate. It returns "" if tree is unchanged and there are no mergeParents.
func (a *attempt) createCommit(ctx context.Context, tree git.ID, mergeParents ...git.ID) (git.ID, error) {
	if tree == a.change.Head.Tree && len(mergeParents) == 0 {
		return "", nil
	}
	message := fmt.Sprintf("%s (%s)\n\nSentinel-Run: %s\n", a.run.Ticket.Title, a.definition.Name, a.run.ID)
	author := git.Person{Name: "Sentinel workflow", Email: review.WorkflowEmail}
	return a.Repo.CommitTree(ctx, tree, a.change.Head.Commit, author, message, mergeParents...)
}

// commitIfPassed commits tree as the new candidate if outcome passed. A build step that leaves the change empty fails.
func (a *attempt) commitIfPassed(ctx context.Context, outcome state.Outcome, tree git.ID) (state.Outcome, error) {
	if outcome.Status != checks.Passed {
		return outcome, nil
	}
	if a.definition.Builds && tree == a.change.Base.Tree {
		outcome.Status = checks.Failed
		outcome.Summary = "the build changed no file. " + outcome.Summary
		return outcome, nil
	}
	commit, err := a.createCommit(ctx, tree)
	if err != nil {
		return outcome, err
	}
	outcome.NewHead = commit
	return outcome, nil
}

// buildStepEnv returns the SENTINEL_* variables. They never contain text from a ticket or a finding.
func (a *attempt) buildStepEnv(checkout *snapshot.Snapshot) []string {
	return []string{
		"SENTINEL_RUN=" + string(a.run.ID),
		"SENTINEL_STEP=" + string(a.definition.Name),
		"SENTINEL_BRANCH=" + a.run.Branch,
		"SENTINEL_BASE=" + string(a.change.Base.Commit),
		"SENTINEL_COMMIT=" + string(a.change.Head.Commit),
		"SENTINEL_PROOFS=" + checkout.Path(proofsDirectory),
		"SENTINEL_ZONE=" + string(a.definition.Zone),
		"SENTINEL_VERSION=" + a.run.Tag,
	}
}

// buildRestrictedEnv returns the variables for a process that runs the change's code. Snapshot.Run removes the credential
// variables; these also disable signing, the logins of gh and glab, and git's credential helpers.
func (a *attempt) buildRestrictedEnv(checkout *snapshot.Snapshot) []string {
	env := append(a.buildStepEnv(checkout),
		"AI_AGENT=sentinel-run", "GH_CONFIG_DIR="+checkout.TempDir(), "GLAB_CONFIG_DIR="+checkout.TempDir(), "GIT_TERMINAL_PROMPT=0")
	if slices.Contains(a.Rules.Policy.Snapshot.PassEnv, "GIT_CONFIG_COUNT") {
		return env
	}
	return append(env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=")
}
