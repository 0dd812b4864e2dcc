package rules

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/policies"
)

// Origin is the source of a setting's value.
type Origin string

// The values of Origin.
const (
	OriginDefault Origin = "default"
	OriginFile    Origin = "file"
	OriginForced  Origin = "forced" // overrides the policy file
)

// Setting is an effective policy value with its source.
type Setting struct {
	policies.Value
	Origin Origin `json:"origin"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	// Revision is the branch or commit that holds File. It is empty for the change's own policy.
	Revision       string `json:"from,omitempty"`
	OverrideReason string `json:"reason,omitempty"`
}

// ListSettings returns every key of the effective policy.
func (r *Rules) ListSettings() []Setting {
	var settings []Setting
	for _, value := range r.Policy.Values() {
		setting := Setting{Value: r.resolveValue(value), Origin: OriginDefault, OverrideReason: r.overrideReason(value.Key)}
		source, revision := r.findSource(value.Key)
		if setting.OverrideReason != "" {
			setting.Origin = OriginForced
		} else if line := source.Lines[value.Key]; line > 0 {
			setting.Origin = OriginFile
			setting.File = source.File
			setting.Line = line
			setting.Revision = revision
		}
		settings = append(settings, setting)
	}
	return settings
}

// findSource returns the policy file that sets key, and the revision that holds the file.
func (r *Rules) findSource(key string) (policies.Source, string) {
	defaults := r.defaultBranchFiles
	switch {
	case (key == "target" || key == "protected") && defaults.policy != nil:
		return defaults.policy.Source, defaults.origin
	case key == "protected":
		return policies.Source{}, ""
	case r.IsBootstrap:
		return r.Policy.Source, ""
	}
	return r.Policy.Source, r.policyOrigin
}

// resolveValue replaces the keys target and protected, which the default branch's policy sets.
func (r *Rules) resolveValue(value policies.Value) policies.Value {
	switch { // marshalling strings cannot fail
	case value.Key == "target":
		value.Value, _ = json.Marshal(r.DefaultTarget)
	case value.Key == "protected" && r.ProtectedPatterns != nil:
		value.Value, _ = json.Marshal(r.ProtectedPatterns)
	case value.Key == "protected":
		branches := slices.DeleteFunc(slices.Clone(r.ImplicitlyProtected), func(branch string) bool { return branch == "" })
		value.Value, _ = json.Marshal(slices.Compact(branches))
	}
	return value
}

// overrideReason returns why the effective value of key is not the policy file's, or "" if it is.
func (r *Rules) overrideReason(key string) string {
	listKey, _, _ := strings.Cut(key, "[")
	switch {
	case !r.RequiresApproval && (key == "approval.count" || key == "approval.allow_author"):
		return "the target lists no approver"
	case slices.Contains(r.overriddenKeys, listKey):
		return "the target has no policy"
	}
	return ""
}
