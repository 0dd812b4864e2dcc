package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
	"github.com/sentinel-gate/sentinel/policies/workflows"
)

var startTime = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

// The workflows that several tests use. formatWorkflow describes the notation.
const (
	buildAndReview = "build, builds: true; review, send_back: true; test"
	approveToShip  = "build, builds: true; approval, type: human; merge, type: automatic, do: merge; " +
		"promote, type: promotion, zone: live, approval: true"
	liveZone = "zones: [{name: live, gitops: url, file: version, health: x}]"
)

// formatWorkflow expands "NAME, KEY: VALUE; NAME" into a workflow file. A step without a type is a command.
func formatWorkflow(header, steps string) string {
	file := header + "\nsteps:\n"
	for step := range strings.SplitSeq(steps, "; ") {
		if !strings.Contains(step, "type:") {
			step += ", type: command, run: x"
		}
		file += "- {name: " + step + "}\n"
	}
	return file
}

// newRun returns the scheduler of a workflow, and an agent's run with the given space-separated step states. Every step
// that is not pending has evidence for the candidate.
func newRun(t gittest.T, header, steps, states string) (*Scheduler, state.Run) {
	t.Helper()
	workflow, err := workflows.Parse("test.yml", []byte(formatWorkflow(header, steps)))
	if err != nil {
		t.Fatalf("%v", err)
	}
	scheduler := NewScheduler(workflow, "main")
	run := scheduler.AlignSteps(state.Run{ID: "run", State: state.Running, Author: workflows.Agent, Target: "main", Head: "head"})
	for i, status := range strings.Fields(states) {
		run.Steps[i].State = state.Status(status)
		if run.Steps[i].State != state.Pending {
			run.Steps[i].Commit = run.Head
		}
	}
	return scheduler, run
}

func assertStates(t *testing.T, run state.Run, expected string) {
	t.Helper()
	var states []string
	for _, step := range run.Steps {
		status := string(step.State)
		if step.Stale {
			status += "(stale)"
		}
		states = append(states, status)
	}
	if actual := strings.Join(states, " "); actual != expected {
		t.Errorf("step states = %q, expected %q", actual, expected)
	}
}

func newFindings(rule string, ids ...string) []review.Thread {
	var findings []review.Thread
	for _, id := range ids {
		findings = append(findings, review.Thread{Comment: review.Comment{ID: id, Rule: rule}, Status: review.ThreadOpen, Blocking: true})
	}
	return findings
}

func TestSchedule(t *testing.T) {
	const independent = "a; b, needs: []; c, needs: []"
	for _, test := range []struct {
		name, header, steps, states string
		author                      workflows.Author
		target                      string
		interrupted                 bool
		expectedStates              string
		expectedStarted             []int
		expectedStatus              state.Status
	}{
		{name: "sequential by default", steps: "a; b", expectedStates: "running pending", expectedStarted: []int{0}},
		{name: "parallel limit", header: "parallel: 2", steps: independent, expectedStates: "running running pending",
			expectedStarted: []int{0, 1}},
		{name: "running steps count toward the limit", header: "parallel: 2", steps: independent, states: "running",
			expectedStates: "running running pending", expectedStarted: []int{1}},
		{name: "committing step starts exclusively", steps: "a, commits: true; b, needs: []",
			expectedStates: "running pending", expectedStarted: []int{0}},
		{name: "committing step excludes others", steps: "a, commits: true; b, needs: []", states: "running", expectedStates: "running pending"},
		{name: "committing step waits for others", steps: "a; b, commits: true, needs: []", states: "running", expectedStates: "running pending"},
		{name: "transitive dependency", steps: "a; b; c", states: "waiting passed",
			expectedStates: "waiting passed pending", expectedStatus: state.Waiting},
		{name: "skip unblocks a lower index", steps: "a, needs: [b]; b, needs: [], enabled: false",
			expectedStates: "running skipped", expectedStarted: []int{0}},
		{name: "author condition", steps: "a, when: {author: person}", expectedStates: "skipped", expectedStatus: state.Passed},
		{name: "backport is not promoted", header: liveZone, steps: approveToShip, states: "passed passed passed", target: "release",
			expectedStates: "passed passed passed skipped", expectedStatus: state.Passed},
		{name: "on_failure continue", steps: "a, on_failure: continue; b", states: "failed", expectedStates: "failed running",
			expectedStarted: []int{1}},
		{name: "on_failure fail", steps: "a, on_failure: fail; b, needs: []", states: "failed",
			expectedStates: "failed pending", expectedStatus: state.Failed},
		{name: "dead letter blocks dependents", steps: "a; b", states: "dead-letter",
			expectedStates: "dead-letter pending", expectedStatus: state.DeadLetter},
		{name: "send-back restarts the build", steps: buildAndReview, states: "passed sent-back",
			expectedStates: "running pending pending", expectedStarted: []int{0}},
		{name: "send-back waits for running steps", steps: buildAndReview, states: "passed sent-back running",
			expectedStates: "passed sent-back running"},
		{name: "send-back waits for a dead letter", steps: buildAndReview, states: "passed sent-back dead-letter",
			expectedStates: "passed sent-back dead-letter", expectedStatus: state.DeadLetter},
		{name: "send-back to a person waits", steps: buildAndReview, states: "passed sent-back", author: workflows.Person,
			expectedStates: "passed sent-back pending", expectedStatus: state.Waiting},
		{name: "interruption starts nothing", steps: "a", interrupted: true, expectedStates: "pending", expectedStatus: state.Waiting},
	} {
		t.Run(test.name, func(t *testing.T) {
			scheduler, run := newRun(t, test.header, test.steps, test.states)
			if test.author != "" {
				run.Author = test.author
			}
			if test.target != "" {
				run.Target = test.target
			}
			run, started := scheduler.Schedule(run, Tick{Now: startTime, CloneID: "clone", Interrupted: test.interrupted})
			assertStates(t, run, test.expectedStates)
			expectedStatus := test.expectedStatus
			expectedLease := state.Lease{}
			if expectedStatus == "" {
				expectedStatus = state.Running
				expectedLease = state.Lease{CloneID: "clone", ExpiresAt: startTime.Add(time.Hour + leaseMargin)}
			}
			if !slices.Equal(started, test.expectedStarted) || run.State != expectedStatus || run.Lease != expectedLease {
				t.Errorf("started %v, state %s, lease %v; expected %v, %s, %v",
					started, run.State, run.Lease, test.expectedStarted, expectedStatus, expectedLease)
			}
		})
	}
}

func TestFixRoundCollectsAllSentBackFindings(t *testing.T) {
	scheduler, run := newRun(t, "", buildAndReview+", send_back: true", "passed sent-back sent-back")
	run.Steps[1].Findings = append(newFindings("bug", "first"), review.Thread{Comment: review.Comment{ID: "non-blocking"}})
	run.Steps[2].Findings = newFindings("bug", "second")
	run, _ = scheduler.Schedule(run, Tick{})
	if run.Rounds != 1 || len(run.FindingsToFix) != 2 || !slices.Equal(run.SentFindingIDs, []string{"first", "second"}) {
		t.Errorf("rounds = %d, findings = %v, sent ids = %v", run.Rounds, run.FindingsToFix, run.SentFindingIDs)
	}
}

func TestApplyOutcomeRoutesStep(t *testing.T) {
	failure := state.Outcome{Status: checks.Failed, Findings: newFindings("bug", "id")}
	routeFailure := func(route state.Route) state.Outcome { return state.Outcome{Status: checks.Failed, Route: route} }
	waitAnHour := func(reason state.WaitReason) func(*state.Run) {
		return func(run *state.Run) {
			run.Steps[1].WaitReason = reason
			run.Steps[1].WaitingSince = startTime.Add(-time.Hour)
		}
	}
	for _, test := range []struct {
		name, header, keys string
		setUp              func(*state.Run)
		outcome            state.Outcome
		expected           state.Status
	}{
		{name: "pass", outcome: state.Outcome{Status: checks.Passed}, expected: state.Passed},
		{name: "skip", outcome: state.Outcome{Status: checks.Skipped}, expected: state.Skipped},
		{name: "failure", outcome: failure, expected: state.DeadLetter},
		{name: "attempts remain", keys: ", attempts: 2", outcome: failure, expected: state.Pending},
		{name: "last attempt", keys: ", attempts: 2", setUp: func(run *state.Run) { run.Steps[1].Attempts = 1 },
			outcome: failure, expected: state.DeadLetter},
		{name: "on_failure continue", keys: ", on_failure: continue", outcome: failure, expected: state.Failed},
		{name: "retry route", outcome: routeFailure(state.RouteRetry), expected: state.Pending},
		{name: "on_failure route", keys: ", attempts: 2, send_back: true, on_failure: fail",
			outcome: routeFailure(state.RouteOnFailure), expected: state.Failed},
		{name: "dead-letter route", keys: ", on_failure: continue", outcome: routeFailure(state.RouteDeadLetter), expected: state.DeadLetter},
		{name: "send back", keys: ", send_back: true", outcome: failure, expected: state.SentBack},
		{name: "blocked is not sent back", keys: ", send_back: true", outcome: state.Outcome{Status: checks.Blocked}, expected: state.DeadLetter},
		{name: "send-back limit", header: "send_backs: 0", keys: ", send_back: true", outcome: failure, expected: state.DeadLetter},
		{name: "granted round", header: "send_backs: 0", keys: ", send_back: true", setUp: func(run *state.Run) { run.GrantedRounds = 1 },
			outcome: failure, expected: state.SentBack},
		{name: "no limit for a person", header: "send_backs: 0", keys: ", send_back: true",
			setUp: func(run *state.Run) { run.Author = workflows.Person }, outcome: failure, expected: state.SentBack},
		{name: "repeated finding", header: "stop_on_repeat: true", keys: ", send_back: true",
			setUp: func(run *state.Run) { run.SentFindingIDs = []string{"id"} }, outcome: failure, expected: state.DeadLetter},
		{name: "greenfield defers", keys: ", send_back: true, deferrable: true", setUp: func(run *state.Run) { run.Greenfield = true },
			outcome: failure, expected: state.Accepted},
		{name: "only greenfield defers", keys: ", send_back: true, deferrable: true", outcome: failure, expected: state.SentBack},
		{name: "wait within its limit", keys: ", wait: 2h", setUp: waitAnHour(state.WaitForCI),
			outcome: state.Outcome{WaitReason: state.WaitForCI}, expected: state.Waiting},
		{name: "wait past its limit", keys: ", wait: 1h, attempts: 2", setUp: waitAnHour(state.WaitForCI),
			outcome: state.Outcome{WaitReason: state.WaitForCI}, expected: state.DeadLetter},
		{name: "new wait reason restarts the limit", keys: ", wait: 1h", setUp: waitAnHour(state.WaitForCI),
			outcome: state.Outcome{WaitReason: state.WaitForHealth}, expected: state.Waiting},
		{name: "manual wait has no limit", keys: ", wait: 1h", setUp: waitAnHour(state.WaitForRelease),
			outcome: state.Outcome{WaitReason: state.WaitForRelease}, expected: state.Waiting},
		{name: "livelock", setUp: func(run *state.Run) { run.Steps[1].TotalAttempts = maxTotalAttempts },
			outcome: state.Outcome{Status: checks.Passed}, expected: state.DeadLetter},
	} {
		t.Run(test.name, func(t *testing.T) {
			scheduler, run := newRun(t, test.header, "build, builds: true; step"+test.keys, "passed running")
			if test.setUp != nil {
				test.setUp(&run)
			}
			assertStates(t, scheduler.ApplyOutcome(run, 1, test.outcome, startTime), "passed "+string(test.expected))
		})
	}
}

func TestNewCommitInvalidatesEvidence(t *testing.T) {
	const steps = "build, builds: true, required: true; required, required: true; optional; waiting; docs, commits: true"
	scheduler, run := newRun(t, "", steps, "passed passed passed waiting running")
	run = scheduler.ApplyOutcome(run, 4, state.Outcome{Status: checks.Passed, NewHead: "new"}, startTime)
	assertStates(t, run, "passed pending passed(stale) pending passed")
	if run.Head != "new" || run.Steps[4].Commit != "new" || !slices.Equal(run.PreviousHeads, []git.ID{"head"}) {
		t.Errorf("head = %s, step commit = %s, previous heads = %v", run.Head, run.Steps[4].Commit, run.PreviousHeads)
	}
}

func TestMergeResetsLaterSteps(t *testing.T) {
	scheduler, run := newRun(t, liveZone, approveToShip, "passed passed running passed")
	outcome := state.Outcome{Status: checks.Passed, RunUpdate: state.RunUpdate{MergedCommit: "merged"}}
	assertStates(t, scheduler.ApplyOutcome(run, 2, outcome, startTime), "passed passed passed pending")
}

func TestDeferralNeedsNewIssueOnlyForNewFindings(t *testing.T) {
	for findingID, expectedIssue := range map[string]int{"existing": 7, "new": 0} {
		scheduler, run := newRun(t, "", "build, builds: true; review, send_back: true, deferrable: true", "passed running")
		run.Greenfield = true
		run.Deferrals = []state.Deferral{{Step: "review", Findings: newFindings("bug", "existing"), Issue: 7}}
		run = scheduler.ApplyOutcome(run, 1, state.Outcome{Status: checks.Failed, Findings: newFindings("bug", findingID)}, startTime)
		if len(run.Deferrals) != 1 || run.Deferrals[0].Issue != expectedIssue || !state.HasFinding(run.Deferrals[0].Findings, findingID) {
			t.Errorf("finding %q: deferrals = %+v, expected issue %d", findingID, run.Deferrals, expectedIssue)
		}
	}
}

func TestAdoptCommit(t *testing.T) {
	const steps = "build, builds: true; review, send_back: true; version, type: automatic, do: version"
	for _, test := range []struct {
		name, states string
		commit       ExternalCommit
		expected     string
	}{
		{"fast-forward", "passed passed passed", ExternalCommit{ID: "new", ContainsHead: true}, "passed passed(stale) pending"},
		{"response to findings", "passed sent-back", ExternalCommit{ID: "new", ContainsHead: true}, "passed pending pending"},
		{"rewrite that contains the build", "passed passed passed", ExternalCommit{ID: "new", ContainsBuild: true}, "passed pending pending"},
		{"rewrite without the build", "passed passed passed", ExternalCommit{ID: "new"}, "pending pending pending"},
		{"dead letter remains", "passed dead-letter", ExternalCommit{ID: "new", ContainsBuild: true}, "passed dead-letter(stale) pending"},
	} {
		t.Run(test.name, func(t *testing.T) {
			scheduler, run := newRun(t, "", steps, test.states)
			assertStates(t, scheduler.AdoptCommit(run, test.commit), test.expected)
		})
	}
}

func TestRequeueStepsDistrustsStoredApprovals(t *testing.T) {
	scheduler, run := newRun(t, liveZone, approveToShip, "passed passed passed waiting")
	assertStates(t, scheduler.RequeueSteps(run), "passed pending pending pending")
}

func TestResetUnsignedSteps(t *testing.T) {
	for _, test := range []struct {
		name, states string
		signatures   Signatures
		expected     string
	}{
		{"unsigned acceptance", "accepted", Signatures{AcceptedGaps: []string{"step:other"}}, "pending pending pending pending"},
		{"signed acceptance", "accepted", Signatures{AcceptedGaps: []string{"step:build"}}, "accepted pending pending pending"},
		{"waived failure", "accepted", Signatures{WaivedFindingIDs: []string{"id"}}, "accepted pending pending pending"},
		{"consumed records", "accepted", Signatures{Consumed: true}, "accepted pending pending pending"},
		{"release for another zone", "passed passed passed passed", Signatures{ReleasedZones: []string{"staging"}, Consumed: true},
			"passed passed passed pending"},
		{"signed release", "passed passed passed passed", Signatures{ReleasedZones: []string{"live"}}, "passed passed passed passed"},
	} {
		t.Run(test.name, func(t *testing.T) {
			scheduler, run := newRun(t, liveZone, approveToShip, test.states)
			run.Steps[0].Result = checks.Failed
			run.Steps[0].Findings = newFindings("bug", "id")
			if !scheduler.NeedsSignatures(&run) {
				t.Error("NeedsSignatures = false")
			}
			assertStates(t, scheduler.ResetUnsignedSteps(run, test.signatures), test.expected)
		})
	}
}

func TestRetrySteps(t *testing.T) {
	for _, test := range []struct {
		name          string
		stepName      workflows.Name
		ticketChanged bool
		expected      string
	}{
		{name: "dead letters only", expected: "passed passed pending"},
		{name: "named step", stepName: "review", expected: "passed pending pending"},
		{name: "changed ticket", ticketChanged: true, expected: "pending pending pending"},
	} {
		t.Run(test.name, func(t *testing.T) {
			scheduler, run := newRun(t, "send_backs: 2", buildAndReview, "passed passed dead-letter")
			run.Rounds = 2
			run = scheduler.RetrySteps(run, test.stepName, test.ticketChanged)
			assertStates(t, run, test.expected)
			if run.GrantedRounds != 1 {
				t.Errorf("GrantedRounds = %d, expected 1", run.GrantedRounds)
			}
		})
	}
}

func TestValidateAcceptance(t *testing.T) {
	for _, test := range []struct {
		name     string
		step     state.Step
		expected bool
	}{
		{"blocked", state.Step{Name: "build", Result: checks.Blocked}, true},
		{"inconclusive", state.Step{Name: "build", Result: checks.Inconclusive}, true},
		{"failed", state.Step{Name: "build", Result: checks.Failed}, false},
		{"stale", state.Step{Name: "build", Result: checks.Blocked, Stale: true}, false},
		{"human gate", state.Step{Name: "approval", Result: checks.Blocked}, false},
		{"blocked check of a human gate", state.Step{Name: "approval", Result: checks.Blocked, Gaps: []string{"lint"}}, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			scheduler, run := newRun(t, liveZone, approveToShip, "")
			test.step.State = state.DeadLetter
			*run.FindStep(test.step.Name) = test.step
			if err := scheduler.ValidateAcceptance(&run, test.step.Name); (err == nil) != test.expected {
				t.Errorf("error = %v, expected acceptable = %t", err, test.expected)
			}
		})
	}
}

func TestApplyWaivers(t *testing.T) {
	for _, test := range []struct {
		name, step  string
		findings    []review.Thread
		sameContent bool
		expected    string
	}{
		{"role is accepted", "a, type: role, prompt: x", newFindings("bug", "id"), false, "accepted"},
		{"another finding still blocks", "a, type: role, prompt: x", newFindings("bug", "id", "other"), true, "dead-letter"},
		{"command runs again", "a", newFindings(state.RuleCommand, "id"), true, "pending"},
		{"failure on other content is not waived", "a", newFindings(state.RuleCommand, "id"), false, "dead-letter"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, run := newRun(t, "", test.step, "dead-letter")
			run.Steps[0].Result = checks.Failed
			run.Steps[0].Findings = test.findings
			assertStates(t, ApplyWaivers(run, []state.Waiver{{FindingID: "id", SameContent: test.sameContent}}), test.expected)
			if !test.findings[0].Blocking {
				t.Error("ApplyWaivers modified its argument")
			}
		})
	}
}

func TestListNotifications(t *testing.T) {
	overdue := startTime.Add(-time.Hour)
	for _, test := range []struct {
		name     string
		step     state.Step
		expected string
	}{
		{"dead letter", state.Step{State: state.DeadLetter}, "dead_letter"},
		{"already notified", state.Step{State: state.DeadLetter, Notified: true}, ""},
		{"send-back to an agent", state.Step{State: state.SentBack}, ""},
		{"release", state.Step{State: state.Waiting, WaitReason: state.WaitForRelease, WaitingSince: startTime}, "release_requested"},
		{"recent approval", state.Step{State: state.Waiting, WaitReason: state.WaitForApproval, WaitingSince: startTime}, ""},
		{"overdue approval", state.Step{State: state.Waiting, WaitReason: state.WaitForApproval, WaitingSince: overdue}, "escalated"},
		{"already escalated", state.Step{State: state.Waiting, WaitReason: state.WaitForApproval, WaitingSince: overdue, Escalated: true}, ""},
		{"overdue CI", state.Step{State: state.Waiting, WaitReason: state.WaitForCI, WaitingSince: overdue}, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			scheduler, run := newRun(t, "", "a, escalate_after: 1h", "")
			run.Steps[0] = test.step
			events := ""
			for _, notification := range scheduler.ListNotifications(&run, startTime) {
				events += notification.Event
			}
			if events != test.expected {
				t.Errorf("events = %q, expected %q", events, test.expected)
			}
		})
	}
}

func encodeRun(t *rapid.T, run state.Run) string {
	data, err := json.Marshal(run)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// TestSchedulerInvariants executes a workflow with random outcomes in a random order of completion.
func TestSchedulerInvariants(t *testing.T) {
	const steps = "build, builds: true, attempts: 2; lint, commits: true; quality, send_back: true; " +
		"security, needs: [lint], required: true, send_back: true; sre, needs: [lint], on_failure: continue; " +
		"docs, needs: [quality, security, sre], commits: true; verify, required: true"
	statuses := []checks.Status{checks.Passed, checks.Passed, checks.Passed, checks.Passed, checks.Failed, checks.Blocked}
	gittest.CheckProperty(t, 300, func(t *rapid.T) {
		scheduler, run := newRun(t, "parallel: 2", steps, "")
		definitions := scheduler.workflow.Steps
		var running []int
		for attemptNumber := 0; ; attemptNumber++ {
			original := encodeRun(t, run)
			scheduled, started := scheduler.Schedule(run, Tick{Now: startTime})
			if encodeRun(t, run) != original {
				t.Fatal("Schedule modified its argument")
			}
			running = append(running, started...)
			isCommitting := slices.ContainsFunc(running, func(index int) bool { return definitions[index].Commits })
			if len(running) > 2 || (isCommitting && len(running) > 1) || scheduled.Rounds > 2 {
				t.Fatalf("steps %v run concurrently in round %d", running, scheduled.Rounds)
			}
			if len(running) == 0 {
				assertPassHasCurrentEvidence(t, scheduled)
				return
			}
			position := rapid.IntRange(0, len(running)-1).Draw(t, "position")
			index := running[position]
			running = slices.Delete(running, position, position+1)
			outcome := state.Outcome{Status: rapid.SampledFrom(statuses).Draw(t, "status")}
			if definitions[index].Commits && outcome.Status == checks.Passed && rapid.Bool().Draw(t, "commits") {
				outcome.NewHead = git.ID(fmt.Sprint("commit-", attemptNumber))
			}
			original = encodeRun(t, scheduled)
			run = scheduler.ApplyOutcome(scheduled, index, outcome, startTime)
			if encodeRun(t, scheduled) != original {
				t.Fatal("ApplyOutcome modified its argument")
			}
		}
	})
}

func assertPassHasCurrentEvidence(t *rapid.T, run state.Run) {
	if run.State != state.Passed && run.State != state.DeadLetter {
		t.Fatalf("no step can start, and the run is %s", run.State)
	}
	for _, step := range run.Steps {
		if run.State == state.Passed && step.Required && (step.State != state.Passed || step.Commit != run.Head) {
			t.Fatalf("the run passed at %s, but the required step %s is %s at %s", run.Head, step.Name, step.State, step.Commit)
		}
	}
}
