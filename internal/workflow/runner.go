// Package workflow starts and resumes workflow runs. It connects the scheduler (engine), the persistence layer (store) and
// the step implementations (steps). docs/workflows.md describes the behaviour.
package workflow

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/secrets"
	"github.com/sentinel-gate/sentinel/internal/forge"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/workflow/engine"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/internal/workflow/steps"
	"github.com/sentinel-gate/sentinel/internal/workflow/store"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

// Runner starts and resumes runs in one clone.
type Runner struct {
	handlers.Client
	// OnProgress, if set, is called when a step starts and when it finishes.
	OnProgress func(state.Step)
}

// execution is one command's work on one locked run. Only the goroutine that created it accesses run.
type execution struct {
	steps.Environment
	run        state.Run
	lock       *store.Lock
	scheduler  *engine.Scheduler
	session    *handlers.Session
	onProgress func(state.Step)

	isShared bool // each save publishes the run
	// workflowErr and remoteErr prevent every action except a cancellation.
	workflowErr error // the workflow could not be loaded
	remoteErr   error // the run would write to a remote that it does not belong to

	interruptedSteps []workflows.Name                 // were running when the previous process was killed
	loadCandidate    func() (*steps.Candidate, error) // memoized for the current commit; nil until a step starts
	savedHead        git.ID                           // the candidate that the refs were last updated to
}

func (r Runner) newExecution(runStore *store.Store, run state.Run, definition *workflows.Workflow, rules *handlers.Rules) *execution {
	return &execution{
		Environment: steps.Environment{
			Client: r.Client, Workflow: definition, Rules: rules, Store: runStore, Redact: newRedactor(r.Repo, rules.Files),
		},
		run:        run,
		scheduler:  engine.NewScheduler(definition, rules.DefaultTarget),
		onProgress: r.OnProgress,
	}
}

// attachLock sets the lock and the settings that depend on this clone's record of the run.
func (e *execution) attachLock(lock *store.Lock) {
	e.lock = lock
	e.StartedLocally = lock.IsStartedLocally()
	e.isShared = e.Workflow.Shared && lock.IsShared()
	if e.isShared {
		e.NetworkMode = handlers.Online
	}
}

// newRedactor redacts the matches of the secret rules, and the values of the forge token variables, which may match no rule.
func newRedactor(repo *git.Repo, targetFiles git.Files) func(string) string {
	const minTokenLength = 8
	var replacements []string
	for _, name := range forge.TokenVariables() {
		if value := os.Getenv(name); len(value) >= minTokenLength {
			replacements = append(replacements, value, "[REDACTED]")
		}
	}
	replacer := strings.NewReplacer(replacements...)
	redactMatches := secrets.NewRedactor(&checks.Change{Repo: repo, Rules: targetFiles})
	return func(content string) string { return redactMatches(replacer.Replace(content)) }
}

// openSession returns an online session or, if the remote is unreachable, an offline session and the network error.
func (r Runner) openSession(ctx context.Context) (session *handlers.Session, networkErr, err error) {
	session, networkErr = r.OpenSession(ctx, handlers.Online)
	if networkErr == nil {
		return session, nil, nil
	}
	session, err = r.OpenSession(ctx, handlers.Offline)
	if err != nil {
		return nil, nil, err
	}
	return session, networkErr, nil
}

// updateRun locks the run with the given id and calls action. If action fails, it returns the run's last state with the error.
func (r Runner) updateRun(ctx context.Context, id string, action func(*execution) error) (*state.Run, error) {
	runStore := store.New(r.Repo)
	run, lock, err := runStore.LoadLocked(ctx, id)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	e, err := r.restoreExecution(ctx, runStore, run, lock)
	if err != nil {
		return nil, err
	}
	err = action(e)
	return &e.run, err
}

// restoreExecution loads the rules and the workflow of a stored run from the current tip of its target.
func (r Runner) restoreExecution(ctx context.Context, runStore *store.Store, run *state.Run, lock *store.Lock) (*execution, error) {
	session, networkErr, err := r.openSession(ctx)
	if err != nil {
		return nil, err
	}
	rules, err := session.LoadRules(ctx, run.Target)
	if err != nil {
		return nil, err
	}
	if rules.IsProtected(run.Branch) { // Start rejects such a branch, so the state was edited
		return nil, problem.Blockedf("run %s names %s as its branch, which is protected", run.ID, run.Branch)
	}
	definition, workflowErr := workflows.Load(rules.Files, run.Workflow)
	if workflowErr != nil {
		definition = &workflows.Workflow{Shared: lock.IsShared()}
	}
	e := r.newExecution(runStore, *run, definition, rules)
	e.session = session
	e.workflowErr = workflowErr
	e.attachLock(lock)
	if workflowErr == nil && !run.HasEnded() {
		e.run = e.scheduler.AlignSteps(e.run)
	}
	if e.isShared && networkErr != nil {
		return nil, networkErr
	}
	if e.isShared && runStore.RemoteError() != nil {
		return nil, runStore.RemoteError()
	}
	if err := lock.BindRemote(run); err != nil && e.writesToRemote() {
		e.remoteErr = err
		e.isShared = false
	}
	return e, nil
}

// writesToRemote reports whether continuing the run can write to the remote or its forge.
func (e *execution) writesToRemote() bool {
	pushesBranch := slices.ContainsFunc(e.Workflow.Steps, func(definition workflows.Step) bool {
		return definition.Type == workflows.Human || definition.Do == workflows.CI
	})
	return e.isShared || pushesBranch || e.run.Ticket.Issue > 0 || e.run.Greenfield
}

// requireActive returns an error if the run has ended or cannot continue in this clone.
func (e *execution) requireActive() error {
	if e.run.HasEnded() {
		return problem.Refusedf("run %s has ended: it is %s", e.run.ID, e.run.State).WithNextStep(e.run.FormatCommand("show"))
	}
	if e.remoteErr != nil {
		return e.remoteErr
	}
	return e.workflowErr
}

// IsHandledElsewhere reports whether err means that another runner has locked the run, or that it belongs to another remote.
func IsHandledElsewhere(err error) bool {
	return errors.Is(err, store.ErrLocked) || errors.Is(err, store.ErrOtherRemote)
}

// readClock returns the current time at the precision that the state stores.
func readClock() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
