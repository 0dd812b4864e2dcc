// Package correction stores the last failed verdict of each branch. A branch that has one is in the state CORRECTION.
package correction

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/cache"
	"github.com/sentinel-gate/sentinel/internal/gate"
	"github.com/sentinel-gate/sentinel/internal/git"
)

// maxReportCount bounds the reports of deleted branches.
const maxReportCount = 200

// ReportPath returns the file that holds the failed verdict of branch.
func ReportPath(repo *git.Repo, branch string) string {
	return filepath.Join(repo.StateDir(), "reports", url.QueryEscape(cmp.Or(branch, "HEAD")), "lint_report.json")
}

// Update stores verdict if a check failed, and removes the stored one if every check passed.
// Write errors are ignored, so that a read-only clone can still be checked.
func Update(repo *git.Repo, branch string, verdict gate.Verdict) {
	reportPath := ReportPath(repo, branch)
	branchDirectory := filepath.Dir(reportPath)
	if len(verdict.FailedChecks()) > 0 {
		data, err := json.MarshalIndent(verdict, "", "  ")
		if err == nil {
			_ = cache.WriteFile(reportPath, append(data, '\n'))
			cache.PruneOldEntries(filepath.Dir(branchDirectory), "", maxReportCount)
		}
		return
	}
	isIncomplete := func(result checks.Result) bool { return !result.Status.OK() && !gate.IsRecordResult(result) }
	if !slices.ContainsFunc(verdict.Checks, isIncomplete) {
		_ = os.RemoveAll(branchDirectory)
	}
}

// Load returns the stored verdict of branch, or nil if there is none or it is corrupt.
func Load(repo *git.Repo, branch string) *gate.Verdict {
	data, err := os.ReadFile(ReportPath(repo, branch))
	if err != nil {
		return nil
	}
	var verdict gate.Verdict
	if json.Unmarshal(data, &verdict) != nil {
		return nil
	}
	return &verdict
}
