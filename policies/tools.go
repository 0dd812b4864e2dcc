package policies

import (
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/policies/tools"
)

// Tools overrides the detection of linters, formatters and test tools.
type Tools struct {
	Required []ToolName `yaml:"required" doc:"Tools that block a change if they are not installed. One that is only detected is reported as unchecked."`
	Disabled []ToolName `yaml:"disabled" doc:"Tools that do not run, although the repository is configured for them."`
}

// IsRequired reports whether tools.required lists name.
func (t Tools) IsRequired(name string) bool { return slices.Contains(t.Required, ToolName(name)) }

// IsDisabled reports whether tools.disabled lists name.
func (t Tools) IsDisabled(name string) bool { return slices.Contains(t.Disabled, ToolName(name)) }

// Validate implements Validator.
func (t Tools) Validate() error {
	for _, name := range t.Disabled {
		if t.IsRequired(string(name)) {
			return &KeyError{"disabled", fmt.Sprintf("%s is also listed under required", name)}
		}
	}
	return nil
}

// ToolName is the name of a tool definition with a lint or a test section.
type ToolName string

// Validate implements Validator.
func (n ToolName) Validate() error {
	if spec := tools.Lookup(string(n)); spec != nil && (spec.Lint != nil || spec.Test != nil) {
		return nil
	}
	var names []string
	for _, spec := range slices.Concat(tools.ListWithSection("lint"), tools.ListWithSection("test")) {
		names = append(names, spec.Name)
	}
	return fmt.Errorf("there is no tool %q; the nearest is %q", n, FindNearestWord(string(n), names))
}
