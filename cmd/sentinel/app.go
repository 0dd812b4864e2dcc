package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// app is the process context and the streams that every command receives.
type app struct {
	ctx                   context.Context
	stdin, stdout, stderr *os.File

	openRepo func() (*git.Repo, error)
	repo     *git.Repo
}

// getRepo opens the repository of the current directory on its first call.
func (a *app) getRepo() (*git.Repo, error) {
	var err error
	a.repo, err = a.openRepo()
	return a.repo, err
}

func (a *app) close() {
	if a.repo != nil {
		a.repo.Close()
	}
}

// printLine prints one line of a command's result, with control characters escaped.
func (a *app) printLine(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stdout, text.SanitizeLine(fmt.Sprintf(format, args...)))
}

// exitStatusError is the exit status of a command that has already printed the cause.
type exitStatusError problem.Kind

func (r exitStatusError) Error() string { return fmt.Sprintf("exit status %d", int(r)) }

// reportError prints the error that ended a command and returns the status for it.
func (a *app) reportError(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatusError](err); ok {
		return int(status)
	}
	reason := problem.Classify(err)
	_, _ = fmt.Fprintln(a.stderr, "sentinel:", text.SanitizeLines(reason.Error()))
	if reason.Next != "" {
		_, _ = fmt.Fprintln(a.stderr, "Next:", text.SanitizeLine(reason.Next))
	}
	return int(reason.Kind)
}
