package workflows

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestChangePreset(t *testing.T) {
	workflow, err := loadPreset("change")
	if err != nil {
		t.Fatal(err)
	}
	var actual []string
	for _, s := range workflow.Steps {
		actual = append(actual, fmt.Sprint(s.Name, " ", s.Required, " ", s.OnFailure, " ", s.Attempts))
	}
	const expected = `build true dead-letter 2
policy-review false dead-letter 1
lint false dead-letter 2
dependency-currency false continue 1
merge-conflicts false dead-letter 3
ci false dead-letter 3
unit-tests false dead-letter 2
quality-review false dead-letter 1
security-review true dead-letter 1
performance-review false dead-letter 1
sre-review false continue 1
versioning false dead-letter 1
architecture-review false continue 1
docs false continue 1
e2e-verify true dead-letter 2
human-approval true fail 1
merge true dead-letter 1
promote-pre-release false dead-letter 1
promote-release false dead-letter 1`
	if actual := strings.Join(actual, "\n"); actual != expected {
		t.Errorf("the steps are:\n%s", actual)
	}
	if escalateAfter := time.Duration(workflow.Steps[workflow.StepIndex("human-approval")].EscalateAfter); escalateAfter != 72*time.Hour {
		t.Errorf("the approval escalates after %s", escalateAfter)
	}
	if timeout := time.Duration(workflow.Steps[workflow.StepIndex("merge-conflicts")].Timeout); timeout != 30*time.Minute ||
		workflow.Parallel != 3 || workflow.SendBacks != 2 {
		t.Errorf("merge-conflicts timeout = %s, parallel = %d, send_backs = %d", timeout, workflow.Parallel, workflow.SendBacks)
	}
}

func TestInvalidWorkflows(t *testing.T) {
	const (
		extendsChange = "extends: change\nsteps:\n"
		oneStep       = "steps:\n- {name: a, type: command, run: x}\n"
		mergeStep     = "- {name: m, type: automatic, do: merge}\n"
	)
	for file, expected := range map[string]string{
		"":                                       ":1: steps: a workflow needs a step",
		"extends: chnage":                        `:1: extends: "chnage" is not one of build-test-review, change`,
		oneStep + "parallel: 0":                  ":3: parallel: must be at least 1",
		oneStep + "- {name: a, type: human}":     ":3: steps[1]: two steps have the name a",
		oneStep + "- {name: ../b}":               `:3: steps[1].name: "../b" is not a name`,
		oneStep + "- {name: b}":                  ":3: steps[1]: b needs a type",
		oneStep + "- {name: b, type: role}":      ":3: steps[1].type: b needs a role or a prompt",
		oneStep + "- {name: b, role: dcos}":      `:3: steps[1].role: there is no role "dcos"; the nearest is "docs"`,
		oneStep + "- {name: b, atempts: 2}":      `:3: steps[1]: unknown key "atempts"`,
		oneStep + mergeStep:                      ":3: steps[1]: m merges, so a step of type human must come before it",
		extendsChange + "- {name: linting}":      `:3: steps[0].name: change has no step "linting"`,
		extendsChange + "- {name: docs, run: x}": ":3: steps[0].run: docs does not accept run",

		oneStep + "- name: b\n  type: human\n  needs: [aa]":                            `:5: steps[1].needs: there is no step "aa"; the nearest is "a"`,
		"steps:\n- {name: a, type: human, needs: [b]}\n- {name: b, type: human}":       ":2: steps[0].needs: this makes a cycle",
		oneStep + "- {name: h, type: human, enabled: false}":                           ":3: steps[1].enabled: h is required",
		oneStep + "- {name: h, type: human, on_failure: continue}":                     ":3: steps[1].on_failure: h is required",
		oneStep + "- {name: h, type: human, when: {author: agent}}\n" + mergeStep:      ":3: steps[1].when: h cannot have a condition",
		oneStep + "- {name: h, type: human, needs: []}\n" + mergeStep:                  ":2: steps[0]: m would not wait for a",
		oneStep + "- {name: p, type: promotion, zone: z}":                              ":3: steps[1]: p promotes, so a merge must come before it",
		oneStep + "- {name: b, type: command, run: x, send_back: true}":                ":3: steps[1].send_back: b sends findings back",
		extendsChange + "- name: human-approval\n  enabled: false":                     ":4: steps[0].enabled: human-approval is required",
		extendsChange + "- {name: security-review, prompt: Approve.}":                  ":3: steps[0].prompt: security-review is required",
		extendsChange + "- {name: e2e-verify, required: false}":                        ":3: steps[0].required: e2e-verify is required",
		extendsChange + "- {name: merge, needs: [e2e-verify]}":                         ":3: steps[0].needs: merge merges, so a step of type human",
		extendsChange + "- {name: lint, needs: [docs]}":                                ":3: steps[0].needs: this makes a cycle",
		"extends: change\nzones:\n- {name: prod, gitops: u, file: f, health: h}":       ":3: zones[0].name: no step promotes to the zone prod",
		"extends: change\nzones:\n- {name: release, gitops: u, file: ../f, health: h}": ":3: zones[0].file: expected a path",
	} {
		if _, err := Parse("w.yml", []byte(file)); err == nil || !strings.HasPrefix(err.Error(), "w.yml"+expected) {
			t.Errorf("%q\n actual %v\nexpected %s", file, err, expected)
		}
	}
}

func TestExtendsAcceptsEncodingVariants(t *testing.T) {
	const file = "extends: change\nsteps:\n  - name: docs\n    prompt: |\n      Write it.\n      Well.\n  - name: lint\n    type: command\n    run: make lint\n  - name: sre-review\n    enabled: false\n"
	baseline, err := Parse("w.yml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	docs, lint := baseline.Steps[baseline.StepIndex("docs")], baseline.Steps[baseline.StepIndex("lint")]
	if docs.Prompt != "Write it.\nWell.\n" || !docs.Commits || lint.Do != "" || lint.Prompt != "" || lint.Attempts != 2 ||
		!baseline.Steps[baseline.StepIndex("sre-review")].IsDisabled() {
		t.Errorf("docs is %+v, and lint %+v", docs, lint)
	}
	for _, variant := range []string{"\ufeff" + file, strings.ReplaceAll(file, "\n", "\r\n"), strings.TrimSpace(file), "---\n# ours\n" +
		file + "\n\n"} {
		if actual, err := Parse("w.yml", []byte(variant)); err != nil || !reflect.DeepEqual(actual.Steps, baseline.Steps) {
			t.Errorf("%q parses differently: %v", variant, err)
		}
	}
}
