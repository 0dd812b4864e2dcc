// Package workflows parses and validates workflow files, and embeds the presets and the role prompts.
// docs/workflows.md documents every key.
package workflows

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"

	"github.com/sentinel-gate/sentinel/policies"
)

// Workflow is a directed acyclic graph of steps, with the limits that apply to a run.
type Workflow struct {
	Name string `yaml:"-"`

	Extends       string         `yaml:"extends"`
	Shared        bool           `yaml:"shared"`
	Parallel      policies.Count `yaml:"parallel"`
	SendBacks     policies.Count `yaml:"send_backs"`
	StopOnRepeat  bool           `yaml:"stop_on_repeat"`
	CriticalPaths policies.Globs `yaml:"critical_paths"`
	Zones         []Zone         `yaml:"zones"`
	Steps         []Step         `yaml:"steps"`

	source   policies.Source
	keyPaths map[Name]string // the YAML key path of each step that the file defines or overrides
}

// Step is the definition of a workflow step.
type Step struct {
	Name     Name       `yaml:"name"`
	Type     Type       `yaml:"type"`
	Needs    []Name     `yaml:"needs"`
	Required bool       `yaml:"required"`
	Enabled  *bool      `yaml:"enabled"`
	When     Conditions `yaml:"when"`

	Do           Operation `yaml:"do"`
	Checks       []string  `yaml:"checks"`
	Sections     []string  `yaml:"sections"`
	Run          string    `yaml:"run"`
	IgnoreJobs   []string  `yaml:"ignore_jobs"`
	Role         string    `yaml:"role"`
	Prompt       string    `yaml:"prompt"`
	Instructions string    `yaml:"instructions"`
	Tools        Tools     `yaml:"tools"`
	Commits      bool      `yaml:"commits"`
	Builds       bool      `yaml:"builds"`
	Group        string    `yaml:"group"`
	Zone         Name      `yaml:"zone"`
	Approval     bool      `yaml:"approval"`

	Attempts      policies.Count    `yaml:"attempts"`
	Timeout       policies.Duration `yaml:"timeout"`
	Wait          policies.Duration `yaml:"wait"`
	EscalateAfter policies.Duration `yaml:"escalate_after"`
	OnFailure     OnFailure         `yaml:"on_failure"`
	SendBack      bool              `yaml:"send_back"`
	Deferrable    bool              `yaml:"deferrable"`
	StopOn        []string          `yaml:"stop_on"`
	StopPaths     policies.Globs    `yaml:"stop_paths"`
	Checklist     string            `yaml:"checklist"`
}

// IsDisabled reports whether the step sets enabled to false.
func (s Step) IsDisabled() bool { return s.Enabled != nil && !*s.Enabled }

// Conditions contains the conditions of a step, which is skipped unless all are true.
type Conditions struct {
	Author Author         `yaml:"author"`
	Paths  policies.Globs `yaml:"paths"`
	Zones  bool           `yaml:"zones"`
}

// IsEmpty reports whether no condition is set.
func (c Conditions) IsEmpty() bool { return c.Author == "" && len(c.Paths) == 0 && !c.Zones }

// Zone is a deployment environment whose version is set in a gitops repository.
type Zone struct {
	Name    Name   `yaml:"name"`
	Gitops  string `yaml:"gitops"`
	Branch  string `yaml:"branch"`
	File    string `yaml:"file"`
	Pattern string `yaml:"pattern"`
	Image   string `yaml:"image"`
	Health  string `yaml:"health"`
}

// Validate implements policies.Validator.
func (z Zone) Validate() error {
	if z.Name == "" || z.Gitops == "" || z.File == "" || z.Health == "" {
		return errors.New("a zone needs name, gitops, file and health")
	}
	if !fs.ValidPath(z.File) || !regexp.MustCompile(`^[^"\\\pC]+$`).MatchString(z.File) {
		return &policies.KeyError{Key: "file", Reason: "expected a path from the repository's root, such as zones/prod.yml"}
	}
	pattern, err := regexp.Compile(z.Pattern)
	if err != nil {
		return &policies.KeyError{Key: "pattern", Reason: err.Error()}
	}
	if z.Pattern != "" && pattern.NumSubexp() != 1 {
		return &policies.KeyError{Key: "pattern", Reason: `it needs one group, as in 'tag: (\S+)'`}
	}
	return nil
}

// Name identifies a workflow, step, zone or run. It is safe in a ref, a path and a command.
type Name string

// Validate implements policies.Validator.
func (n Name) Validate() error {
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,63}$`).MatchString(string(n)) {
		return fmt.Errorf("%q is not a name of up to 64 lower-case letters, digits, - and _", string(n))
	}
	return nil
}

// Type selects the executor of a step.
type Type string

// The step types.
const (
	Role      Type = "role"
	Command   Type = "command"
	Human     Type = "human"
	Automatic Type = "automatic"
	Promotion Type = "promotion"
)

// Values implements policies.Enum.
func (Type) Values() []string { return toStrings(Role, Command, Human, Automatic, Promotion) }

// Operation is the built-in action of an automatic step.
type Operation string

// The operations.
const (
	SignOff  Operation = "sign-off"
	Check    Operation = "check"
	Lint     Operation = "lint"
	Outdated Operation = "outdated"
	Update   Operation = "update"
	CI       Operation = "ci"
	Review   Operation = "review"
	Version  Operation = "version"
	Merge    Operation = "merge"
	Close    Operation = "close"
)

// Values implements policies.Enum.
func (Operation) Values() []string {
	return toStrings(SignOff, Check, Lint, Outdated, Update, CI, Review, Version, Merge, Close)
}

// OnFailure is the transition after the last failed attempt of a step.
type OnFailure string

// The values of on_failure.
const (
	DeadLetter OnFailure = "dead-letter"
	Continue   OnFailure = "continue"
	Fail       OnFailure = "fail"
)

// Values implements policies.Enum.
func (OnFailure) Values() []string { return toStrings(DeadLetter, Continue, Fail) }

// Author is the kind of author of a change.
type Author string

// The kinds of author.
const (
	Agent  Author = "agent"
	Person Author = "person"
)

// Values implements policies.Enum.
func (Author) Values() []string { return toStrings(Agent, Person) }

// Tools is the level of access that an agent has to its checkout.
type Tools string

// The access levels.
const (
	ReadOnly Tools = "read-only"
	Running  Tools = "running"
	Editing  Tools = "editing"
)

// Values implements policies.Enum.
func (Tools) Values() []string { return toStrings(ReadOnly, Running, Editing) }

func toStrings[S ~string](values ...S) []string {
	result := make([]string, len(values))
	for i, value := range values {
		result[i] = string(value)
	}
	return result
}

// StepIndex returns the index of the named step, or -1.
func (w *Workflow) StepIndex(name Name) int {
	return slices.IndexFunc(w.Steps, func(step Step) bool { return step.Name == name })
}

// BuildIndex returns the index of the step that has builds set, or -1.
func (w *Workflow) BuildIndex() int {
	return slices.IndexFunc(w.Steps, func(step Step) bool { return step.Builds })
}

// MergeIndex returns the index of the merge step, or -1.
func (w *Workflow) MergeIndex() int {
	return slices.IndexFunc(w.Steps, func(step Step) bool { return step.Do == Merge })
}

// ListDependencies returns the indexes of the direct and transitive dependencies of the step at stepIndex.
func (w *Workflow) ListDependencies(stepIndex int) []int {
	var dependencies []int
	visited := make([]bool, len(w.Steps))
	for queue := []int{stepIndex}; len(queue) > 0; queue = queue[1:] {
		for _, name := range w.Steps[queue[0]].Needs {
			if index := w.StepIndex(name); index >= 0 && !visited[index] {
				visited[index] = true
				dependencies = append(dependencies, index)
				queue = append(queue, index)
			}
		}
	}
	return dependencies
}

// FindZone returns the named zone, or nil.
func (w *Workflow) FindZone(name Name) *Zone {
	index := slices.IndexFunc(w.Zones, func(zone Zone) bool { return zone.Name == name })
	if index < 0 {
		return nil
	}
	return &w.Zones[index]
}
