package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/report"
)

// reportFlags are the flags of the commands whose verdict a forge can show.
type reportFlags struct {
	Format outputFormat `default:"text" help:"Print text, json, sarif, github, gitlab or markdown."`
	Output []outputFile `sep:"none" placeholder:"FORMAT=FILE" help:"Also write the report to a file. May be repeated."`
}

type outputFormat string

func (f *outputFormat) UnmarshalText(name []byte) error {
	formatNames := []string{"text", "json", "sarif", "github", "gitlab", "markdown"}
	*f = outputFormat(name)
	if !slices.Contains(formatNames, string(name)) {
		return fmt.Errorf("the format must be one of %s, not %q", strings.Join(formatNames, ", "), name)
	}
	return nil
}

func (f outputFormat) write(w io.Writer, textFormat report.Text, verdict gate.Verdict) error {
	switch f {
	case "json":
		return report.WriteJSON(w, verdict)
	case "sarif":
		return report.WriteSARIF(w, verdict)
	case "gitlab":
		return report.WriteGitLab(w, verdict)
	case "markdown":
		return report.WriteMarkdown(w, textFormat.Action, verdict, report.MaxCommentBytes)
	case "github":
		report.WriteAnnotations(w, verdict)
	}
	textFormat.Write(w, verdict)
	return nil
}

type outputFile struct {
	format outputFormat
	file   string
}

func (o *outputFile) UnmarshalText(value []byte) error {
	name, file, _ := strings.Cut(string(value), "=")
	o.file = file
	if file == "" {
		return fmt.Errorf("%q is not FORMAT=FILE, as in sarif=sentinel.sarif", value)
	}
	return o.format.UnmarshalText([]byte(name))
}

// writeReports prints verdict, or evaluationErr if that is not nil, in each requested format.
// It returns the error that sets the exit status.
func (f reportFlags) writeReports(a *app, textFormat report.Text, verdict gate.Verdict, evaluationErr error) error {
	if evaluationErr != nil {
		verdict = gate.NewErrorVerdict(evaluationErr)
	}
	var errs []error
	if evaluationErr == nil || f.Format != "text" { // as text, an error goes only to stderr
		errs = append(errs, f.Format.write(a.stdout, textFormat, verdict))
	}
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); f.Format == "github" && path != "" {
		if err := appendSummary(path, textFormat.Action, verdict); err != nil { // the format never changes the exit status
			a.reportError(fmt.Errorf("cannot write the step summary: %w", err))
		}
	}
	for _, o := range f.Output {
		var content bytes.Buffer
		errs = append(errs, o.format.write(&content, textFormat, verdict), os.WriteFile(o.file, content.Bytes(), 0o666))
	}
	var writeErr error
	if err := errors.Join(errs...); err != nil {
		writeErr = exitStatusError(a.reportError(problem.Blockedf("cannot write the report: %w", err)))
	}
	if evaluationErr != nil {
		return evaluationErr
	}
	if !verdict.Passed() {
		return exitStatusError(verdict.ExitStatus())
	}
	return writeErr
}

func appendSummary(path, action string, verdict gate.Verdict) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	usedBytes, err := f.Seek(0, io.SeekEnd)
	if err == nil {
		err = report.WriteMarkdown(f, action, verdict, report.MaxStepSummaryBytes-int(usedBytes))
	}
	return errors.Join(err, f.Close())
}
