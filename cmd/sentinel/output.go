package main

import (
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/handler/session"
	"github.com/sentinel-gate/sentinel/internal/handler/status"
	"github.com/sentinel-gate/sentinel/internal/report"
)

// formatFlag is the --format flag of a command that prints text or JSON.
type formatFlag struct {
	Format string `enum:"text,json" default:"text" help:"Print text or json."`
}

func (f formatFlag) isJSON() bool { return f.Format == "json" }

// reportFailure returns err, and also prints it as a verdict if the format is JSON.
func (f formatFlag) reportFailure(a *app, err error) error {
	if f.isJSON() {
		_ = report.WriteJSON(a.stdout, gate.NewErrorVerdict(err)) // err takes precedence over a write error
	}
	return err
}

// printVerdict prints verdict, or err if that is not nil, and returns the error that sets the exit status.
func (f formatFlag) printVerdict(a *app, textFormat report.Text, verdict gate.Verdict, err error) error {
	switch {
	case err != nil:
		return f.reportFailure(a, err)
	case f.isJSON():
		err = report.WriteJSON(a.stdout, verdict)
	default:
		textFormat.Write(a.stdout, verdict)
	}
	if !verdict.Passed() {
		return exitStatusError(verdict.ExitStatus())
	}
	return err
}

// printOutcome prints the formatted message and the resulting status of change.
func (f formatFlag) printOutcome(a *app, change *session.Change, format string, args ...any) error {
	statusReport, err := status.NewReport(change)
	if err != nil {
		return f.reportFailure(a, err)
	}
	if f.isJSON() {
		return report.WriteJSON(a.stdout, statusReport)
	}
	a.printLine(format, args...)
	report.WriteStatus(a.stdout, statusReport)
	return nil
}

// selectorFlags select a change.
type selectorFlags struct {
	Branch string `arg:"" optional:"" help:"The branch, here or on the remote. Default: the current one."`
	Base   string `placeholder:"REF" help:"The branch that it is for, if not its usual target."`
}

func (w selectorFlags) findChange(a *app, network session.NetworkMode) (*session.Change, error) {
	env, err := a.openEnv()
	if err != nil {
		return nil, err
	}
	return env.FindChange(a.ctx, session.Selector(w), network)
}

// openEnv opens the repository for a handler, whose progress goes to stderr.
func (a *app) openEnv() (session.Env, error) {
	repo, err := a.getRepo()
	return session.Env{Repo: repo, Observer: report.NewProgress(a.stderr)}, err
}
