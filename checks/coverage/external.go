package coverage

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sentinel-gate/sentinel/checks"
	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/toolchain"
	"github.com/sentinel-gate/sentinel/internal/toolchain/format"
	"github.com/sentinel-gate/sentinel/internal/toolchain/profile"
	"github.com/sentinel-gate/sentinel/policies"
)

// source is a suite of the policy with the external reports that belong to it. For a
// report that belongs to no suite, suite.Run is empty and headReport is not nil.
type source struct {
	suite                  policies.Suite
	headReport, baseReport *externalReport
}

// externalReport is a file passed with --coverage-report or --coverage-base.
type externalReport struct {
	profile.Report
	file string
	// treePath is the file's path from the repository root, or "" if it is outside the working tree.
	treePath string
	readErr  error
}

// replacesGoTests reports whether s is a Go profile that belongs to no suite.
func (s source) replacesGoTests() bool { return s.suite.Run == "" && s.headReport.IsGo }

// listSources assigns each external report to a suite of the policy, or to a new source.
func listSources(input *checks.Input) ([]source, error) {
	var sources []source
	for _, suite := range input.Policy.Coverage.Suites {
		sources = append(sources, source{suite: suite})
	}
	for i, argument := range slices.Concat(input.ExternalReports.Head, input.ExternalReports.Base) {
		isBase := i >= len(input.ExternalReports.Head)
		report, indexes := matchReport(sources, argument, input.Repo.WorkTree, isBase)
		switch {
		case len(indexes) > 1:
			return nil, problem.Usagef("%s matches several suites: prefix it with the suite's report, as in %s=%[1]s",
				argument, sources[indexes[0]].suite.ReportPath())
		case len(indexes) == 0 && isBase:
			return nil, problem.Usagef("%s is the baseline of no suite, and of no --coverage-report", argument)
		case len(indexes) == 0:
			sources = append(sources, source{suite: policies.Suite{Report: filepath.ToSlash(argument)}, headReport: report})
			continue
		}
		field := &sources[indexes[0]].headReport
		if isBase {
			field = &sources[indexes[0]].baseReport
		}
		if *field != nil {
			return nil, problem.Usagef("%s and %s are for the same suite: merge them into one report", (*field).file, report.file)
		}
		*field = report
	}
	return sources, nil
}

// matchReport reads the report that argument, FILE or REPORT=FILE, names. It returns the indexes of
// the sources that the report may belong to: by REPORT, else by its path, else by its language.
func matchReport(sources []source, argument, workTree string, isBase bool) (*externalReport, []int) {
	findSource := func(reportPath string) int {
		return slices.IndexFunc(sources, func(candidate source) bool { return candidate.suite.ReportPath() == reportPath })
	}
	report := &externalReport{file: argument}
	index := -1
	if name, file, ok := strings.Cut(argument, "="); ok {
		index = findSource(profile.NormalizePath(name))
		if index >= 0 {
			report.file = file
		}
	}
	report.Report, report.readErr = format.ReadCoverageFile(report.file)
	report.treePath = findRelativePath(workTree, report.file)
	if index < 0 {
		index = findSource(report.treePath)
	}
	if index >= 0 {
		return report, []int{index}
	}
	var indexes []int
	for i, candidate := range sources {
		isGo := candidate.suite.TestsGo() || candidate.replacesGoTests()
		if (isBase || candidate.suite.Run != "") && (isGo == report.IsGo || report.Files == nil) {
			indexes = append(indexes, i)
		}
	}
	return report, indexes
}

// findRelativePath returns the slash-separated path of file from root, or "" if file is not below root.
func findRelativePath(root, file string) string {
	file, _ = filepath.Abs(file) // On an error file is "", for which filepath.Rel fails.
	if directory, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		file = filepath.Join(directory, filepath.Base(file))
	}
	if relativePath, err := filepath.Rel(root, file); err == nil && filepath.IsLocal(relativePath) {
		return filepath.ToSlash(relativePath)
	}
	return ""
}

// loadResults converts the external reports of s to test results. A nil result means that the tests must run.
func (s source) loadResults(input *checks.Input, diff []git.FileDiff, headTree git.ID) (head, base *toolchain.TestResult) {
	directories := slices.Compact([]string{path.Clean(s.suite.Dir), "."})
	if s.suite.Run == "" && s.headReport.treePath != "" {
		directories = toolchain.ListAncestors(path.Dir(s.headReport.treePath))
	}
	resolver := reportResolver{input: input, diff: diff, directories: directories}
	head = resolver.loadResult(s.headReport, headTree)
	base = resolver.loadResult(s.baseReport, input.Base)
	if base != nil || s.suite.Run != "" || s.replacesGoTests() {
		return head, base
	}
	base = &toolchain.TestResult{}
	if input.Policy.Coverage.MaxDrop < 100 {
		base.ReportError = fmt.Sprintf("the report %s has no baseline: pass the base's report with --coverage-base, "+
			"or add the test command to coverage.suites in %s", s.headReport.file, policies.File)
	}
	return head, base
}

// reportResolver resolves external reports against the trees of a change.
type reportResolver struct {
	input *checks.Input
	diff  []git.FileDiff
	// directories are the candidates for the working directory of the tool that wrote the reports.
	directories []string
}

func (r reportResolver) loadResult(report *externalReport, tree git.ID) *toolchain.TestResult {
	if report == nil {
		return nil
	}
	resolved, err := r.resolveReport(report, tree)
	if err == nil && tree != r.input.Base {
		err = r.checkStaleness(report, resolved, r.input.Repo.Files(tree))
	}
	if err != nil {
		return &toolchain.TestResult{ReportError: fmt.Sprintf("the report %s is unusable: %v", report.file, err)}
	}
	return &toolchain.TestResult{Profile: resolved}
}

func (r reportResolver) resolveReport(report *externalReport, tree git.ID) (profile.Profile, error) {
	if report.readErr != nil {
		return nil, report.readErr
	}
	return report.Resolve(r.input.Repo.Files(tree), r.diff, r.input.Repo.WorkTree, r.directories)
}

// checkStaleness returns an error if report, which resolves to headProfile, was produced from other code than headFiles.
func (r reportResolver) checkStaleness(report *externalReport, headProfile profile.Profile, headFiles git.Files) error {
	reportInfo, err := os.Stat(report.file)
	if err != nil {
		return err
	}
	removesPath := func(file git.FileDiff) bool { return file.Status == git.Deleted || file.Status == git.Renamed }
	var baseProfile profile.Profile
	if slices.ContainsFunc(r.diff, removesPath) {
		baseProfile, _ = r.resolveReport(report, r.input.Base) // A report that does not match the base was not produced from it.
	}
	removeCR := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r"), nil) }
	for _, file := range r.diff {
		if removesPath(file) && baseProfile[file.OldPath] != nil && headProfile[file.OldPath] == nil && headProfile[file.Path] == nil {
			return fmt.Errorf("it is stale: it counts %s, which the change removes", file.OldPath)
		}
		if headProfile[file.Path] == nil || r.input.Repo.WorkTree == "" {
			continue
		}
		workingPath := filepath.Join(r.input.Repo.WorkTree, file.Path)
		headContent, err := headFiles.Read(file.Path)
		workingContent, _ := os.ReadFile(workingPath) // A missing file compares as different.
		if err == nil && !bytes.Equal(removeCR(headContent), removeCR(workingContent)) {
			return fmt.Errorf("it is stale: %s in the working tree differs from the checked commit. "+
				"Run the tests on that commit, not on a merge of it", file.Path)
		}
		// In CI, whose cache is fresh, a report from an earlier job is older than this job's checkout.
		if info, err := os.Stat(workingPath); err == nil && !r.input.Cache.IsInMemory() && info.ModTime().After(reportInfo.ModTime()) {
			return fmt.Errorf("it is stale: %s was modified after it. Run the tests again", file.Path)
		}
	}
	return nil
}

// applyExternalResult distributes r.external over the units. A file belongs to
// the unit whose ID is its directory, or else to the first unit.
func (r *revision) applyExternalResult() {
	if r.external == nil || len(r.units) == 0 {
		return
	}
	for _, unit := range r.units {
		r.results[unit.ID] = &toolchain.TestResult{Profile: profile.Profile{}, OmitsUnloadedFiles: true, ReportError: r.external.ReportError}
	}
	for file, blocks := range r.external.Profile {
		result := r.results[path.Dir(file)]
		if result == nil {
			result = r.results[r.units[0].ID]
		}
		result.Profile[file] = blocks
	}
}
