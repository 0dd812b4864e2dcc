package workflows

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/policies"
)

// Dir is the directory of a repository's workflow files.
const Dir = ".sentinel/workflows"

const maxSteps = 200

//go:embed presets roles
var builtinFiles embed.FS

// overridableKeys are the keys that a workflow may set on a required step of its preset.
var overridableKeys = []string{
	"needs", "instructions", "attempts", "timeout", "wait", "escalate_after", "group", "run", "ignore_jobs", "checklist",
}

func listBuiltinNames(directory string) []string {
	entries, _ := builtinFiles.ReadDir(directory) // reading an embedded directory cannot fail
	var names []string
	for _, entry := range entries {
		names = append(names, trimExtension(entry.Name()))
	}
	return names
}

func trimExtension(fileName string) string { return strings.TrimSuffix(fileName, path.Ext(fileName)) }

// Load returns the named workflow from targetFiles or, if there is no such file, the preset with that name.
func Load(targetFiles git.Files, name string) (*Workflow, error) {
	if Name(name).Validate() == nil {
		for _, filePath := range []string{Dir + "/" + name + ".yml", Dir + "/" + name + ".yaml"} {
			data, err := targetFiles.Read(filePath)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				return nil, err
			}
			return Parse(filePath, data)
		}
	}
	if presets := listBuiltinNames("presets"); !slices.Contains(presets, name) {
		return nil, problem.Usagef("there is no workflow %q: the presets are %s, and the target branch has no such file in %s",
			name, strings.Join(presets, " and "), Dir)
	}
	return loadPreset(name)
}

func loadPreset(name string) (*Workflow, error) {
	filePath := "presets/" + name + ".yml"
	data, err := builtinFiles.ReadFile(filePath)
	if err != nil {
		return nil, err
	}
	return Parse(filePath, data)
}

// Parse decodes data, applies the preset and the defaults, and validates the result. Errors refer to filePath.
func Parse(filePath string, data []byte) (*Workflow, error) {
	var declared Workflow
	source, err := policies.Decode(filePath, data, &declared)
	if err != nil {
		return nil, err
	}
	workflow := &Workflow{Parallel: 3, SendBacks: 2}
	if declared.Extends != "" {
		if presets := listBuiltinNames("presets"); !slices.Contains(presets, declared.Extends) {
			return nil, source.Errorf("extends", "%q is not one of %s", declared.Extends, strings.Join(presets, ", "))
		}
		workflow, err = loadPreset(declared.Extends)
		if err != nil {
			return nil, err
		}
	}
	if len(declared.Steps) > maxSteps {
		return nil, source.Errorf("steps", "there are more than the limit of %d", maxSteps)
	}
	inheritedSteps := workflow.Steps
	overlayKeys(workflow, declared, source, "")
	workflow.Name = trimExtension(path.Base(filePath))
	workflow.Steps = inheritedSteps
	workflow.source = source
	workflow.keyPaths = map[Name]string{}
	for i, step := range declared.Steps {
		if err := workflow.addStep(step, fmt.Sprintf("steps[%d]", i)); err != nil {
			return nil, err
		}
	}
	if err := workflow.validate(); err != nil {
		return nil, err
	}
	return workflow, nil
}

// overlayKeys copies to base each field of declared whose key, after prefix, occurs in source. It returns those keys.
func overlayKeys[T any](base *T, declared T, source policies.Source, prefix string) []string {
	var keys []string
	for field, value := range reflect.ValueOf(declared).Fields() {
		if key := field.Tag.Get("yaml"); source.Lines[prefix+key] > 0 {
			reflect.ValueOf(base).Elem().FieldByIndex(field.Index).Set(value)
			keys = append(keys, key)
		}
	}
	return keys
}

// Errorf returns an error located at the given key of step or, if the file does not set it, at the nearest enclosing key.
func (w *Workflow) Errorf(step Step, key, format string, args ...any) error {
	keyPath := cmp.Or(w.keyPaths[step.Name], "steps")
	if w.source.Lines[keyPath+"."+key] > 0 {
		keyPath += "." + key
	}
	return w.source.Errorf(keyPath, format, args...)
}

// addStep appends declared, or overlays it on the preset's step with the same name.
func (w *Workflow) addStep(declared Step, keyPath string) error {
	if declared.Name == "" {
		return w.source.Errorf(keyPath, "a step needs a name")
	}
	if w.keyPaths[declared.Name] != "" {
		return w.source.Errorf(keyPath, "two steps have the name %s", declared.Name)
	}
	w.keyPaths[declared.Name] = keyPath
	index := w.StepIndex(declared.Name)
	if index < 0 {
		if declared.Type == "" && w.Extends != "" {
			return w.Errorf(declared, "name", "%s has no step %q, and a new one needs a type; the nearest is %q",
				w.Extends, declared.Name, w.findNearestStepName(declared.Name))
		}
		index = len(w.Steps)
		w.Steps = append(w.Steps, Step{})
		if index > 0 {
			w.Steps[index].Needs = []Name{w.Steps[index-1].Name}
		}
	}
	step := &w.Steps[index]
	isRequiredByPreset := step.Required
	declaredKeys := overlayKeys(step, declared, w.source, keyPath+".")
	for _, key := range declaredKeys {
		if isRequiredByPreset && key != "name" && !slices.Contains(overridableKeys, key) {
			return w.Errorf(*step, key, "%s is required, so it cannot be disabled or replaced; it accepts only %s",
				step.Name, strings.Join(overridableKeys, ", "))
		}
	}
	if slices.Contains(declaredKeys, "role") && declared.Prompt == "" {
		prompt, err := builtinFiles.ReadFile("roles/" + step.Role + ".md")
		if err != nil {
			nearestRole := policies.FindNearestWord(step.Role, listBuiltinNames("roles"))
			return w.Errorf(*step, "role", "there is no role %q; the nearest is %q", step.Role, nearestRole)
		}
		step.Prompt = string(prompt)
	}
	step.applyDefaults()
	return nil
}

func (s *Step) applyDefaults() {
	s.Commits = s.Commits || s.Builds || s.Do == Update
	if s.Tools == "" && s.Commits {
		s.Tools = Editing
	}
	s.Required = s.Required || s.Type == Human || s.Do == Merge
	s.Attempts = max(s.Attempts, 1)
	s.Timeout = cmp.Or(s.Timeout, policies.Duration(time.Hour))
	s.OnFailure = cmp.Or(s.OnFailure, DeadLetter)
}

func (w *Workflow) findNearestStepName(name Name) string {
	var stepNames []string
	for _, step := range w.Steps {
		stepNames = append(stepNames, string(step.Name))
	}
	return policies.FindNearestWord(string(name), stepNames)
}
