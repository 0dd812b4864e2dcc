package checks

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// The size limits of the texts in a result.
const (
	maxLineBytes    = 200
	maxMessageBytes = 1000
	maxDetailBytes  = 4000
)

// Observer receives the progress of running checks. Its methods are called concurrently.
type Observer interface {
	Started(checkName string)
	Progress(checkName, activity string)
	Finished(Result)
}

// Run runs selected concurrently and returns their results in the same order.
// The error is an interruption or an invalid rule file. observer may be nil.
func Run(ctx context.Context, selected []Check, in Input, observer Observer) ([]Result, error) {
	if observer == nil {
		observer = nopObserver{}
	}
	in.IsOnlyCheck = len(selected) == 1
	results := make([]Result, len(selected))
	checkErrors := make([]error, len(selected))
	finished := make([]chan struct{}, len(selected))
	for i := range finished {
		finished[i] = make(chan struct{})
	}
	in.WaitForCheck = func(name string) Result {
		index := slices.IndexFunc(selected, func(check Check) bool { return check.Name == name })
		if index < 0 {
			return Result{}
		}
		<-finished[index]
		return results[index]
	}
	var group sync.WaitGroup
	for i, check := range selected {
		group.Go(func() {
			defer close(finished[i])
			checkInput := in
			checkInput.Progress = func(activity string) { observer.Progress(check.Name, activity) }
			observer.Started(check.Name)
			results[i], checkErrors[i] = runCheck(ctx, check, &checkInput)
			observer.Finished(results[i])
		})
	}
	group.Wait()
	if err := context.Cause(ctx); err != nil {
		return results, err
	}
	for _, err := range checkErrors {
		if err != nil && problem.Classify(err).Kind == problem.Usage {
			return results, err
		}
	}
	return results, nil
}

// runCheck returns a blocked result together with the error of a check that did not complete.
func runCheck(ctx context.Context, check Check, in *Input) (Result, error) {
	start := time.Now()
	result, err := check.Run(ctx, in)
	if err != nil {
		result = newBlockedResult(err)
	}
	result.Name = check.Name
	result.Elapsed = time.Since(start)
	finalizeResult(&result, in)
	return result, err
}

func newBlockedResult(err error) Result {
	return Result{Status: Blocked, Summary: err.Error(), Next: problem.Classify(err).Next}
}

// finalizeResult redacts result, sorts its findings, assigns their ids and derives its status.
func finalizeResult(result *Result, in *Input) {
	// Redaction precedes truncation, since a truncated secret is not recognised.
	sanitize := func(content string, maxBytes int) string {
		if content == "" {
			return ""
		}
		return text.Truncate(strings.TrimSpace(in.Redact(content)), maxBytes)
	}
	if !result.Status.OK() && result.Status != "" {
		result.Summary = sanitize(result.Summary, maxDetailBytes)
		result.Execution = result.Status
	}
	result.Findings = append([]Finding{}, result.Findings...)
	slices.SortStableFunc(result.Findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line, strings.Compare(a.Rule, b.Rule))
	})
	occurrenceCounts := map[string]int{}
	for i := range result.Findings {
		finding := &result.Findings[i]
		finding.Source = sanitize(finding.Source, maxLineBytes)
		finding.Message = sanitize(finding.Message, maxMessageBytes)
		finding.Detail = sanitize(finding.Detail, maxDetailBytes)
		identity := strings.Join([]string{result.Name, finding.Rule, finding.Path, cmp.Or(finding.Source, finding.Message)}, "\x00")
		if finding.Identity != "" {
			identity += "\x00" + finding.Identity
			finding.Identity = ""
		}
		occurrenceCounts[identity]++
		finding.ID = ComputeFindingID(identity, occurrenceCounts[identity])
		finding.Blocking = finding.Failure || (finding.Severity != policies.Info && finding.Severity.IsAtLeast(in.Policy.Review.BlockAt))
	}
	result.UpdateStatus()
}

// ComputeFindingID returns the id of the finding with identity and occurrence, which counts from 1.
func ComputeFindingID(identity string, occurrence int) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s\x00%d", identity, occurrence))
	return hex.EncodeToString(hash[:5])
}

type nopObserver struct{}

func (nopObserver) Started(string)          {}
func (nopObserver) Progress(string, string) {}
func (nopObserver) Finished(Result)         {}
