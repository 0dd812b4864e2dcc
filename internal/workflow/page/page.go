// Package page renders a run for its approver as one self-contained HTML file without scripts. docs/run-page.md describes it.
package page

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/checks/secrets"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/workflow/handlers"
	"github.com/sentinel-gate/sentinel/internal/workflow/state"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	stylesheet string
)

const maxGateEdits = 200

// Source contains the inputs of a page.
type Source struct {
	Run *state.Run
	// Change is the run's current commit against its target. If it is nil, ChangeError is the reason.
	Change      *handlers.Change
	ChangeError error
	// NewerTip is the tip of the run's branch if that has commits that the run does not.
	NewerTip  git.ID
	ReadProof func(state.Proof) ([]byte, error)
}

// templateData is the input of the template, which passes every untrusted string through formatLine or formatText.
type templateData struct {
	*state.Run
	ChangeError         error
	NewerTip            git.ID
	ActionPanel         actionPanel
	Warnings            []warning
	Graph               *graph
	GateEdits           []string
	OmittedGateEdits    int
	Diff                diff
	Coverage            *coverage
	FindingsOutsideDiff []finding
	Proofs              []proof
	Style               template.CSS
	StyleHash           string
}

// Render returns the HTML of the page.
func Render(ctx context.Context, source Source) ([]byte, error) {
	css := strings.ReplaceAll(stylesheet, "\r\n", "\n") // a browser normalizes line endings before it verifies the hash
	cssHash := sha256.Sum256([]byte(css))
	data := templateData{
		Run: source.Run, ChangeError: source.ChangeError, NewerTip: source.NewerTip,
		ActionPanel: buildActionPanel(source), Graph: layOutGraph(source.Run.Steps),
		Style: template.CSS(css), StyleHash: base64.StdEncoding.EncodeToString(cssHash[:]),
	}
	var secretRules *checks.Change // locates the repository's secret rules; nil selects the built-in rules only
	if change := source.Change; change != nil {
		secretRules = &checks.Change{Repo: change.Repo, Rules: change.Rules.Files}
		gateEdits, err := change.ListGateEdits(ctx)
		if err != nil {
			return nil, err
		}
		data.GateEdits = gateEdits[:min(len(gateEdits), maxGateEdits)]
		data.OmittedGateEdits = len(gateEdits) - len(data.GateEdits)
		data.Diff, err = readDiff(ctx, change, secretRules)
		if err != nil {
			return nil, err
		}
	}
	redact := secrets.NewRedactor(secretRules)
	findings := collectFindings(source)
	data.FindingsOutsideDiff = data.Diff.attachFindings(findings)
	data.Coverage = data.Diff.markCoverage(source.Run.Steps)
	data.Proofs = readProofs(source, redact)
	data.Warnings = listWarnings(&data, findings)

	parsedTemplate, err := template.New("page").Funcs(buildFuncMap(redact)).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var output bytes.Buffer
	if err := parsedTemplate.Execute(&output, data); err != nil {
		return nil, err
	}
	return output.Bytes(), nil
}

func buildFuncMap(redact func(string) string) template.FuncMap {
	return template.FuncMap{
		"formatLine":    func(value any) string { return text.EscapeControlCharacters(redact(fmt.Sprint(value))) },
		"formatText":    func(value string) string { return escapeControlCharacters(redact(value)) },
		"truncateText":  func(limit int, value string) string { return text.Truncate(value, limit) },
		"formatID":      func(id git.ID) string { return text.EscapeControlCharacters(git.ID(redact(string(id))).Short()) },
		"formatCount":   text.FormatCount,
		"formatSize":    formatSize,
		"selectStyle":   selectStyle,
		"formatCost":    func(dollars float64) string { return fmt.Sprintf("$%.2f", dollars) },
		"formatPercent": func(percent float64) string { return fmt.Sprintf("%.1f%%", percent) },
		"formatTime":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") },
	}
}

// escapeControlCharacters applies text.Visible to each line of content.
func escapeControlCharacters(content string) string {
	lines := strings.Split(strings.ReplaceAll(content, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = text.EscapeControlCharacters(line)
	}
	return strings.Join(lines, "\n")
}

func formatSize(byteCount int) string {
	switch {
	case byteCount < 1<<10:
		return text.FormatCount(byteCount, "byte")
	case byteCount < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(byteCount)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(byteCount)/(1<<20))
}
