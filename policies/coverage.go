package policies

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Coverage configures the tests and the limits on their coverage.
type Coverage struct {
	Stages       Stages     `yaml:"stages" doc:"When the check runs."`
	MaxDrop      Percent    `yaml:"max_drop" doc:"How many percentage points the total may fall."`
	MinChanged   Percent    `yaml:"min_changed" doc:"The share of changed statements that tests must cover."`
	Exclude      Globs      `yaml:"exclude" doc:"Directories that are not tested, and files that are not counted."`
	Flags        []TestFlag `yaml:"flags" doc:"More flags for go test, such as -short or -tags=integration."`
	CrossPackage bool       `yaml:"cross_package" doc:"Whether a test also covers the other packages that it calls, as with -coverpkg."`
	Timeout      Duration   `yaml:"timeout" doc:"The limit on one run of the tests."`
	Suites       Suites     `yaml:"suites" doc:"Test commands that write a coverage report, for any language."`
}

// Suite is a test command and the report that it writes.
type Suite struct {
	Run    Script `yaml:"run" doc:"The shell command that runs the tests."`
	Report string `yaml:"report" doc:"The report that it writes, from dir: lcov, Cobertura, JaCoCo, Clover, SimpleCov or a Go profile."`
	Dir    string `yaml:"dir" doc:"The directory where it runs. Default: the root."`
	Paths  Globs  `yaml:"paths" doc:"It runs when one of these changes, from the root. Default: any file below dir."`
}

// ReportPath returns the report's path from the repository root, which identifies the suite.
func (s Suite) ReportPath() string { return path.Join(s.Dir, s.Report) }

// MatchesFile reports whether a change to file causes the suite to run.
func (s Suite) MatchesFile(file string) bool {
	if dir := path.Clean(s.Dir); len(s.Paths) == 0 {
		return file != "" && (dir == "." || strings.HasPrefix(file, dir+"/"))
	}
	return s.Paths.MatchPath(file)
}

// TestsGo reports whether s.Paths has a glob for Go files. The built-in go test runner skips the packages that such a suite matches.
func (s Suite) TestsGo() bool {
	return slices.ContainsFunc(s.Paths, func(glob Glob) bool { return strings.HasSuffix(string(glob), ".go") })
}

// Validate implements Validator.
func (s Suite) Validate() error {
	switch {
	case strings.TrimSpace(string(s.Run)) == "" || s.Report == "":
		return errors.New("a suite needs run and report")
	case s.Run.hasPlaceholder(FilesPlaceholder) || s.Run.hasPlaceholder(MessagePlaceholder):
		return &KeyError{"run", "a suite runs all its tests, and takes no " + FilesPlaceholder + " or " + MessagePlaceholder}
	case !fs.ValidPath(path.Clean(s.Dir)) || strings.Contains(s.Dir, `\`):
		return &KeyError{"dir", "must be a directory of the repository, with / as the separator"}
	case !fs.ValidPath(s.ReportPath()) || s.ReportPath() == path.Clean(s.Dir) || path.IsAbs(s.Report) || strings.ContainsAny(s.Report, `\*`):
		return &KeyError{"report", "must be one file in the repository, with / as the separator"}
	}
	return nil
}

// Suites are the policy's test commands.
type Suites []Suite

// Validate implements Validator.
func (s Suites) Validate() error {
	for i, suite := range s {
		if slices.ContainsFunc(s[:i], func(other Suite) bool { return other.ReportPath() == suite.ReportPath() }) {
			return &KeyError{fmt.Sprintf("[%d].report", i), "two suites write " + suite.ReportPath()}
		}
	}
	return nil
}

// TestFlag is one flag of go test, with its value.
type TestFlag string

// Validate implements Validator.
func (f TestFlag) Validate() error {
	name, _, _ := strings.Cut(strings.TrimLeft(string(f), "-"), "=")
	switch {
	case !strings.HasPrefix(string(f), "-") || name == "" || strings.ContainsAny(name, " \t"):
		return fmt.Errorf("expected one flag, such as -short or -tags=integration, found %q", string(f))
	case name == "coverpkg":
		return fmt.Errorf("%s is set through coverage.cross_package", f)
	case slices.Contains([]string{"args", "c", "C", "coverprofile", "json", "list", "n", "o", "outputdir"}, name):
		return fmt.Errorf("%s would prevent Sentinel from reading the results", f)
	}
	return nil
}
