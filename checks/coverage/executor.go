package coverage

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/snapshot"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
)

// lazySnapshot is the snapshot that all runners share. It is opened on first use. Its
// Run method determines the environment of the test processes.
type lazySnapshot struct {
	input   *checks.Input
	current *snapshot.Snapshot
}

func (l *lazySnapshot) checkoutTree(ctx context.Context, tree git.ID) error {
	if l.current == nil {
		options := snapshot.Options{Purpose: "coverage", Policy: l.input.Policy, Progress: l.input.Progress}
		opened, err := snapshot.Open(ctx, l.input.Repo, options)
		if err != nil {
			return err
		}
		l.current = opened
	}
	return l.current.Checkout(ctx, tree)
}

func (l *lazySnapshot) close() {
	if l.current != nil {
		l.current.Close()
	}
}

// executor runs the units of any tree with one runner, and caches the results that passed.
type executor struct {
	input     *checks.Input
	runner    toolchain.TestRunner
	snapshots *lazySnapshot
	// fingerprint covers every input of a result that a unit's InputHash and the result's Inputs do not.
	fingerprint string
	hasRun      bool
}

func (e *executor) computeFingerprint(ctx context.Context) error {
	parts, err := e.runner.ComputeFingerprint(ctx)
	if err != nil {
		return err
	}
	snapshotHash, err := snapshot.HashInputs(ctx, e.input.Repo, e.input.Policy)
	if err != nil {
		return err
	}
	e.fingerprint = string(cache.NewKey(append(parts, e.runner.Spec().Name, snapshotHash)...))
	return nil
}

// testMissingUnits adds to target.results a new result for each of units that has no result yet.
func (e *executor) testMissingUnits(ctx context.Context, target *revision, units []toolchain.TestUnit) error {
	units = filterUnits(units, func(unit toolchain.TestUnit) bool { return target.results[unit.ID] == nil })
	report, err := e.runTests(ctx, toolchain.TestRequest{Tree: target.tree, Units: units})
	if err != nil {
		return err
	}
	maps.Copy(target.results, report)
	return nil
}

// rerunUnits runs units of target without any cache. It does not modify target.results.
func (e *executor) rerunUnits(ctx context.Context, target *revision, units []toolchain.TestUnit) (toolchain.TestReport, error) {
	return e.runTests(ctx, toolchain.TestRequest{Tree: target.tree, Units: units})
}

// runTests calls executeTests, and caches the results if request has no Filter.
func (e *executor) runTests(ctx context.Context, request toolchain.TestRequest) (toolchain.TestReport, error) {
	report, err := e.executeTests(ctx, request)
	if err != nil {
		return nil, err
	}
	if len(request.Filter) == 0 {
		for _, unit := range request.Units {
			e.cacheResult(request.Tree, unit, report[unit.ID])
		}
	}
	return report, nil
}

// executeTests checks out request.Tree, calls the runner and sanitizes the outputs.
func (e *executor) executeTests(ctx context.Context, request toolchain.TestRequest) (toolchain.TestReport, error) {
	if len(request.Units) == 0 {
		return nil, nil
	}
	e.hasRun = true
	request.OnUnitDone = e.startProgress(request)
	if err := e.snapshots.checkoutTree(ctx, request.Tree); err != nil {
		return nil, err
	}
	report, err := e.runner.RunTests(ctx, e.snapshots.current, request)
	if err != nil {
		return nil, err
	}
	for _, unit := range request.Units {
		result := report[unit.ID]
		if result == nil {
			return nil, fmt.Errorf("%s returned no result for %s", e.runner.Spec().Name, unit.Name)
		}
		result.Output = e.sanitizeOutput(result.Output)
		for i := range result.Failures {
			result.Failures[i].Output = e.sanitizeOutput(result.Failures[i].Output)
		}
	}
	return report, nil
}

// startProgress reports the start of request, and returns the callback that counts finished units.
func (e *executor) startProgress(request toolchain.TestRequest) func() {
	message := "testing " + request.Units[0].Name
	if len(request.Units) > 1 {
		message = "testing " + text.FormatCount(len(request.Units), e.runner.Spec().Test.Unit)
	}
	if request.Tree == e.input.Base {
		message += " on the base"
	}
	e.input.Progress(message)
	// Without a terminal each message is a new line, so there are at most about five updates.
	interval := int64(max(len(request.Units)/5, 5))
	var doneCount atomic.Int64
	return func() {
		if count := doneCount.Add(1); count%interval == 0 {
			e.input.Progress(fmt.Sprintf("%s (%d done)", message, count))
		}
	}
}

// sanitizeOutput makes paths relative, redacts secrets, and then removes the middle of a long output.
// Redaction comes first, because a truncated secret is not detected.
func (e *executor) sanitizeOutput(output string) string {
	const halfBytes = 1500
	if output == "" {
		return ""
	}
	output = strings.TrimSpace(e.input.Redact(e.snapshots.current.RelativizePaths(output)))
	if len(output) <= 2*halfBytes {
		return output
	}
	_, lastLines, _ := strings.Cut(output[len(output)-halfBytes:], "\n")
	return text.Truncate(output, halfBytes) + "\n" + lastLines
}

// abbreviateOutput returns the first two lines of output.
func abbreviateOutput(output string) string {
	const maxLines = 2
	lines := strings.SplitN(output, "\n", maxLines+1)
	return strings.Join(lines[:min(len(lines), maxLines)], "\n")
}
