package policies

import (
	"errors"
	"slices"
	"strings"
)

// Reviewer is a program that reviews a change.
type Reviewer struct {
	Name         string   `yaml:"name" doc:"The name on its markers."`
	Paths        Globs    `yaml:"paths" doc:"It reviews a change that touches one of these. Default: any change."`
	Run          string   `yaml:"run" doc:"The shell command. It reads a request as JSON, and prints its response as JSON."`
	Preset       Preset   `yaml:"preset" doc:"A coding agent to run, in place of a command."`
	Model        string   `yaml:"model" doc:"The preset's model. Default: the agent's default."`
	Instructions string   `yaml:"instructions" doc:"Additional instructions for the reviewer."`
	Timeout      Duration `yaml:"timeout" doc:"The timeout of one review. Default: 15m."`
}

// Validate implements Validator.
func (r Reviewer) Validate() error {
	hasCommand := strings.TrimSpace(r.Run) != ""
	switch {
	case strings.TrimSpace(r.Name) == "":
		return errors.New("a reviewer needs a name")
	case hasCommand == (r.Preset != ""):
		return errors.New("a reviewer needs either run or preset")
	case hasCommand && r.Model != "":
		return &KeyError{"model", "only a preset takes a model"}
	}
	return nil
}

// Reviewers is ordered from the strictest to the least strict.
type Reviewers []Reviewer

// Validate implements Validator. Names must be unique, since findings and markers identify their reviewer by name.
func (rs Reviewers) Validate() error {
	for i, r := range rs {
		if slices.ContainsFunc(rs[:i], func(other Reviewer) bool { return other.Name == r.Name }) {
			return errors.New("two reviewers have the name " + r.Name)
		}
	}
	return nil
}

// Preset is a coding agent with a built-in command line.
type Preset string

// The presets.
const (
	Claude Preset = "claude"
	Codex  Preset = "codex"
	Gemini Preset = "gemini"
)

// Values implements Enum.
func (Preset) Values() []string { return []string{string(Claude), string(Codex), string(Gemini)} }

// Cost is a cost in US dollars.
type Cost float64

// Validate implements Validator.
func (a Cost) Validate() error {
	if a >= 0 {
		return nil
	}
	return errors.New("must not be negative")
}
