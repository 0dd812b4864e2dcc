package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/gittest"
	"github.com/sentinel-gate/sentinel/policies"
)

// drawSpecialText generates text from tokens that are special to a CI runner, a terminal or Markdown.
func drawSpecialText(t *rapid.T) string {
	pieces := []string{"\n", "\r", "\r\n", " ", "\t", "\u00a0", "    ", ":", "::", "::error::", "::add-mask::x", "#", "[", "##[", "##[error]",
		"%0A", "%", ",", "\x1b[2J", "\u009b", "\x7f", "\u202e", "\xff", "`", "```", "~~~", "|", "\\", "*", "_", "-", "1.", "=", ">", "/",
		"<img src=x>", "<!--", "&lt;", "@ada", "@", "ada", "#12",
		"[a](b)", "![a](b)", "https://example.com", "www.example.com", "a@example.com", "/merge", "{0}"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6).Draw(t, "text"), "")
}

func drawVerdict(t *rapid.T) gate.Verdict {
	v := gate.Verdict{Outcome: checks.Failed, Summary: drawSpecialText(t), Next: drawSpecialText(t), Notices: []string{drawSpecialText(t)}}
	for i := range rapid.IntRange(0, 2).Draw(t, "checks") {
		r := checks.Result{Name: fmt.Sprint(drawSpecialText(t), i), Summary: drawSpecialText(t),
			Status:   rapid.SampledFrom([]checks.Status{checks.Passed, checks.Failed, checks.Blocked}).Draw(t, "status"),
			Coverage: &checks.Coverage{Uncovered: []checks.Span{{Path: drawSpecialText(t), Start: 1}}}}
		for j := range rapid.IntRange(0, 3).Draw(t, "findings") {
			r.Findings = append(r.Findings, checks.Finding{ID: fmt.Sprint(j), Rule: drawSpecialText(t), Path: drawSpecialText(t),
				Message: drawSpecialText(t), Source: drawSpecialText(t), Detail: drawSpecialText(t),
				Line: rapid.IntRange(0, 2).Draw(t, "line"), Blocking: rapid.Bool().Draw(t, "blocking"),
				Severity: rapid.SampledFrom([]policies.Severity{policies.Critical, policies.Medium, policies.Info}).Draw(t, "severity"),
				Commit:   rapid.SampledFrom([]git.ID{"", "abc"}).Draw(t, "commit")})
		}
		v.Checks = append(v.Checks, r)
	}
	return v
}

func renderAllFormats(t gittest.T, v gate.Verdict) map[string]string {
	var plain, data, log, quality, page, annotations strings.Builder
	Text{Action: "ci"}.Write(&plain, v)
	WriteAnnotations(&annotations, v)
	for _, err := range []error{WriteJSON(&data, v), WriteSARIF(&log, v), WriteGitLab(&quality, v), WriteMarkdown(&page, "ci", v, MaxCommentBytes)} {
		if err != nil {
			t.Fatalf("%v", err)
		}
	}
	return map[string]string{"text": plain.String(), "json": data.String(), "sarif": log.String(),
		"gitlab": quality.String(), "markdown": page.String(), "github": annotations.String()}
}

func TestFormatsEscapeWorkflowCommandsAndControlCharacters(t *testing.T) {
	annotation := regexp.MustCompile(`^::(error|warning|notice) (file=[^:,]+,(line=\d+,)?)?title=[^:,]+::`)
	gittest.CheckProperty(t, 1000, func(t *rapid.T) {
		v := drawVerdict(t)
		for format, out := range renderAllFormats(t, v) {
			if strings.Contains(out, "##[") || strings.ContainsFunc(out, func(r rune) bool {
				return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
			}) {
				t.Fatalf("%s: %q", format, out)
			}
			for line := range strings.Lines(out) {
				if format == "github" && !annotation.MatchString(line) || format != "github" && strings.HasPrefix(strings.TrimSpace(line), "::") {
					t.Fatalf("%s: %q", format, line)
				}
			}
			if format == "github" && strings.Count(out, "\n") != len(listEntries(v)) {
				t.Fatalf("%d entries gave %q", len(listEntries(v)), out)
			}
		}
	})
}

func TestMarkdownRendersAsText(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM))
	code := regexp.MustCompile(`(?s)<pre><code class="language-text">.*?</code></pre>`)
	expectedTags := regexp.MustCompile(`</?(h3|p|table|thead|tbody|tr|th|td)>|<strong>Finding</strong>`)
	activeMarkup := regexp.MustCompile(`<|@\w|#\d|(?m)^/`)
	gittest.CheckProperty(t, 1000, func(t *rapid.T) {
		v := drawVerdict(t)
		var html bytes.Buffer
		page := renderAllFormats(t, v)["markdown"]
		if err := renderer.Convert([]byte(page), &html); err != nil {
			t.Fatal(err)
		}
		prose := code.ReplaceAllString(html.String(), "")
		if len(v.Checks) > 0 && (strings.Count(prose, "<strong>") != len(listEntries(v)) || strings.Count(prose, "<td>") != 3*len(v.Checks)) {
			t.Fatalf("part of the page is hidden:\n%s", page)
		}
		if match := activeMarkup.FindString(expectedTags.ReplaceAllString(prose, " ")); match != "" {
			t.Fatalf("%q in:\n%s", match, prose)
		}
	})
}

// loadOASISSchema extracts the SARIF schema from go-sarif's source. That library's validation is unsuitable,
// because it first drops unknown properties and fills in missing ones.
func loadOASISSchema(t *testing.T) *jsonschema.Schema {
	entry := reflect.ValueOf(sarif.NewReport).Pointer()
	file, _ := runtime.FuncForPC(entry).FileLine(entry)
	source, err := os.ReadFile(filepath.Join(filepath.Dir(file), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	literal := source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(literal))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("sarif.json", document); err != nil {
		t.Fatal(err)
	}
	schema, err := compiler.Compile("sarif.json")
	if err != nil || !bytes.Contains(literal, []byte(sarifSchema)) {
		t.Fatalf("this is not the schema that the log names: %v", err)
	}
	return schema
}

func TestSARIFIsValid(t *testing.T) {
	schema := loadOASISSchema(t)
	validateLog := func(log string) string {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(log))
		if err != nil {
			return err.Error()
		}
		if err := schema.Validate(document); err != nil {
			return err.Error()
		}
		return ""
	}
	validLog := renderAllFormats(t, gate.Verdict{Outcome: checks.Passed})["sarif"]
	if validateLog(validLog) != "" || validateLog(strings.Replace(validLog, `"results"`, `"result"`, 1)) == "" {
		t.Fatalf("the schema does not distinguish a valid log from an invalid one: %s", validateLog(validLog))
	}
	gittest.CheckProperty(t, 200, func(t *rapid.T) {
		v := drawVerdict(t)
		out := renderAllFormats(t, v)["sarif"]
		var log sarifLog
		if err := json.Unmarshal([]byte(out), &log); err != nil || validateLog(out) != "" {
			t.Fatalf("%v %s\n%s", err, validateLog(out), out)
		}
		results := log.Runs[0].Results
		for _, e := range listEntries(v) {
			if e.isPlaceholder {
				continue
			}
			path, _ := e.resolveLocation()
			if uri, err := url.Parse(results[0].Locations[0].Physical.Artifact.URI); path[0] != '/' && (err != nil || uri.Path != path) {
				t.Fatalf("%q became %v: %v", path, uri, err)
			}
			results = results[1:]
		}
	})
}

func TestReportsRespectSizeLimits(t *testing.T) {
	r := checks.Result{Name: "lint", Status: checks.Failed}
	for i := range 1000 {
		r.Findings = append(r.Findings, checks.Finding{Rule: "unused", Severity: policies.Medium, Path: "a.go", Line: i + 1,
			Message: "unused", Detail: strings.Repeat("x", 5000), Blocking: i >= 985})
	}
	v := gate.Verdict{Outcome: checks.Failed, Checks: []checks.Result{r}}
	annotations := renderAllFormats(t, v)["github"]
	if strings.Count(annotations, "::error ") != 10 || strings.Count(annotations, "::warning ") != 10 || len(annotations) > 20*4096 {
		t.Errorf("%d annotations in %d bytes", strings.Count(annotations, "\n"), len(annotations))
	}
	for _, limit := range []int{MaxCommentBytes, MaxStepSummaryBytes} {
		var page strings.Builder
		if err := WriteMarkdown(&page, "ci", v, limit); err != nil || page.Len() > limit || page.Len() < limit-6000 ||
			!strings.Contains(page.String(), "a.go:986") || !strings.Contains(page.String(), "cut short") {
			t.Errorf("a limit of %d gave %d bytes: %v", limit, page.Len(), err)
		}
	}
}
