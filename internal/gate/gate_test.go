package gate_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/review"
	"github.com/sentinel-gate/sentinel/internal/rules"
	"github.com/sentinel-gate/sentinel/internal/signing"
	"github.com/sentinel-gate/sentinel/policies"
)

const (
	baseCommit git.ID = "1111111111111111111111111111111111111111"
	headCommit git.ID = "2222222222222222222222222222222222222222"
)

// newInput returns the input for the branch "fix", with no records, under the default policy with one approver.
func newInput(requirement gate.Requirement) gate.Input {
	return gate.Input{
		Rules: &rules.Rules{
			Policy:              policies.Default(),
			DefaultTarget:       "main",
			ImplicitlyProtected: []string{"main"},
			RecordRefs:          []string{policies.DefaultRecordsRef},
			RequiresApproval:    true,
		},
		Subject: review.Subject{
			BranchNames: []string{"fix"}, Target: "main", Base: review.Revision{Commit: baseCommit}, Head: review.Revision{Commit: headCommit},
		},
		Requirement: requirement,
		Status:      review.Status{State: review.StateDraft, MissingApprovals: []string{"1 approval"}},
	}
}

func newEntry(kind review.Kind, subjects ...string) review.Entry {
	return review.Entry{
		Record: review.Record{Kind: kind, Reviewer: "bot", Subjects: subjects},
		ID:     "0123456789abcdef",
		Signer: &signing.Person{Names: []string{"ada@example.com"}},
	}
}

func markStale(entry review.Entry) review.Entry {
	entry.StaleReason = "the content has changed since"
	return entry
}

func addMarker(in *gate.Input) { in.Status.Marker = new(newEntry(review.Marker)) }

func addApproval(in *gate.Input) {
	in.Status.Approvals = []review.Entry{newEntry(review.Approval)}
	in.Status.MissingApprovals = nil
}

func addStaleApproval(in *gate.Input) {
	in.Status.StaleApprovals = []review.Entry{markStale(newEntry(review.Approval))}
}

func removeApprovers(in *gate.Input) {
	in.Rules.RequiresApproval = false
	in.Status.MissingApprovals = nil
}

func addForgeError(in *gate.Input) {
	in.Rules.Policy.Approval.Forge = true
	in.Status.ForgeError = errors.New("status 502")
}

type option = func(*gate.Input)

func withResult(result checks.Result) option {
	return func(in *gate.Input) { in.Results = append(in.Results, result) }
}

func withException(entry review.Entry) option {
	return func(in *gate.Input) { in.Status.Exceptions = append(in.Status.Exceptions, entry) }
}

func withRequired(required policies.ReviewRequirement) option {
	return func(in *gate.Input) { in.Rules.Policy.Review.Required = required }
}

func newFailedResult(name string, execution checks.Status, isFailure bool) checks.Result {
	finding := checks.Finding{ID: "id", Rule: "rule", Blocking: true, Failure: isFailure}
	return checks.Result{Name: name, Status: checks.Failed, Execution: execution, Findings: []checks.Finding{finding}}
}

// formatDecision returns the outcome of verdict, followed by the rules of its blocking findings.
func formatDecision(verdict gate.Verdict) string {
	words := []string{string(verdict.Outcome)}
	for _, result := range verdict.Checks {
		for _, finding := range result.Findings {
			if finding.Blocking {
				words = append(words, finding.Rule)
			}
		}
	}
	return strings.Join(words, " ")
}

func TestEvaluate(t *testing.T) {
	lintFinding := withResult(newFailedResult("lint", "", false))
	incompleteLint := withResult(newFailedResult("lint", checks.Blocked, false))
	testFailure := withResult(newFailedResult("coverage", "", true))
	secret := withResult(newFailedResult("secrets", "", false))
	blockedCheck := withResult(checks.Result{Name: "lint", Status: checks.Blocked, Execution: checks.Blocked})
	waiver := withException(newEntry(review.Waiver, "id"))
	staleWaiver := withException(markStale(newEntry(review.Waiver, "id")))
	gap := withException(newEntry(review.Gap, "lint"))
	exempt := func(in *gate.Input) { in.Rules.Policy.Review.Exempt = policies.Globs{"fix"} }
	empty := func(in *gate.Input) { in.EmptyReason = "nothing new" }
	twoBases := func(in *gate.Input) { in.HasTwoBases = true }
	agent := func(in *gate.Input) { in.AgentEvidence = "An agent wrote it" }
	unsigned := func(in *gate.Input) { in.UnsignedHistory = "other commits" }
	objection := func(in *gate.Input) { in.Status.Objections = []review.Entry{newEntry(review.Objection)} }
	rejection := func(in *gate.Input) { in.Status.Rejection = new(newEntry(review.Marker)) }
	staleMarker := func(in *gate.Input) { in.Status.StaleMarker = new(markStale(newEntry(review.Marker))) }
	noRoundsLeft := func(in *gate.Input) { in.Status.Usage = review.Usage{Rounds: 3, MaxRounds: 3} }
	openThread := func(in *gate.Input) { in.Status.Threads = []review.Thread{{Status: review.ThreadOpen, Blocking: true}} }
	forgeThread := func(in *gate.Input) { in.Status.UnresolvedThreads = []review.Thread{{Author: "@bo"}} }
	noToken := func(in *gate.Input) { in.Status.IsForgeUnconfigured = true }

	const checksOnly, request, push, landing = gate.RequireChecks, gate.RequireForRequest, gate.RequireForPush, gate.RequireForLanding
	tests := []struct {
		name        string
		requirement gate.Requirement
		options     []option
		expected    string
	}{
		{"checks need no review", checksOnly, nil, "passed"},
		{"a finding fails", checksOnly, []option{lintFinding}, "failed rule"},
		{"a blocked check blocks", checksOnly, []option{blockedCheck}, "blocked"},
		{"a failure outranks a blocked check", checksOnly, []option{blockedCheck, secret}, "failed rule"},

		{"a waiver lifts a finding", checksOnly, []option{lintFinding, waiver}, "passed"},
		{"a waiver follows a finding through edits", checksOnly, []option{lintFinding, staleWaiver}, "passed"},
		{"a waiver of another id lifts nothing", checksOnly, []option{lintFinding, withException(newEntry(review.Waiver, "other"))}, "failed rule"},
		{"a waiver does not complete a check", checksOnly, []option{incompleteLint, waiver}, "blocked"},
		{"a waiver lifts a failure on the same content", checksOnly, []option{testFailure, waiver}, "passed"},
		{"a waiver does not lift a later failure", checksOnly, []option{testFailure, staleWaiver}, "failed rule"},
		{"a waiver does not lift a later secret", checksOnly, []option{secret, staleWaiver}, "failed rule"},
		{"a gap lifts a blocked check", checksOnly, []option{blockedCheck, gap}, "passed"},
		{"a gap does not lift a finding", checksOnly, []option{incompleteLint, gap}, "failed rule"},
		{"a gap and a later waiver lift both", checksOnly, []option{incompleteLint, gap, waiver}, "passed"},

		{"a push needs a marker", push, nil, "failed missing-marker"},
		{"a marker suffices for a push", push, []option{addMarker}, "passed"},
		{"an approval replaces a marker", push, []option{addApproval}, "passed"},
		{"a stale marker fails", push, []option{staleMarker}, "failed stale-marker"},
		{"a rejection fails", push, []option{rejection}, "failed changes-requested"},
		{"exhausted rounds need a person", push, []option{rejection, noRoundsLeft}, "failed needs-human"},
		{"a blocking thread fails despite a marker", push, []option{addMarker, openThread}, "failed comment"},
		{"an exempt branch needs no marker", push, []option{exempt}, "passed"},
		{"an empty change needs no marker", push, []option{empty}, "passed"},
		{"required protected spares a push", push, []option{withRequired(policies.RequiredWhenProtected)}, "passed"},
		{"a stale approval fails without required reviews", push, []option{withRequired(policies.RequiredNever), addStaleApproval}, "failed changed-after-approval"},
		{"a stale approval fails despite a marker", push, []option{addMarker, addStaleApproval}, "failed changed-after-approval"},
		{"a request withdraws a stale approval", request, []option{addMarker, addStaleApproval}, "passed"},
		{"two merge bases fail despite a marker", push, []option{addMarker, twoBases}, "failed two-merge-bases"},
		{"a forge error blocks a push", push, []option{addMarker, addForgeError}, "blocked"},
		{"a missing token does not block a push", push, []option{addMarker, addForgeError, noToken}, "passed"},

		{"a landing needs an approval", landing, []option{addMarker}, "failed missing-approval"},
		{"an approval lands", landing, []option{addApproval}, "passed"},
		{"an exempt branch needs both to land", landing, []option{exempt}, "failed missing-marker missing-approval"},
		{"an objection blocks a landing", landing, []option{addApproval, objection}, "failed changes-requested"},
		{"a forge thread blocks a landing", landing, []option{addApproval, forgeThread}, "failed unresolved-thread"},
		{"unsigned commits do not land", landing, []option{addApproval, unsigned}, "failed unsigned-history"},
		{"a forge error blocks a landing", landing, []option{addApproval, addForgeError, noToken}, "blocked"},
		{"without approvers a marker lands", landing, []option{removeApprovers, addMarker}, "passed"},
		{"without approvers an agent does not land", landing, []option{removeApprovers, addMarker, agent}, "failed agent-authored"},
		{"an approved agent lands", landing, []option{removeApprovers, addApproval, agent}, "passed"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			input := newInput(test.requirement)
			for _, apply := range test.options {
				apply(&input)
			}
			if actual := formatDecision(gate.Evaluate(input)); actual != test.expected {
				t.Errorf("got %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestEvaluateDoesNotModifyItsInput(t *testing.T) {
	input := newInput(gate.RequireChecks)
	withResult(newFailedResult("lint", "", false))(&input)
	withException(newEntry(review.Waiver, "id"))(&input)
	gate.Evaluate(input)
	if result := input.Results[0]; result.Status != checks.Failed || !result.Findings[0].Blocking {
		t.Errorf("the waiver was applied to the input: %+v", result)
	}
}

func TestWaiverOfOneRangeCoversFindingsButNotFailures(t *testing.T) {
	for isFailure, expected := range map[bool]string{false: "passed", true: "failed rule"} {
		part := newInput(gate.RequireRecords)
		addApproval(&part)
		withException(newEntry(review.Waiver, "id"))(&part)
		entire := newInput(gate.RequireForLanding)
		withResult(newFailedResult("lint", "", isFailure))(&entire)
		admission := gate.CombineAdmissions("main", gate.EvaluateAdmission(entire), []gate.Admission{gate.EvaluateAdmission(part)})
		if actual := formatDecision(gate.EvaluateLanding(entire, admission)); actual != expected {
			t.Errorf("Failure=%t: got %q, expected %q", isFailure, actual, expected)
		}
	}
}

func TestExplainUnapproved(t *testing.T) {
	lateApproval := func(in *gate.Input) { in.Status.LateApprovals = []review.Entry{newEntry(review.Approval)} }
	tests := []struct {
		option   option
		expected string
	}{
		{addApproval, ""},
		{addMarker, "no approval covers it"},
		{lateApproval, "approved only after it had landed, by ada@example.com"},
		{removeApprovers, "no approver was listed yet"},
	}
	for _, test := range tests {
		input := newInput(gate.RequireRecords)
		test.option(&input)
		if actual := gate.ExplainUnapproved(input.Rules, gate.EvaluateAdmission(input)); actual != test.expected {
			t.Errorf("got %q, expected %q", actual, test.expected)
		}
	}
}

func TestRefRules(t *testing.T) {
	newUpdate := func(ref string) git.RefUpdate { return git.RefUpdate{Ref: ref, New: headCommit} }
	mainUpdate := newUpdate("refs/heads/main")
	tests := []struct {
		name             string
		input            gate.RefInput
		expectedKind     gate.RefKind
		expectedDecision string
	}{
		{"records", gate.RefInput{Update: newUpdate(policies.DefaultRecordsRef), IsFirstPush: true}, gate.RecordsRef, "passed"},
		{"baseline", gate.RefInput{Update: mainUpdate, IsFirstPush: true, IsBaseline: true}, gate.BaselineRef, "passed"},
		{"other branch of a first push", gate.RefInput{Update: newUpdate("refs/heads/fix"), IsFirstPush: true}, gate.OtherRef, "passed"},
		{"protected branch", gate.RefInput{Update: mainUpdate}, gate.ProtectedRef, "passed"},
		{"deployment", gate.RefInput{Update: mainUpdate, IsDeployment: true}, gate.DeployedRef, "passed"},
		{"branch", gate.RefInput{Update: newUpdate("refs/heads/fix")}, gate.BranchRef, "passed"},
		{"Gerrit change", gate.RefInput{Update: newUpdate("refs/for/main")}, gate.ReviewRef, "passed"},
		{"tag", gate.RefInput{Update: newUpdate("refs/tags/main")}, gate.OtherRef, "passed"},
		{"deleted branch", gate.RefInput{Update: git.RefUpdate{Ref: "refs/heads/fix"}}, gate.OtherRef, "passed"},
		{"deleted protected branch", gate.RefInput{Update: git.RefUpdate{Ref: "refs/heads/main"}}, gate.ProtectedRef, "failed protected-branch"},
		{"unlanded release", gate.RefInput{Update: newUpdate("refs/tags/v1.0.0"), IsUnlandedRelease: true}, gate.OtherRef, "failed unlanded-release-tag"},
		{"new default branch", gate.RefInput{Update: mainUpdate, ReplacedDefault: "trunk"}, gate.ProtectedRef, "failed default-branch"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			test.input.Rules = newInput(gate.RequireForPush).Rules
			if kind := gate.ClassifyRef(test.input); kind != test.expectedKind {
				t.Errorf("got kind %d, expected %d", kind, test.expectedKind)
			}
			if decision := formatDecision(gate.EvaluateRef(test.input)); decision != test.expectedDecision {
				t.Errorf("got %q, expected %q", decision, test.expectedDecision)
			}
		})
	}
}
