package format

import (
	"encoding/xml"
	"io"
	"strconv"
	"strings"
)

type checkstyleReport struct {
	XMLName xml.Name         `xml:"checkstyle"`
	Files   []checkstyleFile `xml:"file"`
}

type checkstyleFile struct {
	Name   string `xml:"name,attr"`
	Errors []struct {
		Line     string `xml:"line,attr"`
		Severity string `xml:"severity,attr"`
		Message  string `xml:"message,attr"`
		Source   string `xml:"source,attr"`
	} `xml:"error"`
	Exception string `xml:"exception"`
}

// ParseCheckstyle parses one or more consecutive Checkstyle XML reports.
func ParseCheckstyle(output string) ([]Diagnostic, error) {
	remaining, err := skipPreamble(output, "<")
	if err != nil {
		return nil, err
	}
	var diagnostics []Diagnostic
	for hasMore := true; hasMore; hasMore = strings.Contains(remaining, "<checkstyle") {
		decoder := xml.NewDecoder(strings.NewReader(remaining))
		// output is already UTF-8, whatever encoding its XML declaration names.
		decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
		var report checkstyleReport
		if err := decoder.Decode(&report); err != nil {
			return nil, err
		}
		for _, file := range report.Files {
			diagnostics = append(diagnostics, file.listDiagnostics()...)
		}
		remaining = remaining[decoder.InputOffset():]
	}
	return diagnostics, nil
}

func (f checkstyleFile) listDiagnostics() []Diagnostic {
	var diagnostics []Diagnostic
	for _, entry := range f.Errors {
		severity := strings.ToLower(entry.Severity)
		if severity == "ignore" {
			continue
		}
		line, _ := strconv.Atoi(strings.TrimSpace(entry.Line)) // some tools write "undefined"
		diagnostics = append(diagnostics, Diagnostic{
			Path: f.Name, Line: line, Rule: entry.Source, Message: entry.Message, IsWarning: severity == "warning" || severity == "info",
		})
	}
	if firstLine, _, _ := strings.Cut(strings.TrimSpace(f.Exception), "\n"); firstLine != "" {
		diagnostics = append(diagnostics, Diagnostic{Path: f.Name, Rule: "exception", Message: firstLine})
	}
	return diagnostics
}
