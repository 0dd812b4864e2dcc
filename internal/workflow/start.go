package workflow

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/audit"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
	"github.com/sentinel-gate/sentinel/policies"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// StartOptions are the parameters of a new run.
type StartOptions struct {
	Workflow string
	// WorkflowFile, if set, is read instead of the target's workflow. Start ignores it.
	WorkflowFile string
	// Exactly one of TicketFile and Issue must be set.
	TicketFile string
	Issue      int
	Branch     string           // an existing or new branch; default: sentinel/RUN
	Target     string           // default: the branch's usual target
	Author     workflows.Author // default: detected from the commits
	Greenfield bool
}

// Plan returns the run that Start would create, and its workflow. It executes no step and stores nothing.
func (r Runner) Plan(ctx context.Context, options StartOptions) (*state.Run, *workflows.Workflow, error) {
	e, err := r.prepareExecution(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	for i, definition := range e.Workflow.Steps {
		if reason := e.scheduler.FindSkipReason(&e.run, definition); reason != "" {
			e.run.Steps[i].State = state.Skipped
			e.run.Steps[i].Summary = reason
		}
	}
	e.run.State = state.Pending
	return &e.run, e.Workflow, nil
}

// Start creates a run and executes steps until none can start.
func (r Runner) Start(ctx context.Context, options StartOptions) (*state.Run, error) {
	options.WorkflowFile = ""
	e, err := r.prepareExecution(ctx, options)
	if err != nil {
		return nil, err
	}
	ticketPath, err := resolveTicketPath(options.TicketFile)
	if err != nil {
		return nil, err
	}
	if err := e.createBranch(ctx); err != nil { // before any state is stored, so that an unusable name creates no run
		return nil, err
	}
	lock, err := e.Store.Create(ctx, &e.run, ticketPath, e.Workflow.Shared)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	e.attachLock(lock)
	if err := e.Store.RemoteError(); err != nil {
		return nil, err
	}
	e.logEvent(ctx, audit.Info, "started "+e.run.Workflow)
	if err := e.executeSteps(ctx); err != nil {
		return nil, err
	}
	return &e.run, nil
}

// createBranch creates the branch of an agent's run, unless it exists or is checked out as an unborn branch.
func (e *execution) createBranch(ctx context.Context) error {
	ref := git.BranchPrefix + e.run.Branch
	tip, err := e.Repo.Lookup(ref)
	if err != nil || tip != "" || e.run.Author != workflows.Agent {
		return err
	}
	isCheckedOut, err := e.Repo.IsCheckedOut(ctx, ref)
	if err != nil || isCheckedOut {
		return err
	}
	if err := e.Repo.CompareAndSwapRef(ctx, ref, "", e.run.Head); err != nil {
		return problem.Usagef("cannot create the branch %s: %w", e.run.Branch, err).WithNextStep("choose another with --branch NAME")
	}
	return nil
}

// prepareExecution validates options and builds the initial state of a run, without a lock.
func (r Runner) prepareExecution(ctx context.Context, options StartOptions) (*execution, error) {
	startTime := readClock()
	id := startTime.Format("20060102-") + strings.ToLower(rand.Text()[:6])
	branch := cmp.Or(options.Branch, "sentinel/"+id)
	if !store.IsValidBranchName(branch) {
		return nil, problem.Usagef("%q is not a valid branch name", branch)
	}
	session, networkErr, err := r.openSession(ctx)
	if err != nil {
		return nil, err
	}
	change, err := session.ResolveInitialChange(ctx, branch, options.Target)
	if err != nil {
		return nil, err
	}
	if change.Base.Commit == "" {
		return nil, problem.Usagef("%s has no history in common with %s", branch, change.Target)
	}
	definition, err := loadWorkflow(options, change.Rules)
	if err != nil {
		return nil, err
	}
	if definition.Shared && networkErr != nil {
		return nil, networkErr
	}
	author, err := resolveAuthor(change, options.Author)
	if err != nil {
		return nil, err
	}
	run := state.Run{
		Version: state.FormatVersion, ID: workflows.Name(id), Workflow: definition.Name, State: state.Running,
		Author: author, Greenfield: options.Greenfield, StartedAt: startTime,
		Branch: branch, Target: change.Target, Base: change.Base.Commit, Head: change.Head.Commit,
	}
	e := r.newExecution(store.New(r.Repo), run, definition, change.Rules)
	e.run = e.scheduler.AlignSteps(e.run)
	if err := e.validatePrerequisites(); err != nil {
		return nil, err
	}
	if err := e.initializeTicket(ctx, options); err != nil {
		return nil, err
	}
	return e, nil
}

func loadWorkflow(options StartOptions, rules *handlers.Rules) (*workflows.Workflow, error) {
	if options.WorkflowFile == "" {
		return workflows.Load(rules.Files, options.Workflow)
	}
	data, err := text.ReadFile(options.WorkflowFile, git.MaxConfigBytes)
	if err != nil {
		return nil, problem.Usagef("%w", err)
	}
	return workflows.Parse(options.WorkflowFile, data)
}

// resolveAuthor returns override if it is set. Otherwise the author is an agent if the change is empty or has an agent's commit.
func resolveAuthor(change *handlers.Change, override workflows.Author) (workflows.Author, error) {
	if change.IsEmpty() && override == workflows.Person {
		return "", problem.Usagef("--author person needs a branch with commits that are not in %s", change.Target).WithNextStep("add --branch NAME")
	}
	commits, err := change.ListCommits()
	if err != nil {
		return "", err
	}
	if change.IsEmpty() || slices.ContainsFunc(review.ListAuthors(commits), review.IsAgent) {
		return cmp.Or(override, workflows.Agent), nil
	}
	return cmp.Or(override, workflows.Person), nil
}

// validatePrerequisites returns an error if a step needs an agent, an approver or a check that the target's policy does not have.
func (e *execution) validatePrerequisites() error {
	checkNames := e.Rules.ListCheckNames()
	for _, definition := range e.Workflow.Steps {
		if e.scheduler.FindSkipReason(&e.run, definition) != "" {
			continue
		}
		needsAgent := definition.Type == workflows.Role || definition.Do == workflows.Review
		if needsAgent && len(e.Rules.Policy.Review.Reviewers) == 0 {
			return problem.Usagef("the step %s needs an agent, and the policy on %s names none", definition.Name, e.run.Target).
				WithNextStep("land one under review.reviewers in " + policies.File + ", such as {name: claude, preset: claude}")
		}
		if definition.Type == workflows.Human && !e.Rules.HasApprovers {
			return problem.Usagef("the step %s needs an approver, and %s lists none", definition.Name, e.run.Target).
				WithNextStep("sentinel approver add --key ~/.ssh/id_ed25519.pub")
		}
		for _, name := range definition.Checks {
			if !slices.Contains(checkNames, name) {
				return e.Workflow.Errorf(definition, "checks", "there is no check %q; the nearest is %q", name, policies.FindNearestWord(name, checkNames))
			}
		}
	}
	return nil
}
