// Package problem defines the errors that end a command. Each has a message, an exit status and an optional next step.
package problem

import (
	"errors"
	"fmt"
)

// Kind classifies a problem. Its value is the exit status.
type Kind int

// The kinds of problem.
const (
	Refused Kind = 1 // the gate refused the change
	Usage   Kind = 2 // invalid usage or an invalid policy
	Blocked Kind = 3 // a check could not run
)

// Error is an error with an exit status and a next step.
type Error struct {
	Kind Kind
	Next string // the command to run next, if there is one
	err  error
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// WithNextStep sets the command that resolves the problem, and returns e.
func (e *Error) WithNextStep(next string) *Error {
	e.Next = next
	return e
}

// Refusedf returns an error for an action that is not allowed.
func Refusedf(format string, args ...any) *Error {
	return &Error{Kind: Refused, err: fmt.Errorf(format, args...)}
}

// Usagef returns an error for invalid usage or an invalid file.
func Usagef(format string, args ...any) *Error {
	return &Error{Kind: Usage, err: fmt.Errorf(format, args...)}
}

// Blockedf returns an error for a missing prerequisite of a verdict.
func Blockedf(format string, args ...any) *Error {
	return &Error{Kind: Blocked, err: fmt.Errorf(format, args...)}
}

// Classify converts err to an *Error. If err wraps none, the kind is Blocked, so
// an unexpected failure is never reported as a pass.
func Classify(err error) *Error {
	if wrapped, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: wrapped.Kind, Next: wrapped.Next, err: err}
	}
	return &Error{Kind: Blocked, err: err}
}

// UpgradeStep is the next step for data in a format that only a newer Sentinel can read.
const UpgradeStep = "./install.sh, in a newer checkout of Sentinel"
