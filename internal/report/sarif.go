package report

import (
	"io"
	"net/url"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/version"
)

// The subset of SARIF 2.1.0 that Sentinel writes. The go-sarif library is not used,
// because its validator parses its schemas at program start-up.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID    string    `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifNotice `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotice struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID string `json:"ruleId"`
		sarifNotice
		Locations    [1]sarifLocation `json:"locations"`
		Fingerprints struct {
			Finding string `json:"sentinelFinding/v1"`
		} `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// WriteSARIF writes a log of one run. A check without a verdict makes the run unsuccessful.
func WriteSARIF(w io.Writer, v gate.Verdict) error {
	// In a message, brackets make a link and braces a placeholder.
	escaper := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	escapeText := func(s string) sarifText { return sarifText{escaper.Replace(text.SanitizeLines(s))} }
	driver := sarifDriver{Name: "Sentinel", Version: version.Sentinel, Rules: []sarifRule{}}
	run := sarifRun{Results: []sarifResult{}}
	invocation := sarifInvocation{Successful: true}
	hasRule := map[string]bool{}
	for _, e := range listEntries(v) {
		if e.isPlaceholder {
			invocation.Successful = false
			invocation.Notifications = append(invocation.Notifications, sarifNotice{"error", escapeText(e.check + ": " + e.Message)})
			continue
		}
		notice := sarifNotice{e.selectLevel("error", "warning", "note"), escapeText(e.formatDetails())}
		result := sarifResult{RuleID: text.SanitizeLine(e.Rule), sarifNotice: notice}
		if !hasRule[result.RuleID] {
			hasRule[result.RuleID] = true
			description := escapeText("The rule " + e.Rule + " of Sentinel's " + e.check + " check.")
			title := escapeText(e.check + ": " + e.Rule)
			driver.Rules = append(driver.Rules, sarifRule{ID: result.RuleID, Short: title, Full: description, Help: description})
		}
		path, line := e.resolveLocation()
		location := &result.Locations[0].Physical
		location.Artifact.URI = formatRelativeURI(path)
		location.Region.StartLine = line
		result.Fingerprints.Finding = e.fingerprint()
		run.Results = append(run.Results, result)
	}
	for _, notice := range v.Notices {
		invocation.Notifications = append(invocation.Notifications, sarifNotice{"note", escapeText(notice)})
	}
	run.Tool.Driver, run.Invocations = driver, []sarifInvocation{invocation}
	return WriteJSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

// formatRelativeURI percent-encodes path. It also encodes colons, since one in the first segment would denote a scheme.
func formatRelativeURI(path string) string {
	return strings.NewReplacer("%2F", "/", ":", "%3A").Replace(url.PathEscape(path))
}
