package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The part of SARIF 2.1.0 that Sentinel reads.
type (
	sarifRun struct {
		Tool struct {
			Driver     sarifComponent
			Extensions []sarifComponent
		}
		Invocations []struct {
			ExecutionSuccessful *bool
		}
		OriginalURIBaseIDs map[string]sarifArtifact
		Artifacts          []struct{ Location sarifArtifact }
		Results            *[]sarifResult // nil when the tool stopped before its analysis
	}
	sarifComponent struct {
		Name, GUID string
		Rules      []sarifRule
	}
	sarifRule struct {
		ID                   string
		DefaultConfiguration struct{ Level string }
		MessageStrings       map[string]struct{ Text string }
	}
	sarifArtifact struct {
		URI, URIBaseID string
		Index          *int
	}
	sarifResult struct {
		RuleID, Level, Kind, BaselineState string
		RuleIndex                          *int
		Rule                               struct {
			ID            string
			Index         *int
			ToolComponent *struct {
				Name, GUID string
				Index      *int
			}
		}
		Message struct {
			Text, ID  string
			Arguments []string
		}
		Suppressions []struct{ Status string }
		Locations    []struct {
			PhysicalLocation struct {
				ArtifactLocation sarifArtifact
				Region           struct{ StartLine int }
			}
		}
	}
)

// ParseSARIF parses one or more consecutive SARIF logs. It omits suppressed results.
func ParseSARIF(output string) ([]Diagnostic, error) {
	report, err := skipPreamble(output, "{")
	if err != nil {
		return nil, err
	}
	var diagnostics []Diagnostic
	for strings.HasPrefix(report, "{") {
		var log struct{ Runs *[]sarifRun }
		decoder := json.NewDecoder(strings.NewReader(report))
		if err := decoder.Decode(&log); err != nil {
			return nil, err
		}
		if log.Runs == nil {
			return nil, errors.New("the log has no runs")
		}
		for _, run := range *log.Runs {
			runDiagnostics, err := run.listDiagnostics()
			if err != nil {
				return nil, err
			}
			diagnostics = append(diagnostics, runDiagnostics...)
		}
		report, _ = skipPreamble(report[decoder.InputOffset():], "{") // empty after the last log
	}
	return diagnostics, nil
}

func (run sarifRun) listDiagnostics() ([]Diagnostic, error) {
	if run.Results == nil {
		return nil, errors.New("a run has no results")
	}
	rules := map[string]sarifRule{}
	for _, component := range append(slices.Clone(run.Tool.Extensions), run.Tool.Driver) { // the driver's rule replaces one with its id
		for _, rule := range component.Rules {
			rules[rule.ID] = rule
		}
	}
	var diagnostics []Diagnostic
	for _, result := range *run.Results {
		if !result.isActive() {
			continue
		}
		rule := run.findRule(result, rules)
		diagnostic := Diagnostic{
			Rule:      cmp.Or(result.RuleID, result.Rule.ID, rule.ID),
			Message:   cmp.Or(result.Message.Text, rule.MessageStrings[result.Message.ID].Text),
			IsWarning: cmp.Or(result.Level, rule.DefaultConfiguration.Level) != "error",
		}
		for i, argument := range result.Message.Arguments {
			diagnostic.Message = strings.ReplaceAll(diagnostic.Message, fmt.Sprintf("{%d}", i), argument)
		}
		if len(result.Locations) > 0 {
			location := result.Locations[0].PhysicalLocation
			diagnostic.Path = run.resolveURI(location.ArtifactLocation)
			diagnostic.Line = location.Region.StartLine
		}
		diagnostics = append(diagnostics, diagnostic)
	}
	for _, invocation := range run.Invocations {
		if invocation.ExecutionSuccessful != nil && !*invocation.ExecutionSuccessful {
			return nil, errors.New("an invocation has executionSuccessful set to false")
		}
	}
	return diagnostics, nil
}

// findRule returns the rule of result from the component that it refers to, or else from rulesByID.
func (run sarifRun) findRule(result sarifResult, rulesByID map[string]sarifRule) sarifRule {
	component := run.Tool.Driver
	if reference := result.Rule.ToolComponent; reference != nil {
		index := slices.IndexFunc(run.Tool.Extensions, func(extension sarifComponent) bool {
			return (reference.GUID != "" && extension.GUID == reference.GUID) || (reference.Name != "" && extension.Name == reference.Name)
		})
		if reference.Index != nil || index >= 0 {
			component = getElement(run.Tool.Extensions, cmp.Or(reference.Index, &index))
		}
	}
	id := cmp.Or(result.RuleID, result.Rule.ID)
	if rule := getElement(component.Rules, cmp.Or(result.Rule.Index, result.RuleIndex)); rule.ID != "" && strings.HasPrefix(cmp.Or(id, rule.ID), rule.ID) {
		return rule
	}
	if index := slices.IndexFunc(component.Rules, func(rule sarifRule) bool { return rule.ID == id }); index >= 0 {
		return component.Rules[index]
	}
	return rulesByID[id]
}

// isActive reports whether r is a violation that is neither suppressed nor absent.
func (r sarifResult) isActive() bool {
	suppressed := len(r.Suppressions) > 0
	for _, suppression := range r.Suppressions {
		suppressed = suppressed && cmp.Or(suppression.Status, "accepted") == "accepted"
	}
	return !suppressed && r.BaselineState != "absent" && !slices.Contains([]string{"pass", "notApplicable", "informational"}, r.Kind)
}

// resolveURI returns the path or file: URI of artifact, after following its index and its uriBaseId chain.
func (run sarifRun) resolveURI(artifact sarifArtifact) string {
	if artifact.URI == "" {
		artifact = getElement(run.Artifacts, artifact.Index).Location
	}
	uri := artifact.URI
	for range len(run.OriginalURIBaseIDs) { // the bound ends a cycle of bases
		if uri == "" || isAbsolutePath(uri) || strings.HasPrefix(uri, "file:") {
			break
		}
		artifact = run.OriginalURIBaseIDs[artifact.URIBaseID]
		if artifact.URI != "" {
			uri = strings.TrimSuffix(artifact.URI, "/") + "/" + uri
		}
	}
	if strings.HasPrefix(uri, "file:") {
		return uri
	}
	return unescapeURI(uri)
}

// getElement returns list[*index], or the zero value if index is nil or out of range.
func getElement[T any](list []T, index *int) (zero T) {
	if index != nil && *index >= 0 && *index < len(list) {
		return list[*index]
	}
	return zero
}
