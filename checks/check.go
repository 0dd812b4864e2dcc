// Package checks defines the input and the result of a check, and runs checks
// concurrently. Each check is a package below this one, and none prints.
package checks

import (
	"context"

	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/policies"
)

// Check is one verification that the gate requires.
type Check struct {
	Name string
	// IsScan marks a check that only reads git objects. Scans also run on exempt
	// branches and in the server hook, so they must never run the repository's code.
	IsScan bool
	Stages func(*policies.Policy) policies.Stages
	// IsApplicable, if set, omits the check from a run and its report when it returns false.
	IsApplicable func(*Input) bool
	// Run returns an error if it could not complete, which blocks the change. A problem.Error also names the next command.
	Run func(context.Context, *Input) (Result, error)
}

// Input is everything that a check may use.
type Input struct {
	*Change
	Policy          *policies.Policy
	Cache           *cache.Store
	Memo            *Memo
	ExternalReports ExternalReports
	// RunsEveryTest is set where a change lands. No cached result and no selection by paths then replaces a test run on the head.
	RunsEveryTest bool
	// IsOnlyCheck is set if no other check runs, so that no other would compute the net diff.
	IsOnlyCheck bool
	// DelegatedHookType is the git hook in progress if the pre-commit framework has its own hook installed for it, or "".
	DelegatedHookType string
	// Redact removes secrets from text. The runner applies it to every result, so a check calls it only for text that it caches.
	Redact func(string) string
	// WaitForCheck blocks until the check with that name has finished, and returns its result. It returns
	// the zero Result at once if that check is not selected. Two checks must not wait for each other.
	WaitForCheck func(name string) Result
	// Progress reports the current activity of a slow check, such as "testing 3 packages".
	Progress func(activity string)
}
