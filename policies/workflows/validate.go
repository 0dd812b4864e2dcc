package workflows

import (
	"fmt"
	"slices"
	"strings"
)

func (w *Workflow) validate() error {
	if len(w.Steps) == 0 {
		return w.source.Errorf("steps", "a workflow needs a step")
	}
	if w.Parallel < 1 {
		return w.source.Errorf("parallel", "must be at least 1")
	}
	// The steps that the file declares are validated first, because their errors have a line number.
	stepIndexes := make([]int, 0, len(w.Steps))
	for _, isDeclared := range []bool{true, false} {
		for i, step := range w.Steps {
			if (w.keyPaths[step.Name] != "") == isDeclared {
				stepIndexes = append(stepIndexes, i)
			}
		}
	}
	for _, validateStep := range []func(int) error{w.validateStepKeys, w.validateNeeds, w.validateOrder} {
		for _, i := range stepIndexes {
			if err := validateStep(i); err != nil {
				return err
			}
		}
	}
	for i, zone := range w.Zones {
		key := fmt.Sprintf("zones[%d].name", i)
		if w.FindZone(zone.Name) != &w.Zones[i] {
			return w.source.Errorf(key, "two zones have the name %s", zone.Name)
		}
		if !slices.ContainsFunc(w.Steps, func(step Step) bool { return step.Zone == zone.Name }) {
			return w.source.Errorf(key, "no step promotes to the zone %s", zone.Name)
		}
	}
	return nil
}

func (w *Workflow) validateStepKeys(i int) error {
	step := w.Steps[i]
	acceptsRun := step.Type == Command || step.Type == Promotion || step.Do == CI || step.Do == Merge
	for _, rule := range []struct {
		isViolated   bool
		key, message string
	}{
		{step.Type == "", "type", "needs a type: " + strings.Join(step.Type.Values(), ", ")},
		{step.Type == Role && strings.TrimSpace(step.Prompt) == "", "type", "needs a role or a prompt"},
		{step.Type == Command && strings.TrimSpace(step.Run) == "", "type", "needs run"},
		{step.Type == Automatic && step.Do == "", "type", "needs do: " + strings.Join(step.Do.Values(), ", ")},
		{step.Type == Promotion && step.Zone == "", "type", "needs a zone"},
		{step.Do == SignOff && len(step.Sections) == 0, "do", "needs sections"},
		{step.Run != "" && !acceptsRun, "run", "does not accept run, which is for a step of type command"},
		{step.Approval && step.Type != Promotion, "approval", "is not a promotion; a step of type human waits for an approval"},
		{step.Required && step.IsDisabled(), "enabled", "is required, so it cannot be disabled"},
		{(step.Required || step.Approval) && step.OnFailure == Continue, "on_failure", "is required, so a run cannot continue without it"},
		{(step.Type == Human || step.Do == Merge) && !step.When.IsEmpty(), "when", "cannot have a condition"},
		{step.Builds && i != w.BuildIndex(), "builds", "is a second step that builds"},
		{step.Do == Merge && i != w.MergeIndex(), "do", "is a second step that merges"},
	} {
		if rule.isViolated {
			return w.Errorf(step, rule.key, "%s %s", step.Name, rule.message)
		}
	}
	if step.Type != Automatic { // the file has overridden the type of a preset'step step
		w.Steps[i].Do = ""
	}
	if step.Type != Automatic && step.Type != Role {
		w.Steps[i].Prompt = ""
	}
	return nil
}

func (w *Workflow) validateNeeds(i int) error {
	step := w.Steps[i]
	for _, name := range step.Needs {
		j := w.StepIndex(name)
		if j < 0 {
			return w.Errorf(step, "needs", "there is no step %q; the nearest is %q", name, w.findNearestStepName(name))
		}
		if j == i || slices.Contains(w.ListDependencies(j), i) {
			return w.Errorf(step, "needs", "this makes a cycle: %s needs %s, which cannot start before %[1]s", step.Name, name)
		}
	}
	return nil
}

// validateOrder validates the position of step i relative to the build, human and merge steps.
func (w *Workflow) validateOrder(i int) error {
	step := w.Steps[i]
	dependencies := w.ListDependencies(i)
	mergeIndex := w.MergeIndex()
	followsMerge := slices.Contains(dependencies, mergeIndex)
	followsHumanGate := slices.ContainsFunc(dependencies, func(j int) bool { return w.Steps[j].Type == Human })
	switch {
	case i == mergeIndex && !followsHumanGate:
		return w.Errorf(step, "needs", "%s merges, so a step of type human must come before it", step.Name)
	case mergeIndex >= 0 && i != mergeIndex && !followsMerge && !slices.Contains(w.ListDependencies(mergeIndex), i):
		return w.Errorf(step, "needs", "%s would not wait for %s: list it in the needs of a step before the merge",
			w.Steps[mergeIndex].Name, step.Name)
	case step.Type == Promotion && !followsMerge:
		return w.Errorf(step, "needs", "%s promotes, so a merge must come before it", step.Name)
	case followsMerge && (step.Commits || step.SendBack || step.Type == Human):
		return w.Errorf(step, "needs", "%s comes after the merge, where a step cannot commit, send back or be a human gate; "+
			"to run it earlier, list it in the needs of a step before the merge", step.Name)
	case step.SendBack && !slices.Contains(dependencies, w.BuildIndex()):
		return w.Errorf(step, "send_back", "%s sends findings back, so a step with builds: true must come before it", step.Name)
	}
	return nil
}
