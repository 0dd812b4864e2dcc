// Package paths refuses forbidden files that a change adds, and oversized files
// that it adds or grows.
package paths

import (
	"context"
	"fmt"
	"slices"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/text"
	"github.com/sentinel-gate/sentinel/policies"
)

// Check refuses a change that adds a forbidden file, or adds or grows an oversized one.
var Check = checks.Check{
	Name:   "paths",
	IsScan: true,
	Stages: func(p *policies.Policy) policies.Stages { return p.Paths.Stages },
	Run:    runCheck,
}

func runCheck(ctx context.Context, in *checks.Input) (checks.Result, error) {
	diff, err := in.Diff()
	if err != nil {
		return checks.Result{}, err
	}
	files := filterDiff(diff, func(file git.FileDiff) bool {
		return file.Status == git.Deleted || in.Policy.Paths.Exclude.MatchPath(file.Path)
	})
	result := checks.Result{Summary: text.FormatCount(len(files), "file")}
	result.Findings, err = checkForbiddenPaths(in, files)
	if err != nil {
		return result, err
	}
	sizeFindings, err := checkFileSizes(ctx, in, files)
	if err != nil {
		return result, err
	}
	historyFindings, next, err := checkHistory(ctx, in, files, sizeFindings)
	if err != nil {
		return checks.Result{}, err
	}
	result.Findings = slices.Concat(result.Findings, sizeFindings, historyFindings)
	result.Next = next
	if len(diff)+len(result.Findings) == 0 {
		return checks.NewSkippedResult("nothing changed"), nil
	}
	return result, nil
}

// filterDiff returns diff without the files that satisfy isExcluded. It copies diff only if it removes a file.
func filterDiff(diff []git.FileDiff, isExcluded func(git.FileDiff) bool) []git.FileDiff {
	if !slices.ContainsFunc(diff, isExcluded) {
		return diff
	}
	return slices.DeleteFunc(slices.Clone(diff), isExcluded)
}

// checkForbiddenPaths reports at most maxListedFindings files per pattern, because one directory can add
// thousands.
func checkForbiddenPaths(in *checks.Input, files []git.FileDiff) ([]checks.Finding, error) {
	const maxListedFindings = 20
	patterns := in.Policy.Paths.Forbidden
	var findings []checks.Finding
	counts := make([]int, len(patterns))
	lastIndex := make([]int, len(patterns))
	for _, file := range files {
		i := slices.IndexFunc(patterns, func(glob policies.Glob) bool { return policies.Globs{glob}.MatchPath(file.Path) })
		if i < 0 || (patterns.MatchPath(file.OldPath) && !in.Policy.Paths.Exclude.MatchPath(file.OldPath) && file.Status != git.Added) {
			continue
		}
		upstreamEntries, err := listVersions(in, in.Upstream, file.Path)
		if err != nil {
			return nil, err
		}
		if len(upstreamEntries) > 0 {
			continue
		}
		counts[i]++
		if counts[i] <= maxListedFindings {
			lastIndex[i] = len(findings)
			findings = append(findings, checks.Finding{Rule: "forbidden-path", Severity: policies.High, Path: file.Path,
				Message: fmt.Sprintf("the policy forbids %s: take the file out with git rm --cached, and list it in .gitignore", patterns[i])})
		}
	}
	for i, count := range counts {
		if count > maxListedFindings {
			findings[lastIndex[i]].Message += fmt.Sprintf(" (and %s)", text.FormatCount(count-maxListedFindings, "more file"))
		}
	}
	return findings, nil
}

// listVersions returns the entry at filePath in each of trees, omitting directories.
func listVersions(in *checks.Input, trees []git.ID, filePath string) ([]git.Entry, error) {
	var entries []git.Entry
	for _, tree := range trees {
		entry, err := in.Repo.Files(tree).FindEntry(filePath)
		if err != nil {
			return nil, err
		}
		if entry.ID != "" && entry.Mode != git.ModeDir {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
