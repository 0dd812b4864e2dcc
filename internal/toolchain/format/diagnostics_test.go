package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var exampleLocator = Locator{Root: "/cache/w/app", Dir: "web", HasFile: func(name string) bool {
	return slices.Contains([]string{"web/src/a b.js", "web/c:1.js", "top.js", "web/100%.js"}, name)
}}

func formatDiagnostics(diagnostics []Diagnostic) string {
	var lines []string
	for _, diagnostic := range diagnostics {
		name, _ := exampleLocator.ResolvePath(diagnostic.Path)
		lines = append(lines, fmt.Sprintf("%s|%d|%s|%s|%t", name, diagnostic.Line, diagnostic.Rule, diagnostic.Message, diagnostic.IsWarning))
	}
	return strings.Join(lines, "\n")
}

func TestLocatorResolvesEveryPathForm(t *testing.T) {
	for _, printed := range []string{
		"src/a b.js", "./src/a b.js", `src\a b.js`, `.\src\a b.js`, "web/src/a b.js", "../web/src/a b.js", "/cache/w/app/web/src/a b.js",
		"file:///cache/w/app/web/src/a%20b.js", "file://localhost/cache/w/app/web/src/a%20b.js", "file:/cache/w/app/web/src/a%20b.js",
		`C:\Users\ann\app\web\src\a b.js`, "file:///C:/app/web/src/a%20b.js", `\\server\app\web\src\a b.js`, "/no/such/mount/src/a b.js",
	} {
		if name, ok := exampleLocator.ResolvePath(printed); !ok || name != "web/src/a b.js" {
			t.Errorf("%s: resolved to %q, %t", printed, name, ok)
		}
	}
	for _, printed := range []string{"", "nowhere.js", "/cache/w/app/node_modules/x/top.js"} {
		if name, ok := exampleLocator.ResolvePath(printed); ok {
			t.Errorf("%s: resolved to %q", printed, name)
		}
	}
}

func TestParseLines(t *testing.T) {
	got := formatDiagnostics(ParseLines("Started at 12:30:45: ok\r\nsrc/a b.js:3:7: one\r\n  C:\\app\\top.js:4: warning: two\rc:1.js:5:1 three\n"+
		"100%.js(6,2): error TS1: four\nsrc/a b.js:9\nother.js:1:1: not ours\n../top.js: no line", exampleLocator))
	expected := "web/src/a b.js|3||one|false\ntop.js|4||warning: two|true\nweb/c:1.js|5||three|false\nweb/100%.js|6||error TS1: four|false"
	if got != expected {
		t.Errorf("got\n%s", got)
	}
}

func TestParseSARIF(t *testing.T) {
	const log = `{"runs": [{
		"tool": {"driver": {"rules": [{"id": "R", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "no {0}"}}}]}},
		"originalUriBaseIds": {"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": "file:///cache/w/app/web/"}},
		"artifacts": [{"location": {"uri": "100%25.js"}}],
		"results": [
			{"ruleIndex": 0, "message": {"id": "m", "arguments": ["x"]},
			 "locations": [{"physicalLocation": {"artifactLocation": {"uri": "a%20b.js", "uriBaseId": "SRC"}, "region": {"startLine": 2}}}]},
			{"ruleId": "W", "message": {"text": "w"}, "locations": [{"physicalLocation": {"artifactLocation": {"index": 0}}}]},
			{"ruleId": "S", "message": {"text": "hidden"}, "suppressions": [{"kind": "inSource"}]},
			{"ruleId": "S", "message": {"text": "stands"}, "level": "error", "suppressions": [{"status": "rejected"}]},
			{"ruleId": "P", "kind": "pass"}]}]}`
	const expected = "web/src/a b.js|2|R|no x|false\nweb/100%.js|0|W|w|true\n|0|S|stands|false"
	if got, err := ParseSARIF("> npm run lint\n\n" + log + "\n" + log + "\nDone"); formatDiagnostics(got) != expected+"\n"+expected || err != nil {
		t.Errorf("got %v\n%s", err, formatDiagnostics(got))
	}
	for _, output := range []string{"", "{}", `{"runs": [{}]}`, log[:200], `{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}`} {
		if _, err := ParseSARIF(output); err == nil {
			t.Errorf("%q was parsed; expected an error", output)
		}
	}
}

func TestParseCheckstyle(t *testing.T) {
	const report = `<?xml version="1.0" encoding="UTF-16"?><checkstyle><file name="src\a b.js">
		<error line="2" severity="warning" message="a &amp; b" source="r"/><error severity="ignore" message="no"/>
		<error line="undefined" severity="error" message="whole"/></file></checkstyle>`
	const expected = "web/src/a b.js|2|r|a & b|true\nweb/src/a b.js|0||whole|false"
	if got, err := ParseCheckstyle("banner\n" + report + report); formatDiagnostics(got) != expected+"\n"+expected || err != nil {
		t.Errorf("got %v\n%s", err, formatDiagnostics(got))
	}
	for _, output := range []string{"", "<html></html>", report[:120]} {
		if _, err := ParseCheckstyle(output); err == nil {
			t.Errorf("%q was parsed; expected an error", output)
		}
	}
}

func TestParseLinesExtractsRuleID(t *testing.T) {
	for message, expected := range map[string]string{
		"E501 line too long (90 > 79 characters)":   "E501",
		"error TS2322: not assignable":              "TS2322",
		"note: Double quote to prevent. [SC2086]":   "SC2086",
		"error: Incompatible types  [return-value]": "return-value",
		"[error] trailing spaces (trailing-spaces)": "trailing-spaces",
		"line is too long (120)":                    "",
		"index out of range in a[i]":                "",
		"call to f(x)":                              "",
	} {
		diagnostics := ParseLines("top.js:1:1: "+message, exampleLocator)
		if len(diagnostics) != 1 || diagnostics[0].Rule != expected || !strings.HasPrefix(message, diagnostics[0].Message) {
			t.Errorf("%q: got %+v; expected the rule %q", message, diagnostics, expected)
		}
	}
}

func TestParseSARIFReadsRulesOfExtensions(t *testing.T) {
	const log = `{"runs": [{
		"tool": {
			"driver": {"rules": [{"id": "own"}]},
			"extensions": [
				{"name": "empty"},
				{"name": "pack", "rules": [{"id": "x", "defaultConfiguration": {"level": "error"}, "messageStrings": {"m": {"text": "bad {0}"}}}]}
			]
		},
		"results": [
			{"rule": {"index": 0, "toolComponent": {"index": 1}}, "message": {"id": "m", "arguments": ["index"]}},
			{"ruleIndex": 0, "rule": {"toolComponent": {"name": "pack"}}, "message": {"text": "name"}},
			{"ruleId": "x", "message": {"text": "id"}},
			{"ruleIndex": 0, "message": {"text": "driver"}}
		]
	}]}`
	diagnostics, err := ParseSARIF(log)
	expected := "|0|x|bad index|false\n|0|x|name|false\n|0|x|id|false\n|0|own|driver|true"
	if actual := formatDiagnostics(diagnostics); actual != expected || err != nil {
		t.Errorf("got the error %v and\n%s", err, actual)
	}
}
